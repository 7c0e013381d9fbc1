// Package golang steps Go's frames by its runtime's own tables, which stripped
// programs keep, and follows the runtime from its system stack back to a goroutine's.
package golang

import (
	stdelf "debug/elf"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/gotab"
	"github.com/btfull/btfull/unwind/cpu"
)

// ByTable marks a frame that was found by Go's tables.
const ByTable cpu.Method = "go-table"

// Finder returns the table of the module that holds pc, or nil, and the module's load bias.
type Finder func(pc cpu.Addr) (table *gotab.Table, bias cpu.Addr)

// Stepper steps the frames of Go functions.
type Stepper struct {
	stack  *cpu.Reader
	find   Finder
	isCode func(cpu.Addr) bool
	rules  map[cpu.Addr]*rule // nil outside Go code
}

type rule struct {
	// The frame has size bytes, and on a machine with a link register keeps that at SP+link.
	size, link uint64
	// mayEnd says that the frame may have no caller, and ends that it has none once it makes a call.
	mayEnd, ends            bool
	switchesStack, injected bool
}

func newRule(arch *cpu.Arch, f *gotab.Function, size int64) *rule {
	r := &rule{size: uint64(size), mayEnd: f.Top || f.SwitchesStack, switchesStack: f.SwitchesStack}
	switch f.Name {
	case "runtime.clone", "runtime.mcall", "runtime.morestack":
		r.ends = true // what they left may since have run on, in another thread
	case "runtime.cgocallback":
		r.switchesStack = false // it makes its frame look the same on both stacks
	case "runtime.sigpanic", "runtime.asyncPreempt", "runtime.debugCallV2":
		r.injected = true
	case "runtime.sigtramp":
		// Below its link register it pushes r4 to r11, which its table leaves out, and then arguments.
		if arch.Machine == stdelf.EM_ARM && size > 4 {
			r.size += 8 * 4
			r.link = r.size - 4
		}
	}
	return r
}

// NewStepper returns a stepper for a process.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, find Finder, isCode func(cpu.Addr) bool) *Stepper {
	return &Stepper{cpu.NewReader(arch, memory), find, isCode, map[cpu.Addr]*rule{}}
}

func (s *Stepper) ruleFor(pc cpu.Addr) *rule {
	r, seen := s.rules[pc]
	if seen {
		return r
	}
	if table, bias := s.find(pc); table != nil {
		if f, ok := table.Function(elf.Addr(pc - bias)); ok {
			if size := f.FrameSize(elf.Addr(pc - bias)); size >= 0 {
				r = newRule(s.stack.Arch, &f, size)
			}
		}
	}
	s.rules[pc] = r
	return r
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	arch := s.stack.Arch
	r := s.ruleFor(frame.LookupPC())
	sp, ok := frame.Regs.Get(arch.SP)
	if r == nil || !ok {
		return cpu.ErrNoRule
	}
	if r.ends && !frame.Exact {
		return cpu.ErrOutermost
	}
	hasFP := arch.WordSize == 8
	pointer, knowsFP := frame.Regs.Get(arch.FP)
	if r.switchesStack && !frame.Exact {
		// SP says nothing of this frame, and stale return addresses lie above it.
		if !hasFP || pointer == 0 || r.size == 0 {
			return cpu.ErrOutermost
		}
		sp = pointer + 8
		if arch.Machine == stdelf.EM_X86_64 {
			sp -= r.size
		}
	}
	cfa, returnAt, savedFP := sp+r.size, cpu.Addr(sp+r.link), cpu.Addr(sp-8)
	if arch.LR == cpu.NoReg {
		cfa, returnAt, savedFP = cfa+uint64(arch.WordSize), cpu.Addr(cfa), cpu.Addr(cfa-8)
	}
	ret, err := s.stack.Word(returnAt)
	if r.size == 0 && arch.LR != cpu.NoReg {
		if ret, ok = frame.Regs.Get(arch.LR); !ok {
			err = cpu.ErrNoRule
		}
	}
	step.CFA, step.Method, step.Injected = cpu.Addr(cfa), ByTable, r.injected
	if r.mayEnd && (err != nil || !s.isCode(cpu.Addr(ret))) {
		return cpu.ErrOutermost
	}
	// Go's functions preserve no other register.
	if r.size > 0 {
		saved, err := s.stack.Word(savedFP)
		pointer, knowsFP = saved, err == nil
	}
	if hasFP && knowsFP {
		step.Caller.Set(arch.FP, pointer)
	}
	step.Caller.Set(arch.SP, cfa)
	step.Caller.Set(arch.PC, ret)
	if r.injected && arch.LR != cpu.NoReg {
		s.popLinkRegister(step)
	}
	return err
}

// popLinkRegister undoes the push by which the runtime's signal handler frees
// the link register for an injected call.
func (s *Stepper) popLinkRegister(step *cpu.Step) {
	arch := s.stack.Arch
	if link, err := s.stack.Word(step.CFA); err == nil {
		step.Caller.Set(arch.LR, link)
	}
	pushed := cpu.Addr(4)
	if arch.WordSize == 8 {
		pushed = 16 // the stack's alignment
	}
	step.Caller.Set(arch.SP, uint64(step.CFA+pushed))
}
