// Package dwarf reads DWARF 2 to 5 lazily: a lookup touches only the units
// and tables that its address needs. Names, files and lines are the ones that
// gdb prints.
package dwarf

import (
	"encoding/binary"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
)

// Config says where a file's debug information is.
type Config struct {
	// Section returns a section by a name such as ".debug_info", or nil.
	Section func(name string) blob.Reader
	Order   binary.ByteOrder
	// Supplement returns the file that dwz moved shared entries to. It may be
	// nil or return nil, and is asked again until it gives one.
	Supplement func() *Data
	// LiteralLines gives an address the last row that the line table has for
	// it, as addr2line does, instead of the one that gdb would choose.
	LiteralLines bool
	// IsStartUp, if set, picks out the C library's start-up code. Programs seldom have
	// its DWARF, and link it first, so it is sought only up to the first unit of .debug_aranges.
	IsStartUp func(elf.Addr) bool
	// Split, if set, offers accept the files that may be the .dwo file of a
	// name, or a .dwp file with its contents, until accept takes one.
	Split func(dir, name string, accept func(Sections) bool)
}

// Data is the debug information of one file. It is not safe for concurrent
// use, and neither are two values that share a supplement.
type Data struct {
	config     Config
	supplement *Data
	// A split file has the skeleton that it was opened for, and a main file the split files opened so far.
	skeleton *unit
	splits   []*Data

	info, types, abbrev, aranges   section
	line, str, lineStr, strOffsets section
	addr, ranges, rngLists         section
	loc, locLists                  section

	units                    map[uint64]*unit // by offset in .debug_info
	starts                   []uint64         // the known offsets of units, sorted
	abbrevs                  map[abbrevKey]*abbrevTable
	signatures               map[uint64]*unit // type units; nil until one is wanted
	index                    unitIndex
	typeNames, variableNames nameIndex
}

// New returns a reader. It reads nothing.
func New(config Config) *Data {
	d := &Data{config: config, units: map[uint64]*unit{}, abbrevs: map[abbrevKey]*abbrevTable{}}
	for name, s := range map[string]*section{
		".debug_info": &d.info, ".debug_types": &d.types, ".debug_abbrev": &d.abbrev,
		".debug_aranges": &d.aranges, ".debug_line": &d.line, ".debug_str": &d.str,
		".debug_line_str": &d.lineStr, ".debug_str_offsets": &d.strOffsets, ".debug_addr": &d.addr,
		".debug_ranges": &d.ranges, ".debug_rnglists": &d.rngLists,
		".debug_loc": &d.loc, ".debug_loclists": &d.locLists,
	} {
		*s = section{name: name, config: &d.config}
	}
	return d
}

func (d *Data) supplementary() *Data {
	if d.supplement == nil && d.config.Supplement != nil {
		d.supplement = d.config.Supplement()
	}
	return d.supplement
}

// Language is a DW_LANG_ code.
type Language uint16

// The languages that have one code each.
const (
	Go      Language = 0x16
	Haskell Language = 0x18
	Rust    Language = 0x1c
)

// IsC reports whether l is a version of C.
func (l Language) IsC() bool {
	return l == 0x01 || l == 0x02 || l == 0x0c || l == 0x1d || l == 0x2c || l == 0x3e
}

// IsCPlusPlus reports whether l is a version of C++, or HIP.
func (l Language) IsCPlusPlus() bool {
	return l == 0x04 || l == 0x19 || l == 0x1a || l == 0x21 || l == 0x2a || l == 0x2b || l == 0x30 || l == 0x3a
}
