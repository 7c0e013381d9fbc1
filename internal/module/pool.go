package module

import (
	"path"
	"slices"
)

// debugDir is where distributions install debug files.
const debugDir = "/usr/lib/debug"

// Opener returns the ELF file at a path, or nil.
type Opener func(path string) *Binary

// Pool is the files that may serve a process: those given, and those that can be found.
type Pool struct {
	// InRoot opens a path as the crashed process knew it. Local opens a path as
	// the user knows it. Either may be nil.
	InRoot, Local Opener

	given  []*Binary
	byID   map[string][]*Binary
	byName map[string][]*Binary
	opened map[openedPath]*Binary
}

type openedPath struct {
	path   string
	inRoot bool
}

// Add puts a file that the user gave in the pool. Of equals, the later one is used.
func (p *Pool) Add(b *Binary) {
	if p.byID == nil {
		p.byID, p.byName = map[string][]*Binary{}, map[string][]*Binary{}
	}
	p.given = append(p.given, b)
	for _, id := range slices.Compact([]string{b.BuildID, b.File.SupplementID()}) {
		if id != "" {
			p.byID[id] = slices.Insert(p.byID[id], 0, b)
		}
	}
	for _, name := range slices.Compact([]string{path.Base(b.Name), b.File.SharedName()}) {
		if name != "" {
			p.byName[name] = slices.Insert(p.byName[name], 0, b)
		}
	}
}

// Given returns the files that were added.
func (p *Pool) Given() []*Binary { return p.given }

func (p *Pool) inRoot(path string) *Binary {
	return p.openOnce(openedPath{path, true}, p.InRoot, p.inRoot)
}

func (p *Pool) local(path string) *Binary {
	return p.openOnce(openedPath{path, false}, p.Local, p.local)
}

func (p *Pool) openOnce(key openedPath, open, again Opener) *Binary {
	b, seen := p.opened[key]
	if seen || open == nil {
		return b
	}
	if b = open(key.path); b != nil {
		b.open = again
	}
	if p.opened == nil {
		p.opened = map[openedPath]*Binary{}
	}
	p.opened[key] = b
	return b
}

// candidates yields files that might be the right one, cheapest first. They may be nil.
type candidates func(yield func(*Binary) bool)

func (c candidates) first(accept func(*Binary) bool) *Binary {
	for b := range c {
		if b != nil && accept(b) {
			return b
		}
	}
	return nil
}

func chain(all ...candidates) candidates {
	return func(yield func(*Binary) bool) {
		for _, some := range all {
			for b := range some {
				if !yield(b) {
					return
				}
			}
		}
	}
}

func among(binaries []*Binary) candidates { return candidates(slices.Values(binaries)) }

func at(open Opener, path string) candidates {
	return func(yield func(*Binary) bool) { yield(open(path)) }
}

// withID yields the files filed under a build id.
func (p *Pool) withID(id string) candidates {
	if len(id) < 4 {
		return among(p.byID[id])
	}
	return chain(among(p.byID[id]), at(p.inRoot, debugDir+"/.build-id/"+id[:2]+"/"+id[2:]+".debug"))
}

// named yields the files that go by the name in a process's path.
func (p *Pool) named(processPath string) candidates {
	given := among(p.byName[path.Base(processPath)])
	if !path.IsAbs(processPath) {
		return given
	}
	return chain(given, at(p.inRoot, processPath))
}

// linkedFrom yields the places where gdb seeks a file that b names by a link.
func (p *Pool) linkedFrom(b *Binary, processPath, link string) candidates {
	if link == "" || path.IsAbs(link) {
		return p.named(link)
	}
	open, dir := b.open, path.Dir(b.Name)
	if open == nil {
		open = p.local
	}
	return chain(p.named(link), at(open, path.Join(dir, link)), at(open, path.Join(dir, ".debug", link)),
		at(p.inRoot, path.Join(debugDir, path.Dir(processPath), link)))
}
