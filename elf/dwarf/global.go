package dwarf

import (
	"context"
	"debug/dwarf"
	"strings"

	"github.com/btfull/btfull/internal/cursor"
)

// nameIndex finds either the types or the variables that are defined outside any function.
// It reads units one by one, and only until it has what is wanted.
type nameIndex struct {
	ofVariables bool
	found       map[globalKey]uint64 // the offset of the first definition
	scanned     map[uint64]bool      // by unit
	next        uint64
	namespaces  map[string]bool
	spelled     map[uint64]string // by offset in .debug_str
}

type globalKey struct {
	name       string // qualified, in gdb's spelling
	isVariable bool
}

// FindType returns the definition of the type with a qualified name, or the zero Entry.
func (d *Data) FindType(ctx context.Context, name string) Entry { return d.findType(ctx, name, 0) }

func (d *Data) findType(ctx context.Context, name string, depth int) Entry {
	if e := d.NearbyType(ctx, name); e.Valid() {
		return e
	}
	// The index leaves out what is inside classes, which is most of a unit.
	if scope, inner, ok := splitScope(name); ok && !d.typeNames.namespaces[scope] && depth < maxScopes {
		for child := range d.findType(ctx, scope, depth+1).Children() {
			if isType(child.Tag()) && !child.Own(dwarf.AttrDeclaration).Flag() && child.localName(child.Language()) == inner {
				return child
			}
		}
	}
	return d.findGlobal(ctx, globalKey{name: name}, true)
}

// FindVariable returns the definition of the variable with a qualified name, or the zero Entry.
func (d *Data) FindVariable(ctx context.Context, name string) Entry {
	return d.findGlobal(ctx, globalKey{name, true}, true)
}

// splitScope cuts a name at its last "::" outside brackets.
func splitScope(name string) (scope, inner string, ok bool) {
	depth := 0
	for i := len(name) - 1; i > 1; i-- {
		switch name[i] {
		case '>', ')':
			depth++
		case '<', '(':
			depth--
		case ':':
			if depth == 0 && name[i-1] == ':' {
				return name[:i-1], name[i+1:], true
			}
		}
	}
	return "", "", false
}

func isType(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType, dwarf.TagTypedef, dwarf.TagBaseType:
		return true
	default:
		return false
	}
}

// findGlobal searches the units that are in memory, and then, if asked, all others.
func (d *Data) findGlobal(ctx context.Context, key globalKey, everywhere bool) Entry {
	x := &d.typeNames
	if key.isVariable {
		x = &d.variableNames
	}
	if x.found == nil {
		*x = nameIndex{
			ofVariables: key.isVariable,
			found:       map[globalKey]uint64{}, scanned: map[uint64]bool{}, namespaces: map[string]bool{}, spelled: map[uint64]string{},
		}
	}
	for i := 0; x.found[key] == 0 && i < len(d.starts) && ctx.Err() == nil; i++ {
		if u := d.units[d.starts[i]]; u != nil && u.loaded {
			x.scan(u)
		}
	}
	for everywhere && x.found[key] == 0 && x.next < d.info.size() && ctx.Err() == nil {
		u, err := d.unitAt(x.next)
		if err != nil {
			x.next = d.info.size()
			break
		}
		x.next = u.end
		if u.loaded {
			x.scan(u)
		} else if !x.scanned[u.offset] {
			// A copy is read and dropped, so that the search does not keep the whole section.
			passing := *u
			passing.root = Entry{}
			_, shared := d.abbrevs[u.abbrevKey()]
			x.scan(&passing)
			if !shared && u.abbrevOffset != 0 {
				delete(d.abbrevs, u.abbrevKey())
			}
		}
	}
	if off := x.found[key]; off != 0 {
		return d.EntryAt(off)
	}
	if e := d.findInSplits(ctx, key, everywhere); e.Valid() {
		return e
	}
	if sup := d.supplementary(); sup != nil && !key.isVariable {
		return sup.findGlobal(ctx, key, everywhere)
	}
	return Entry{}
}

func (x *nameIndex) scan(u *unit) {
	if x.scanned[u.offset] {
		return
	}
	x.scanned[u.offset] = true
	if u.load() == nil && u.root.abbrev.children {
		c := u.cursorAt(u.root.fields)
		u.root.abbrev.skip(&c, u.format)
		x.scanScope(u, &c, "", 0)
	}
}

// scanScope notes the definitions in one list of children.
func (x *nameIndex) scanScope(u *unit, c *cursor.Cursor, prefix string, depth int) {
	for e := u.next(c); e.Valid(); e = u.next(c) {
		e.abbrev.skip(c, u.format)
		switch tag := e.Tag(); {
		case tag == dwarf.TagNamespace && e.abbrev.children && depth < maxScopes:
			scope := prefix + x.localName(e)
			x.namespaces[scope] = true
			x.scanScope(u, c, scope+"::", depth+1)
			continue
		case !x.ofVariables && isType(tag) && !e.Own(dwarf.AttrDeclaration).Flag():
			x.add(e, prefix, false)
		case x.ofVariables && tag == dwarf.TagVariable && (e.Own(dwarf.AttrLocation).Valid() || e.Own(dwarf.AttrConstValue).Valid()):
			x.add(e, prefix, true)
		}
		if e.abbrev.children {
			skipChildren(e, c)
		}
	}
}

func (x *nameIndex) add(e Entry, prefix string, isVariable bool) {
	var name string
	if e.Own(dwarf.AttrName).Valid() && !e.Own(dwarf.AttrSpecification).Valid() {
		name = prefix + x.localName(e)
	} else if name = e.QualifiedName(); name == "" {
		return
	}
	x.keep(globalKey{name, isVariable}, e)
	if isVariable { // as in the source, a name needs no anonymous namespace
		x.keep(globalKey{strings.ReplaceAll(name, anonymousNamespace+"::", ""), true}, e)
	}
}

func (x *nameIndex) keep(key globalKey, e Entry) {
	// In C, "typedef struct s s" must not hide the struct.
	if x.found[key] == 0 && (e.Tag() != dwarf.TagTypedef || e.Type().Name() != key.name) {
		x.found[key] = e.offset
	}
}

// localName spells each stored name once, however many units repeat it.
func (x *nameIndex) localName(e Entry) string {
	v := e.Own(dwarf.AttrName)
	if v.form != formStrp {
		return e.localName(e.Language())
	}
	name, ok := x.spelled[v.number]
	if !ok {
		name = e.localName(e.Language())
		x.spelled[v.number] = name
	}
	return name
}

// skipChildren moves c from e's first child to its next sibling.
func skipChildren(e Entry, c *cursor.Cursor) {
	u := e.unit
	if sibling := e.Own(dwarf.AttrSibling); sibling.Valid() && sibling.form != formRefAddr && u.offset+sibling.number > c.Offset() {
		c.Seek(u.offset + sibling.number)
		return
	}
	for depth := 1; depth > 0 && c.Len() > 0; {
		child := u.next(c)
		if !child.Valid() {
			depth--
			continue
		}
		child.abbrev.skip(c, u.format)
		if child.abbrev.children {
			depth++
		}
	}
}

// NearbyType is FindType, but only in the units that have been read already.
func (d *Data) NearbyType(ctx context.Context, name string) Entry {
	return d.findGlobal(ctx, globalKey{name: name}, false)
}

// NearbyVariable is FindVariable, but only in the units that have been read already.
func (d *Data) NearbyVariable(ctx context.Context, name string) Entry {
	return d.findGlobal(ctx, globalKey{name, true}, false)
}
