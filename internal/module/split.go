package module

import (
	"path"
	"slices"

	"github.com/btfull/btfull/elf/dwarf"
)

// findSplit offers the files that may hold one of a module's split units, until
// accept takes one. Modules are read side by side, so it locks the pool.
func (m *Module) findSplit(pool *Pool, dir, name string, accept func(dwarf.Sections) bool) {
	pool.searching.Lock()
	defer pool.searching.Unlock()
	built := name
	if !path.IsAbs(name) {
		built = path.Join(dir, name)
	}
	sources := chain(
		among(m.Debug.splits),
		pool.linkedFrom(m.Debug, m.Path, path.Base(m.Path)+".dwp"),
		pool.linkedFrom(m.Debug, m.Path, path.Base(name)),
		pool.linkedFrom(m.Debug, m.Path, name),
		pool.named(built),
		among(pool.Given()),
	)
	found := sources.first(func(b *Binary) bool {
		return b.File.Section(".debug_info.dwo") != nil && accept(b.File.SectionData)
	})
	if found == nil {
		m.Debug.lacksSplit = true
	} else if !slices.Contains(m.Debug.splits, found) {
		m.Debug.splits = append(m.Debug.splits, found)
	}
}
