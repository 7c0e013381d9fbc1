// Package analysis wires the engine together: files go in, reports come out.
package analysis

import (
	"context"
	"errors"
	"slices"

	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

// Options are what a session needs from the program that runs it.
type Options struct {
	// Host may be nil, and then inflated data stays on the heap.
	Host intake.Host
	// Progress, if set, is told of work that can take more than a moment.
	// Total is 0 when the amount of work is not known.
	Progress func(task string, done, total int64)
	// InRoot, if set, opens a path as the crashed process knew it. Local, if
	// set, opens a path beside the files given.
	InRoot, Local func(path string) (intake.File, bool)
}

// Detail is how much a report says about each frame.
type Detail int

// The levels of detail. Each costs more than the one before, and reuses its work.
const (
	// Names reads unwind tables and symbol tables, and waits for no other DWARF.
	// Of hundreds of threads, it has the crashed one and a few more.
	Names Detail = iota
	// Lines adds files, lines, inlined calls and tail calls.
	Lines
)

// ErrNoCrash means that none of the files so far is a dump.
var ErrNoCrash = errors.New("no crash dump, link or saved report among the files")

// Session holds the files that a user has given so far. It is not safe for
// concurrent use. Its long loops call the context's Err method often.
type Session struct {
	progress    func(task string, done, total int64)
	inflater    intake.Inflater
	pool        module.Pool
	sources     sources
	symbolFiles []*breakpad.File

	// The embedded candidate is the chosen one.
	candidate
	candidates []candidate
	// chosenRank is the rank of the crash that the latest Add chose.
	chosenRank int
	shelf      shelf
	// crash is worked out from the process and the pool, and dropped when either changes.
	crash *crash
	// lastHandle only grows, so that a handle from before a change finds nothing.
	lastHandle int
}

// NewSession returns a session with no files.
func NewSession(options Options) *Session {
	s := &Session{progress: options.Progress, shelf: newShelf()}
	s.pool.Seek = s.seek
	if s.progress == nil {
		s.progress = func(string, int64, int64) {}
	}
	s.inflater = intake.Inflater{Host: options.Host, Progress: s.progress}
	s.pool.InRoot, s.pool.Local = s.opener(options.InRoot), s.opener(options.Local)
	return s
}

// View returns the reader's choices that came with an opened link.
func (s *Session) View() report.View { return s.view }

// Report describes the crash from the files added so far. The caller must not change it.
func (s *Session) Report(ctx context.Context, detail Detail) (*report.Report, error) {
	if err := s.readChosen(ctx); err != nil {
		return nil, err
	}
	return s.searching(ctx, detail)
}

func (s *Session) describe(ctx context.Context, detail Detail) (*report.Report, error) {
	if s.pasted != nil {
		r, err := s.pastedReport(ctx)
		s.sources.latest = r
		return r, err
	}
	if s.opened != nil {
		s.sources.latest = s.opened
		return s.opened, nil
	}
	if s.process == nil {
		return nil, ErrNoCrash
	}
	if s.crash == nil {
		s.seekByName(ctx)
		c := &crash{process: s.process, modules: module.NewSet(s.process, &s.pool), progress: s.progress}
		c.modules.UseSymbolFiles(s.symbolFiles)
		c.languages = c.findLanguages()
		s.crash = c
	}
	if err := s.crash.walk(ctx, detail); err != nil {
		return nil, err
	}
	r, err := s.crash.report(ctx, detail)
	if err != nil {
		return nil, err
	}
	r.Notices = slices.Concat(s.notices(), symbolFileNotices(s.crash.modules), r.Notices)
	r.Notices = append(r.Notices, s.cutNotices(r)...)
	s.sources.latest = r
	return r, nil
}
