package module

import (
	"context"
	stdelf "debug/elf"
	"slices"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Call is one call at a site: the function, or a call inlined into it.
type Call struct {
	report.Frame
	// Scope is where the call's variables are described, if the module has DWARF for it.
	Scope *dwarf.Frame
}

// Named returns the one call that the symbol table knows at a site. m may be nil.
func (m *Module) Named(site cpu.Site) Call {
	call := Call{Frame: report.Frame{PC: report.Addr(site.PC)}}
	if m == nil {
		return call
	}
	call.Module, call.Offset = m.Name, report.Addr(site.PC-m.Start)
	if symbol, ok := m.SymbolAt(site.LookupPC()); ok {
		name, _, _ := strings.Cut(symbol.Name, "@")
		call.Function = mangle.Demangle(name)
	}
	return call
}

// Describe returns the calls at each site, innermost first, or nothing once ctx
// is done. Without DWARF, or where it cannot be read, a site has the one call
// that the symbol table knows. m may be nil, for sites outside any module.
func (m *Module) Describe(ctx context.Context, sites []cpu.Site, useDWARF bool) [][]Call {
	var debug *dwarf.Data
	if m != nil && m.HasDWARF() {
		// A library that is loaded twice is two modules with one reader.
		m.Debug.reading.Lock()
		defer m.Debug.reading.Unlock()
		pcs := make([]elf.Addr, len(sites))
		for i, site := range sites {
			pcs[i] = m.FileAddr(site.LookupPC())
		}
		compressed := m.Debug.File.Section(".debug_info").Flags&stdelf.SHF_COMPRESSED != 0
		if useDWARF {
			debug = m.DWARF()
			if m.inDump {
				debug.HintLocations(pcs) // arguments are asked for next
			}
			_ = debug.Prefetch(ctx, pcs) // a hint: the look-ups meet the same errors
		} else if compressed {
			m.DWARF().Hint(pcs) // lines are asked for next, and inflating is most of that work
		}
	}
	calls := make([][]Call, len(sites))
	for i, site := range sites {
		var scopes []dwarf.Frame
		if debug != nil {
			scopes, _ = debug.Lookup(ctx, m.FileAddr(site.LookupPC()))
		}
		if ctx.Err() != nil {
			return nil
		}
		calls[i] = m.calls(site, scopes)
	}
	return calls
}

// callsWithoutDWARF asks a symbol file, a Go program's own tables, or else the symbol table.
func (m *Module) callsWithoutDWARF(site cpu.Site) []Call {
	if m != nil && m.Breakpad != nil {
		return m.callsInSymbolFile(site)
	}
	named := m.Named(site)
	if m == nil || m.GoTable() == nil {
		return []Call{named}
	}
	f, ok := m.GoTable().Function(m.FileAddr(site.LookupPC()))
	if !ok {
		return []Call{named}
	}
	inGo := f.Calls(m.FileAddr(site.LookupPC()))
	calls := slices.Repeat([]Call{named}, len(inGo))
	for i, call := range inGo {
		calls[i].set(call.Function, call.File, call.Line, i, len(calls))
	}
	return calls
}

// set describes the ith of count calls at a site.
func (c *Call) set(function, file string, line, i, count int) {
	c.Function, c.File, c.Line, c.Inline, c.HideAddress = mangle.Demangle(function), file, line, i < count-1, i > 0
}

func (m *Module) calls(site cpu.Site, scopes []dwarf.Frame) []Call {
	if len(scopes) == 0 {
		return m.callsWithoutDWARF(site)
	}
	base := Call{Frame: report.Frame{PC: report.Addr(site.PC), Module: m.Name, Offset: report.Addr(site.PC - m.Start)}}
	calls := slices.Repeat([]Call{base}, len(scopes))
	for i := range calls {
		call, scope := &calls[i], &scopes[i]
		call.Scope, call.Inline = scope, i < len(calls)-1
		call.Scoped = scope.Entry.Valid()
		call.Function, call.File, call.Line = scope.Name, scope.File, scope.Line
		if signature, ok := strings.CutPrefix(scope.Function, scope.Name); ok {
			call.Signature = signature
		}
		call.HideAddress = i > 0 && scope.Line != 0 || site.Exact && scope.LineStart
		if !strings.HasPrefix(scope.File, "/") && scope.File != "" {
			call.Dir = scope.Dir
		}
		if call.Function == "" && !call.Inline {
			call.Function = m.Named(site).Function
		}
	}
	return calls
}
