package dwarf

import (
	"context"
	"debug/dwarf"
	"iter"

	"github.com/btfull/btfull/elf/dwarf/expr"
)

// maxOrigins bounds a chain of abstract origins and specifications.
const maxOrigins = 16

// Entry is a debugging information entry. It is small, comparable, and reads
// its attributes when asked. What is absent or damaged comes back as the zero
// Entry or Value, on which every method is safe.
type Entry struct {
	unit   *unit
	abbrev *abbrev
	offset uint64
	fields uint64 // the offset of the first attribute
}

// Valid reports whether e is an entry at all.
func (e Entry) Valid() bool { return e.abbrev != nil }

// Offset returns where e is in its section.
func (e Entry) Offset() uint64 { return e.offset }

// Tag returns what kind of entry e is.
func (e Entry) Tag() dwarf.Tag {
	if !e.Valid() {
		return 0
	}
	return e.abbrev.tag
}

// Root returns the entry of e's unit.
func (e Entry) Root() Entry {
	if !e.Valid() {
		return Entry{}
	}
	return e.unit.root
}

// Language returns the language of e's unit. A unit made by dwz may have none.
func (e Entry) Language() Language {
	if !e.Valid() {
		return 0
	}
	return e.unit.language
}

// Attrs yields the attributes that e itself has.
func (e Entry) Attrs() iter.Seq2[dwarf.Attr, Value] {
	return func(yield func(dwarf.Attr, Value) bool) {
		if !e.Valid() {
			return
		}
		c := e.unit.cursorAt(e.fields)
		for _, f := range e.abbrev.fields {
			v := e.complete(e.unit.read(&c, f.form), f)
			if c.Err() != nil || !yield(f.attr, v) {
				return
			}
		}
	}
}

func (e Entry) complete(v Value, f field) Value {
	v.unit = e.unit
	if f.form == formImplicitConst {
		v.number = uint64(f.constant)
	}
	return v
}

// Own returns an attribute that e itself has.
func (e Entry) Own(attr dwarf.Attr) Value {
	if !e.Valid() {
		return Value{}
	}
	for i, f := range e.abbrev.fields {
		if f.attr != attr {
			continue
		}
		c := e.unit.cursorAt(e.fields)
		for _, before := range e.abbrev.fields[:i] {
			if before.size == variableSize {
				e.unit.read(&c, before.form)
			} else {
				c.Skip(uint64(before.size))
			}
		}
		if v := e.unit.read(&c, f.form); c.Err() == nil {
			return e.complete(v, f)
		}
	}
	return Value{}
}

// Attr returns an attribute of e, or else of its origins. Ask Own for the ones
// that are not inherited, such as DW_AT_declaration.
func (e Entry) Attr(attr dwarf.Attr) Value {
	for i := 0; i < maxOrigins && e.Valid(); i++ {
		if v := e.Own(attr); v.Valid() {
			return v
		}
		e = e.Origin()
	}
	return Value{}
}

// Origin returns the entry that e completes: its abstract origin, its
// specification, or the type in a type unit that it stands for.
func (e Entry) Origin() Entry {
	if !e.Valid() {
		return Entry{}
	}
	for _, f := range e.abbrev.fields {
		if f.attr == dwarf.AttrAbstractOrigin || f.attr == dwarf.AttrSpecification || f.attr == dwarf.AttrSignature {
			return e.Own(f.attr).Entry()
		}
	}
	return Entry{}
}

// declaration returns the last of e's origins, which lies in the scope that names it.
func (e Entry) declaration() Entry {
	for range maxOrigins {
		origin := e.Origin()
		if !origin.Valid() {
			break
		}
		e = origin
	}
	return e
}

// Type returns the entry that DW_AT_type names.
func (e Entry) Type() Entry { return e.Attr(dwarf.AttrType).Entry() }

// Children yields the entries directly inside e.
func (e Entry) Children() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if !e.Valid() || !e.abbrev.children || e.unit.load() != nil {
			return
		}
		u := e.unit
		c := u.cursorAt(e.fields)
		e.abbrev.skip(&c, u.format)
		for child := u.next(&c); child.Valid() && yield(child); child = u.next(&c) {
			if child.abbrev.children {
				c.Seek(child.end())
			} else {
				child.abbrev.skip(&c, u.format)
			}
		}
	}
}

// end returns the offset past the last descendant of an entry that has children.
func (e Entry) end() uint64 {
	if t, _ := e.unit.readTree(context.Background()); t != nil {
		if i := t.lastBefore(e.offset + 1); i >= 0 && t.nodes[i].offset == e.offset {
			return t.nodes[i].end
		}
	}
	return e.unit.end
}

// Parent returns the entry that e is directly inside.
func (e Entry) Parent() Entry {
	if !e.Valid() {
		return Entry{}
	}
	t, _ := e.unit.readTree(context.Background())
	if t == nil {
		return Entry{}
	}
	for i := t.lastBefore(e.offset); i >= 0; i = t.nodes[i].parent {
		if e.offset < t.nodes[i].end {
			return e.unit.entryAt(t.nodes[i].offset)
		}
	}
	return Entry{}
}

// InUnit returns the entry at an offset from the start of e's unit, which is
// how expressions refer to entries.
func (e Entry) InUnit(offset uint64) Entry {
	return Value{unit: e.unit, form: formRefUdata, number: offset}.Entry()
}

// InFile returns the entry at an offset in the .debug_info that holds e.
func (e Entry) InFile(offset uint64) Entry {
	return Value{unit: e.unit, form: formRefAddr, number: offset}.Entry()
}

// Env returns the part of an environment that depends only on e's unit. The
// caller adds the bias, registers, memory and the frame.
func (e Entry) Env() expr.Env {
	if !e.Valid() {
		return expr.Env{}
	}
	u := e.unit
	return expr.Env{
		Order:      u.d.config.Order,
		AddrSize:   int(u.addrSize),
		OffsetSize: u.sizeOf(formRefAddr),
		AddrIndex:  u.address,
		BaseType: func(offset uint64) (expr.Type, error) {
			t := e.InUnit(offset)
			if t.Tag() != dwarf.TagBaseType {
				return expr.Type{}, u.section.errorAt(u.offset+offset, "not a base type")
			}
			return expr.Type{Size: int(t.Own(dwarf.AttrByteSize).Uint()), Encoding: uint8(t.Own(dwarf.AttrEncoding).Uint())}, nil
		},
		Procedure: func(offset uint64, inUnit bool) ([]byte, error) {
			if inUnit {
				offset += u.offset
			}
			v := e.InFile(offset).Attr(dwarf.AttrLocation)
			if v.Class() != dwarf.ClassBlock {
				return nil, u.section.errorAt(offset, "not an entry with one expression")
			}
			return v.Bytes(), nil
		},
	}
}
