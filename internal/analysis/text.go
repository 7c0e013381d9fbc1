package analysis

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/trace"
)

const (
	// sourceFile describes the one kind of file that changes no report.
	sourceFile = "source file"
	// textHead is how much of a file decides what kind of text it is.
	textHead = 4096
	// maxStrayNULs is how many zero bytes the head of a log may have.
	maxStrayNULs = 8
	// maxSavedReport holds a million frames with their values.
	maxSavedReport = 1 << 30
)

// addText takes a file that is no binary format of ours.
func (s *Session) addText(ctx context.Context, f intake.File) (what string, err error) {
	text := bufio.NewReaderSize(intake.Text(f), 1<<16)
	head, _ := text.Peek(textHead)
	var r *report.Report
	var view report.View
	switch {
	case isSavedReport(head):
		if f.Data.Size() > maxSavedReport {
			return "", fmt.Errorf("a saved report larger than the limit of %d MiB", maxSavedReport>>20)
		}
		what = "saved report"
		r, err = report.ReadJSON(text)
	case permalink.Is(string(head)):
		link, _ := io.ReadAll(io.LimitReader(text, 2*permalink.MaxLength+textHead+1))
		what = "link"
		r, view, err = permalink.Decode(string(link))
	default:
		return s.addPlainText(ctx, f, text, bytes.Count(head, []byte{0}) > maxStrayNULs)
	}
	if err != nil {
		return "", err
	}
	s.addCrash(candidate{dumpFile: f, opened: r, view: view})
	return what, nil
}

// addPlainText takes a file with backtraces in it, or else a source file.
func (s *Session) addPlainText(ctx context.Context, f intake.File, text io.Reader, isBinary bool) (what string, err error) {
	// A trace in a comment or a test must not take the place of the crash.
	isSource := s.sources.keep(f)
	err = trace.ErrNone
	if !isBinary && (!isSource || len(s.candidates) == 0) {
		what, err = s.addTraces(ctx, f, text)
	}
	switch {
	case err != nil && isSource:
		return sourceFile, nil
	case errors.Is(err, trace.ErrNone):
		return "", errNoTrace()
	default:
		return what, err
	}
}

// addStrays takes those of the files of no known kind that the crash names as its sources.
func (s *Session) addStrays(ctx context.Context, strays []intake.File, added *Added) {
	if len(strays) > 0 && len(added.Accepted) > 0 {
		_, _ = s.Report(ctx, Lines) // Whoever asks for the report next gets the error.
	}
	for _, f := range strays {
		what, err := "", errNoTrace()
		if s.sources.isNamed(plainName(f.Name)) {
			what, err = s.add(ctx, f, added)
		}
		added.note(f.Name, what, err)
	}
}

// isSavedReport tells our JSON from Apple's crash reports and Docker's logs.
func isSavedReport(head []byte) bool {
	has := func(key string) bool { return bytes.Contains(head, []byte(`"`+key+`"`)) }
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && (has("format") || has("threads")) &&
		!has("bug_type") && !bytes.HasPrefix(head, []byte(`{"log":`))
}
