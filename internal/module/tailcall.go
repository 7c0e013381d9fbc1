package module

import (
	"context"
	"slices"
	"strings"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxTailCallDepth and maxTailCallSites give up on a graph too tangled to prove anything.
	maxTailCallDepth = 32
	maxTailCallSites = 1024
)

// TailCalls returns the return addresses of the tail calls that must have been
// made between a caller and its callee, innermost first. Where several paths
// lead from one to the other, it returns the calls that all of them share.
func (s *Set) TailCalls(ctx context.Context, callee, caller cpu.Site) []cpu.Addr {
	from, to := s.At(caller.LookupPC()), s.At(callee.LookupPC())
	if caller.Exact || from == nil || to == nil || from.DWARF() == nil {
		return nil
	}
	site, ok := from.DWARF().CallSite(ctx, from.FileAddr(caller.PC))
	if !ok {
		return nil
	}
	search := tailSearch{set: s, calleeModule: to}
	if search.callee, ok = to.functionStart(ctx, callee.LookupPC()); !ok || !search.follow(ctx, from, site) {
		return nil
	}
	chain := search.first
	if search.outer < len(chain) || search.inner < len(chain) {
		chain = slices.Concat(chain[:search.outer], chain[max(len(chain)-search.inner, search.outer):])
	}
	slices.Reverse(chain)
	return chain
}

// functionStart returns the entry of the function around pc, even from its cold part.
func (m *Module) functionStart(ctx context.Context, pc cpu.Addr) (cpu.Addr, bool) {
	if debug := m.DWARF(); debug != nil {
		if scopes, _ := debug.Lookup(ctx, m.FileAddr(pc)); len(scopes) > 0 && scopes[len(scopes)-1].Function != "" {
			return m.Addr(scopes[len(scopes)-1].Start), true
		}
	}
	symbol, ok := m.SymbolAt(pc)
	return m.Addr(symbol.Addr), ok
}

// tailSearch tries every path of tail calls from a call site.
type tailSearch struct {
	set          *Set
	callee       cpu.Addr
	calleeModule *Module
	path         []cpu.Addr
	visits       int

	// first is the first path found. All share its outer first and inner last calls.
	found        bool
	first        []cpu.Addr
	outer, inner int
}

// follow returns false when the site may lead somewhere unknown, so that nothing is proved.
func (t *tailSearch) follow(ctx context.Context, m *Module, site dwarf.CallSite) bool {
	t.visits++
	if t.visits > maxTailCallSites || len(t.path) > maxTailCallDepth {
		return false
	}
	targets := t.targets(m, site)
	if slices.Contains(targets, t.callee) {
		t.record()
		return t.outer+t.inner > 0
	}
	return len(targets) > 0 && t.followTailCalls(ctx, targets[0])
}

// followTailCalls follows each tail call of the function at start.
func (t *tailSearch) followTailCalls(ctx context.Context, start cpu.Addr) bool {
	next := t.set.At(start)
	if next == nil || next.DWARF() == nil {
		return false
	}
	if scopes, _ := next.DWARF().Lookup(ctx, next.FileAddr(start)); len(scopes) == 0 {
		return false
	}
	for _, tail := range next.DWARF().TailCalls(ctx, next.FileAddr(start)) {
		pc := next.Addr(tail.ReturnPC)
		if slices.Contains(t.path, pc) {
			continue
		}
		t.path = append(t.path, pc)
		if !t.follow(ctx, next, tail) {
			return false
		}
		t.path = t.path[:len(t.path)-1]
	}
	return true
}

func (t *tailSearch) record() {
	if !t.found {
		t.found, t.first, t.outer, t.inner = true, slices.Clone(t.path), len(t.path), len(t.path)
		return
	}
	outer, inner := 0, 0
	for outer < min(t.outer, len(t.path)) && t.first[outer] == t.path[outer] {
		outer++
	}
	for inner < min(t.inner, len(t.path)) && t.first[len(t.first)-1-inner] == t.path[len(t.path)-1-inner] {
		inner++
	}
	t.outer, t.inner = outer, inner
}

// targets returns where a call goes, or nothing for a call through a pointer.
func (t *tailSearch) targets(m *Module, site dwarf.CallSite) []cpu.Addr {
	var targets []cpu.Addr
	for _, target := range site.Targets {
		targets = append(targets, m.Addr(target))
	}
	if len(targets) > 0 || site.TargetName == "" {
		return targets
	}
	// Nearly every call goes straight to the callee, which needs no search by name.
	if t.calleeModule.hasAlias(t.callee, site.TargetName) {
		return []cpu.Addr{t.callee}
	}
	for _, other := range append([]*Module{m, t.calleeModule}, t.set.Modules...) {
		if other.Debug == nil && other != t.calleeModule || other.Symbols() == nil {
			continue
		}
		if symbol, ok := other.Symbols().Named(site.TargetName); ok && (symbol.Global || other == m) {
			return []cpu.Addr{other.Addr(symbol.Addr)}
		}
	}
	return nil
}

func (m *Module) hasAlias(start cpu.Addr, name string) bool {
	if m.Symbols() == nil {
		return false
	}
	for _, alias := range m.Symbols().Aliases(m.FileAddr(start), m.FileAddr(start)) {
		if base, _, _ := strings.Cut(alias.Name, "@"); base == name {
			return true
		}
	}
	return false
}

// Calls reports whether a direct call in m goes to the function that starts at callee.
func (s *Set) Calls(m *Module, site dwarf.CallSite, callee cpu.Addr) bool {
	search := tailSearch{set: s, callee: callee, calleeModule: s.At(callee)}
	return search.calleeModule != nil && slices.Contains(search.targets(m, site), callee)
}

// MayTailCallItself reports whether tail calls could lead from a function back to it.
func (s *Set) MayTailCallItself(ctx context.Context, start cpu.Addr) bool {
	search := tailSearch{set: s, callee: start, calleeModule: s.At(start)}
	return search.calleeModule == nil || !search.followTailCalls(ctx, start) || search.found
}
