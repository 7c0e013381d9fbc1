package module

import (
	"cmp"
	"slices"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/elf/gotab"
	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
)

// Module is an image with the files that were found for it. Each may be nil.
type Module struct {
	dump.Image
	// Name is unique in the set.
	Name string
	// Code has the instructions and unwind tables. Debug has the DWARF or else
	// the symbol table, and may be the same file.
	Code, Debug, Supplement *Binary
	// Refused is a file of the right name from another build.
	Refused *Binary
	// Breakpad stands in for DWARF. RefusedSymbols is a symbol file of another build.
	Breakpad, RefusedSymbols *breakpad.File
	// Bias is what the loader added to the addresses in the files.
	Bias cpu.Addr
	// alone is set outside a process, where lines are addr2line's and not gdb's.
	alone bool
	// inDump is set where there is memory to read variables from.
	inDump bool
}

// FileAddr takes the bias off an address.
func (m *Module) FileAddr(addr cpu.Addr) elf.Addr { return elf.Addr(addr - m.Bias) }

// Addr adds the bias to an address.
func (m *Module) Addr(addr elf.Addr) cpu.Addr { return cpu.Addr(addr) + m.Bias }

// layout returns whatever has the module's program headers, and their bias.
func (m *Module) layout() (*elf.File, cpu.Addr) {
	if b := cmp.Or(m.Code, m.Debug); b != nil {
		return b.File, m.Bias
	}
	if m.InMemory == nil {
		return nil, 0
	}
	first, _ := m.InMemory.Extent()
	return m.InMemory, m.Start - cpu.Addr(first)
}

// FrameTables returns the module's call frame information.
func (m *Module) FrameTables() []*cfi.Table {
	var tables []*cfi.Table
	if m.Code != nil {
		tables = append(tables, m.Code.ehFrame(), m.Code.debugFrame())
	}
	if m.Debug != nil && m.Debug != m.Code {
		tables = append(tables, m.Debug.debugFrame())
	}
	return slices.DeleteFunc(tables, func(t *cfi.Table) bool { return t == nil })
}

// GoTable returns the function table of a Go program, or nil.
func (m *Module) GoTable() *gotab.Table {
	if m.Code == nil {
		return nil
	}
	return m.Code.goTable()
}

// Symbols returns the module's fullest symbol table, or nil.
func (m *Module) Symbols() *elf.Symbols {
	switch {
	case m.Debug != nil && m.Debug.File.HasSymbolTable():
		return m.Debug.Symbols()
	case m.Code != nil:
		return m.Code.Symbols()
	default:
		return nil
	}
}

// SymbolAt returns the symbol that holds addr.
func (m *Module) SymbolAt(addr cpu.Addr) (elf.Symbol, bool) {
	symbols := m.Symbols()
	if symbols == nil {
		return elf.Symbol{}, false
	}
	return symbols.Lookup(m.FileAddr(addr))
}

// HasDWARF reports whether a file with debug information was found.
func (m *Module) HasDWARF() bool { return m.Debug != nil && m.Debug.HasDWARF() }

// DWARF returns the module's debug information, or nil.
func (m *Module) DWARF() *dwarf.Data {
	if !m.HasDWARF() {
		return nil
	}
	return m.Debug.dwarfWith(m.Supplement, m.alone)
}

// Files returns the files that serve the module.
func (m *Module) Files() []*Binary {
	files := slices.Compact([]*Binary{m.Code, m.Debug, m.Supplement})
	if m.Debug != nil {
		files = append(files, m.Debug.splits...)
	}
	return slices.DeleteFunc(files, func(b *Binary) bool { return b == nil || b.Name == "" })
}

// Report describes the module.
func (m *Module) Report() report.Module {
	r := report.Module{
		Name: m.Name, Path: m.Path, BuildID: m.BuildID, Start: report.Addr(m.Start), End: report.Addr(m.End),
		Main: m.Role == dump.Executable, Has: report.HasNothing, Package: m.Package(), MissingSupplement: m.missingSupplement(),
	}
	for _, b := range m.Files() {
		r.Files = append(r.Files, b.Name)
	}
	if r.BuildID == "" {
		r.BuildID, r.Foreign = m.DebugID, m.DebugID != ""
	}
	if m.Breakpad != nil {
		r.Files = append(r.Files, m.Breakpad.Name)
	}
	switch {
	case m.Breakpad != nil && !m.Breakpad.HasLines():
		r.Has = report.HasSymbols
	case m.Breakpad != nil || m.HasDWARF() || m.GoTable() != nil:
		r.Has = report.HasLines
	case m.Debug != nil || m.Code != nil && m.Code.File.Section(".gnu_debugdata") != nil:
		r.Has = report.HasSymbols
	case m.Code != nil:
		r.Has = report.HasExports
	case m.Refused != nil:
		r.Has, r.RefusedID = report.HasWrongBuild, m.Refused.BuildID
	case m.RefusedSymbols != nil:
		r.Has, r.RefusedID = report.HasWrongBuild, m.RefusedSymbols.DebugID
	}
	return r
}
