package dwarf

import (
	"cmp"
	"context"
	"debug/dwarf"
	"sort"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/cursor"
)

// The DW_LNS_ and DW_LNE_ codes that affect a backtrace.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineNegateStmt     = 6
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9

	lineEndSequence      = 1
	lineSetAddress       = 2
	lineSetDiscriminator = 4
)

// lineTable holds, for each address, only the row that gdb would choose.
type lineTable struct {
	dir, unitName string
	dirs, files   []sourceFile
	byPath        map[string]uint32
	rows          []row
	sequences     spans // each owner is an index in bounds
	bounds        [][2]int
	err           error // what ended the program early
}

type row struct {
	addr       elf.Addr
	line, file uint32 // file has notStmt added where the row begins no statement
}

const notStmt = 1 << 31

func (t *lineTable) rowAt(pc elf.Addr) (row, bool) {
	for s := range t.sequences.at(pc) {
		rows := t.rows[t.bounds[s.owner][0]:t.bounds[s.owner][1]]
		if i := sort.Search(len(rows), func(i int) bool { return rows[i].addr > pc }); i > 0 {
			return rows[i-1], true
		}
	}
	return row{}, false
}

// readLines returns as much of the table as is sound.
func (u *unit) readLines(ctx context.Context) (*lineTable, error) {
	if u.skeleton != nil {
		return u.skeleton.readLines(ctx)
	}
	if u.lines != nil {
		return u.lines, nil
	}
	if err := u.open(); err != nil {
		return nil, err
	}
	t := newLineTable(u.root)
	if start := u.root.Own(dwarf.AttrStmtList); start.Valid() {
		t.err = t.read(ctx, u, start.number)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.sequences.sort()
	u.lines = t
	return t, nil
}

func (t *lineTable) read(ctx context.Context, u *unit, off uint64) error {
	s := &u.d.line
	var length uint64
	var offsetSize uint8
	if err := s.decode(off, 12, func(c *cursor.Cursor) {
		length, offsetSize = initialLength(c)
		off = c.Offset()
	}); err != nil {
		return err
	}
	data, err := s.read(off, length)
	if err != nil {
		return err
	}
	c := s.cursor(data, off)
	m := lineMachine{lineHeader: t.readHeader(&c, u, offsetSize), table: t, literal: u.d.config.LiteralLines}
	if err := cmp.Or(c.Err(), t.err); err != nil {
		return err
	}
	t.rows = make([]row, 0, c.Len()/10)
	m.reset()
	for count := 1; c.Len() > 0; count++ {
		if count%yieldEvery == 0 && ctx.Err() != nil {
			break
		}
		m.step(&c)
	}
	return c.Err()
}

const noFile = ^uint32(0)

// lineMachine runs a line program.
type lineMachine struct {
	lineHeader
	table   *lineTable
	literal bool
	lineState
}

// lineState lasts for one sequence.
type lineState struct {
	addr          uint64
	line, file    uint32
	isStmt        bool
	discriminator bool // this row has one
	discriminated bool // some row has had one since the line last changed
	dropped       bool // the linker discarded this code

	firstRow           int
	lastLine, lastFile uint32
	lastAddr           uint64
	stmtAtAddr         bool // some row at lastAddr was a statement
}

func (m *lineMachine) reset() {
	m.lineState = lineState{line: 1, isStmt: m.defaultIsStmt, firstRow: len(m.table.rows), dropped: true}
	m.setFile(1)
	m.lastFile = noFile
}

func (m *lineMachine) setFile(index uint64) {
	m.lastFile, m.file, m.discriminated = m.file, noFile, m.discriminator
	if f := m.table.file(index); f != nil {
		m.file = f.same
	}
}

func (m *lineMachine) advanceLine(delta int64) {
	if delta != 0 {
		m.line += uint32(delta)
		m.discriminated = m.discriminator
	}
}

func (m *lineMachine) step(c *cursor.Cursor) {
	op := c.U8()
	if op >= m.opcodeBase {
		op -= m.opcodeBase
		m.addr += uint64(op/m.lineRange) * m.instructionSize
		m.advanceLine(int64(m.lineBase) + int64(op%m.lineRange))
		m.emit()
		return
	}
	switch op {
	case lineExtended:
		operands := c.Sub(c.ULEB())
		m.extended(&operands)
	case lineCopy:
		m.emit()
	case lineAdvancePC:
		m.addr += c.ULEB() * m.instructionSize
	case lineAdvanceLine:
		m.advanceLine(c.SLEB())
	case lineSetFile:
		m.setFile(c.ULEB())
	case lineNegateStmt:
		m.isStmt = !m.isStmt
	case lineConstAddPC:
		m.addr += uint64((255-m.opcodeBase)/m.lineRange) * m.instructionSize
	case lineFixedAdvancePC:
		m.addr += uint64(c.U16())
	default:
		for range m.operandCounts[op-1] {
			c.ULEB()
		}
	}
}

func (m *lineMachine) extended(c *cursor.Cursor) {
	switch c.U8() {
	case lineEndSequence:
		if t := m.table; len(t.rows) > m.firstRow {
			whole := Range{t.rows[m.firstRow].addr, elf.Addr(m.addr)}
			t.sequences = append(t.sequences, span{Range: whole, owner: uint64(len(t.bounds))})
			t.bounds = append(t.bounds, [2]int{m.firstRow, len(t.rows)})
		}
		m.reset()
	case lineSetAddress:
		m.addr = c.Uint(c.Len())
		m.dropped = m.discarded(m.addr)
	case lineSetDiscriminator:
		m.discriminator = c.ULEB() != 0
		m.discriminated = m.discriminated || m.discriminator
	}
}

// emit follows gdb. It ignores line 0, a row that only repeats a line for a
// discriminator, and a non-statement of another file where a statement is.
func (m *lineMachine) emit() {
	if m.literal {
		m.isStmt, m.discriminated = true, false
	}
	if m.addr != m.lastAddr {
		m.lastAddr, m.stmtAtAddr = m.addr, false
	}
	fileChanged := m.file != m.lastFile
	hidden := fileChanged && !m.isStmt && m.stmtAtAddr
	if !hidden && !m.dropped && m.line != 0 && m.file != noFile {
		if fileChanged || m.line != m.lastLine || !m.discriminated {
			m.keep()
		}
		m.lastFile, m.lastLine = m.file, m.line
	}
	m.stmtAtAddr = m.stmtAtAddr || m.isStmt
	m.discriminator = false
}

// keep stores a row. At one address the last statement wins, or else the last row.
func (m *lineMachine) keep() {
	t, r := m.table, row{elf.Addr(m.addr), m.line, m.file}
	last := len(t.rows) - 1
	if !m.isStmt {
		r.file |= notStmt
	}
	switch {
	case last < m.firstRow || t.rows[last].addr != r.addr:
		t.rows = append(t.rows, r)
	case t.rows[last].file != m.file || m.isStmt:
		t.rows[last] = r
	}
}
