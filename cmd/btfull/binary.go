package main

import (
	"context"
	"fmt"
	"io"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/report"
)

func (o *options) addAddresses(text string) error {
	addresses, err := report.ParseAddresses(text)
	o.addresses = append(o.addresses, addresses...)
	return err
}

// describeBinaries is the output when there is no dump. Looking addresses up is
// a job done; without any, the crash that was asked for is still missing.
func (o *options) describeBinaries(ctx context.Context, session *analysis.Session, w io.Writer, tell func(any)) error {
	binaries, others, err := session.Binaries(ctx, o.target, o.addresses)
	if err != nil {
		return err
	}
	if len(binaries) == 0 || o.shares() {
		return analysis.ErrNoCrash
	}
	if o.json {
		err = report.EncodeJSON(w, map[string]any{"format": report.Format, "binaries": binaries})
	}
	for i := 0; i < len(binaries) && !o.json && err == nil; i++ {
		err = binaries[i].WriteText(w)
	}
	if others > 0 {
		tell(fmt.Sprintf("%d more files are not described", others))
	}
	if err == nil && len(o.addresses) == 0 {
		return fmt.Errorf("%w; add a core, or look addresses up with --address", analysis.ErrNoCrash)
	}
	return err
}
