package elf

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"math"
	"sort"
	"strings"
	"sync"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// maxLookBack bounds the labels and aliases passed over in one look-up.
const maxLookBack = 256

// Symbol is a named function, object or label.
type Symbol struct {
	Name   string
	Addr   Addr
	Size   uint64
	Type   elf.SymType
	Global bool
	// Thumb marks an ARM function in the Thumb instruction set. Addr is even all the same.
	Thumb bool
}

// symbol is a Symbol without pointers, with its name left in the file.
type symbol struct {
	addr    Addr
	size    uint32
	name    uint32
	section uint16
	info    uint8
	thumb   bool
}

// Symbols is a symbol table indexed by address. It is safe for concurrent use.
type Symbols struct {
	file     *File
	byAddr   []symbol
	names    blob.Reader
	allNames func() []byte
	// more has the symbols of MiniDebugInfo, which leaves out the exported ones.
	more *Symbols
}

// HasSymbolTable reports whether the file has more than its exported symbols.
func (f *File) HasSymbolTable() bool { return f.sectionOfType(elf.SHT_SYMTAB) != nil }

func (f *File) sectionOfType(t elf.SectionType) *Section {
	sections, _ := f.sections()
	for _, s := range sections {
		if s.Type == t && int(s.Link) < len(sections) {
			return s
		}
	}
	return nil
}

func (f *File) symbolSize() int { return 8 + 2*f.WordSize }

// Symbols reads the full symbol table, or else the dynamic one. A file with
// neither gives an empty table.
func (f *File) Symbols() (*Symbols, error) {
	t := &Symbols{file: f}
	t.allNames = sync.OnceValue(func() []byte {
		raw, _ := blob.Read(t.names, 0, t.names.Size())
		return raw
	})
	if inner := f.miniDebugInfo(); inner != nil && inner.HasSymbolTable() {
		t.more, _ = inner.Symbols()
	}
	var entries blob.Reader
	if s := cmp.Or(f.sectionOfType(elf.SHT_SYMTAB), f.sectionOfType(elf.SHT_DYNSYM)); s != nil {
		sections, _ := f.sections()
		entries, _ = s.Data()
		t.names, _ = sections[s.Link].Data()
	} else {
		entries, t.names = f.dynamicSymbols()
	}
	if entries == nil || t.names == nil {
		return t, nil
	}
	raw, err := blob.Read(entries, 0, entries.Size())
	if err != nil {
		return t, fmt.Errorf("symbol table: %w", err)
	}
	t.byAddr = sortedByAddr(f.decodeSymbols(raw))
	return t, nil
}

// sortedByAddr is a radix sort, as comparing would take most of a small crash's time.
func sortedByAddr(symbols []symbol) []symbol {
	const digitBits = 11
	const digits = 1 << digitBits
	var differing Addr
	for i := range symbols {
		differing |= symbols[i].addr ^ symbols[0].addr
	}
	spare := make([]symbol, len(symbols))
	for shift := 0; differing>>shift != 0; shift += digitBits {
		var starts [digits + 1]uint32
		for i := range symbols {
			starts[symbols[i].addr>>shift%digits+1]++
		}
		for digit := range digits {
			starts[digit+1] += starts[digit]
		}
		for i := range symbols {
			next := &starts[symbols[i].addr>>shift%digits]
			spare[*next] = symbols[i]
			*next++
		}
		symbols, spare = spare, symbols
	}
	return symbols
}

func (f *File) decodeSymbols(raw []byte) []symbol {
	symbols := make([]symbol, 0, len(raw)/f.symbolSize())
	for c := cursor.New("symbol table", raw, 0, f.Order); c.Len() >= f.symbolSize(); {
		s := symbol{name: c.U32()}
		if f.WordSize == 4 {
			s.addr, s.size = Addr(c.U32()), c.U32()
		}
		s.info = c.U8()
		c.Skip(1) // st_other
		s.section = c.U16()
		if f.WordSize == 8 {
			s.addr, s.size = Addr(c.U64()), uint32(min(c.U64(), math.MaxUint32))
		}
		kind, section := elf.ST_TYPE(s.info), elf.SectionIndex(s.section)
		isCode := kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC
		if s.name == 0 || section == elf.SHN_UNDEF || section == elf.SHN_ABS ||
			!isCode && kind != elf.STT_OBJECT && kind != elf.STT_NOTYPE {
			continue
		}
		if isCode && f.Machine == elf.EM_ARM {
			s.addr, s.thumb = s.addr&^1, s.addr&1 != 0
		}
		symbols = append(symbols, s)
	}
	return symbols
}

func (t *Symbols) expand(s symbol) Symbol {
	return Symbol{
		Name: readString(t.names, int64(s.name)), Addr: s.addr, Size: uint64(s.size),
		Type: elf.ST_TYPE(s.info), Global: elf.ST_BIND(s.info) != elf.STB_LOCAL, Thumb: s.thumb,
	}
}

// Lookup returns the symbol that holds addr. A label of no size reaches to the
// next symbol or the end of its section, but yields to a symbol around it.
func (t *Symbols) Lookup(addr Addr) (Symbol, bool) {
	after := sort.Search(len(t.byAddr), func(i int) bool { return t.byAddr[i].addr > addr })
	var label Symbol
	for i := after - 1; i >= max(after-maxLookBack, 0); i-- {
		s := t.byAddr[i]
		if s.size > 0 {
			if aliases := t.Aliases(s.addr, addr); len(aliases) > 0 {
				return preferred(aliases), true
			}
			break
		}
		if (label.Name == "" || label.Addr == s.addr) && t.inSection(s, addr) {
			// $x, $t and $d mark kinds of bytes on ARM, and .L starts an assembler's own labels.
			if found := t.expand(s); !strings.HasPrefix(found.Name, "$") && !strings.HasPrefix(found.Name, ".L") && found.Name > label.Name {
				label = found
			}
		}
	}
	if t.more != nil {
		if inner, ok := t.more.Lookup(addr); ok {
			return inner, true
		}
	}
	return label, label.Name != ""
}

// Aliases returns the symbols that begin at start and reach over addr.
func (t *Symbols) Aliases(start, addr Addr) []Symbol {
	first := sort.Search(len(t.byAddr), func(i int) bool { return t.byAddr[i].addr >= start })
	var aliases []Symbol
	for _, s := range t.byAddr[first:min(first+maxLookBack, len(t.byAddr))] {
		if s.addr != start {
			break
		}
		if uint64(addr-start) < uint64(s.size) {
			aliases = append(aliases, t.expand(s))
		}
	}
	return aliases
}

// preferred picks among aliases as gdb does: the last by name, unless that is
// local and the one before it is not.
func preferred(aliases []Symbol) Symbol {
	sort.SliceStable(aliases, func(i, j int) bool { return aliases[i].Name < aliases[j].Name })
	last := len(aliases) - 1
	if last > 0 && !aliases[last].Global && aliases[last-1].Global {
		last--
	}
	return aliases[last]
}

func (t *Symbols) inSection(s symbol, addr Addr) bool {
	sections, _ := t.file.sections()
	if int(s.section) >= len(sections) {
		return s.addr == addr
	}
	// A label in a section that is not loaded, as gcc -flto puts in .debug_info, has an offset for an address.
	section := sections[s.section]
	return section.Flags&elf.SHF_ALLOC != 0 && uint64(addr-section.Addr) < section.Size
}

// Named returns the symbol with a name, a global one if there are several.
// A default version after the name, as in name@@V2, is ignored.
func (t *Symbols) Named(name string) (Symbol, bool) {
	if t.more != nil {
		if inner, ok := t.more.Named(name); ok {
			return inner, true
		}
	}
	if len(t.byAddr) == 0 || name == "" {
		return Symbol{}, false
	}
	var best Symbol
	names := t.allNames()
	for i := range t.byAddr {
		s := &t.byAddr[i]
		end := uint64(s.name) + uint64(len(name))
		if end >= uint64(len(names)) || names[end] != 0 && names[end] != '@' || string(names[s.name:end]) != name {
			continue
		}
		if names[end] == 0 || bytes.HasPrefix(names[end:], []byte("@@")) {
			best = t.expand(*s)
			if best.Global {
				break
			}
		}
	}
	return best, best.Name != ""
}
