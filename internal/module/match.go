package module

import (
	"cmp"
	stdelf "debug/elf"
	"path"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// match finds the files that serve a module.
func (s *Set) match(m *Module, pool *Pool) {
	sources := chain(pool.givenID(m.BuildID), pool.named(m.Path))
	if m.BuildID == "" && m.Role != dump.Library {
		// The dump's name for these two is often a link, or not there at all.
		sources = chain(sources, pool.givenAny())
	}
	m.Code = sources.first(func(b *Binary) bool { return b.HasCode() && s.fits(m, b) })
	if m.Code == nil && m.InMemory != nil && s.holdsCode(m) {
		m.Code = NewBinary("", m.InMemory)
	}
	if m.Code != nil {
		m.BuildID = cmp.Or(m.BuildID, m.Code.BuildID)
	}
	m.matchDebug(pool)
	if m.Code == nil {
		m.Refused = pool.named(m.Path).first(func(b *Binary) bool { return !s.fits(m, b) })
	}
	if b := cmp.Or(m.Code, m.Debug); b != nil {
		first, end := b.File.Extent()
		m.Bias = m.Start - cpu.Addr(first)
		m.End = max(m.End, m.Bias+cpu.Addr(end))
	}
}

// matchDebug finds the files that describe a module's code.
func (m *Module) matchDebug(pool *Pool) {
	m.Debug = m.findDebug(pool, (*Binary).HasDWARF)
	if m.Debug == nil {
		m.Debug = m.findDebug(pool, func(b *Binary) bool { return b.File.HasSymbolTable() })
	}
	if m.Debug != nil {
		if m.Debug.lacksSplit { // it may have come since
			m.Debug.debug, m.Debug.lacksSplit = nil, false
		}
		m.Debug.findSplit = func(dir, name string, accept func(dwarf.Sections) bool) { m.findSplit(pool, dir, name, accept) }
		if link, id := m.Debug.File.SupplementLink(); id != "" {
			m.Supplement = chain(pool.withID(id), pool.linkedFrom(m.Debug, m.Path, link)).
				first(func(b *Binary) bool { return b.File.SupplementID() == id })
		}
	}
}

func (m *Module) findDebug(pool *Pool, useful func(*Binary) bool) *Binary {
	if m.Code != nil && useful(m.Code) {
		return m.Code
	}
	var link string
	var checksum uint32
	sources := pool.withID(m.BuildID)
	if m.Code != nil {
		link, checksum = m.Code.File.DebugLink()
		sources = chain(sources, pool.linkedFrom(m.Code, m.Path, link))
	}
	return sources.first(func(b *Binary) bool {
		switch {
		case !useful(b):
			return false
		case m.BuildID != "" && b.BuildID != "":
			return m.BuildID == b.BuildID
		default:
			return link != "" && b.checksum() == checksum
		}
	})
}

// holdsCode reports whether the dump has the module's code, as it has the vDSO's.
func (s *Set) holdsCode(m *Module) bool {
	first, _ := m.InMemory.Extent()
	for _, segment := range m.InMemory.Segments {
		if segment.Type == stdelf.PT_LOAD && segment.Flags&stdelf.PF_X != 0 {
			last := m.Start + cpu.Addr(segment.Addr-first) + cpu.Addr(segment.FileSize) - 1
			return m.Role == dump.VDSO || last-m.Start > 64<<10 && s.process.Memory.Read(last, make([]byte, 1)) == nil
		}
	}
	return false
}

// fits reports whether a file is the build that the process ran.
func (s *Set) fits(m *Module, b *Binary) bool {
	if b.File.Machine != s.process.Arch.Machine || b.File.WordSize != s.process.Arch.WordSize {
		return false
	}
	if m.BuildID != "" {
		return m.BuildID == b.BuildID
	}
	if m.DebugID != "" {
		return m.DebugID == breakpad.DebugIDOf(b.BuildID)
	}
	first, _ := b.File.Extent()
	bias := m.Start - cpu.Addr(first)
	dynamic := b.File.Segment(stdelf.PT_DYNAMIC)
	switch {
	case m.InMemory != nil && !sameSegments(m, b),
		b.File.Type == stdelf.ET_EXEC && bias != 0,
		m.Entry != 0 && m.Entry != bias+cpu.Addr(b.File.Entry),
		m.Dynamic != 0 && (dynamic == nil || m.Dynamic != bias+cpu.Addr(dynamic.Addr)),
		m.Entry == 0 && m.Dynamic == 0 && path.Base(m.Path) != path.Base(b.Name):
		return false
	}
	return s.segmentsMapped(b, bias) && s.sameDynamic(b, bias)
}

func sameSegments(m *Module, b *Binary) bool {
	loaded := m.InMemory.Segments
	if len(loaded) != len(b.File.Segments) {
		return false
	}
	for i, s := range b.File.Segments {
		if s.Type == stdelf.PT_LOAD && (s.Addr != loaded[i].Addr || s.MemSize != loaded[i].MemSize) {
			return false
		}
	}
	return true
}

// segmentsMapped checks that both ends of each of the file's segments were
// mapped, and those of its code as code.
func (s *Set) segmentsMapped(b *Binary, bias cpu.Addr) bool {
	for _, segment := range b.File.Segments {
		if segment.Type != stdelf.PT_LOAD || segment.FileSize == 0 {
			continue
		}
		start := bias + cpu.Addr(segment.Addr)
		for _, addr := range []cpu.Addr{start, start + cpu.Addr(segment.FileSize) - 1} {
			r := s.process.Memory.Region(addr)
			if r == nil || r.AccessKnown && segment.Flags&stdelf.PF_X != 0 && r.Access&stdelf.PF_X == 0 {
				return false
			}
		}
	}
	return true
}

// sameDynamic compares the file's dynamic segment with the dump's copy. It holds
// the addresses and sizes of many tables, so almost any change to a program moves one.
func (s *Set) sameDynamic(b *Binary, bias cpu.Addr) bool {
	segment := b.File.Segment(stdelf.PT_DYNAMIC)
	if segment == nil {
		return true
	}
	memory := cpu.NewReader(s.process.Arch, s.process.Memory)
	for i, entry := range b.File.Dynamic() {
		at := bias + cpu.Addr(segment.Addr) + memory.Words(2*i)
		tag, tagErr := memory.Word(at)
		value, valueErr := memory.Word(at + memory.Words(1))
		if tagErr != nil || valueErr != nil {
			break
		}
		relocated := value == memory.Wrap(entry.Value+uint64(bias))
		if tag != uint64(entry.Tag) || value != entry.Value && !relocated && entry.Tag != stdelf.DT_DEBUG {
			return false
		}
	}
	return true
}
