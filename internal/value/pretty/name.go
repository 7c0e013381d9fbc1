package pretty

import (
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/value"
)

// splitTemplate cuts "a::b<c, d<e> >" into "a::b" and its arguments. What is
// no template, such as a class inside one, comes back whole.
func splitTemplate(name string) (base string, arguments []string) {
	open := strings.IndexByte(name, '<')
	depth, start := 0, open+1
	for i := open; open >= 0 && i < len(name); i++ {
		switch name[i] {
		case '<', '(', '[':
			depth++
		case '>', ')', ']':
			depth--
		}
		if depth == 0 || depth == 1 && name[i] == ',' {
			arguments, start = append(arguments, strings.TrimSpace(name[start:i])), i+1
		}
		if depth == 0 && i == len(name)-1 {
			return name[:open], arguments
		} else if depth == 0 {
			break
		}
	}
	return name, nil
}

// templateName returns the name of a type's template without its scope.
func templateName(t *value.Type) string {
	base, _ := splitTemplate(t.Tag())
	return base[strings.LastIndexByte(base, ':')+1:]
}

// shortName names a type in a note.
func shortName(t *value.Type) string {
	switch name := templateName(t); {
	case t.Language.IsCPlusPlus():
		return "std::" + strings.TrimPrefix(name, "basic_")
	case t.Kind == value.Pointer || name == "":
		return t.Name()
	default:
		return name
	}
}

// libcxxScopes are libc++'s inline namespaces: those of its two ABIs, Android's and Chromium's.
func libcxxScopes() []string {
	return []string{"std::__1::", "std::__2::", "std::__ndk1::", "std::__Cr::"}
}

// unversioned drops libc++'s inline namespace from all of a name.
func unversioned(name string) string {
	for _, scope := range libcxxScopes() {
		name = strings.ReplaceAll(name, scope, "std::")
	}
	return name
}

// maxNameDepth bounds the nesting of templates that familiar looks into.
const maxNameDepth = 16

// familiar spells a standard type as people write it: std::string, and no default arguments.
func familiar(name string, depth int) string {
	base, arguments := splitTemplate(unversioned(name))
	base = strings.Replace(base, "std::__cxx11::", "std::", 1)
	if arguments == nil || depth == maxNameDepth || !strings.HasPrefix(base, "std::") {
		return unversioned(name)
	}
	defaults := []string{"std::allocator", "std::char_traits", "std::less", "std::hash", "std::equal_to", "std::default_delete"}
	for len(arguments) > 1 && base != "std::variant" && base != "std::tuple" && base != "std::pair" {
		last, of := splitTemplate(arguments[len(arguments)-1])
		if !slices.Contains(defaults, last) || last != "std::allocator" && !slices.Equal(of, arguments[:1]) {
			break
		}
		arguments = arguments[:len(arguments)-1]
	}
	prefix, isCharacter := map[string]string{"char": "", "wchar_t": "w", "char8_t": "u8", "char16_t": "u16", "char32_t": "u32"}[arguments[0]]
	if kind, ok := strings.CutPrefix(base, "std::basic_"); ok && isCharacter && len(arguments) == 1 {
		return "std::" + prefix + kind
	}
	for i := range arguments {
		arguments[i] = familiar(arguments[i], depth+1)
	}
	return base + "<" + strings.Join(arguments, ", ") + ">"
}
