package analysis

import (
	"cmp"
	"context"
	stdelf "debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/trace"
	"github.com/btfull/btfull/unwind/cpu"
)

// listedModule is a module that a report names, with the files found for it.
type listedModule struct {
	*module.Module
	listed report.Module
	// first and end are the extent of the file's own addresses, which a fixed executable runs at.
	first, end report.Addr
	fixed      bool
	calls      map[cpu.Site][]module.Call
	// agree and disagree count the frames whose names the file confirms and contradicts.
	agree, disagree int
}

// symbolise returns a report whose frames have gained functions, lines and inlined calls
// from the pool's files. A frame needs a module and an offset in it, or an address in a
// listed mapping or a fixed-address executable. r is left as it is.
func symbolise(ctx context.Context, r *report.Report, addresses trace.Addresses, pool *module.Pool) (*report.Report, error) {
	better := *r
	better.Modules, better.Notices = slices.Clone(r.Modules), slices.Clone(r.Notices)
	if addresses == trace.Foreign {
		for i := range better.Modules {
			better.Modules[i].Foreign = true
		}
		return &better, nil
	}
	modules := findListed(&better, pool)
	if len(modules) == 0 {
		return &better, nil
	}
	each := func(t *report.Thread, visit func(f *report.Frame, m *listedModule, site cpu.Site)) {
		exact := addresses == trace.ReturnAddresses
		for i := range t.Frames {
			f := &t.Frames[i]
			m, addr := locate(f, modules, addresses)
			if i > 0 && t.Frames[i-1].Inline { // the text has the inlined calls already
				m = nil
			}
			visit(f, m, cpu.Site{PC: cpu.Addr(addr), Exact: exact || addresses == trace.Adjusted})
			exact = f.Signal || exact && f.Inline
		}
	}
	for i := range r.Threads {
		each(&r.Threads[i], func(_ *report.Frame, m *listedModule, site cpu.Site) {
			if m != nil {
				m.calls[site] = nil
			}
		})
	}
	for _, m := range modules {
		sites := make([]cpu.Site, 0, len(m.calls))
		for site := range m.calls {
			sites = append(sites, site)
		}
		for i, calls := range m.Describe(ctx, sites, true) {
			m.calls[sites[i]] = calls
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i := range r.Threads {
		each(&r.Threads[i], func(f *report.Frame, m *listedModule, site cpu.Site) { m.check(f, site) })
	}
	better.Threads = slices.Clone(r.Threads)
	for i := range r.Threads {
		frames := make([]report.Frame, 0, len(r.Threads[i].Frames))
		each(&r.Threads[i], func(f *report.Frame, m *listedModule, site cpu.Site) { frames = m.appendCalls(frames, f, site) })
		better.Threads[i].Frames = frames
	}
	for _, m := range modules {
		m.describeIn(&better)
	}
	return &better, nil
}

// findListed returns the modules that have files, and notes those whose files are of another build.
func findListed(r *report.Report, pool *module.Pool) []*listedModule {
	listed := slices.Clone(r.Modules)
	// gdb does not name the executable in its frames.
	var fixed []string
	for _, b := range pool.Given() {
		if name := path.Base(b.Name); b.File.Type == stdelf.ET_EXEC && b.HasCode() && !slices.Contains(fixed, name) {
			fixed = append(fixed, name)
		}
	}
	if len(fixed) == 1 && r.Program == "" || slices.Contains(fixed, r.Program) {
		name := cmp.Or(r.Program, fixed[0])
		if !slices.ContainsFunc(listed, func(m report.Module) bool { return m.Name == name || m.Main }) {
			listed = append(listed, report.Module{Name: name, Path: name, Main: true})
		}
	}
	var found []*listedModule
	for i := range listed {
		m := &listedModule{Module: module.Listed(&listed[i], r.Arch, pool), listed: listed[i], calls: map[cpu.Site][]module.Call{}}
		if b := cmp.Or(m.Code, m.Debug); b != nil {
			first, end := b.File.Extent()
			m.first, m.end, m.fixed = report.Addr(first), report.Addr(end), b.File.Type == stdelf.ET_EXEC
			found = append(found, m)
		} else if m.Refused != nil {
			r.Modules[i].Has, r.Modules[i].RefusedID = report.HasWrongBuild, m.Refused.BuildID
			r.Notices = append(r.Notices, otherBuild(m.Refused, m.Module))
		}
	}
	return found
}

// locate returns the module of a frame that lacks its source line, and the address in its file.
func locate(f *report.Frame, modules []*listedModule, addresses trace.Addresses) (*listedModule, report.Addr) {
	if f.File != "" || f.Signal || f.Inline || f.Kind != "" {
		return nil, 0
	}
	for _, m := range modules {
		var addr report.Addr
		switch named := f.Module == m.Name; {
		case !named && f.Module != "":
			continue
		case m.fixed && m.first <= f.PC && f.PC < m.end:
			addr = f.PC
		case named && f.Offset != 0 && f.Offset >= m.first && (m.fixed || addresses == trace.Adjusted): // sanitizers and Android give the file's own addresses
			addr = f.Offset
		case named && f.Offset != 0:
			addr = m.first + f.Offset
		case m.listed.Start != 0 && f.PC >= m.listed.Start:
			addr = m.first + (f.PC - m.listed.Start)
		default:
			continue
		}
		if m.first <= addr && addr < m.end {
			return m, addr
		}
	}
	return nil, 0
}

// check compares the name that the text gives a frame with the file's.
func (m *listedModule) check(f *report.Frame, site cpu.Site) {
	if m == nil || f.Function == "" {
		return
	}
	name, _, _ := strings.Cut(f.Function, "(")
	same := func(call module.Call) bool {
		other, _, _ := strings.Cut(call.Function, "(")
		return other != "" && (strings.Contains(other, name) || strings.Contains(name, other))
	}
	if symbol := m.Named(site); same(symbol) || slices.ContainsFunc(m.calls[site], same) {
		m.agree++
	} else if symbol.Function != "" {
		m.disagree++
	}
}

// contradicted reports whether a file that only has the right name is plainly of another build.
func (m *listedModule) contradicted() bool { return m.listed.BuildID == "" && m.disagree > m.agree }

// appendCalls appends the frame, as the calls that the file knows there. m may be nil.
func (m *listedModule) appendCalls(frames []report.Frame, f *report.Frame, site cpu.Site) []report.Frame {
	if m == nil || m.contradicted() || len(m.calls[site]) == 0 {
		return append(frames, *f)
	}
	for i, call := range m.calls[site] {
		better := *f
		better.Module, better.Offset = m.Name, cmp.Or(f.Offset, report.Addr(site.PC)-m.first)
		if call.Function != "" && (call.File != "" || f.Function == "") {
			better.Function, better.Signature = call.Function, call.Signature
		}
		better.File, better.Dir, better.Line, better.Inline = call.File, call.Dir, call.Line, call.Inline
		better.HideAddress = f.HideAddress || i > 0
		if call.Inline {
			better.Args, better.Locals = nil, nil
		}
		frames = append(frames, better)
	}
	return frames
}

// describeIn says in the report what the module's files were good for.
func (m *listedModule) describeIn(r *report.Report) {
	i := slices.IndexFunc(r.Modules, func(other report.Module) bool { return other.Name == m.Name })
	file := cmp.Or(m.Code, m.Debug).Name
	switch {
	case i < 0 && len(m.calls) == 0:
		return
	case i < 0:
		i = len(r.Modules)
		r.Modules = append(r.Modules, m.listed)
	}
	facts, listed := m.Report(), &r.Modules[i]
	if m.contradicted() {
		listed.Has, listed.RefusedID = report.HasWrongBuild, m.BuildID
		r.Notices = append(r.Notices, report.Notice{File: file, Text: "not used: it has other functions at the trace's addresses, so it is another build"})
		return
	}
	listed.Has, listed.Files, listed.Package = facts.Has, facts.Files, cmp.Or(listed.Package, facts.Package)
	if m.listed.BuildID == "" && len(m.calls) > 0 {
		r.Notices = append(r.Notices, report.Notice{File: file, Text: "matched by name, as the trace has no build id: names and lines are right only if this is the build that ran"})
	}
}
