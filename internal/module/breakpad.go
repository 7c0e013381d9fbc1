package module

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// UseSymbolFiles gives each module that has no DWARF the symbol file with its debug id.
func (s *Set) UseSymbolFiles(files []*breakpad.File) {
	byID, byName := map[string]*breakpad.File{}, map[string]*breakpad.File{}
	for _, f := range files {
		byID[f.DebugID], byName[stem(f.Module)] = f, f
	}
	for _, m := range s.Modules {
		switch found := byID[debugID(&m.Image)]; {
		case found != nil && !m.HasDWARF():
			m.Breakpad = found
		case found == nil:
			m.RefusedSymbols = byName[stem(m.Path)]
		}
	}
}

// stem makes app.exe and app.pdb equal.
func stem(name string) string {
	name = strings.ToLower(path.Base(name))
	if extension := path.Ext(name); slices.Contains([]string{".pdb", ".exe", ".dll"}, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

func debugID(image *dump.Image) string {
	return cmp.Or(image.DebugID, breakpad.DebugIDOf(image.BuildID))
}

// SymbolFileID returns the debug id that the module's symbol file must have.
func (m *Module) SymbolFileID() string { return debugID(&m.Image) }

// callsInSymbolFile returns the calls that the module's symbol file knows at a site.
func (m *Module) callsInSymbolFile(site cpu.Site) []Call {
	found := m.Breakpad.Lookup(uint64(site.LookupPC() - m.Start))
	calls := slices.Repeat([]Call{m.Named(site)}, max(len(found), 1))
	for i, call := range found {
		calls[i].set(call.Function, call.File, call.Line, i, len(found))
	}
	return calls
}
