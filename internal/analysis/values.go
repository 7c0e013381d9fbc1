package analysis

import (
	"context"
	"io"
	"slices"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/value"
	"github.com/btfull/btfull/internal/value/pretty"
	"github.com/btfull/btfull/unwind/cpu"
)

// Values is how much of a frame's variables is loaded.
type Values int

// The amounts, from least to most.
const (
	NoValues Values = iota
	// Arguments are what a frame's line shows: aggregates stand as "...".
	Arguments
	// AllValues are the whole trees of arguments and locals.
	AllValues
)

// WithValues returns a copy of a report that this session made last, with the
// variables that want asks for in each frame. They carry no handles. A report
// that was opened has all that it ever will, and comes back as it is.
func (s *Session) WithValues(ctx context.Context, r *report.Report, want func(t *report.Thread, frame int) Values) (*report.Report, error) {
	if !s.HasDump() {
		return r, nil
	}
	load := s.valueLoader(ctx)
	loaded, held := *r, 0
	loaded.Threads = slices.Clone(r.Threads)
	for i := range loaded.Threads {
		s.progress("Reading variables", int64(i), int64(len(loaded.Threads)))
		t := &loaded.Threads[i]
		t.Frames = slices.Clone(t.Frames)
		for j := range t.Frames {
			if j%16 == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			f, amount := &t.Frames[j], want(&r.Threads[i], j)
			if held >= maxValues && amount != NoValues {
				f.Locals = []report.Value{{Name: "...", Text: "<not read: past the limit on values>"}}
				continue
			}
			load(t, j, f, amount)
			held += countValues(f.Args) + countValues(f.Locals)
		}
	}
	return &loaded, ctx.Err()
}

// WriteText prints a report that this session made last, and reads each frame's variables on the way.
func (s *Session) WriteText(ctx context.Context, w io.Writer, r *report.Report, amount Values) error {
	if !s.HasDump() {
		return r.WriteText(w, amount == AllValues)
	}
	load := s.valueLoader(ctx)
	return r.WriteTextWith(w, amount == AllValues, func(t *report.Thread, index int, f *report.Frame) { load(t, index, f, amount) })
}

// valueLoader returns what gives a frame its variables from the dump.
func (s *Session) valueLoader(ctx context.Context) func(t *report.Thread, index int, f *report.Frame, amount Values) {
	loader := value.NewLoader(pretty.New())
	return func(t *report.Thread, index int, f *report.Frame, amount Values) {
		if stack := s.crash.liveStack(ctx, t.Number); index < len(stack.places) {
			f.Args, f.Locals = stack.variables(loader, index, amount)
			if amount == AllValues {
				f.Source = stack.scriptSource(index, 0)
			}
		}
	}
}

// liveStack is a thread's frames, as the reader of values needs them.
type liveStack struct {
	*crash
	thread int
	places []place
}

// liveStack returns the thread with a Number. It has no places if there is none.
func (c *crash) liveStack(ctx context.Context, number int) liveStack {
	if c.values == nil {
		c.values = value.NewProcess(c.process.Arch, c.modules)
	}
	c.values.During(ctx)
	if number < 1 || number > len(c.stacks) || c.calls == nil {
		return liveStack{crash: c}
	}
	if c.lastStack.places == nil || c.lastStack.thread != number-1 {
		places, _ := c.placesOf(ctx, c.stacks[number-1].Frames, framesAllowed(0), c.calls, c.tailCalls)
		c.lastStack = liveStack{crash: c, thread: number - 1, places: places}
	}
	return c.lastStack
}

// frame returns the physical frame that holds a report's frame, or nil.
func (s liveStack) frame(index int) *value.Frame {
	if index < 0 || index >= len(s.places) {
		return nil
	}
	at, arch := s.places[index], s.process.Arch
	frames := s.stacks[s.thread].Frames
	physical, calls := &frames[at.physical], s.calls[at.site]
	f := &value.Frame{
		Process: s.values, Thread: &s.process.Threads[s.thread], Module: s.modules.At(at.site.LookupPC()),
		Site: at.site, Regs: physical.Regs.Unpack(), CFA: physical.CFA,
	}
	switch {
	case at.physical == 0:
		f.Vectors = f.Thread.Vectors
	case frames[at.physical-1].Signal && !at.isTail:
		signalRegs := frames[at.physical-1].Regs.Unpack()
		sp, _ := signalRegs.Get(arch.SP)
		f.Vectors = dump.InterruptedVectors(s.values.Memory, cpu.Addr(sp), physical.PC)
	default:
		f.Interrupted = func() *value.Frame { return s.interrupted(index, f.Module) }
	}
	next := index + 1
	if at.isTail {
		// A tail call gives back all that its function saved, so it stands on its callee's entry.
		f.CFA = frames[at.physical-1].CFA
		f.Regs.Set(arch.SP, uint64(f.CFA))
		if arch.LR == cpu.NoReg {
			f.Regs.Set(arch.SP, uint64(f.CFA+arch.Words(-1)))
		}
	} else if !physical.Signal {
		next = index - at.call + len(calls)
	}
	if outermost := calls[len(calls)-1]; outermost.Scoped && at.foreign == nil {
		f.Function = outermost.Scope
	}
	// Go's functions preserve no register for their callers.
	if f.Interrupted != nil && f.Function != nil && f.Function.Language == dwarf.Go {
		f.Regs.Keep(cpu.SetOf(arch.SP, arch.PC))
	}
	var caller *value.Frame
	f.Caller = func() *value.Frame {
		// A guess may have skipped frames, so it proves nothing about who called.
		if caller == nil && next < len(s.places) && !report.Trust(frames[s.places[next].physical].Method).Guessed() {
			caller = s.frame(next)
		}
		return caller
	}
	return f
}

// maxLeafCalls is how deep a compiler is trusted to know which registers a call leaves alone.
const maxLeafCalls = 8

// interrupted returns the frame that was running inside the calls of another, if all are in one module.
func (s liveStack) interrupted(index int, m *module.Module) *value.Frame {
	frames, outer := s.stacks[s.thread].Frames, s.places[index].physical
	for i := index - 1; i >= 0 && outer-s.places[i].physical <= maxLeafCalls; i-- {
		at := s.places[i]
		if s.modules.At(at.site.LookupPC()) != m || frames[at.physical].Signal ||
			report.Trust(frames[s.places[i+1].physical].Method).Guessed() {
			return nil
		}
		if !at.isTail && (at.physical == 0 || frames[at.physical-1].Signal) {
			return s.frame(i)
		}
	}
	return nil
}

func (s liveStack) variables(loader *value.Loader, index int, want Values) (args, locals []report.Value) {
	if want == NoValues || index < 0 || index >= len(s.places) {
		return nil, nil
	}
	at := s.places[index]
	if js, frame := s.javaScriptAt(index); js != nil && !at.foreign.Inline {
		return js.arguments(frame), nil
	}
	if at.foreign != nil {
		return at.foreign.Args, at.foreign.Locals
	}
	call := &s.calls[at.site][at.call]
	if !call.Scoped || s.stacks[s.thread].Frames[at.physical].Signal && !at.isTail {
		return nil, nil
	}
	frame := s.frame(index)
	for _, argument := range frame.Arguments(call.Scope) {
		args = append(args, loader.Argument(argument, want == AllValues))
	}
	if want == AllValues {
		for _, local := range frame.Locals(call.Scope) {
			locals = append(locals, loader.Load(local.Name, local.Value))
		}
	}
	return args, locals
}
