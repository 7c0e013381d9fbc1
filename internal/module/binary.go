// Package module matches files to the images of a process, and turns addresses
// into functions, lines and inlined calls.
package module

import (
	stdelf "debug/elf"
	"hash/crc32"
	"io"
	"sync"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/elf/gotab"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/unwind/cfi"
)

// Binary is an ELF file, with its tables read on first use. It outlives any
// one Set, so that adding a file repeats no work.
type Binary struct {
	Name    string
	File    *elf.File
	BuildID string

	// CodeObjects is the GPU code of a HIP program.
	CodeObjects func() ([]CodeObject, error)

	Symbols    func() *elf.Symbols
	ehFrame    func() *cfi.Table
	debugFrame func() *cfi.Table
	checksum   func() uint32
	goTable    func() *gotab.Table

	// open finds files where this one was found. It is nil for a file that the user gave.
	open         Opener
	reading      sync.Mutex
	debug        *dwarf.Data
	supplement   *Binary // the one that debug was made with
	literalLines bool
	// splits are the .dwo and .dwp files in use, and lacksSplit says that one was not found.
	splits     []*Binary
	lacksSplit bool
	findSplit  func(dir, name string, accept func(dwarf.Sections) bool)
}

// NewBinary wraps a file that is known by a name.
func NewBinary(name string, f *elf.File) *Binary {
	b := &Binary{
		Name: name, File: f, BuildID: f.BuildID(),
		Symbols: sync.OnceValue(func() *elf.Symbols {
			symbols, _ := f.Symbols() // a damaged table is an empty one
			return symbols
		}),
		ehFrame:    sync.OnceValue(func() *cfi.Table { return cfi.EHFrame(f) }),
		debugFrame: sync.OnceValue(func() *cfi.Table { return cfi.DebugFrame(f) }),
		goTable:    sync.OnceValue(func() *gotab.Table { return gotab.Open(f) }),
		checksum: sync.OnceValue(func() uint32 {
			sum := crc32.NewIEEE()
			_, _ = io.CopyBuffer(sum, blob.Stream(f.Data()), make([]byte, 4<<20)) // a short read fails the comparison
			return sum.Sum32()
		}),
	}
	b.CodeObjects = sync.OnceValues(b.readCodeObjects)
	return b
}

// HasCode is false for a separate debug file.
func (b *Binary) HasCode() bool {
	sections, _ := b.File.Sections()
	for _, s := range sections {
		if s.Flags&stdelf.SHF_EXECINSTR != 0 {
			return s.Type != stdelf.SHT_NOBITS
		}
	}
	return b.File.Segment(stdelf.PT_LOAD) != nil
}

// HasDWARF reports whether the file has debug information.
func (b *Binary) HasDWARF() bool { return b.File.Section(".debug_info") != nil }

// Describe says what kind of file this is.
func (b *Binary) Describe() string {
	flags, _ := b.File.Dynamic().Value(stdelf.DT_FLAGS_1)
	switch {
	case !b.HasCode():
		return "debug file"
	case b.File.Machine == stdelf.EM_AMDGPU:
		return "GPU code object"
	case b.File.Type == stdelf.ET_EXEC || flags&uint64(stdelf.DF_1_PIE) != 0:
		return "executable"
	default:
		return "library"
	}
}

// dwarfWith returns the file's debug information, read with a dwz supplement or nil.
func (b *Binary) dwarfWith(supplement *Binary, literalLines bool) *dwarf.Data {
	if b.debug == nil || b.supplement != supplement || b.literalLines != literalLines {
		config := dwarf.Config{Section: b.File.SectionData, Order: b.File.Order, LiteralLines: literalLines}
		config.IsStartUp = func(pc elf.Addr) bool {
			symbol, _ := b.Symbols().Lookup(pc)
			return symbol.Name == "_start"
		}
		config.Split = func(dir, name string, accept func(dwarf.Sections) bool) {
			if b.findSplit != nil {
				b.findSplit(dir, name, accept)
			}
		}
		if supplement != nil {
			// Modules are read side by side, so each has its own reader of a shared supplement.
			config.Supplement = sync.OnceValue(func() *dwarf.Data {
				return dwarf.New(dwarf.Config{Section: supplement.File.SectionData, Order: b.File.Order})
			})
		}
		b.debug, b.supplement, b.literalLines = dwarf.New(config), supplement, literalLines
	}
	return b.debug
}
