// Package gotab reads the tables by which a Go program's runtime walks its own
// stacks. They survive stripping. It knows the layouts of Go 1.18 and later.
package gotab

import (
	"bytes"
	"cmp"
	stdelf "debug/elf"
	"sort"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1

	// maxValueTable is above the size of one function's table of lines.
	maxValueTable = 1 << 20
	maxInlines    = 256
	maxName       = 4096
)

// Table is a program's function table. It reads only the functions asked for.
type Table struct {
	file    *elf.File
	isOld   bool // before Go 1.20
	quantum uint64
	count   int

	names, units, files, values, functions blob.Reader
	// Offsets of code count from text, and those of inlining tables from funcData.
	text, funcData elf.Addr
}

// Open returns a file's table, or nil if it is no Go program of a known version.
func Open(f *elf.File) *Table {
	s := cmp.Or(f.Section(".gopclntab"), f.Section(".data.rel.ro.gopclntab"))
	if s == nil {
		return nil
	}
	data, err := s.Data()
	if err != nil {
		return nil
	}
	t := &Table{file: f}
	c := t.read(data, 0, 8+8*8)
	magic := c.U32()
	c.Skip(2)
	t.isOld, t.quantum = magic == magic118, uint64(c.U8())
	c.Skip(1)
	t.count = int(uint32(c.Uint(f.WordSize)))
	c.Skip(2 * uint64(f.WordSize)) // the number of files, and where the code started before Go 1.26
	for _, part := range []*blob.Reader{&t.names, &t.units, &t.files, &t.values, &t.functions} {
		*part = blob.Slice(data, int64(c.Uint(f.WordSize)), -1)
	}
	if c.Err() != nil || magic != magic118 && magic != magic120 || !t.readModuleData(s.Addr) {
		return nil
	}
	return t
}

func (t *Table) read(r blob.Reader, off, n int64) cursor.Cursor {
	data, _ := blob.ReadUpTo(r, off, n)
	return cursor.New(".gopclntab", data, 0, t.file.Order)
}

func (t *Table) u32(r blob.Reader, off int64) uint32 {
	c := t.read(r, off, 4)
	return c.U32()
}

func (t *Table) name(r blob.Reader, off uint32) string {
	c := t.read(r, int64(off), maxName)
	return c.CString()
}

// readModuleData finds the runtime's moduledata, which starts with the table's address.
func (t *Table) readModuleData(table elf.Addr) bool {
	const minPCField, textField, funcDataField, coverageFields, maxSearch = 20, 22, 40, 2, 16 << 20
	word := t.file.WordSize
	start := make([]byte, 8)
	t.file.Order.PutUint64(start, uint64(table))
	if word == 4 {
		t.file.Order.PutUint32(start, uint32(table))
	}
	for _, name := range []string{".go.module", ".noptrdata"} {
		section := t.file.SectionData(name)
		if section == nil {
			continue
		}
		data, _ := blob.ReadUpTo(section, 0, maxSearch)
		for at := bytes.Index(data, start[:word]); at >= 0; at = bytes.Index(data, start[:word]) {
			record := data[at:]
			field := func(i int) elf.Addr {
				c := cursor.New(name, record, 0, t.file.Order)
				c.Skip(uint64(i * word))
				return elf.Addr(c.Uint(word))
			}
			t.text, t.funcData = field(textField), field(funcDataField)
			if t.isOld {
				t.funcData = field(funcDataField - coverageFields)
			}
			if code := t.file.SegmentAt(t.text); code != nil && code.Flags&stdelf.PF_X != 0 && field(minPCField) >= t.text {
				return true
			}
			data = data[at+1:]
		}
	}
	return false
}

// Function is one function's entry in the table.
type Function struct {
	Name  string
	Start elf.Addr
	// Top marks a function at which the runtime ends its own walks, and
	// SwitchesStack one that writes to SP in ways that FrameSize does not follow.
	Top, SwitchesStack bool

	table                  *Table
	sizes, files, lines    uint32 // offsets of value tables
	inlineIndex, inlineMap uint32
	unit                   uint32
}

// Function returns the function that holds pc.
func (t *Table) Function(pc elf.Addr) (Function, bool) {
	const entrySize, inlineIndexTable, inlineTreeData = 8, 2, 3
	after := sort.Search(t.count+1, func(i int) bool { return t.text+elf.Addr(t.u32(t.functions, int64(i)*entrySize)) > pc })
	if after == 0 || after > t.count {
		return Function{}, false
	}
	c := t.read(t.functions, int64(t.u32(t.functions, int64(after)*entrySize-4)), 256)
	f := Function{table: t, Start: t.text + elf.Addr(c.U32()), Name: t.name(t.names, c.U32()), inlineMap: ^uint32(0)}
	c.Skip(8) // the size of its arguments, and where it runs deferred calls
	f.sizes, f.files, f.lines = c.U32(), c.U32(), c.U32()
	tables := uint64(c.U32())
	f.unit = c.U32()
	if !t.isOld {
		c.Skip(4) // its first line
	}
	c.Skip(1)
	flags := c.U8()
	f.Top, f.SwitchesStack = flags&1 != 0, flags&2 != 0
	c.Skip(1)
	if data := c.U8(); tables > inlineIndexTable && data > inlineTreeData {
		list := c.Sub(4 * tables)
		list.Skip(4 * inlineIndexTable)
		c.Skip(4 * inlineTreeData)
		f.inlineIndex, f.inlineMap = list.U32(), c.U32()
	}
	return f, c.Err() == nil && f.Name != ""
}

// value runs a table of changes up to pc. It returns -1 where there is no value.
func (f *Function) value(table uint32, pc elf.Addr) int64 {
	for size := int64(512); table != 0 && size <= maxValueTable; size *= 8 {
		c := f.table.read(f.table.values, int64(table), size)
		for value, at := int64(-1), f.Start; ; {
			change := c.ULEB()
			if change == 0 && at != f.Start && c.Err() == nil {
				return -1
			}
			value += int64(change>>1) ^ -int64(change&1)
			at += elf.Addr(c.ULEB() * f.table.quantum)
			if c.Err() != nil {
				break
			}
			if pc < at {
				return value
			}
		}
	}
	return -1
}

// FrameSize returns how far SP has moved at pc since the function's entry, or -1.
func (f *Function) FrameSize(pc elf.Addr) int64 { return f.value(f.sizes, pc) }

// Call is a function, or a call inlined into one, at an address.
type Call struct {
	Function, File string
	Line           int
}

// Calls returns the calls at pc, innermost first.
func (f *Function) Calls(pc elf.Addr) []Call {
	t := f.table
	entrySize, nameAt := int64(16), int64(4)
	if t.isOld {
		entrySize, nameAt = 20, 12
	}
	tree := t.file.DataAt(t.funcData + elf.Addr(f.inlineMap))
	var calls []Call
	for {
		call := Call{Function: f.Name, Line: int(max(f.value(f.lines, pc), 0))}
		if file := f.value(f.files, pc); file >= 0 {
			call.File = t.name(t.files, t.u32(t.units, 4*(int64(f.unit)+file)))
		}
		index := f.value(f.inlineIndex, pc)
		if index < 0 || f.inlineMap == ^uint32(0) || len(calls) == maxInlines {
			return append(calls, call)
		}
		call.Function = t.name(t.names, t.u32(tree, index*entrySize+nameAt))
		calls, pc = append(calls, call), f.Start+elf.Addr(t.u32(tree, index*entrySize+nameAt+4))
	}
}
