package recovery

import (
	stdelf "debug/elf"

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
	// called has the targets of the calls in the parts that were scanned.
	called, scanned map[cpu.Addr]bool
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
const scanStep = 64 << 10

// callsDirectly reports whether any instruction in the module calls addr. It
// looks near addr first, where most callers are, and reads no part twice.
func (m *Module) callsDirectly(addr cpu.Addr) bool {
	s := m.File.SegmentAt(m.fileAddr(addr))
	if s == nil {
		return false
	}
	if m.called == nil {
		m.called, m.scanned = map[cpu.Addr]bool{}, map[cpu.Addr]bool{}
	}
	data, start := m.File.SegmentData(s), cpu.Addr(s.Addr)+m.Bias
	near := int64(addr-start) / scanStep * scanStep
	for distance := int64(0); distance < data.Size() && !m.called[addr]; distance += scanStep {
		for _, off := range []int64{near + distance, near - distance} {
			if off < 0 || m.scanned[start+cpu.Addr(off)] {
				continue
			}
			m.scanned[start+cpu.Addr(off)] = true
			code, _ := blob.ReadUpTo(data, off, scanStep+4)
			for target := range insn.CallTargets(m.File.Machine, start+cpu.Addr(off), code) {
				if uint64(target-start) < s.MemSize {
					m.called[target] = true
				}
			}
		}
	}
	return m.called[addr]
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
