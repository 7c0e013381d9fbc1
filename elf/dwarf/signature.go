package dwarf

import (
	"cmp"
	"debug/dwarf"
	"strconv"
	"strings"
)

// maxTypeSteps bounds the entries visited to spell one signature.
const maxTypeSteps = 1024

// speller writes types as gdb does in the name of a function that has no linkage name.
type speller struct {
	language Language
	steps    int
}

// parameterList returns a function's parameter types, in brackets, and its qualifier.
func parameterList(function Entry, language Language) string {
	s := speller{language: language}
	list := s.parameters(function)
	for first := range function.declaration().Children() {
		if first.Tag() != dwarf.TagFormalParameter {
			continue
		}
		this := unqualified(first.Type())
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

func unqualified(t Entry) Entry {
	for i := 0; i < maxOrigins && (t.Tag() == dwarf.TagConstType || t.Tag() == dwarf.TagVolatileType); i++ {
		t = t.Type()
	}
	return t
}

func (s *speller) parameters(function Entry) string {
	var types []string
	for p := range function.Children() {
		switch {
		case p.Tag() == dwarf.TagUnspecifiedParameters:
			types = append(types, "...")
		case p.Tag() == dwarf.TagFormalParameter && !p.Attr(dwarf.AttrArtificial).Flag():
			types = append(types, s.declare(unqualified(p.Type()), ""))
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
	if s.steps > maxTypeSteps {
		return "?"
	}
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
	case dwarf.TagRestrictType:
		return s.declare(t.Type(), declarator)
	case dwarf.TagConstType, dwarf.TagVolatileType:
		qualifier := "const"
		if t.Tag() == dwarf.TagVolatileType {
			qualifier = "volatile"
		}
		if t.Type().Tag() == dwarf.TagPointerType {
			return s.declare(t.Type(), strings.TrimRight(" "+qualifier+" "+declarator, " "))
		}
		return qualifier + " " + s.declare(t.Type(), declarator)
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
