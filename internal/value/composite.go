package value

import (
	"bytes"
	"encoding/binary"
)

// composite is an object that is not in memory as a whole: it was put together
// from registers, constants and pieces of memory, and may have holes.
type composite struct {
	data  []byte
	known []byte // a mask of the bits of data
	// pointers has, by offset, what each synthetic pointer stands for.
	pointers map[int64]func() Value
}

func newComposite(size int64) *composite {
	return &composite{data: make([]byte, size), known: make([]byte, size)}
}

func knownComposite(data []byte) *composite {
	return &composite{data: bytes.Clone(data), known: bytes.Repeat([]byte{0xff}, len(data))}
}

func (c *composite) bytes(offset, n int64) ([]byte, error) {
	switch {
	case c.pointers[offset] != nil:
		return nil, ErrSynthetic
	case offset < 0 || n > int64(len(c.data))-offset || bytes.Count(c.known[offset:offset+n], []byte{0xff}) != int(n):
		return nil, ErrOptimizedOut
	default:
		return c.data[offset : offset+n], nil
	}
}

// slice returns as much of n bytes as there is.
func (c *composite) slice(offset, n int64) *composite {
	size := int64(len(c.data))
	start := min(uint64(offset), uint64(size))
	end := min(start+uint64(n), uint64(size))
	return &composite{data: c.data[start:end], known: c.known[start:end]}
}

// isEmpty reports whether nothing at all is known of n bytes.
func (c *composite) isEmpty(offset, n int64) bool {
	for at := range c.pointers {
		if at >= offset && at-offset < n {
			return false
		}
	}
	known := c.slice(offset, n).known
	return n > 0 && bytes.Count(known, []byte{0}) == len(known)
}

// bitMask numbers bits as DWARF does: from the low end on a little-endian machine.
func bitMask(bit int64, order binary.ByteOrder) byte {
	if order == binary.BigEndian {
		return 0x80 >> (bit % 8)
	}
	return 1 << (bit % 8)
}

func (c *composite) bit(bit int64, order binary.ByteOrder) bool {
	return c.data[bit/8]&bitMask(bit, order) != 0
}

func (c *composite) setBit(bit int64, on bool, order binary.ByteOrder) {
	c.known[bit/8] |= bitMask(bit, order)
	if on {
		c.data[bit/8] |= bitMask(bit, order)
	}
}

// copyBits copies the known ones of n bits into a part of c that is still empty.
func (c *composite) copyBits(to int64, source *composite, from, n int64, order binary.ByteOrder) {
	if from < 0 || to < 0 {
		return
	}
	n = min(n, 8*int64(len(c.data))-to, 8*int64(len(source.data))-from)
	if n > 0 && (to|from|n)%8 == 0 {
		copy(c.data[to/8:], source.data[from/8:][:n/8])
		copy(c.known[to/8:], source.known[from/8:][:n/8])
		return
	}
	for i := range n {
		if source.known[(from+i)/8]&bitMask(from+i, order) != 0 {
			c.setBit(to+i, source.bit(from+i, order), order)
		}
	}
}
