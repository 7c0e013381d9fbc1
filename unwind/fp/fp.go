// Package fp steps by calling convention alone, where no table describes a frame.
package fp

import "github.com/btfull/btfull/unwind/cpu"

// maxFrameSize is how far above SP a frame pointer is still believed.
const maxFrameSize = 16 << 20

// Stepper follows the chain of frame pointers.
type Stepper struct {
	Stack *cpu.Reader
	// IsReturn reports whether a call could have left a value as its return address.
	IsReturn func(value uint64) bool
}

// Step implements [cpu.Stepper].
func (s Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	arch := s.Stack.Arch
	for _, record := range arch.FrameRecords {
		pointer, ok := frame.Regs.Get(record.Pointer)
		if sp, known := frame.Regs.Get(arch.SP); !ok || pointer%uint64(arch.WordSize) != 0 || known && pointer-sp > maxFrameSize {
			continue
		}
		base := cpu.Addr(pointer)
		saved, savedErr := s.Stack.Word(base + arch.Words(record.SavedFP))
		ret, retErr := s.Stack.Word(base + arch.Words(record.Return))
		if savedErr != nil || retErr != nil || !s.IsReturn(ret) {
			continue
		}
		// Where the other registers were saved is not known, so they are lost.
		step.Method = cpu.ByFramePointer
		step.Caller.Set(arch.PC, ret)
		step.Caller.Set(record.Pointer, saved)
		if record.CallerSP != 0 {
			step.CFA = base + arch.Words(record.CallerSP)
			step.Caller.Set(arch.SP, uint64(step.CFA))
		}
		return nil
	}
	return cpu.ErrNoRule
}

// BadCall steps out of a call to an address that holds no code, such as a call
// through a null pointer. The return address is still where the call put it.
type BadCall struct {
	Stack  *cpu.Reader
	IsCode func(cpu.Addr) bool
	// IsReturn reports whether a call could have left a value as its return address.
	IsReturn func(value uint64) bool
}

// Step implements [cpu.Stepper].
func (s BadCall) Step(frame *cpu.State, step *cpu.Step) error {
	arch := s.Stack.Arch
	sp, hasSP := frame.Regs.Get(arch.SP)
	if !frame.Exact || !hasSP || s.IsCode(frame.PC) {
		return cpu.ErrNoRule
	}
	ret, ok := frame.Regs.Get(arch.LR)
	if arch.LR == cpu.NoReg {
		word, err := s.Stack.Word(cpu.Addr(sp))
		ret, ok, sp = word, err == nil, sp+uint64(arch.WordSize)
	}
	if !ok || !s.IsReturn(ret) {
		return cpu.ErrNoRule
	}
	*step = cpu.Step{Caller: arch.Inherit(frame), CFA: cpu.Addr(sp), Method: cpu.ByCall}
	step.Caller.Set(arch.PC, ret)
	step.Caller.Set(arch.SP, sp)
	return nil
}
