// Package mangle turns linkers' names for functions back into those of the source.
package mangle

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxLengthBits cuts a result at 64 KiB: a short name can expand without bound.
const maxLengthBits = 16

// maxSymbol bounds the demangler's recursion, which can go a level deeper with each byte.
const maxSymbol = 16 << 10

// Demangle returns a C++ or Rust name as gdb shows it, decodes what is surely a
// Haskell name, and leaves any other unchanged.
func Demangle(name string) string {
	if decoded, sure := haskell(name); sure {
		return decoded
	}
	if len(name) > maxSymbol || !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") {
		return name
	}
	return demangle.Filter(name, demangle.MaxLength(maxLengthBits))
}

// rustHashLength is that of the "::h0123456789abcdef" that ends a Rust symbol.
const rustHashLength = 19

// Readable is [Demangle] for a name that another tool has printed, perhaps half
// demangled. It drops a symbol's version and Rust's hash, and undoes Rust's escapes.
func Readable(name string) string {
	if i := strings.IndexByte(name, '@'); i > 0 && isVersion(strings.TrimLeft(name[i:], "@")) {
		name = name[:i]
	}
	if strings.HasPrefix(name, "__Z") { // Mach-O
		name = name[1:]
	}
	name = Demangle(name)
	n := len(name) - rustHashLength
	hashed := n > 0 && strings.HasPrefix(name[n:], "::h") && strings.Trim(name[n+3:], "0123456789abcdef") == ""
	if hashed {
		name = name[:n]
	}
	if hashed && strings.Contains(name, "$") || strings.Contains(name, "$LT$") || strings.Contains(name, "$u7b$") {
		return unescapeRust(name)
	}
	return name
}

// isVersion tells GLIBC_2.34 and Qt_5 from the plt of "puts@plt" and the v1.2 of a Go module.
func isVersion(text string) bool {
	return text != "" && 'A' <= text[0] && text[0] <= 'Z' && !strings.ContainsAny(text, " ()/")
}

// unescapeRust mangles the path again, since the demangler knows the escapes.
func unescapeRust(name string) string {
	var symbol strings.Builder
	symbol.WriteString("_ZN")
	for part := range strings.SplitSeq(name, "::") {
		symbol.WriteString(strconv.Itoa(len(part)) + part)
	}
	if plain, err := demangle.ToString(symbol.String()+"17h0123456789abcdefE", demangle.MaxLength(maxLengthBits)); err == nil {
		return plain
	}
	return name
}
