// Package cursor decodes binary data with every read checked against its bounds.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
)

// Error says where decoding stopped.
type Error struct {
	Name   string // the section or structure
	Offset uint64
	Reason string
	Short  bool // more data might have helped
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s at offset %#x: %s", e.Name, e.Offset, e.Reason)
}

// Cursor reads fields one after another. It keeps its first error, after which
// it is empty and every read returns zero, so callers check Err once at the end.
type Cursor struct {
	data []byte
	pos  int
	base uint64
	name string
	err  error
	big  bool
}

// New returns a cursor over data, which lies at offset base in the named section.
func New(name string, data []byte, base uint64, order binary.ByteOrder) Cursor {
	return Cursor{data: data, base: base, name: name, big: order == binary.BigEndian}
}

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Len returns the number of bytes left.
func (c *Cursor) Len() int { return len(c.data) - c.pos }

// Offset returns the position in the section.
func (c *Cursor) Offset() uint64 { return c.base + uint64(c.pos) }

// Fail records an error at the current position, unless there is one already.
func (c *Cursor) Fail(format string, args ...any) {
	if c.err == nil {
		c.err = &Error{Name: c.name, Offset: c.Offset(), Reason: fmt.Sprintf(format, args...)}
	}
	c.pos = len(c.data)
}

//go:noinline
func (c *Cursor) short() {
	if c.err == nil {
		c.err = &Error{Name: c.name, Offset: c.Offset(), Reason: "data ends early", Short: true}
	}
	c.pos = len(c.data)
}

// Seek moves to a position in the section.
func (c *Cursor) Seek(offset uint64) {
	if c.err != nil {
		return
	}
	if offset-c.base > uint64(len(c.data)) {
		c.Fail("offset %#x is out of range", offset)
		return
	}
	c.pos = int(offset - c.base)
}

// Skip passes over n bytes.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(len(c.data)-c.pos) {
		c.short()
		return
	}
	c.pos += int(n)
}

// Align skips to the next multiple of n, or to the end where padding was left out.
func (c *Cursor) Align(n uint64) {
	c.Skip(min((n-c.Offset()%n)%n, uint64(c.Len())))
}

// Bytes returns the next n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(c.data)-c.pos) {
		c.short()
		return nil
	}
	end := c.pos + int(n)
	p := c.data[c.pos:end:end]
	c.pos = end
	return p
}

// Rest returns all the bytes left.
func (c *Cursor) Rest() []byte { return c.Bytes(uint64(c.Len())) }

// Sub takes the next n bytes as a cursor of their own.
func (c *Cursor) Sub(n uint64) Cursor {
	base := c.Offset()
	data := c.Bytes(n)
	return Cursor{data: data, base: base, name: c.name, err: c.err, big: c.big}
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if uint(c.pos) >= uint(len(c.data)) {
		c.short()
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	if c.Len() < 2 {
		c.short()
		return 0
	}
	v := binary.LittleEndian.Uint16(c.data[c.pos:])
	c.pos += 2
	if c.big {
		return bits.ReverseBytes16(v)
	}
	return v
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	if c.Len() < 4 {
		c.short()
		return 0
	}
	v := binary.LittleEndian.Uint32(c.data[c.pos:])
	c.pos += 4
	if c.big {
		return bits.ReverseBytes32(v)
	}
	return v
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	if c.Len() < 8 {
		c.short()
		return 0
	}
	v := binary.LittleEndian.Uint64(c.data[c.pos:])
	c.pos += 8
	if c.big {
		return bits.ReverseBytes64(v)
	}
	return v
}

// Uint reads an unsigned number of one to eight bytes.
func (c *Cursor) Uint(size int) uint64 {
	switch {
	case size == 8:
		return c.U64()
	case size == 4:
		return uint64(c.U32())
	case size < 1 || size > 8:
		c.Fail("a number of %d bytes", size)
		return 0
	}
	var v uint64
	for i, b := range c.Bytes(uint64(size)) {
		if c.big {
			v = v<<8 | uint64(b)
		} else {
			v |= uint64(b) << (8 * i)
		}
	}
	return v
}

// Int reads a signed number of one to eight bytes.
func (c *Cursor) Int(size int) int64 {
	shift := uint(64-8*size) & 63
	return int64(c.Uint(size)<<shift) >> shift
}

// ULEB reads an unsigned LEB128 number. Bits past the 64th are dropped.
func (c *Cursor) ULEB() uint64 {
	v, _ := c.leb()
	return v
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	v, width := c.leb()
	if width == 0 || width >= 64 {
		return int64(v)
	}
	return int64(v<<(64-width)) >> (64 - width)
}

func (c *Cursor) leb() (v uint64, width uint) {
	for i := c.pos; i < len(c.data); i++ {
		b := c.data[i]
		v |= uint64(b&0x7f) << width
		width += 7
		if b < 0x80 {
			c.pos = i + 1
			return v, width
		}
	}
	c.short()
	return 0, 0
}

// CBytes reads up to a NUL and passes over it.
func (c *Cursor) CBytes() []byte {
	n := bytes.IndexByte(c.data[c.pos:], 0)
	if n < 0 {
		c.short()
		return nil
	}
	return c.Bytes(uint64(n) + 1)[:n]
}

// CString is CBytes as a string.
func (c *Cursor) CString() string { return string(c.CBytes()) }

// Padded reads a field of n bytes that holds a string padded with NULs.
func (c *Cursor) Padded(n uint64) string {
	s, _, _ := bytes.Cut(c.Bytes(n), []byte{0})
	return string(s)
}
