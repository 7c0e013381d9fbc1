package web

import (
	"context"
	"strings"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/report"
)

// memoryView is how many bytes a hex view shows.
const memoryView = 128

// Inspector is the part of [analysis.Session] that says more about its latest report.
type Inspector interface {
	HasDump() bool
	Variables(ctx context.Context, thread, frame int, want analysis.Values) (args, locals []report.Value, err error)
	WithValues(ctx context.Context, r *report.Report, want func(*report.Thread, int) analysis.Values) (*report.Report, error)
	Expand(ctx context.Context, handle int, how analysis.Expansion) (report.Value, error)
	Global(ctx context.Context, thread int, name string) (report.Value, error)
	Registers(ctx context.Context, thread, frame int) ([]report.Register, error)
	Memory(ctx context.Context, addr report.Addr, size int) ([]report.MemoryRow, error)
	Source(ctx context.Context, t *report.Thread, frame int) *report.Source
}

// inspect calls ask under the session's lock, unless the session has moved on
// from a report. It then returns at once, so that views do not wait for an analysis.
func (h *handler) inspect(o *outline, ask func(Inspector) error) error {
	if h.settled.Load() == o {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.settled.Load() == o {
			return ask(h.session)
		}
	}
	return analysis.ErrNotLive
}

// asker runs a question to the session for one request.
type asker func(func(context.Context, Inspector) error) error

// askNobody is the asker of a static page.
func askNobody(func(context.Context, Inspector) error) error { return analysis.ErrNotLive }

// loadKey names what was loaded for a frame.
type loadKey struct {
	frame  *report.Frame
	amount analysis.Values
}

// withVariables returns a frame with its variables. Those from a dump are read
// once, and stay on screen while more files are analysed.
func (s *stack) withVariables(i int, amount analysis.Values) *report.Frame {
	key := loadKey{&s.Frames[i], amount}
	if !s.page.hasDump || !key.frame.Scoped {
		return key.frame
	}
	if known, ok := s.page.loaded.Load(key); ok {
		return known.(*report.Frame)
	}
	f := *key.frame
	if s.page.ask(func(ctx context.Context, in Inspector) (err error) {
		f.Args, f.Locals, err = in.Variables(ctx, s.Number, i, amount)
		return err
	}) != nil {
		return key.frame
	}
	s.page.loaded.Store(key, &f)
	return &f
}

// costly reports whether a frame's body would have to read variables from the dump.
func (s *stack) costly(i int) bool {
	if !s.page.hasDump || !s.Frames[i].Scoped {
		return false
	}
	_, known := s.page.loaded.Load(loadKey{&s.Frames[i], analysis.AllValues})
	return !known
}

// source returns the lines around a frame, or nil.
func (s *stack) source(i int) (source *report.Source) {
	_ = s.page.ask(func(ctx context.Context, in Inspector) error {
		source = in.Source(ctx, s.Thread, i)
		return nil
	})
	return source
}

func (s *stack) registers(i int) (registers []report.Register, err error) {
	err = s.page.ask(func(ctx context.Context, in Inspector) error {
		registers, err = in.Registers(ctx, s.Number, i)
		return err
	})
	return registers, err
}

// question returns what the reader has typed or clicked in a frame: an address or a name.
func (s *stack) question(i int) string { return strings.TrimSpace(s.page.asked[s.ids[i].String()]) }

func (s *stack) global(i int) (v report.Value, err error) {
	err = s.page.ask(func(ctx context.Context, in Inspector) error {
		v, err = in.Global(ctx, s.Number, s.question(i))
		return err
	})
	return v, err
}

func (p *page) memory(addr report.Addr) (rows []report.MemoryRow, err error) {
	err = p.ask(func(ctx context.Context, in Inspector) error {
		rows, err = in.Memory(ctx, addr, memoryView)
		return err
	})
	return rows, err
}

// parseAddress reads hex digits, with or without 0x. What starts with a letter is a name.
func parseAddress(text string) (report.Addr, bool) {
	addr, ok := report.ParseAddr(text)
	return addr, ok && text[0] <= '9'
}

// characters returns the text column of a hex view.
func characters(data []byte) string {
	text := make([]byte, len(data))
	for i, b := range data {
		text[i] = b
		if b < ' ' || b > '~' {
			text[i] = '.'
		}
	}
	return string(text)
}

func sourceLine(text string) string {
	return clip(strings.ReplaceAll(text, "\t", "    "), longText)
}
