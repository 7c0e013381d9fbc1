package dwarf

import (
	"cmp"
	"debug/dwarf"
	"strings"
)

const (
	attrMIPSLinkageName dwarf.Attr = 0x2007

	// maxScopes bounds the namespaces and classes around a name.
	maxScopes = 64

	anonymousNamespace = "(anonymous namespace)"
)

// Name returns e's name as the compiler wrote it.
func (e Entry) Name() string { return e.Attr(dwarf.AttrName).Text() }

// LinkageName returns the name of e's symbol, where that differs from its name.
func (e Entry) LinkageName() string {
	if v := e.Attr(dwarf.AttrLinkageName); v.Valid() {
		return v.Text()
	}
	return e.Attr(attrMIPSLinkageName).Text()
}

// QualifiedName returns e's name inside its namespaces and classes, in gdb's
// spelling, or "" if it has none.
func (e Entry) QualifiedName() string { return e.qualifiedName(e.Language()) }

func (e Entry) qualifiedName(language Language) string {
	name := e.localName(language)
	if name == "" || language.IsC() || language == Go {
		return name
	}
	for range maxScopes {
		e = e.declaration().Parent()
		switch e.Tag() {
		case 0, dwarf.TagSubprogram:
			return name
		case dwarf.TagEnumerationType:
			if !e.Attr(dwarf.AttrEnumClass).Flag() {
				continue
			}
		case dwarf.TagNamespace, dwarf.TagModule, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType:
		default:
			continue
		}
		scope := e.localName(language)
		if scope == "" {
			break
		}
		name = scope + "::" + name
	}
	return name
}

func (e Entry) localName(language Language) string {
	name := e.Name()
	switch {
	case name == "" && e.Tag() == dwarf.TagNamespace:
		return anonymousNamespace
	case language.IsCPlusPlus() || language == 0:
		return canonical(name)
	}
	return name
}

// functionName returns what gdb prints for a function, and the same without
// parameter types.
func functionName(e Entry, linkageName string, language Language) (printed, bare string) {
	switch {
	case language == Rust:
		bare = e.qualifiedName(language)
	case language == Haskell: // most linkage names are labels, such as r4di_info
		bare = e.Name()
	case language.IsCPlusPlus():
		return cppFunctionName(e, linkageName, language)
	default:
		bare = cmp.Or(linkageName, e.Name())
	}
	return bare, bare
}

// cppFunctionName follows gdb, which builds the whole signature and then drops
// the parameters only if its own parser of C++ names accepts it.
func cppFunctionName(e Entry, linkageName string, language Language) (printed, bare string) {
	if linkageName != "" {
		printed, bare = demangled(linkageName)
	} else {
		bare = e.qualifiedName(language)
		printed = bare
		if bare != "" && e.Tag() == dwarf.TagSubprogram {
			printed += parameterList(e, language)
		}
	}
	joinedBrackets := linkageName != "" && strings.Count(printed, ">>") > strings.Count(printed, "operator>>")
	if gdbParses(printed) && !joinedBrackets {
		return bare, bare
	}
	return printed, bare
}
