package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/debuginfod"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// shownNeeds is how many missing files are named.
const shownNeeds = 3

// crashReport makes the report with all the files that can be had, and says which others would help.
func (o *options) crashReport(ctx context.Context, session *analysis.Session, tell func(any)) (*report.Report, error) {
	if err := fetchMissing(ctx, session, tell); err != nil {
		return nil, err
	}
	r, err := session.Report(ctx, analysis.Lines)
	if err != nil {
		return nil, err
	}
	if len(o.addresses) > 0 {
		tell("--address is ignored: it goes with a binary and no dump")
	}
	if session.HasDump() {
		tellNeeds(r, tell)
	}
	return r, nil
}

// fetchMissing asks the symbol servers that the user has named, if any.
func fetchMissing(ctx context.Context, session *analysis.Session, tell func(any)) error {
	status := func(string) {}
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("DEBUGINFOD_URLS") != "" {
		status = func(line string) { _, _ = fmt.Fprint(os.Stderr, "\r\x1b[K", report.Printable(line)) }
	}
	defer status("")
	client := debuginfod.Client{
		Servers: os.Getenv("DEBUGINFOD_URLS"), Timeout: debuginfod.DefaultTimeout, Keep: keepFetched,
		Progress: func(want report.Want, done, total int64) {
			line := fmt.Sprintf("Fetching the %s of %.30s: %.1f", want.Kind, want.Module, float64(done)/1e6)
			if total > 0 {
				line += fmt.Sprintf(" of %.1f", float64(total)/1e6)
			}
			status(line + " MB")
		},
		Complain: func(err error) {
			status("")
			tell(err)
		},
	}
	if seconds, err := strconv.ParseInt(os.Getenv("DEBUGINFOD_TIMEOUT"), 10, 32); err == nil && seconds > 0 {
		client.Timeout = time.Duration(seconds) * time.Second
	}
	return client.Fill(ctx, session)
}

func keepFetched(name string, body io.Reader) (intake.File, error) {
	files, err := drain(name, body)
	if err != nil {
		return intake.File{}, err
	}
	return files[0], nil
}

// tellNeeds names the files that would help most.
func tellNeeds(r *report.Report, tell func(any)) {
	needs := r.Needs()
	for _, need := range needs[:min(len(needs), shownNeeds)] {
		tell(need.String())
	}
	if len(needs) > shownNeeds {
		tell(fmt.Sprintf("%d more modules lack files; --json lists all modules", len(needs)-shownNeeds))
	}
}
