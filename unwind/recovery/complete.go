package recovery

import (
	"debug/elf"
	"iter"
	"slices"

	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
)

// Complete works out a frame's stack pointer from its frame pointer, or the
// other way round, where a step through missing code lost one of them.
func (s *Stepper) Complete(state *cpu.State) {
	arch := s.stack.Arch
	sp, hasSP := state.Regs.Get(arch.SP)
	if hasSP && !slices.ContainsFunc(arch.FrameRecords, func(r cpu.FrameRecord) bool { _, ok := state.Regs.Get(r.Pointer); return !ok }) {
		return
	}
	layout := s.layoutAt(state)
	if layout == nil {
		return
	}
	base, hasBase := state.Regs.Get(layout.base)
	switch pointer, hasPointer := state.Regs.Get(arch.FP); {
	case hasSP && !hasBase && layout.size >= 0:
		state.Regs.Set(layout.base, arch.Wrap(sp+uint64(layout.size-layout.offset)))
		// On i386 a callee may pop arguments, which its caller's code does not show.
		if arch.Machine == elf.EM_386 && !s.stepsToCode(state) {
			state.Regs.Forget(layout.base)
			s.findFramePointer(state, layout.base)
		}
	case hasSP && !hasBase:
		s.findFramePointer(state, layout.base)
	case !hasSP && hasBase && layout.size >= 0:
		state.Regs.Set(arch.SP, arch.Wrap(base+uint64(layout.offset-layout.size)))
	case !hasSP && layout.base == arch.SP && hasPointer && layout.savedFP != 0 && arch.FrameRecords[0].SavedFP == 0:
		// A frame pointer points at the saved one.
		state.Regs.Set(arch.SP, pointer-uint64(layout.savedFP+layout.offset))
	}
}

// layout is what CFI and the prologue together say of a frame.
type layout struct {
	// The CFA is base+offset, and also SP+size unless size is -1.
	base         cpu.Reg
	offset, size int64
	// savedFP is where the caller's frame pointer is, from the CFA, or 0.
	savedFP int64
}

func (s *Stepper) layoutAt(state *cpu.State) *layout {
	l, seen := s.layouts[state.Site]
	if seen {
		return l
	}
	s.layouts[state.Site] = nil
	arch, m := s.stack.Arch, s.process.ModuleAt(state.LookupPC())
	if m == nil {
		return nil
	}
	row := m.row(state.LookupPC())
	if row == nil {
		return nil
	}
	// gcc finds the CFA of a realigned frame by an expression on the frame pointer.
	l = &layout{base: arch.FP, size: -1}
	if row.CFA.Kind == cfi.Register {
		l.base, l.offset = cpu.Reg(row.CFA.Register), row.CFA.Offset
	}
	for _, rule := range row.Rules {
		if rule.Column == uint64(arch.FP) && rule.Kind == cfi.Offset {
			l.savedFP = rule.Offset
		}
	}
	if f := m.functionAt(state.LookupPC()); l.base != arch.SP && row.CFA.Kind == cfi.Register && f.start != 0 && !s.startsInFrame(m, f.start) {
		if read, reached := s.analyser.AtSite(f.start, state.Site, state.Thumb); reached && read != nil && read.CFA.Register == uint64(arch.SP) {
			l.size = read.CFA.Offset
		}
	}
	s.layouts[state.Site] = l
	return l
}

// findFramePointer is for frames of varying size. The pointer is still in its
// register, or a frame in a gap has saved it, most likely the outermost one.
func (s *Stepper) findFramePointer(state *cpu.State, reg cpu.Reg) {
	// Each trial may meet another such frame, which then gets its first pointer that steps.
	const maxNesting, maxTrials = 2, 16
	s.nesting++
	defer func() { s.nesting-- }()
	sp, _ := state.Regs.Get(s.stack.SP)
	var tried []uint64
	for pointer := range s.savedInGaps(reg) {
		if pointer-sp >= maxFrameSize || pointer%uint64(s.stack.WordSize) != 0 || slices.Contains(tried, pointer) {
			continue
		}
		trial := *state
		trial.Regs.Set(reg, pointer)
		if s.stepsToCode(&trial) {
			tried = append(tried, pointer)
			if s.nesting > maxNesting || s.verify(trial).holds {
				*state = trial
				return
			}
		}
		if len(tried) == maxTrials {
			return
		}
	}
}

func (s *Stepper) stepsToCode(state *cpu.State) bool {
	next, ret, err := s.stepKnown(state)
	return err == nil && s.process.IsCode(next.LookupPC()) && (s.process.ModuleAt(next.PC) == nil || s.process.IsKernel(next.PC) || s.reachOf(ret) != nil)
}

// savedInGaps yields the values that a register may have had above the latest gap.
func (s *Stepper) savedInGaps(reg cpu.Reg) iter.Seq[uint64] {
	const maxWords = 4096
	return func(yield func(uint64) bool) {
		for _, gap := range slices.Backward(s.crossed) {
			passed, known := gap.regs.Get(reg)
			if known && !yield(passed) {
				return
			}
			sp, _ := gap.regs.Get(s.stack.SP)
			for i := 1; i < maxWords && gap.end >= cpu.Addr(sp)+s.stack.Words(i); i++ {
				if word, err := s.stack.Word(gap.end + s.stack.Words(-i)); err == nil && !yield(word) {
					return
				}
			}
			if known {
				return
			}
		}
	}
}
