package cfi

import (
	"errors"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf/expr"
	"github.com/btfull/btfull/unwind/cpu"
)

var errUnknownValue = errors.New("a rule needs a register whose value is not known")

// Finder returns the tables of the module that holds pc, best first, and the
// module's load bias.
type Finder func(pc cpu.Addr) (tables []*Table, bias cpu.Addr)

// Stepper finds the row for a frame, then runs it.
type Stepper struct {
	stack *cpu.Reader
	find  Finder
	rows  map[cpu.Addr]foundRow
}

type foundRow struct {
	*Row
	bias cpu.Addr
}

// NewStepper returns a stepper for a process.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, find Finder) *Stepper {
	return &Stepper{cpu.NewReader(arch, memory), find, map[cpu.Addr]foundRow{}}
}

func (s *Stepper) rowFor(pc cpu.Addr) foundRow {
	found, ok := s.rows[pc]
	if ok {
		return found
	}
	var tables []*Table
	tables, found.bias = s.find(pc)
	for _, t := range tables {
		// A damaged entry leaves the frame to the next table or stepper.
		if found.Row, _ = t.Row(elf.Addr(pc - found.bias)); found.Row != nil {
			break
		}
	}
	s.rows[pc] = found
	return found
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	row := s.rowFor(frame.LookupPC())
	if row.Row == nil {
		return cpu.ErrNoRule
	}
	return row.Apply(s.stack, row.bias, frame, step)
}

// Apply steps a frame by the row's rules, in a module with a load bias.
func (row *Row) Apply(stack *cpu.Reader, bias cpu.Addr, frame *cpu.State, step *cpu.Step) error {
	arch := stack.Arch
	run := evaluation{stack: stack, frame: frame, bias: bias}
	cfa, err := run.value(&row.CFA)
	if err != nil {
		return err
	}
	run.cfa, run.hasCFA = cfa, true
	step.CFA, step.Method, step.Interrupted = cpu.Addr(cfa), cpu.ByCFI, row.Signal
	if row.Signal {
		step.Method = cpu.BySignal
	}
	step.Caller = arch.Inherit(frame)
	step.Caller.Set(arch.SP, cfa)

	// Without a rule, the return address is still in its register.
	returnRule := &Rule{Column: row.ReturnColumn, Kind: SameValue}
	for i := range row.Rules {
		rule := &row.Rules[i]
		if rule.Column == row.ReturnColumn {
			returnRule = rule
		} else if reg, tracked := arch.FromDWARF(rule.Column); tracked && (reg != arch.SP || rule.Kind > SameValue) {
			if value, err := run.value(rule); err == nil {
				step.Caller.Set(reg, value)
			} else {
				step.Caller.Forget(reg)
			}
		}
	}
	if returnRule.Kind == Undefined || returnRule.Kind == SameValue && row.ReturnColumn == uint64(arch.PC) {
		return cpu.ErrOutermost
	}
	pc, err := run.value(returnRule)
	step.Caller.Set(arch.PC, pc)
	return err
}

// evaluation runs the rules of one row on one frame.
type evaluation struct {
	stack  *cpu.Reader
	frame  *cpu.State
	bias   cpu.Addr
	cfa    uint64
	hasCFA bool
}

func (e *evaluation) value(rule *Rule) (uint64, error) {
	switch rule.Kind {
	case SameValue:
		return e.register(rule.Column)
	case Offset:
		return e.load(rule.Column, e.cfa+uint64(rule.Offset))
	case ValueOffset:
		return e.stack.Wrap(e.cfa + uint64(rule.Offset)), nil
	case Register:
		value, err := e.register(rule.Register)
		return e.stack.Wrap(value + uint64(rule.Offset)), err
	case Expression:
		addr, err := e.run(rule.Code)
		if err != nil {
			return 0, err
		}
		return e.load(rule.Column, addr)
	case ValueExpression:
		return e.run(rule.Code)
	default:
		return 0, errUnknownValue
	}
}

func (e *evaluation) register(column uint64) (uint64, error) {
	if reg, tracked := e.stack.FromDWARF(column); tracked {
		if value, known := e.frame.Regs.Get(reg); known {
			return value, nil
		}
	}
	return 0, errUnknownValue
}

func (e *evaluation) load(column, addr uint64) (uint64, error) {
	if reg, _ := e.stack.FromDWARF(column); reg >= cpu.FirstSavedFloat {
		return e.stack.Uint(cpu.Addr(addr), 8)
	}
	return e.stack.Word(cpu.Addr(addr))
}

// run takes a copy, which keeps the common rules from moving e to the heap.
func (e evaluation) run(code []byte) (uint64, error) {
	env := expr.Env{
		Order: e.stack.Order, AddrSize: e.stack.WordSize, Bias: uint64(e.bias), Register: e.register,
		Read: func(addr uint64, p []byte) error { return e.stack.Read(cpu.Addr(addr), p) },
	}
	if e.hasCFA {
		return expr.Value(code, &env, e.cfa)
	}
	return expr.Value(code, &env)
}
