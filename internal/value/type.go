package value

import (
	stddwarf "debug/dwarf"
	"math"
	"slices"
	"strings"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/module"
)

// maxTypeDepth bounds a chain of typedefs, qualifiers, arrays or their dimensions.
const maxTypeDepth = 64

// Kind is what a type is, under its typedefs and qualifiers.
type Kind uint8

// The kinds of type.
const (
	Void Kind = iota
	Bool
	Int
	Char // an integer that is shown with its character
	Float
	Complex
	Enum
	Pointer
	Reference
	MemberPointer
	Function
	Array
	Struct
	Union
)

// Base type encodings (DW_ATE_).
const (
	encodingBool         = 2
	encodingComplex      = 3
	encodingFloat        = 4
	encodingSigned       = 5
	encodingSignedChar   = 6
	encodingUnsignedChar = 8
	encodingUTF          = 16
)

// Type describes values. Its parts are read when first asked for.
type Type struct {
	Kind   Kind
	Signed bool
	// Language is that of the code that uses the type.
	Language dwarf.Language
	Module   *module.Module

	process   *Process
	declared  dwarf.Entry
	entry     dwarf.Entry // under the typedefs and qualifiers
	name, tag string
	// prefix is L, u or U for a wide character.
	prefix string

	elem *Type
	// count is an array's length. bound gives it where it varies, and then it is -1.
	count int64
	bound dwarf.Entry

	completed   bool
	size        int64
	fields      []Field
	hasFields   bool
	enumerators []enumerator
}

type typeKey struct {
	entry    dwarf.Entry
	module   *module.Module
	language dwarf.Language
}

// TypeOf returns the type that an entry of a module describes. The zero Entry is void.
func (p *Process) TypeOf(e dwarf.Entry, m *module.Module, language dwarf.Language) *Type {
	key := typeKey{e, m, language}
	t := p.types[key]
	if t == nil {
		t = &Type{process: p, Module: m, Language: language, declared: e}
		if p.typeDepth > maxTypeDepth {
			return t // as void, until it is met less deep
		}
		p.types[key] = t
		p.typeDepth++
		t.classify()
		p.typeDepth--
	}
	return t
}

// Of returns the type of another entry that is used by the same code.
func (t *Type) Of(e dwarf.Entry) *Type { return t.process.TypeOf(e, t.Module, t.Language) }

func (t *Type) classify() {
	e := t.declared
	for i := 0; i < maxTypeDepth && isAlias(e.Tag()); i++ {
		if e.Tag() == stddwarf.TagTypedef {
			t.notePrefix(e)
		}
		e = e.Type()
	}
	if unit := e.Own(stddwarf.AttrSignature).Entry(); unit.Valid() {
		e = unit
	}
	t.entry = e
	switch e.Tag() {
	case stddwarf.TagBaseType:
		t.classifyBase()
	case stddwarf.TagEnumerationType:
		t.Kind = Enum
		t.Signed = e.Own(stddwarf.AttrEncoding).Uint() == encodingSigned || e.Type().Valid() && t.Of(e.Type()).Signed
	case stddwarf.TagPointerType, stddwarf.TagUnspecifiedType:
		t.Kind = Pointer
	case stddwarf.TagReferenceType, stddwarf.TagRvalueReferenceType:
		t.Kind = Reference
	case stddwarf.TagPtrToMemberType:
		t.Kind = MemberPointer
	case stddwarf.TagSubroutineType:
		t.Kind = Function
	case stddwarf.TagArrayType:
		t.classifyArray()
	case stddwarf.TagStructType, stddwarf.TagClassType:
		t.Kind = Struct
	case stddwarf.TagUnionType:
		t.Kind = Union
	}
}

func isAlias(tag stddwarf.Tag) bool {
	return tag == stddwarf.TagTypedef || tag == stddwarf.TagConstType || tag == stddwarf.TagVolatileType ||
		tag == stddwarf.TagRestrictType || tag == stddwarf.TagAtomicType
}

func (t *Type) notePrefix(e dwarf.Entry) {
	switch e.Name() {
	case "wchar_t":
		t.prefix = "L"
	case "char16_t":
		t.prefix = "u"
	case "char32_t":
		t.prefix = "U"
	}
}

func (t *Type) classifyBase() {
	t.notePrefix(t.entry)
	encoding := t.entry.Own(stddwarf.AttrEncoding).Uint()
	t.Signed = encoding == encodingSigned || encoding == encodingSignedChar
	switch {
	case encoding == encodingBool:
		t.Kind = Bool
	case encoding == encodingFloat:
		t.Kind = Float
	case encoding == encodingComplex:
		t.Kind = Complex
	case t.prefix != "" || encoding == encodingSignedChar || encoding == encodingUnsignedChar || encoding == encodingUTF:
		t.Kind = Char
	default:
		t.Kind = Int
	}
}

// classifyArray makes an array of several dimensions an array of arrays.
func (t *Type) classifyArray() {
	inner := t
	dimensions := 0
	for dimension := range t.entry.Children() {
		if dimension.Tag() != stddwarf.TagSubrangeType || dimensions == maxTypeDepth {
			continue
		}
		dimensions++
		if dimensions > 1 {
			inner.elem = t.ArrayOf(0)
			inner = inner.elem
		}
		inner.count, inner.bound = constantLength(dimension)
	}
	t.Kind, inner.elem = Array, t.Of(t.entry.Type())
}

func constantLength(dimension dwarf.Entry) (count int64, varies dwarf.Entry) {
	length, last := dimension.Attr(stddwarf.AttrCount), dimension.Attr(stddwarf.AttrUpperBound)
	switch {
	case length.Class() == stddwarf.ClassConstant:
		return max(int64(length.Uint()), 0), dwarf.Entry{}
	case last.Class() == stddwarf.ClassConstant && uint32(last.Uint()) != math.MaxUint32:
		return max(int64(last.Uint())+1, 0), dwarf.Entry{}
	case last.Class() == stddwarf.ClassConstant || !length.Valid() && !last.Valid():
		return 0, dwarf.Entry{}
	default:
		return -1, dimension
	}
}

// ArrayOf returns the type of count values of t side by side.
func (t *Type) ArrayOf(count int64) *Type {
	return &Type{process: t.process, Module: t.Module, Language: t.Language, Kind: Array, elem: t, count: count}
}

// PointerTo returns the type of a pointer to t.
func (t *Type) PointerTo() *Type {
	return &Type{process: t.process, Module: t.Module, Language: t.Language, Kind: Pointer, elem: t}
}

// Name spells the type as it was declared, typedefs and all.
func (t *Type) Name() string {
	switch {
	case t.name != "":
	case t.declared.Valid() || t.elem == nil:
		t.name = t.declared.TypeName(t.Language)
	case t.Kind == Pointer:
		t.name = t.elem.Name() + " *"
	case t.elem.Kind == Array && !t.elem.declared.Valid():
		t.name = "array"
	default:
		t.name = t.elem.Name() + " []"
	}
	return t.name
}

// Tag returns the qualified name of the struct, enum or base type under the typedefs.
func (t *Type) Tag() string {
	if t.tag == "" {
		t.tag = t.entry.QualifiedName()
	}
	return t.tag
}

// Entry returns the definition under the typedefs and qualifiers.
func (t *Type) Entry() dwarf.Entry {
	t.complete()
	return t.entry
}

// Elem returns what an array holds, or what a pointer or reference points to.
func (t *Type) Elem() *Type {
	if t.elem == nil {
		t.elem = t.Of(t.entry.Type())
	}
	return t.elem
}

// Len returns an array's length.
func (t *Type) Len() int64 { return max(t.count, 0) }

// Size returns the size in bytes, or 0 if it is not known.
func (t *Type) Size() int64 {
	t.complete()
	return t.size
}

// Incomplete reports whether the type is declared, but defined nowhere.
func (t *Type) Incomplete() bool { return t.Entry().Own(stddwarf.AttrDeclaration).Flag() }

// complete finds the definition of a type that its own unit only declares.
// That may search every unit, so it waits until a value of the type is read.
func (t *Type) complete() {
	if t.completed {
		return
	}
	t.completed = true
	if t.entry.Own(stddwarf.AttrDeclaration).Flag() && t.Tag() != "" {
		if found := t.definition(); found != nil && found.Kind == t.Kind {
			t.entry, t.Module = found.entry, found.Module
		}
		t.completed = t.process.ctx.Err() == nil
	}
	word := int64(t.process.Memory.WordSize)
	switch stated := t.entry.Own(stddwarf.AttrByteSize); {
	case t.Kind == Array:
		if size := t.elem.Size(); size > 0 && t.Len() <= math.MaxInt64/size {
			t.size = t.Len() * size
		}
	case stated.Class() == stddwarf.ClassConstant:
		t.size = max(int64(stated.Uint()), 0)
	case t.Kind == MemberPointer && t.Elem().Kind == Function:
		t.size = 2 * word
	case t.Kind == Pointer || t.Kind == Reference || t.Kind == MemberPointer:
		t.size = word
	case t.Kind == Enum && t.Elem().Kind != Enum:
		t.size = t.Elem().Size()
	}
}

// definition searches for the type that t only declares.
func (t *Type) definition() *Type {
	// Only the C++ library's own debug information has its streams and exceptions,
	// and to find that out takes a search of every unit.
	class, _, _ := strings.Cut(t.Tag(), "<")
	if !strings.HasPrefix(class, "std::") || !slices.ContainsFunc([]string{"stream", "buf", "ios", "exception", "_error"}, func(part string) bool {
		return strings.Contains(class, part)
	}) {
		return t.process.FindType(t.Tag(), t.Module)
	}
	for _, m := range t.process.searchOrder(t.Module) {
		find := m.DWARF().NearbyType
		if strings.HasPrefix(m.Name, "libstdc++") || strings.HasPrefix(m.Name, "libc++") {
			find = m.DWARF().FindType
		}
		if e := find(t.process.ctx, t.Tag()); e.Valid() {
			return t.process.TypeOf(e, m, e.Language())
		}
	}
	return nil
}

// IsScalar reports whether gdb prints values of the type in a frame's line.
func (t *Type) IsScalar() bool {
	if t.Kind == Reference {
		t = t.Elem()
	}
	return t.Kind != Array && t.Kind != Struct && t.Kind != Union
}

func (t *Type) isIndirect() bool { return t.Kind == Pointer || t.Kind == Reference }

// TemplateArgument returns the type's nth template argument that is a type, or nil.
func (t *Type) TemplateArgument(n int) *Type {
	const tagParameterPack = 0x4107
	var arguments []dwarf.Entry
	for child := range t.Entry().Children() {
		switch child.Tag() {
		case stddwarf.TagTemplateTypeParameter:
			arguments = append(arguments, child)
		case tagParameterPack:
			for inner := range child.Children() {
				arguments = append(arguments, inner)
			}
		}
	}
	if n < 0 || n >= len(arguments) {
		return nil
	}
	return t.Of(arguments[n].Type())
}
