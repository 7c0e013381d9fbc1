package dwarf

import (
	"slices"
	"strings"
)

// maxParsedName bounds the names that are taken apart, which for the worst takes the square of their length.
const maxParsedName = 64 << 10

// gdbParses reports whether gdb's parser of C++ names accepts name. gdb leaves
// any other name as the compiler or the demangler wrote it.
func gdbParses(name string) bool {
	if len(name) > maxParsedName {
		return false
	}
	for _, unknown := range [...]string{"{", "<>", "<,", ", ,", "<lambda", "<unnamed", "(lambda at", "(unnamed", "[abi:", "decltype", "noexcept", "unsigned __int128", "__int128 unsigned", `operator""`, "operator<=>"} {
		if strings.Contains(name, unknown) {
			return false
		}
	}
	if strings.Count(name, ".") != 3*strings.Count(name, "...") {
		return false // named after a file, like a static initialiser
	}
	name = strings.ReplaceAll(name, anonymousNamespace, "anonymous")
	name = strings.ReplaceAll(name, "operator()", "operator")
	if strings.Contains(name, ")::") || strings.Contains(name, ") const::") || strings.HasSuffix(name, " &") || strings.HasSuffix(name, " &&") {
		return false // local to a function, or qualified by a reference
	}
	// It knows pointers to functions, but not function types such as "void (int)".
	depth := 0
	for i := range len(name) {
		switch name[i] {
		case '<':
			if !strings.HasSuffix(name[:i], "operator") && !strings.HasSuffix(name[:i], "operator<") {
				depth++
			}
		case '>':
			depth = max(depth-1, 0)
		case '(':
			if depth > 0 && startsFunctionType(name[:i], name[i+1:]) {
				return false
			}
		}
	}
	return true
}

func startsFunctionType(before, after string) bool {
	before = strings.TrimRight(before, " ")
	if strings.IndexByte("<,()", before[len(before)-1]) >= 0 {
		return false // a cast, or the parameters that follow "(*)"
	}
	inside, _, _ := strings.Cut(after, ")")
	return !strings.HasPrefix(inside, "*") && !strings.HasPrefix(inside, "&") && !strings.Contains(inside, "::*")
}

// canonical respells a C++ name as the demangler would: "unsigned long" for
// "long unsigned int", "char const*" for "const char *".
func canonical(name string) string {
	if !strings.ContainsAny(name, " <") || strings.HasPrefix(name, "operator()<") || !gdbParses(name) {
		return name
	}
	if name == "operator new []" || name == "operator delete []" {
		return strings.Replace(name, " [", "[", 1)
	}
	r := respeller{rest: name, out: make([]byte, 0, len(name)+8)}
	if r.word() == "operator" {
		r.copy(len("operator"))
		r.copy(len(r.rest) - len(strings.TrimLeft(r.rest, "<>=-+*/%^&|~!,[] ")))
	}
	for r.rest != "" {
		r.argument(0)
		r.copy(min(len(r.rest), 1))
	}
	return string(r.out)
}

// maxNesting bounds the template arguments that are respelled; deeper ones are copied.
const maxNesting = 256

type respeller struct {
	rest string
	out  []byte
}

func (r *respeller) copy(n int) {
	r.out, r.rest = append(r.out, r.rest[:n]...), r.rest[n:]
}

func (r *respeller) endsWith(set string) bool {
	return len(r.out) > 0 && strings.IndexByte(set, r.out[len(r.out)-1]) >= 0
}

func isWordByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

func (r *respeller) word() string {
	n := 0
	for n < len(r.rest) && isWordByte(r.rest[n]) {
		n++
	}
	return r.rest[:n]
}

func (r *respeller) skip(n int) { r.rest = strings.TrimLeft(r.rest[n:], " ") }

// argument respells one type or value, up to the comma or bracket that ends it.
func (r *respeller) argument(depth int) {
	r.skip(0)
	qualifiers := ""
	for w := r.word(); w == "const" || w == "volatile"; w = r.word() {
		qualifiers += " " + w
		r.skip(len(w))
	}
	r.integerType()
	for r.rest != "" && strings.IndexByte(",>)", r.rest[0]) < 0 {
		switch b := r.rest[0]; {
		case strings.HasPrefix(r.rest, anonymousNamespace):
			r.copy(len(anonymousNamespace))
		case isWordByte(b):
			if r.endsWith("*&)") {
				r.out = append(r.out, ' ')
				if b >= '0' && b <= '9' {
					r.out = r.out[:len(r.out)-1] // a cast
				}
			}
			r.copy(len(r.word()))
		case b == ':':
			r.copy(1)
		case b == '<':
			r.list(depth)
		case b == '\'':
			r.character()
		default:
			r.out, qualifiers = append(r.out, qualifiers...), ""
			r.punctuation(depth)
		}
	}
	r.out = append(r.out, qualifiers...)
}

func (r *respeller) punctuation(depth int) {
	switch r.rest[0] {
	case ' ':
		r.skip(0)
		if r.word() != "" && !r.endsWith("*&)") {
			r.out = append(r.out, ' ')
		}
	case '(':
		if !r.endsWith("<( )") {
			r.out = append(r.out, ' ')
		}
		r.list(depth)
	case '[':
		if !r.endsWith("]") {
			r.out = append(r.out, ' ')
		}
		r.copy(1)
	default:
		r.copy(1)
	}
}

func (r *respeller) character() {
	if !r.endsWith(")") {
		r.out = append(r.out, "(char)"...)
	}
	n := 1
	for n < len(r.rest) && r.rest[n] != '\'' {
		if r.rest[n] == '\\' {
			n++
		}
		n++
	}
	r.copy(min(n+1, len(r.rest)))
}

// list respells the arguments between two brackets.
func (r *respeller) list(depth int) {
	if depth >= maxNesting {
		r.copy(len(r.rest))
		return
	}
	r.copy(1)
	for r.argument(depth + 1); strings.HasPrefix(r.rest, ","); r.argument(depth + 1) {
		r.out, r.rest = append(r.out, ", "...), r.rest[1:]
	}
	if strings.HasPrefix(r.rest, ">") && r.endsWith(">") {
		r.out = append(r.out, ' ')
	}
	r.copy(min(len(r.rest), 1))
}

// integerType respells a run of words such as "long unsigned int", if one is next.
func (r *respeller) integerType() {
	var sign, size, base string
	for {
		w := r.word()
		switch w {
		case "signed", "unsigned":
			sign = w + " "
		case "short", "long":
			size += w + " "
		case "int", "char", "double":
			base = w
		default:
			if sign == "signed " && base != "char" {
				sign, base = "", "int"
			}
			if size != "" && base == "int" {
				base = ""
			} else if sign != "" && size == "" && base == "" {
				base = "int"
			}
			r.out = append(r.out, strings.TrimSpace(sign+size+base)...)
			return
		}
		r.rest = r.rest[len(w):]
		if next := (respeller{rest: strings.TrimLeft(r.rest, " ")}); isIntegerWord(next.word()) {
			r.rest = next.rest
		}
	}
}

func isIntegerWord(w string) bool {
	return slices.Contains([]string{"signed", "unsigned", "short", "long", "int", "char", "double"}, w)
}
