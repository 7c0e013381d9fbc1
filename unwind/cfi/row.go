package cfi

import (
	"slices"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	// maxRemembered is far above the depth of one that compilers use.
	maxRemembered = 64
	// maxRules is above the number of registers that any architecture saves.
	maxRules = 256
)

// RuleKind says how to find a register's value in the caller.
type RuleKind uint8

// The register rules of DWARF.
const (
	Undefined       RuleKind = iota // lost
	SameValue                       // unchanged
	Offset                          // saved at CFA+Offset
	ValueOffset                     // equal to CFA+Offset
	Register                        // equal to Register+Offset
	Expression                      // saved at the address that Code gives
	ValueExpression                 // equal to what Code gives
)

// Rule is how to find one value.
type Rule struct {
	Column   uint64 // the DWARF number of the register that it is for
	Kind     RuleKind
	Register uint64
	Offset   int64
	Code     []byte
}

// Row is the rules in force at one address.
type Row struct {
	// CFA is a Register or ValueExpression rule.
	CFA   Rule
	Rules []Rule
	// ReturnColumn is the column that holds the return address.
	ReturnColumn uint64
	// Signal marks a signal trampoline.
	Signal bool
}

// Row returns the rules for pc, or nil if the table does not cover it.
func (t *Table) Row(pc elf.Addr) (*Row, error) {
	f, err := t.find(pc)
	if f == nil {
		return nil, err
	}
	m := machine{table: t, cie: f.cie, location: f.start, target: pc}
	m.row = Row{ReturnColumn: f.returnColumn, Signal: f.signal}
	if err := m.run(f.program); err != nil {
		return nil, err
	}
	m.initial = slices.Clone(m.row.Rules)
	if err := m.run(f.instructions); err != nil {
		return nil, err
	}
	return &m.row, nil
}

// Call frame instructions (DW_CFA_). The first three keep an operand in their low six bits.
const (
	opAdvance = 0x40
	opOffset  = 0x80
	opRestore = 0xc0

	opNop             = 0x00
	opSetLocation     = 0x01
	opAdvance1        = 0x02
	opAdvance2        = 0x03
	opAdvance4        = 0x04
	opOffsetExtended  = 0x05
	opRestoreExtended = 0x06
	opUndefined       = 0x07
	opSameValue       = 0x08
	opRegister        = 0x09
	opRememberState   = 0x0a
	opRestoreState    = 0x0b
	opCFA             = 0x0c
	opCFARegister     = 0x0d
	opCFAOffset       = 0x0e
	opCFAExpression   = 0x0f
	opExpression      = 0x10
	opOffsetSigned    = 0x11
	opCFASigned       = 0x12
	opCFAOffsetSigned = 0x13
	opValue           = 0x14
	opValueSigned     = 0x15
	opValueExpression = 0x16
	opToggleSigningPC = 0x2c
	opToggleSigning   = 0x2d
	opArgsSize        = 0x2e
	opOffsetNegative  = 0x2f
)

// machine runs call frame instructions up to a target address.
type machine struct {
	table            *Table
	cie              *cie
	location, target elf.Addr
	row              Row
	initial          []Rule
	remembered       []Row
}

func (m *machine) run(c cursor.Cursor) error {
	for c.Len() > 0 && m.location <= m.target {
		switch op := c.U8(); op & 0xc0 {
		case opAdvance:
			m.advance(uint64(op & 0x3f))
		case opOffset:
			m.set(Rule{Column: uint64(op & 0x3f), Kind: Offset, Offset: m.scaled(int64(c.ULEB()))})
		case opRestore:
			m.restore(uint64(op & 0x3f))
		default:
			if !m.runRegisterRule(op, &c) && !m.runCFARule(op, &c) {
				m.runControl(op, &c)
			}
		}
		if len(m.row.Rules) > maxRules {
			c.Fail("rules for more than %d registers", maxRules)
		}
	}
	return c.Err()
}

func (m *machine) runRegisterRule(op uint8, c *cursor.Cursor) bool {
	switch op {
	case opOffsetExtended:
		m.set(Rule{Column: c.ULEB(), Kind: Offset, Offset: m.scaled(int64(c.ULEB()))})
	case opOffsetSigned:
		m.set(Rule{Column: c.ULEB(), Kind: Offset, Offset: m.scaled(c.SLEB())})
	case opOffsetNegative:
		m.set(Rule{Column: c.ULEB(), Kind: Offset, Offset: -m.scaled(int64(c.ULEB()))})
	case opValue:
		m.set(Rule{Column: c.ULEB(), Kind: ValueOffset, Offset: m.scaled(int64(c.ULEB()))})
	case opValueSigned:
		m.set(Rule{Column: c.ULEB(), Kind: ValueOffset, Offset: m.scaled(c.SLEB())})
	case opUndefined:
		m.set(Rule{Column: c.ULEB(), Kind: Undefined})
	case opSameValue:
		m.set(Rule{Column: c.ULEB(), Kind: SameValue})
	case opRegister:
		m.set(Rule{Column: c.ULEB(), Kind: Register, Register: c.ULEB()})
	case opExpression:
		m.set(Rule{Column: c.ULEB(), Kind: Expression, Code: c.Bytes(c.ULEB())})
	case opValueExpression:
		m.set(Rule{Column: c.ULEB(), Kind: ValueExpression, Code: c.Bytes(c.ULEB())})
	case opRestoreExtended:
		m.restore(c.ULEB())
	default:
		return false
	}
	return true
}

func (m *machine) runCFARule(op uint8, c *cursor.Cursor) bool {
	switch cfa := &m.row.CFA; op {
	case opCFA:
		*cfa = Rule{Kind: Register, Register: c.ULEB(), Offset: int64(c.ULEB())}
	case opCFASigned:
		*cfa = Rule{Kind: Register, Register: c.ULEB(), Offset: m.scaled(c.SLEB())}
	case opCFARegister:
		cfa.Kind, cfa.Register = Register, c.ULEB()
	case opCFAOffset:
		cfa.Offset = int64(c.ULEB())
	case opCFAOffsetSigned:
		cfa.Offset = m.scaled(c.SLEB())
	case opCFAExpression:
		// The offset stays: hand-written assembly goes back to a register and expects it.
		cfa.Kind, cfa.Code = ValueExpression, c.Bytes(c.ULEB())
	default:
		return false
	}
	return true
}

func (m *machine) runControl(op uint8, c *cursor.Cursor) {
	switch op {
	case opNop, opToggleSigning, opToggleSigningPC: // signatures are always masked off
	case opArgsSize:
		c.ULEB()
	case opSetLocation:
		m.location = elf.Addr(m.table.pointer(c, m.cie.encoding, m.table.addr))
	case opAdvance1, opAdvance2, opAdvance4:
		m.advance(c.Uint(1 << (op - opAdvance1)))
	case opRememberState:
		if len(m.remembered) == maxRemembered {
			c.Fail("more than %d remembered states", maxRemembered)
		}
		m.remembered = append(m.remembered, m.row)
		m.row.Rules = slices.Clone(m.row.Rules)
	case opRestoreState:
		last := len(m.remembered) - 1
		if last < 0 {
			c.Fail("no remembered state to restore")
			return
		}
		m.row, m.remembered = m.remembered[last], m.remembered[:last]
	default:
		c.Fail("unknown instruction %#x", op)
	}
}

func (m *machine) advance(delta uint64) { m.location += elf.Addr(delta * m.cie.codeAlign) }

func (m *machine) scaled(offset int64) int64 { return offset * m.cie.dataAlign }

func (m *machine) set(rule Rule) {
	m.forget(rule.Column)
	m.row.Rules = append(m.row.Rules, rule)
}

func (m *machine) forget(column uint64) {
	m.row.Rules = slices.DeleteFunc(m.row.Rules, func(r Rule) bool { return r.Column == column })
}

func (m *machine) restore(column uint64) {
	m.forget(column)
	for _, rule := range m.initial {
		if rule.Column == column {
			m.set(rule)
		}
	}
}
