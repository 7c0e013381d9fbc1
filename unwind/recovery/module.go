package recovery

import (
	stdelf "debug/elf"
	"slices"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
)

// Module is a module whose code is at hand.
type Module struct {
	File   *elf.File
	Bias   cpu.Addr
	Tables []*cfi.Table
	// Symbols may be nil.
	Symbols *elf.Symbols

	got     cpu.Addr
	imports map[cpu.Addr]string
	called  []cpu.Addr // sorted; nil until needed
}

// function is a run of code: a function, or a part that was split off one.
type function struct {
	start cpu.Addr // 0 if unknown
	name  string
}

func (m *Module) fileAddr(addr cpu.Addr) elf.Addr { return elf.Addr(addr - m.Bias) }

func (m *Module) functionAt(pc cpu.Addr) function {
	if m.Symbols != nil {
		if symbol, ok := m.Symbols.Lookup(m.fileAddr(pc)); ok && symbol.Size > 0 {
			return function{cpu.Addr(symbol.Addr) + m.Bias, symbol.Name}
		}
	}
	for _, t := range m.Tables {
		if start, _, ok := t.Function(m.fileAddr(pc)); ok {
			return function{start: cpu.Addr(start) + m.Bias}
		}
	}
	return function{}
}

func (m *Module) row(pc cpu.Addr) *cfi.Row {
	for _, t := range m.Tables {
		if row, _ := t.Row(m.fileAddr(pc)); row != nil {
			return row
		}
	}
	return nil
}

// isEntry reports whether pc is in the few instructions that start the process.
func (m *Module) isEntry(pc cpu.Addr) bool {
	const entrySize = 64
	return m.File.Entry != 0 && m.fileAddr(pc)-m.File.Entry&^1 < entrySize && m.functionAt(pc).start <= cpu.Addr(m.File.Entry)+m.Bias
}

func (m *Module) offsetTable() cpu.Addr {
	if m.got == 0 {
		got, _ := m.File.Dynamic().Value(stdelf.DT_PLTGOT)
		m.got = cpu.Addr(got) + m.Bias
	}
	return m.got
}

func (m *Module) importAt(slot cpu.Addr) string {
	name, seen := m.imports[slot]
	if !seen {
		if m.imports == nil {
			m.imports = map[cpu.Addr]string{}
		}
		name = m.File.ImportAt(m.fileAddr(slot))
		m.imports[slot] = name
	}
	return name
}

// scanStep is how much of a module is read at once.
const scanStep = 4 << 20

// callsDirectly reports whether any instruction in the module calls addr.
func (m *Module) callsDirectly(addr cpu.Addr) bool {
	if m.called == nil {
		m.called = []cpu.Addr{}
		for i := range m.File.Segments {
			s := &m.File.Segments[i]
			data, start := m.File.SegmentData(s), cpu.Addr(s.Addr)+m.Bias
			for off := int64(0); s.Type == stdelf.PT_LOAD && s.Flags&stdelf.PF_X != 0 && off < data.Size(); off += scanStep {
				code, _ := blob.ReadUpTo(data, off, scanStep+4)
				for target := range insn.CallTargets(m.File.Machine, start+cpu.Addr(off), code) {
					if uint64(target-start) < s.MemSize {
						m.called = append(m.called, target)
					}
				}
			}
		}
		slices.Sort(m.called)
		m.called = slices.Compact(m.called)
	}
	_, found := slices.BinarySearch(m.called, addr)
	return found
}

// holdsPointer reports whether the memory from start to end has a pointer to the code at addr.
func holdsPointer(memory *cpu.Reader, start, end, addr cpu.Addr) bool {
	page := make([]byte, 4096)
	for at := start &^ (memory.Words(1) - 1); at < end; {
		part := page[:4096-at%4096]
		if memory.Read(at, part) == nil {
			for c := cursor.New("memory", part, 0, memory.Order); c.Len() > 0; {
				if cpu.Addr(c.Uint(memory.WordSize)&memory.CodeMask) == addr {
					return true
				}
			}
		}
		at += cpu.Addr(len(part))
	}
	return false
}
