package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/web"
)

// shares reports whether the output is for other people's eyes.
func (o *options) shares() bool { return o.link != nil || o.html || o.markdown }

func (o *options) checkOutput() error {
	outputs := 0
	for _, chosen := range []bool{o.json, o.link != nil, o.html, o.markdown} {
		if chosen {
			outputs++
		}
	}
	switch c := o.choices; {
	case outputs > 1:
		return errors.New("choose one of --json, --link, --html and --markdown")
	case !o.shares() && (c.AllValues || c.Messages || c.CrashedOnly):
		return errors.New("--values, --messages and --crashed go with --link, --html or --markdown")
	default:
		return nil
	}
}

func (o *options) write(ctx context.Context, w io.Writer, r *report.Report, view report.View, tell func(any)) error {
	if o.json {
		return r.WriteJSON(w)
	}
	r, view = permalink.Share(r, view, o.choices)
	if leftOut := r.LeftOut.String(); leftOut != "" {
		tell(leftOut + " See --values and --messages.")
	}
	warnOfCredentials(r, tell)
	switch {
	case o.html:
		return web.WriteHTML(ctx, w, r, view)
	case o.markdown:
		return r.WriteMarkdown(w)
	}
	link, err := permalink.Encode(*o.link, r, view)
	if err != nil {
		return fmt.Errorf("%w (--crashed, --html)", err)
	}
	var tooLong []string
	for _, limit := range permalink.Limits() {
		if len(link) > limit.Length {
			tooLong = append(tooLong, fmt.Sprintf("%s (%d)", limit.Place, limit.Length))
		}
	}
	if len(tooLong) > 0 {
		tell(fmt.Sprintf("The link has %d characters, too many for %s. See --crashed and --html.", len(link), strings.Join(tooLong, ", ")))
	}
	_, err = fmt.Fprintln(w, link)
	return err
}

func warnOfCredentials(r *report.Report, tell func(any)) {
	const most = 5
	found := permalink.Credentials(r)
	for _, c := range found[:min(len(found), most)] {
		tell("This holds what looks like a credential: " + c.Name)
	}
	if len(found) > most {
		tell(fmt.Sprintf("It holds %d more like them.", len(found)-most))
	}
}
