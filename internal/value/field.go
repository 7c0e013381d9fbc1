package value

import (
	"cmp"
	stddwarf "debug/dwarf"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/elf/dwarf/expr"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/unwind/cpu"
)

// Field is a member or base class.
type Field struct {
	Name string
	Type *Type
	// Base and Virtual mark base classes. A Static member is not in the object.
	Base, Virtual, Static bool

	entry dwarf.Entry
	// A bit-field is bits wide and starts bitOffset bits into the object.
	offset, bits, bitOffset int64
	// place computes the address of a virtual base.
	place []byte
}

// Fields returns the base classes and members of a struct or union.
func (t *Type) Fields() []Field {
	if !t.hasFields && (t.Kind == Struct || t.Kind == Union) {
		for child := range t.Entry().Children() {
			if tag := child.Tag(); tag == stddwarf.TagMember || tag == stddwarf.TagInheritance || tag == stddwarf.TagVariable {
				t.fields = append(t.fields, t.FieldOf(child))
			}
		}
		t.hasFields = t.completed
	}
	return t.fields
}

// FieldOf describes a member entry of the type, also one inside a variant part.
func (t *Type) FieldOf(e dwarf.Entry) Field {
	f := Field{Name: e.Name(), Type: t.Of(e.Type()), entry: e, Base: e.Tag() == stddwarf.TagInheritance}
	f.Static = e.Tag() == stddwarf.TagVariable || e.Own(stddwarf.AttrDeclaration).Flag()
	f.Virtual = e.Own(stddwarf.AttrVirtuality).Flag()
	switch place := e.Own(stddwarf.AttrDataMemberLoc); {
	case f.Virtual:
		f.place = place.Bytes()
	case place.Class() == stddwarf.ClassBlock:
		env := e.Env()
		offset, _ := expr.Value(place.Bytes(), &env, 0)
		f.offset = int64(offset)
	default:
		f.offset = int64(place.Uint())
	}
	f.bits = int64(e.Own(stddwarf.AttrBitSize).Uint())
	f.bitOffset = 8*f.offset + int64(e.Own(stddwarf.AttrDataBitOffset).Uint())
	// Before DWARF 4, the offset counts from the most significant bit of a storage unit.
	if fromTop := e.Own(stddwarf.AttrBitOffset); fromTop.Valid() {
		unit := int64(e.Own(stddwarf.AttrByteSize).Uint())
		if unit == 0 {
			unit = f.Type.Size()
		}
		if t.process.Memory.Order == binary.BigEndian {
			f.bitOffset += fromTop.Int()
		} else {
			f.bitOffset += 8*unit - fromTop.Int() - f.bits
		}
	}
	return f
}

// Member returns one of the fields of v's type.
func (v Value) Member(f *Field) Value {
	switch {
	case v.err != nil:
		return Value{Type: f.Type, err: v.err}
	case f.Static:
		return v.Type.staticMember(f)
	case f.Virtual:
		return v.virtualBase(f)
	case f.bits > 0:
		return v.bitField(f)
	default:
		return v.At(f.offset, f.Type)
	}
}

func (v Value) virtualBase(f *Field) Value {
	addr, ok := v.Address()
	if !ok {
		return Value{Type: f.Type, err: ErrOptimizedOut}
	}
	env := f.entry.Env()
	env.Read = v.Type.process.read
	base, err := expr.Value(f.place, &env, uint64(addr))
	return Value{Type: f.Type, offset: int64(base), err: err}
}

func (v Value) bitField(f *Field) Value {
	size := f.Type.Size()
	if size < 1 || size > 16 || f.bits > 8*size || f.bitOffset < 0 {
		return Value{Type: f.Type, err: errBadType}
	}
	order := v.Type.process.Memory.Order
	source, err := v.At(f.bitOffset/8, f.Type).gather((f.bitOffset%8 + f.bits + 7) / 8)
	if err != nil {
		return Value{Type: f.Type, err: err}
	}
	// The value is widened to its type, with copies of its sign bit or zeros.
	whole, to, top, padding := newComposite(size), int64(0), f.bits-1, f.bits
	if order == binary.BigEndian {
		to, top, padding = 8*size-f.bits, 8*size-f.bits, 0
	}
	whole.copyBits(to, source, f.bitOffset%8, f.bits, order)
	for i := range 8*size - f.bits {
		whole.setBit(padding+i, f.Type.Signed && whole.bit(top, order), order)
	}
	return Value{Type: f.Type, composite: whole}
}

func (t *Type) staticMember(f *Field) Value {
	p := t.process
	if f.entry.Own(stddwarf.AttrConstValue).Valid() {
		return p.static(f.entry, t.Module, nil)
	}
	// The symbol table answers without a search of every unit.
	if symbols := t.Module.Symbols(); symbols != nil {
		if symbol, ok := symbols.Named(staticSymbol(t, f)); ok {
			return f.Type.At(t.Module.Addr(symbol.Addr))
		}
	}
	if e := t.Module.DWARF().NearbyVariable(p.ctx, t.Tag()+"::"+f.Name); e.Valid() {
		return p.static(e, t.Module, nil)
	}
	return Value{Type: f.Type, err: ErrOptimizedOut}
}

// staticSymbol returns a static member's symbol: the one stated, or else what
// it is for a class that is no template.
func staticSymbol(t *Type, f *Field) string {
	if name := f.entry.LinkageName(); name != "" {
		return name
	}
	symbol := "_ZN"
	for part := range strings.SplitSeq(t.Tag()+"::"+f.Name, "::") {
		if part == "(anonymous namespace)" {
			part = "_GLOBAL__N_1"
		}
		symbol += strconv.Itoa(len(part)) + part
	}
	return symbol + "E"
}

// Field returns the member with a name, also from a base class or an anonymous
// member. With more names it goes on into that member.
func (v Value) Field(names ...string) Value {
	for _, name := range names {
		budget := maxFieldSearch
		found, ok := v.find(name, &budget)
		if !ok {
			return Value{Type: v.Type.Of(dwarf.Entry{}), err: cmp.Or(v.err, error(NoFieldError(name)))}
		}
		v = found
	}
	return v
}

// maxFieldSearch bounds the base classes and anonymous members looked into.
const maxFieldSearch = 256

// NoFieldError names a member that a type lacks.
type NoFieldError string

func (e NoFieldError) Error() string { return "no member named " + string(e) }

func (v Value) find(name string, budget *int) (Value, bool) {
	fields := v.Type.Fields()
	for i := range fields {
		if fields[i].Name == name {
			return v.Member(&fields[i]), true
		}
	}
	for i := range fields {
		if f := &fields[i]; f.Name == "" && *budget > 0 {
			*budget--
			if found, ok := v.Member(f).find(name, budget); ok {
				return found, true
			}
		}
	}
	return Value{}, false
}

// Dynamic returns the whole object that v is a part of, where its virtual table tells. Else it returns v.
func (v Value) Dynamic() Value {
	p := v.Type.process
	addr, ok := v.Address()
	budget := maxFieldSearch
	if !ok || !v.Type.hasVirtualTable(&budget) {
		return v
	}
	table, err := p.Memory.Word(addr)
	if err != nil {
		return v
	}
	name := p.classOf(cpu.Addr(table))
	toTop, err := p.Memory.Word(cpu.Addr(table) + p.Memory.Words(-2))
	if name == "" || err != nil || name == v.Type.Tag() {
		return v
	}
	if whole := p.FindType(name, p.Modules.At(cpu.Addr(table))); whole != nil {
		return whole.At(cpu.Addr(p.Memory.Wrap(uint64(addr) + toTop)))
	}
	return v
}

// classOf names the class of a virtual table by its symbol, or else by its type_info.
func (p *Process) classOf(table cpu.Addr) string {
	if name, ok := strings.CutPrefix(p.SymbolAt(table), "vtable for "); ok {
		return name[:max(strings.LastIndexByte(name, '+'), 0)]
	}
	const maxName = 4096
	info, _ := p.Memory.Word(table + p.Memory.Words(-1))
	text, _ := p.Memory.Word(cpu.Addr(info) + p.Memory.Words(1))
	// gcc puts a star before the name of a class that is local to its unit.
	mangled := strings.TrimPrefix(dump.String(p.Modules, cpu.Addr(text), maxName), "*")
	_, name, _ := strings.Cut(mangle.Demangle("_ZTS"+mangled), "typeinfo name for ")
	return name
}

func (t *Type) hasVirtualTable(budget *int) bool {
	return slices.ContainsFunc(t.Fields(), func(f Field) bool {
		*budget--
		return strings.HasPrefix(f.Name, "_vptr") || f.Base && *budget > 0 && (f.Type.Incomplete() || f.Type.hasVirtualTable(budget))
	})
}
