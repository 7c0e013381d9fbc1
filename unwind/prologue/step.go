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
	sites    map[cpu.Site]*readings
}

// readings is the accounts of the frame at one site.
type readings struct {
	rows []*cfi.Row
	// fromEntry is the one of them that was read from the function's entry, or nil.
	fromEntry *cfi.Row
	// linked has the return addresses that were checked.
	linked map[uint64]bool
}

// NewStepper returns a stepper for a process.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, code Code) *Stepper {
	return &Stepper{Analyser{Arch: arch, Decoder: insn.NewDecoder(arch, memory)}, cpu.NewReader(arch, memory), code, map[cpu.Site]*readings{}}
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	r := s.sites[frame.Site]
	if r == nil {
		r = s.analyse(frame)
		s.sites[frame.Site] = r
	}
	for _, row := range r.rows {
		if row.Apply(s.stack, 0, frame, step) != nil {
			continue
		}
		if ret, _ := step.Caller.Get(s.stack.PC); s.code.IsReturn(ret) && (row == r.fromEntry || s.isLinked(r, frame.Site, ret)) {
			step.Method = cpu.ByPrologue
			return nil
		}
	}
	return cpu.ErrNoRule
}

// isLinked reports whether the call before a return address, if it is at hand, can lead to a site.
// After a call that never returns come data and other functions, whose returns find other frames' addresses.
func (s *Stepper) isLinked(r *readings, site cpu.Site, ret uint64) bool {
	linked, seen := r.linked[ret]
	if !seen {
		calls := s.analyser.Decoder.CallsBefore(ret)
		linked = len(calls) == 0
		for i := range calls {
			linked = linked || s.analyser.mayLeadTo(&calls[i], site)
		}
		r.linked[ret] = linked
	}
	return linked
}

func (s *Stepper) analyse(frame *cpu.State) *readings {
	r := &readings{linked: map[uint64]bool{}}
	entry, compiled := s.code.FunctionAt(frame.LookupPC())
	if !compiled {
		return r
	}
	if entry != 0 {
		if r.fromEntry = s.analyser.FromEntry(entry, frame.Site, frame.Thumb); r.fromEntry != nil {
			r.rows = append(r.rows, r.fromEntry)
		}
	}
	for row := range s.analyser.ToReturn(frame.Site, frame.Thumb) {
		r.rows = append(r.rows, row)
		if len(r.rows) == maxRows {
			break
		}
	}
	return r
}
