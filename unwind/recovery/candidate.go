package recovery

import (
	"slices"
	"strings"

	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/sigframe"
)

// candidate is a frame beyond a gap.
type candidate struct {
	regs cpu.Regs
	// slot is where its return address is stored, or 0 for the link register.
	slot cpu.Addr
	// reach is nil for a signal frame.
	reach *reach
	chain chain
	// interruptsProgram marks a signal frame that has a frame of the code at hand right above it.
	interruptsProgram bool
}

// stepSignalFrame steps through a signal frame at sp, if the stack alone shows one.
func (s *Stepper) stepSignalFrame(sp cpu.Addr, step *cpu.Step) bool {
	layout := sigframe.Recognise(s.stack, sp)
	if layout == nil || sigframe.Restore(s.stack, layout, sp, step) != nil {
		return false
	}
	interrupted, _ := step.Caller.Get(s.stack.SP)
	_, end := s.process.Stack(cpu.Addr(interrupted))
	return end != 0
}

// trySignalFrame finds a signal frame whose handler has no frame in the code at hand.
func (s *Stepper) trySignalFrame(frame *cpu.State, at cpu.Addr) *candidate {
	var step cpu.Step
	if !s.stepSignalFrame(at, &step) {
		return nil
	}
	interrupted, _ := s.stack.StateOf(&step.Caller, true)
	found := &candidate{slot: at, chain: s.verify(interrupted)}
	if !found.chain.holds {
		return nil
	}
	found.interruptsProgram = s.process.ModuleAt(interrupted.PC) != nil && !s.process.IsKernel(interrupted.PC)
	// The handler saved the trampoline's address somewhere below.
	found.regs.Set(s.stack.SP, uint64(at))
	found.regs.Set(s.stack.PC, uint64(frame.PC))
	const maxHandlerFrame = 64
	for i := maxHandlerFrame; i > 0; i-- {
		if word, err := s.stack.Word(at + s.stack.Words(-i)); err == nil && s.process.IsCode(cpu.Addr(word&s.stack.CodeMask)) {
			found.regs.Set(s.stack.PC, word)
		}
	}
	return found
}

// try returns a candidate if a word is a return address from which unwinding holds up.
func (s *Stepper) try(frame *cpu.State, word uint64, slot cpu.Addr) *candidate {
	pc := cpu.Addr(word & s.stack.CodeMask)
	if s.process.ModuleAt(pc-1) == nil || s.process.IsKernel(pc) {
		return nil
	}
	r := s.reachOf(word)
	if r == nil {
		return nil
	}
	gap := s.process.ModuleAt(frame.LookupPC())
	if gap == s.process.ModuleAt(pc-1) {
		return s.tryCaller(frame, r, slot)
	}
	entersGap := r.anywhere
	for _, called := range r.imports {
		target := s.process.ModuleAt(called.Addr)
		entersGap = entersGap || target == nil || target == gap
	}
	if !entersGap {
		return nil
	}
	if s.process.ModuleAt(pc-1).isEntry(pc-1) && !slices.ContainsFunc(r.imports, func(i Import) bool { return strings.Contains(i.Name, "libc_") }) {
		return nil // with nothing above to check, only the call of __libc_start_main counts
	}
	for _, regs := range s.callerRegisters(frame, slot) {
		regs.Set(s.stack.PC, word)
		state, _ := s.stack.StateOf(&regs, false)
		s.Complete(&state)
		if sp, ok := state.Regs.Get(s.stack.SP); ok && cpu.Addr(sp) <= slot {
			continue
		}
		if c := s.verify(state); c.holds {
			state.Regs.Set(s.stack.PC, word)
			return &candidate{regs: state.Regs, slot: slot, reach: r, chain: c}
		}
	}
	return nil
}

// tryCaller is for a gap within a stripped module. A call made the frame if the
// code from its target reaches the frame's PC, and on the way saves the return address in slot.
func (s *Stepper) tryCaller(frame *cpu.State, r *reach, slot cpu.Addr) *candidate {
	for _, entry := range r.places {
		if frame.PC-entry >= maxFunctionSize {
			continue
		}
		var step cpu.Step
		row, reached := s.analyser.AtSite(entry, frame.Site, frame.Thumb)
		if !reached || row == nil || row.Apply(s.stack, 0, frame, &step) != nil || !slices.ContainsFunc(row.Rules, func(rule cfi.Rule) bool {
			return rule.Column == row.ReturnColumn && step.CFA+cpu.Addr(rule.Offset) == slot
		}) {
			continue
		}
		caller, _ := s.stack.StateOf(&step.Caller, false)
		// That is proof enough to go on to the next function that has no rule, such as one that never returns.
		if c := s.verify(caller); c.holds || c.noRule {
			return &candidate{regs: step.Caller, slot: slot, reach: r, chain: c}
		}
	}
	return nil
}

// callerRegisters returns what a caller's registers may be, if its return address is in slot.
func (s *Stepper) callerRegisters(frame *cpu.State, slot cpu.Addr) []cpu.Regs {
	arch := s.stack.Arch
	with := func(reg cpu.Reg, value uint64) cpu.Regs {
		var regs cpu.Regs
		regs.Set(reg, value)
		return regs
	}
	var all []cpu.Regs
	switch {
	case slot == 0:
		sp, _ := frame.Regs.Get(arch.SP)
		all = append(all, with(arch.SP, sp))
	case arch.LR == cpu.NoReg:
		all = append(all, with(arch.SP, uint64(slot+arch.Words(1))))
	case arch.WordSize == 4:
		// A function with variable arguments pushes up to four registers before its return address.
		for above := slot + 4; above <= slot+20; above += 4 {
			if above%8 == 0 {
				all = append(all, with(arch.SP, uint64(above)))
			}
		}
	default:
		// AArch64 saves the return address beside the frame pointer, at either end of the frame.
		if pointer, err := s.stack.Word(slot - 8); err == nil && cpu.Addr(pointer)-slot < maxFrameSize {
			all = append(all, with(arch.FP, pointer))
		}
		if slot%16 == 8 {
			all = append(all, with(arch.SP, uint64(slot+8)))
		}
	}
	return all
}
