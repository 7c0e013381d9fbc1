package prologue

import (
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
)

// maxRows is how many readings of one site are tried.
const maxRows = 4

// Code is what the stepper needs to know about a process's code.
type Code interface {
	// FunctionAt returns the entry of the function that holds pc, or 0 if no
	// symbol tells. It returns false for code that no compiler made.
	FunctionAt(pc cpu.Addr) (entry cpu.Addr, compiled bool)
	// IsReturn reports whether a call could have left a value as its return address.
	IsReturn(value uint64) bool
}

// Stepper accepts a reading of the code only if it leads to a return address.
type Stepper struct {
	analyser Analyser
	stack    *cpu.Reader
	code     Code
	rows     map[cpu.Site][]*cfi.Row
}

// NewStepper returns a stepper for a process.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, code Code) *Stepper {
	return &Stepper{Analyser{Arch: arch, Decoder: insn.NewDecoder(arch, memory)}, cpu.NewReader(arch, memory), code, map[cpu.Site][]*cfi.Row{}}
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	rows, seen := s.rows[frame.Site]
	if !seen {
		rows = s.analyse(frame)
		s.rows[frame.Site] = rows
	}
	for _, row := range rows {
		if row.Apply(s.stack, 0, frame, step) != nil {
			continue
		}
		if ret, _ := step.Caller.Get(s.stack.PC); s.code.IsReturn(ret) {
			step.Method = cpu.ByPrologue
			return nil
		}
	}
	return cpu.ErrNoRule
}

func (s *Stepper) analyse(frame *cpu.State) (rows []*cfi.Row) {
	entry, compiled := s.code.FunctionAt(frame.LookupPC())
	if !compiled {
		return nil
	}
	if entry != 0 {
		if row := s.analyser.FromEntry(entry, frame.Site, frame.Thumb); row != nil {
			rows = append(rows, row)
		}
	}
	for row := range s.analyser.ToReturn(frame.Site, frame.Thumb) {
		rows = append(rows, row)
		if len(rows) == maxRows {
			break
		}
	}
	return rows
}
