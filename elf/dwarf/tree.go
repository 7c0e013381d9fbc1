package dwarf

import (
	"context"
	"debug/dwarf"
	"sort"

	"github.com/btfull/btfull/elf"
)

// maxDepth bounds the nesting of entries.
const maxDepth = 4096

// tree is the shape of a unit, from one pass over its entries. No subtree can
// be left out: gcc puts the code of lambdas inside types inside functions.
type tree struct {
	nodes     []node   // the entries that have children, in order
	defined   []uint64 // the functions that have code
	functions spans    // their code; nil until it is wanted
	bodies    map[uint64]*body
	err       error // what ended the pass early
}

type node struct {
	offset, end uint64
	parent      int
}

// lastBefore returns the index of the last node that starts before off, or -1.
func (t *tree) lastBefore(off uint64) int {
	return sort.Search(len(t.nodes), func(i int) bool { return t.nodes[i].offset >= off }) - 1
}

// readTree returns as much of the tree as is sound, or nil and the reason.
func (u *unit) readTree(ctx context.Context) (*tree, error) {
	if u.tree != nil {
		return u.tree, nil
	}
	if err := u.load(); err != nil {
		return nil, err
	}
	t := &tree{nodes: make([]node, 0, len(u.data)/96)}
	c := u.cursorAt(u.first)
	open, depth := -1, 0
	for count := 1; c.Len() > 0; count++ {
		if count%yieldEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		e := u.next(&c)
		if !e.Valid() {
			if open >= 0 {
				t.nodes[open].end = c.Offset()
				open, depth = t.nodes[open].parent, depth-1
			}
			continue
		}
		a := e.abbrev
		a.skip(&c, u.format)
		if a.hasCode && a.tag == dwarf.TagSubprogram {
			t.defined = append(t.defined, e.offset)
		}
		if a.children {
			t.nodes = append(t.nodes, node{e.offset, u.end, open})
			open, depth = len(t.nodes)-1, depth+1
			if depth > maxDepth {
				c.Fail("entries nest more than %d deep", maxDepth)
			}
		}
	}
	t.err, u.tree = c.Err(), t
	return t, nil
}

// readFunctions is readTree with the functions indexed by address.
func (u *unit) readFunctions(ctx context.Context) (*tree, error) {
	t, err := u.readTree(ctx)
	if err != nil || t.functions != nil {
		return t, err
	}
	functions := make(spans, 0, len(t.defined))
	var ranges []Range
	for i, off := range t.defined {
		if (i+1)%yieldEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		ranges, err = u.entryAt(off).appendRanges(ranges[:0])
		if t.err == nil {
			t.err = err
		}
		functions = functions.add(ranges, off)
	}
	functions.sort()
	if u.language == Haskell {
		// GHC gives a function the range of its first block only. The others follow that.
		end := ^elf.Addr(0)
		for i := len(functions) - 1; i >= 0; i-- {
			functions[i].High, end = end, functions[i].Low
		}
		functions.sort()
	}
	t.functions, t.bodies = functions, map[uint64]*body{}
	return t, nil
}

// body is what lookups need from inside one function.
type body struct {
	function Entry
	inlines  spans
	calls    []call // sorted by return address
}

type call struct {
	returnPC elf.Addr
	offset   uint64
}

// bodyAt returns the function that holds pc, or nil.
func (u *unit) bodyAt(ctx context.Context, pc elf.Addr) (*body, error) {
	t, err := u.readFunctions(ctx)
	if err != nil {
		return nil, err
	}
	// Assemblers describe every alias of a function. gdb takes the last.
	var best span
	for s := range t.functions.at(pc) {
		if best.owner == 0 || s.Low == best.Low && s.owner > best.owner {
			best = s
		}
	}
	if best.owner == 0 {
		return nil, t.err
	}
	b := t.bodies[best.owner]
	if b == nil {
		if b, err = readBody(ctx, u.entryAt(best.owner)); err != nil {
			return nil, err
		}
		t.bodies[best.owner] = b
	}
	return b, nil
}

func readBody(ctx context.Context, function Entry) (*body, error) {
	b, u := &body{function: function}, function.unit
	if !function.abbrev.children {
		return b, nil
	}
	c := u.cursorAt(function.fields)
	function.abbrev.skip(&c, u.format)
	var ranges []Range
	for count, end := 1, function.end(); c.Offset() < end && c.Len() > 0; count++ {
		if count%yieldEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		e := u.next(&c)
		switch e.Tag() {
		case 0:
			continue
		case dwarf.TagSubprogram:
			if e.abbrev.children {
				c.Seek(e.end())
				continue
			}
		case dwarf.TagInlinedSubroutine:
			var err error
			if ranges, err = e.appendRanges(ranges[:0]); err != nil {
				return nil, err
			}
			b.inlines = b.inlines.add(ranges, e.offset)
		case dwarf.TagCallSite, tagGNUCallSite:
			if pc, ok := e.firstOwn(dwarf.AttrCallReturnPC, dwarf.AttrLowpc).Addr(); ok {
				b.calls = append(b.calls, call{pc, e.offset})
			}
		}
		e.abbrev.skip(&c, u.format)
	}
	b.inlines.sort()
	sort.SliceStable(b.calls, func(i, j int) bool { return b.calls[i].returnPC < b.calls[j].returnPC })
	return b, c.Err()
}
