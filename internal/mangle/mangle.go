// Package mangle turns linkers' names for functions back into those of the source.
package mangle

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxLengthBits cuts a result at 64 KiB: a short name can expand without bound.
const maxLengthBits = 16

// Demangle returns a C++ or Rust name as gdb shows it, and any other name unchanged.
func Demangle(name string) string {
	if !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") {
		return name
	}
	return demangle.Filter(name, demangle.MaxLength(maxLengthBits))
}
