package module

import (
	"cmp"
	"context"
	stdelf "debug/elf"
	"fmt"
	"path"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Alone returns a file as a module of no process, at the file's own addresses.
func Alone(b *Binary, pool *Pool) *Module {
	start, end := b.File.Extent()
	m := &Module{Name: path.Base(b.Name), alone: true, Image: dump.Image{BuildID: b.BuildID, Start: cpu.Addr(start), End: cpu.Addr(end)}}
	// A debug file stands in for the code that it describes: nothing is unwound here.
	m.Code = b
	m.matchDebug(pool)
	return m
}

// Binary describes a module made by [Alone], and what lies at some of its addresses.
func (m *Module) Binary(ctx context.Context, addresses []report.Addr) report.Binary {
	f, facts := m.Code.File, m.Report()
	r := report.Binary{
		Name: m.Code.Name, Kind: m.Code.Describe(), BuildID: m.BuildID, Has: facts.Has, Package: facts.Package,
		Arch: fmt.Sprintf("%d-bit %s", 8*f.WordSize, strings.TrimPrefix(f.Machine.String(), "EM_")), Contents: contents(f),
	}
	if len(facts.Files) > 1 {
		r.DebugFiles = facts.Files[1:]
	}
	if arch := cpu.ForMachine(f.Machine, f.WordSize, f.Order); arch != nil {
		r.Arch = arch.Name
	}
	if f.Type == stdelf.ET_REL && m.Code.HasCode() {
		r.Kind = "object file"
	}
	m.Code.describeGPUCode(&r)
	r.DebugLink, _ = f.DebugLink()
	for _, address := range addresses {
		lookup := report.Lookup{Address: address}
		if f.SegmentAt(elf.Addr(address)) != nil {
			for _, calls := range m.Describe(ctx, []cpu.Site{{PC: cpu.Addr(address), Exact: true}}, true) {
				for _, call := range calls {
					lookup.Frames = append(lookup.Frames, call.Frame)
				}
			}
		}
		r.Lookups = append(r.Lookups, lookup)
	}
	return r
}

func contents(f *elf.File) []string {
	var found []string
	for _, part := range []struct{ what, section, or string }{
		{"debug information", ".debug_info", ""},
		{"symbols", ".symtab", ""},
		{"MiniDebugInfo", ".gnu_debugdata", ""},
		{"Go's tables", ".gopclntab", ".data.rel.ro.gopclntab"},
		{"exported symbols", ".dynsym", ""},
		{"unwind tables", ".eh_frame", ".ARM.exidx"},
	} {
		s := cmp.Or(f.Section(part.section), f.Section(cmp.Or(part.or, part.section)))
		if s != nil && s.Type != stdelf.SHT_NOBITS {
			found = append(found, part.what)
		}
	}
	return found
}
