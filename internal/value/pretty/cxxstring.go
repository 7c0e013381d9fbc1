package pretty

import (
	"encoding/binary"
	"strings"

	"github.com/btfull/btfull/internal/value"
)

const errTerminator corruption = "its text does not end where its size says"

// sizeOf is Size, also for the strings that clang only declares, leaving them to
// the library's own debug information. Their ABIs are fixed.
func sizeOf(t *value.Type) int64 {
	if size := t.Size(); size > 0 || t.Kind != value.Struct {
		return size
	}
	switch base, _ := splitTemplate(t.Tag()); base {
	case "std::__cxx11::basic_string":
		return 2*wordSize(t) + gnuInlineBytes
	case "std::__1::basic_string", "std::__ndk1::basic_string":
		return 3 * wordSize(t)
	default:
		return 0
	}
}

// gnuInlineBytes is the room for a short string, with its terminator, inside libstdc++'s.
const gnuInlineBytes = 16

func (lib *library) string(r *reader, v value.Value) value.View {
	char := v.Type.TemplateArgument(0)
	if _, arguments := splitTemplate(v.Type.Tag()); char == nil && len(arguments) > 0 {
		char = v.Process().FindType(arguments[0], v.Type.Module)
	}
	if !r.require(char != nil && char.Size() > 0 && sizeOf(v.Type) > 0, errLayout) {
		return value.View{}
	}
	locate := libcxxText
	if lib.isGNU {
		locate = gnuText
	}
	first, length := locate(r, v, char)
	view := r.characters(first, length)
	// A static string is all zeros until its constructor has run.
	if addr, _ := first.Address(); addr != 0 {
		end := first.At(int64(length)*char.Size(), char)
		r.mapped(end)
		last, _ := end.Uint()
		r.require(last == 0, errTerminator)
	}
	return view
}

func gnuText(r *reader, v value.Value, char *value.Type) (first value.Value, length uint64) {
	word := wordSize(char)
	// An allocator with state comes first. Where clang only declares the types, it is the empty one.
	if pointer := get(v, "_M_dataplus._M_p"); !isMissing(pointer) {
		v = pointer.At(0, v.Type)
	}
	data := r.number(v, 0, word)
	first = at(char, data)
	if !strings.HasPrefix(v.Type.Tag(), "std::__cxx11::") {
		// The copy-on-write string keeps its length, capacity and owners before its text.
		r.mapped(first)
		return first, r.number(first, -3*word, word)
	}
	length, capacity := r.number(v, word, word), uint64(gnuInlineBytes/char.Size()-1)
	if addr, inMemory := v.Address(); inMemory && data != uint64(addr)+2*uint64(word) {
		capacity = r.number(v, 2*word, word)
	} else if !inMemory {
		capacity = length
	}
	r.require(length <= capacity, errSize)
	return first, length
}

// libcxxText reads libc++'s string as bytes, which stay the same as its members' names and types change.
func libcxxText(r *reader, v value.Value, char *value.Type) (first value.Value, length uint64) {
	word := wordSize(char)
	r.require(v.Process().Memory.Order == binary.LittleEndian, errLayout)
	// A long string is its capacity, length and text, and the lowest bit says so.
	flags := r.number(v, 0, 1)
	isLong, short, inline, dataAt, capacityAt := flags&1 != 0, flags>>1, char.Size(), 2*word, int64(0)
	if long := get(v, "__r_|__rep_.__l").Type.Fields(); len(long) > 0 && long[0].Name == "__data_" {
		// The alternate layout has it all the other way round.
		flags = r.number(v, 3*word-1, 1)
		isLong, short, inline, dataAt, capacityAt = flags&0x80 != 0, flags, 0, 0, 2*word
	}
	if !isLong {
		r.require(int64(short) < (3*word-1)/char.Size(), errSize)
		return v.At(inline, char), short
	}
	length = r.number(v, word, word)
	r.require(length < r.number(v, capacityAt, word), errSize)
	return at(char, r.number(v, dataAt, word)), length
}

func (lib *library) stringView(r *reader, v value.Value) value.View {
	return r.characters(r.member(v, lib.viewData).Deref(), r.uint(v, lib.viewSize))
}
