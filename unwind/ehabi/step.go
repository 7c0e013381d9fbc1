package ehabi

import (
	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cpu"
)

// Finder returns the table of the module that holds pc, or nil, and the
// module's load bias.
type Finder func(pc cpu.Addr) (table *Table, bias cpu.Addr)

// Stepper runs a function's unwinding instructions. They describe the frame
// once the prologue has run, so they are wrong for a PC inside it.
type Stepper struct {
	stack *cpu.Reader
	find  Finder
	code  map[cpu.Addr][]byte
}

// NewStepper returns a stepper for a process.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, find Finder) *Stepper {
	return &Stepper{cpu.NewReader(arch, memory), find, map[cpu.Addr][]byte{}}
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	pc := frame.LookupPC()
	code, seen := s.code[pc]
	if !seen {
		if table, bias := s.find(pc); table != nil {
			code, _ = table.Instructions(elf.Addr(pc - bias))
		}
		s.code[pc] = code
	}
	if code == nil {
		return cpu.ErrNoRule
	}
	return Run(code, s.stack, frame, step)
}

// machine is the virtual registers that the instructions work on.
type machine struct {
	stack  *cpu.Reader
	regs   cpu.Regs
	sp     uint64
	popped cpu.RegSet
	err    error
}

// Run steps a frame by a function's unwinding instructions.
func Run(code []byte, stack *cpu.Reader, frame *cpu.State, step *cpu.Step) error {
	m := machine{stack: stack, regs: frame.Regs}
	m.sp = m.register(stack.SP)
	c := cursor.New(".ARM.extab", code, 0, stack.Order)
	for c.Len() > 0 && m.err == nil {
		m.execute(&c)
	}
	if c.Err() != nil {
		return c.Err()
	}
	if !m.popped.Has(stack.PC) {
		m.regs.Set(stack.PC, m.register(stack.LR))
	}
	m.regs.Keep(stack.Preserved | cpu.SetOf(stack.PC))
	m.regs.Set(stack.SP, stack.Wrap(m.sp))
	*step = cpu.Step{Caller: m.regs, CFA: cpu.Addr(stack.Wrap(m.sp)), Method: cpu.ByEHABI}
	return m.err
}

// execute runs one instruction, as table 4 of the EHABI has them.
func (m *machine) execute(c *cursor.Cursor) {
	switch op := uint64(c.U8()); {
	case op < 0x40:
		m.sp += op<<2 + 4
	case op < 0x80:
		m.sp -= op&0x3f<<2 + 4
	case op < 0x90:
		mask := op&0x0f<<8 | uint64(c.U8())
		if mask == 0 {
			m.err = cpu.ErrNoRule // "refuse to unwind"
		}
		m.pop(cpu.RegSet(mask << 4))
	case op < 0xa0:
		m.sp = m.register(cpu.Reg(op & 0x0f))
	case op < 0xb0:
		m.pop(cpu.RegSet((2<<(op&7)-1)<<4 | op&8<<11)) // r4 upwards, and perhaps lr
	case op == 0xb0:
		c.Rest()
	case op == 0xb1:
		m.pop(cpu.RegSet(c.U8() & 0x0f))
	case op == 0xb2:
		m.sp += 0x204 + c.ULEB()<<2
	default:
		m.popCoprocessor(op, c)
	}
}

func (m *machine) popCoprocessor(op uint64, c *cursor.Cursor) {
	switch {
	case op == 0xb3 || op == 0xc9:
		operand := uint64(c.U8())
		m.popDoubles(operand>>4, operand&0x0f+1)
	case op&0xf8 == 0xb8 || op&0xf8 == 0xd0:
		m.popDoubles(8, op&7+1)
	case op == 0xc8 || op == 0xc6: // d16 upwards, or Wireless MMX
		m.sp += 8 * uint64(c.U8()&0x0f+1)
	case op >= 0xc0 && op <= 0xc5:
		m.sp += 8 * (op&7 + 1)
	case op == 0xc7:
		for range cpu.RegSet(c.U8() & 0x0f).All {
			m.sp += 4
		}
	default:
		c.Fail("unknown instruction %#x", op)
	}
	if op < 0xc0 {
		m.sp += 4 // FSTMFDX stores a word of padding
	}
}

func (m *machine) register(reg cpu.Reg) uint64 {
	value, known := m.regs.Get(reg)
	if !known && m.err == nil {
		m.err = cpu.ErrNoRule
	}
	return value
}

func (m *machine) load(reg cpu.Reg, size int) {
	value, err := m.stack.Uint(cpu.Addr(m.sp), size)
	if m.err == nil {
		m.err = err
	}
	m.regs.Set(reg, value)
	m.sp += uint64(size)
}

func (m *machine) pop(set cpu.RegSet) {
	for reg := range set.All {
		m.load(reg, 4)
	}
	m.popped |= set
	if set.Has(m.stack.SP) {
		m.sp = m.register(m.stack.SP)
	}
}

func (m *machine) popDoubles(first, count uint64) {
	for d := first; d < first+count; d++ {
		reg := cpu.NoReg
		if d >= 8 && d < 16 {
			reg = cpu.FirstSavedFloat + cpu.Reg(d-8)
		}
		m.load(reg, 8)
	}
}
