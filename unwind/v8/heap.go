package v8

import (
	"unicode/utf16"

	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	wordSize = 8
	// arrayHeader is the map and the length, which every kind of array starts with.
	arrayHeader = 2 * wordSize
	// maxTable is several times the bytecode and the tables of the largest functions.
	maxTable = 16 << 20
	// maxStringParts bounds the walk through a string that is made of others.
	maxStringParts = 1 << 16
	maxName        = 1024
	// maxWork bounds all scans, tables and strings of a process together. A unit
	// is one step of a loop, or 16 bytes. A real stack takes a thousandth of it.
	maxWork = 1 << 26
)

// tagged is a small integer or a pointer into the heap. What cannot be read is
// unreadable, which is neither, so a chain of reads needs one check at its end.
type tagged uint64

const unreadable tagged = 2

func (t tagged) isObject() bool { return t&1 != 0 && t>>47 == 0 }

// addr also serves a weak pointer, which has one more bit set.
func (t tagged) addr() cpu.Addr { return cpu.Addr(t &^ 3) }

func (t tagged) isInt() bool { return uint32(t) == 0 }

// int returns a small integer, or else -1.
func (t tagged) int() int {
	if !t.isInt() {
		return -1
	}
	return int(int32(t >> 32))
}

// heap reads V8's objects.
type heap struct {
	*Layout
	memory *cpu.Reader
	work   int
}

// spend reports whether there is work left.
func (h *heap) spend(units int) bool {
	h.work += units
	return h.work < maxWork
}

func (h *heap) word(addr cpu.Addr, offset int) tagged {
	word, err := h.memory.Word(addr + cpu.Addr(offset))
	if err != nil {
		return unreadable
	}
	return tagged(word)
}

func (h *heap) at(object tagged, offset int) tagged {
	if !object.isObject() {
		return unreadable
	}
	return h.word(object.addr(), offset)
}

func (h *heap) field(object tagged, name string) tagged { return h.at(object, h.constants[name]) }

// number reads a field of up to four bytes, or returns -1.
func (h *heap) number(object tagged, name string, size int) int {
	if object.isObject() {
		if n, err := h.memory.Uint(object.addr()+cpu.Addr(h.constants[name]), size); err == nil {
			return int(n)
		}
	}
	return -1
}

func (h *heap) element(array tagged, index int) tagged {
	if index < 0 || index >= h.at(array, wordSize).int() {
		return unreadable
	}
	return h.at(array, arrayHeader+index*wordSize)
}

// typeOf returns an object's instance type, or -1.
func (h *heap) typeOf(object tagged) int { return h.number(h.at(object, 0), "Map__instance_type", 2) }

func (h *heap) is(object tagged, class string) bool {
	wanted, ok := h.constants["type_"+class]
	return ok && h.typeOf(object) == wanted
}

func (h *heap) isFunction(object tagged) bool {
	return uint(h.typeOf(object)-h.constants["type_JSFunction"]) < functionTypes
}

func (h *heap) isString(object tagged) bool {
	return uint(h.typeOf(object)) < uint(h.constants["FirstNonstringType"])
}

// read returns nil for what cannot be read.
func (h *heap) read(addr cpu.Addr, size int) []byte {
	if size < 0 || size > maxTable || !h.spend(size/16) {
		return nil
	}
	data := make([]byte, size)
	if h.memory.Read(addr, data) != nil {
		return nil
	}
	return data
}

func (h *heap) cursor(data []byte) cursor.Cursor {
	return cursor.New("V8 table", data, 0, h.memory.Order)
}

// bytes returns the content of an array of bytes.
func (h *heap) bytes(array tagged) []byte {
	return h.read(array.addr()+arrayHeader, h.at(array, wordSize).int())
}

// length returns that of a string, or -1.
func (h *heap) length(s tagged) int {
	if !h.isString(s) {
		return -1
	}
	return h.number(s, "String__length", 4)
}

// units returns a range of a string's UTF-16 code units, or nil if any cannot be read.
func (h *heap) units(s tagged, from, to int) []uint16 {
	type part struct {
		s        tagged
		from, to int
	}
	var units []uint16
	todo := []part{{s, from, to}}
	for steps := 0; len(todo) > 0; steps++ {
		p := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if p.from >= p.to {
			continue
		}
		if p.from < 0 || p.to > h.length(p.s) || steps > maxStringParts || !h.spend(16) {
			return nil
		}
		kind := h.typeOf(p.s)
		data := p.s.addr() + cpu.Addr(h.constants["SeqOneByteString__chars"])
		switch kind & h.constants["StringRepresentationMask"] {
		case h.constants["ConsStringTag"]:
			first := h.field(p.s, "ConsString__first")
			n := h.length(first)
			if n < 0 {
				return nil
			}
			todo = append(todo, part{h.field(p.s, "ConsString__second"), max(p.from-n, 0), p.to - n}, part{first, p.from, min(p.to, n)})
			continue
		case h.constants["SlicedStringTag"]:
			n := h.field(p.s, "SlicedString__offset").int()
			todo = append(todo, part{h.field(p.s, "SlicedString__parent"), p.from + n, p.to + n})
			continue
		case h.constants["ThinStringTag"]:
			todo = append(todo, part{h.field(p.s, "ThinString__actual"), p.from, p.to})
			continue
		case h.constants["ExternalStringTag"]:
			if kind&uncachedExternal != 0 {
				return nil
			}
			data = cpu.Addr(h.at(p.s, externalData))
		}
		width := 2
		if kind&h.constants["StringEncodingMask"] == h.constants["OneByteStringTag"] {
			width = 1
		}
		raw := h.read(data+cpu.Addr(p.from*width), (p.to-p.from)*width)
		if raw == nil {
			return nil
		}
		for ; len(raw) > 0; raw = raw[width:] {
			units = append(units, uint16(raw[0])|uint16(raw[width-1])<<8*uint16(width-1))
		}
	}
	return units
}

// text returns as much of a range of a string as there is, or "".
func (h *heap) text(s tagged, from, to int) string {
	return string(utf16.Decode(h.units(s, from, min(to, h.length(s)))))
}
