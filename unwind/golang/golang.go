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
	size               uint64
	top, switchesStack bool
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
				// These two keep the goroutine's frame pointer while they run on the system stack.
				r = &rule{uint64(size), f.Top || f.SwitchesStack, f.Name == "runtime.systemstack" || f.Name == "runtime.asmcgocall"}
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
	hasFP := arch.WordSize == 8
	if pointer, known := frame.Regs.Get(arch.FP); r.switchesStack && hasFP && known && pointer != 0 && r.size > 0 && !frame.Exact {
		sp = pointer + 8
		if arch.Machine == stdelf.EM_X86_64 {
			sp -= r.size
		}
	}
	step.Caller, step.Method = arch.Inherit(frame), ByTable
	cfa, returnAt, savedFP := sp+r.size, cpu.Addr(sp), cpu.Addr(sp-8)
	if arch.LR == cpu.NoReg {
		cfa, returnAt, savedFP = cfa+uint64(arch.WordSize), cpu.Addr(cfa), cpu.Addr(cfa-8)
	}
	ret, err := s.stack.Word(returnAt)
	if r.size == 0 && arch.LR != cpu.NoReg {
		ret, _ = frame.Regs.Get(arch.LR)
	}
	step.CFA = cpu.Addr(cfa)
	if r.top && (err != nil || !s.isCode(cpu.Addr(ret))) {
		return cpu.ErrOutermost
	}
	if pointer, err := s.stack.Word(savedFP); hasFP && r.size > 0 && err == nil {
		step.Caller.Set(arch.FP, pointer)
	}
	step.Caller.Set(arch.SP, cfa)
	step.Caller.Set(arch.PC, ret)
	return err
}
