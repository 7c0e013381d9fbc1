package module

import (
	"path"
	"slices"
	"sync"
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
	// Seek, if set, is told of each build id or file name before it is looked up,
	// and may Add the files that have it. The key "" asks for every binary.
	Seek func(key string)

	given  []*Binary
	byID   map[string][]*Binary
	byName map[string][]*Binary
	opened map[openedPath]*Binary
	// searching is held by look-ups that are made while modules are read side by side.
	searching sync.Mutex
}

type openedPath struct {
	path   string
	inRoot bool
}

// Add puts a file that the user gave in the pool, under any further paths that
// lead to it. Of equals, the later one is used.
func (p *Pool) Add(b *Binary, aliases ...string) {
	if p.byID == nil {
		p.byID, p.byName = map[string][]*Binary{}, map[string][]*Binary{}
	}
	p.given = append(p.given, b)
	for _, id := range slices.Compact([]string{b.BuildID, b.File.SupplementID()}) {
		if id != "" {
			p.byID[id] = slices.Insert(p.byID[id], 0, b)
		}
	}
	for _, name := range append([]string{b.Name, b.File.SharedName()}, aliases...) {
		if name = path.Base(name); name != "." && slices.Index(p.byName[name], b) != 0 {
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

// seeking yields the files that a look-up gives once Seek has heard of its key.
func (p *Pool) seeking(key string, lookUp func() []*Binary) candidates {
	return func(yield func(*Binary) bool) {
		tried := slices.Clone(lookUp())
		for _, b := range tried {
			if !yield(b) {
				return
			}
		}
		if p.Seek != nil {
			p.Seek(key)
			among(slices.DeleteFunc(slices.Clone(lookUp()), func(b *Binary) bool { return slices.Contains(tried, b) }))(yield)
		}
	}
}

func (p *Pool) givenID(id string) candidates {
	if id == "" {
		return among(nil)
	}
	return p.seeking(id, func() []*Binary { return p.byID[id] })
}

func (p *Pool) givenName(name string) candidates {
	name = path.Base(name)
	return p.seeking(name, func() []*Binary { return p.byName[name] })
}

func (p *Pool) givenAny() candidates { return p.seeking("", p.Given) }

// withID yields the files filed under a build id.
func (p *Pool) withID(id string) candidates {
	if len(id) < 4 {
		return p.givenID(id)
	}
	return chain(p.givenID(id), at(p.inRoot, debugDir+"/.build-id/"+id[:2]+"/"+id[2:]+".debug"))
}

// named yields the files that go by the name in a process's path.
func (p *Pool) named(processPath string) candidates {
	given := p.givenName(processPath)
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
