// Package sigframe steps through the frame that Linux puts below a signal
// handler, to the code that was interrupted.
package sigframe

import (
	"slices"

	"github.com/btfull/btfull/unwind/cpu"
)

// Stepper recognises a signal frame by the code that the handler returns to.
type Stepper struct {
	stack, code *cpu.Reader
	layouts     map[cpu.Addr]*cpu.SignalFrame // nil for ordinary code
}

// New returns a stepper for a process.
func New(arch *cpu.Arch, memory cpu.Memory) *Stepper {
	return &Stepper{cpu.NewReader(arch, memory), cpu.NewReader(arch, memory), map[cpu.Addr]*cpu.SignalFrame{}}
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	sp, ok := frame.Regs.Get(s.stack.SP)
	if !ok {
		return cpu.ErrNoRule
	}
	layout, known := s.layouts[frame.PC]
	if !known {
		layout = s.identify(frame.PC, cpu.Addr(sp))
	}
	if layout == nil {
		return cpu.ErrNoRule
	}
	return Restore(s.stack, layout, cpu.Addr(sp), step)
}

// Restore steps through a signal frame of a known layout that starts at sp.
func Restore(stack *cpu.Reader, layout *cpu.SignalFrame, sp cpu.Addr, step *cpu.Step) error {
	saved, err := stack.Peek(sp+cpu.Addr(layout.Context), len(layout.Registers)*stack.WordSize)
	if err != nil {
		return err
	}
	step.Method, step.Interrupted = cpu.BySignal, true
	step.Caller, err = stack.Decode(saved, layout.Registers)
	return err
}

// Recognise returns the layout of the signal frame that starts at sp, judging
// by the stack alone, or nil.
func Recognise(stack *cpu.Reader, sp cpu.Addr) *cpu.SignalFrame {
	for i := range stack.SignalFrames {
		layout := &stack.SignalFrames[i]
		if !slices.ContainsFunc(layout.Marks, func(mark cpu.Mark) bool {
			value, err := stack.Uint(sp+cpu.Addr(layout.Context)+cpu.Addr(mark.Offset), mark.Size)
			return err != nil || value != mark.Value
		}) {
			return layout
		}
	}
	return nil
}

func (s *Stepper) identify(pc, sp cpu.Addr) *cpu.SignalFrame {
	for i := range s.stack.SignalFrames {
		layout := &s.stack.SignalFrames[i]
		// The stack is at hand, while each page of code may cost a read.
		if layout.Zero != 0 {
			if word, err := s.stack.Word(sp + cpu.Addr(layout.Zero)); err != nil || word != 0 {
				return nil
			}
		}
		if s.returnsFrom(layout, pc) {
			s.layouts[pc] = layout
			return layout
		}
	}
	s.layouts[pc] = nil
	return nil
}

// IsTrampoline reports whether pc is the code that a signal handler returns to.
func (s *Stepper) IsTrampoline(pc cpu.Addr) bool {
	return slices.ContainsFunc(s.code.SignalFrames, func(layout cpu.SignalFrame) bool { return s.returnsFrom(&layout, pc) })
}

func (s *Stepper) returnsFrom(layout *cpu.SignalFrame, pc cpu.Addr) bool {
	return slices.ContainsFunc(layout.Trampolines, func(trampoline string) bool {
		code, err := s.code.Peek(pc, len(trampoline))
		return err == nil && string(code) == trampoline
	})
}
