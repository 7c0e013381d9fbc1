package dwarf

import (
	"cmp"
	"debug/dwarf"
	"strconv"
	"strings"
)

const (
	// maxTypeSteps bounds the entries visited to spell one signature.
	maxTypeSteps = 1024
	// maxTypeDepth bounds the types built on one another.
	maxTypeDepth = 64
)

// speller writes types as gdb does in the name of a function that has no linkage name.
type speller struct {
	language     Language
	steps, depth int
}

// parameterList returns a function's parameter types, in brackets, and its qualifier.
func parameterList(function Entry, language Language) string {
	s := speller{language: language}
	list := s.parameters(function)
	for first := range function.declaration().Children() {
		if first.Tag() != dwarf.TagFormalParameter {
			continue
		}
		_, this := qualifiers(first.Type())
		if first.Attr(dwarf.AttrArtificial).Flag() && this.Type().Tag() == dwarf.TagConstType {
			list += " const"
		}
		break
	}
	return list
}

// TypeName spells a type as it would stand in a declaration without a name.
func (e Entry) TypeName(language Language) string {
	if name := e.Name(); name != "" && (language == Go || language == Rust && e.Tag() == dwarf.TagPointerType) {
		return name
	}
	s := speller{language: language}
	return s.declare(e, "")
}

// qualifiers returns the type inside a run of qualifiers, and those but restrict, each with a space after it.
func qualifiers(t Entry) (words string, inner Entry) {
	var isConst, isVolatile, isAtomic string
	for range maxTypeDepth {
		switch t.Tag() {
		case dwarf.TagConstType:
			isConst = "const "
		case dwarf.TagVolatileType:
			isVolatile = "volatile "
		case dwarf.TagAtomicType:
			isAtomic = "_Atomic "
		case dwarf.TagRestrictType:
		default:
			return isConst + isVolatile + isAtomic, t
		}
		t = t.Type()
	}
	return "", t
}

func (s *speller) parameters(function Entry) string {
	var types []string
	for p := range function.Children() {
		switch {
		case p.Tag() == dwarf.TagUnspecifiedParameters:
			types = append(types, "...")
		case p.Tag() == dwarf.TagFormalParameter && !p.Attr(dwarf.AttrArtificial).Flag():
			_, unqualified := qualifiers(p.Type())
			types = append(types, s.declare(unqualified, ""))
		}
		s.steps++
		if s.steps > maxTypeSteps {
			break
		}
	}
	return "(" + cmp.Or(strings.Join(types, ", "), "void") + ")"
}

// declare spells t around a declarator such as "*" or "(*)[4]".
func (s *speller) declare(t Entry, declarator string) string {
	s.steps++
	if s.steps > maxTypeSteps || s.depth == maxTypeDepth {
		return "?"
	}
	s.depth++
	declaration := s.spell(t, declarator)
	s.depth--
	return declaration
}

func (s *speller) spell(t Entry, declarator string) string {
	grouped := declarator
	if declarator != "" && declarator[0] != '[' {
		grouped = "(" + declarator + ")"
	}
	name := t.qualifiedName(s.language)
	switch t.Tag() {
	case 0:
		name = "void"
	case dwarf.TagPointerType:
		return s.declare(t.Type(), "*"+declarator)
	case dwarf.TagReferenceType:
		return s.declare(t.Type(), "&"+declarator)
	case dwarf.TagRvalueReferenceType:
		return s.declare(t.Type(), "&&"+declarator)
	case dwarf.TagPtrToMemberType:
		return s.declare(t.Type(), t.Attr(dwarf.AttrContainingType).Entry().qualifiedName(s.language)+"::*"+declarator)
	case dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagAtomicType, dwarf.TagRestrictType:
		words, inner := qualifiers(t)
		if words != "" && (inner.Tag() == dwarf.TagPointerType || inner.Tag() == dwarf.TagPtrToMemberType) {
			return s.declare(inner, strings.TrimRight(" "+words+declarator, " "))
		}
		return words + s.declare(inner, declarator)
	case dwarf.TagSubroutineType:
		return s.declare(t.Type(), grouped+s.parameters(t))
	case dwarf.TagArrayType:
		return s.declare(t.Type(), grouped+dimensions(t))
	case dwarf.TagStructType:
		name = cmp.Or(name, "struct {...}")
	case dwarf.TagClassType:
		name = cmp.Or(name, "class {...}")
	case dwarf.TagUnionType:
		name = cmp.Or(name, "union {...}")
	case dwarf.TagEnumerationType:
		name = cmp.Or(name, "enum {...}")
	}
	return strings.TrimRight(name+" "+declarator, " ")
}

func dimensions(array Entry) string {
	var b strings.Builder
	for dimension := range array.Children() {
		b.WriteByte('[')
		if count := dimension.Own(dwarf.AttrCount); count.Class() == dwarf.ClassConstant {
			b.WriteString(strconv.FormatUint(count.Uint(), 10))
		} else if last := dimension.Own(dwarf.AttrUpperBound); last.Class() == dwarf.ClassConstant {
			b.WriteString(strconv.FormatUint(last.Uint()+1, 10))
		}
		b.WriteByte(']')
	}
	return b.String()
}

// Parameters returns the function's parameter types, in brackets.
func (f Frame) Parameters() string {
	return strings.NewReplacer(" *", "*", "(void)", "()").Replace(parameterList(f.Entry, f.Language))
}
