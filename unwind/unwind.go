// Package unwind walks a stack, with whatever steppers it is given.
package unwind

import (
	"cmp"
	"context"
	"errors"

	"github.com/btfull/btfull/unwind/cpu"
)

// MaxFrames is twice the frames that fit in Linux's default stack of 8 MiB.
const MaxFrames = 1 << 20

// Frame is one physical frame.
type Frame struct {
	cpu.Site
	// CFA is the frame's canonical frame address, or 0 if unknown.
	CFA    cpu.Addr
	Regs   cpu.Packed
	Method cpu.Method
	// Signal marks the kernel's frame below a signal handler.
	Signal bool
}

// End says why a stack has no more frames.
type End int

// The reasons for a stack to end.
const (
	Outermost  End = iota // the stack is whole
	NoRule                // no stepper knew the last frame
	NoMemory              // the stack could not be read
	Corrupt               // the walk led out of the code, or in a circle
	FrameLimit            // the stack is deeper than the limit
)

// Stack is the frames of one thread, innermost first.
type Stack struct {
	Frames []Frame
	End    End
}

// Walker walks stacks of one process.
type Walker struct {
	Arch *cpu.Arch
	// Steppers are tried in order for each frame.
	Steppers []cpu.Stepper
	// IsCode reports whether an address may be executable.
	IsCode func(cpu.Addr) bool
	// Complete, if set, may add to a caller's registers those that follow from the others.
	Complete func(*cpu.State)
	// Limit, if set, takes the place of MaxFrames.
	Limit int
}

// position identifies a frame well enough to notice a walk that goes in circles.
type position struct {
	pc cpu.Addr
	sp uint64
}

// Walk unwinds from a thread's registers. The only error is the context's.
func (w *Walker) Walk(ctx context.Context, regs cpu.Regs) (Stack, error) {
	state, ok := w.Arch.StateOf(&regs, true)
	if !ok {
		return Stack{End: NoRule}, nil
	}
	var (
		frames []Frame
		before position
		step   = cpu.Step{Method: cpu.ByContext}
		// A step may switch stacks, so SP need not rise; but every circle has a step where it does not.
		fallen = map[position]bool{}
	)
	for limit := cmp.Or(w.Limit, MaxFrames); len(frames) < limit; {
		if len(frames)%1024 == 0 && ctx.Err() != nil {
			return Stack{}, ctx.Err()
		}
		frames = append(frames, Frame{Site: state.Site, Regs: state.Regs.Pack(), Method: step.Method})
		if end, stop := w.step(&state, &step); stop {
			frames[len(frames)-1].CFA = step.CFA
			return Stack{frames, end}, ctx.Err() // a stepper may have been interrupted
		}
		frames[len(frames)-1].CFA, frames[len(frames)-1].Signal = step.CFA, step.Interrupted

		if at := w.position(&state); at.sp != 0 {
			before = at
		}
		callee := state.LookupPC()
		if state, ok = w.Arch.StateOf(&step.Caller, step.Exact()); !ok {
			return Stack{frames, NoRule}, nil
		}
		if state.PC == 0 && !state.Exact {
			return Stack{frames, Outermost}, nil
		}
		state.Callee = callee
		if w.Complete != nil {
			w.Complete(&state)
		}
		// A frame inside a gap has only an address, which says nothing of circles.
		if now := w.position(&state); now.sp != 0 && now.sp <= before.sp {
			if now == before || fallen[now] {
				return Stack{frames, Corrupt}, nil
			}
			fallen[now] = true
		}
	}
	return Stack{frames, FrameLimit}, nil
}

func (w *Walker) position(state *cpu.State) position {
	sp, ok := state.Regs.Get(w.Arch.SP)
	if !ok {
		sp, _ = state.Regs.Get(w.Arch.FP)
	}
	return position{state.PC, sp}
}

// step asks each stepper in turn, and says why when none finds a caller.
func (w *Walker) step(state *cpu.State, step *cpu.Step) (end End, stop bool) {
	*step = cpu.Step{}
	if !state.Exact && !w.IsCode(state.LookupPC()) && !w.IsCode(state.PC) {
		return Corrupt, true
	}
	for _, stepper := range w.Steppers {
		switch err := stepper.Step(state, step); {
		case err == nil:
			return 0, false
		case errors.Is(err, cpu.ErrNoRule): // nearly every failure, and the tests below are slow in wasm
		case errors.Is(err, cpu.ErrOutermost):
			return Outermost, true
		case errors.Is(err, cpu.ErrUnmapped):
			return Corrupt, true
		case cpu.IsMemoryError(err):
			return NoMemory, true
		}
		*step = cpu.Step{}
	}
	return NoRule, true
}
