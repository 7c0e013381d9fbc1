package cfi

import (
	"fmt"
	"math"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// Pointer encodings (DW_EH_PE_): a format in the low four bits, a base in the next three.
const (
	encAbsolute = 0x00
	encULEB     = 0x01
	encUData2   = 0x02
	encUData8   = 0x04
	encSigned   = 0x08
	encSLEB     = 0x09
	encSData2   = 0x0a
	encSData4   = 0x0b
	encSData8   = 0x0c
	encPCRel    = 0x10
	encDataRel  = 0x30
	encAligned  = 0x50
)

// record is an entry whose kind is known and whose body is yet to be read.
type record struct {
	offset, cieOffset uint64
	isCIE, empty      bool
	body              cursor.Cursor
}

// cie is what the entries of several functions share.
type cie struct {
	codeAlign    uint64
	dataAlign    int64
	returnColumn uint64
	encoding     uint8
	hasData      bool
	signal       bool
	program      cursor.Cursor
}

// fde describes one range of code.
type fde struct {
	*cie
	start        elf.Addr
	size         uint64
	instructions cursor.Cursor
}

func readLength(c *cursor.Cursor) (length uint64, offsetSize int) {
	if short := c.U32(); short != math.MaxUint32 {
		return uint64(short), 4
	}
	return c.U64(), 8
}

func (t *Table) readRecord(offset uint64) (record, error) {
	head, err := blob.ReadUpTo(t.data, int64(offset), 12)
	if err != nil {
		return record{}, fmt.Errorf("%s: %w", t.name, err)
	}
	c := cursor.New(t.name, head, offset, t.file.Order)
	length, _ := readLength(&c)
	raw, err := blob.Read(t.data, int64(offset), int64(c.Offset()-offset+length))
	if err != nil {
		return record{}, fmt.Errorf("%s: %w", t.name, err)
	}
	c = cursor.New(t.name, raw, offset, t.file.Order)
	return t.nextRecord(&c)
}

func (t *Table) nextRecord(c *cursor.Cursor) (record, error) {
	r := record{offset: c.Offset()}
	length, offsetSize := readLength(c)
	r.body = c.Sub(length)
	if length == 0 {
		r.empty = true
		return r, c.Err()
	}
	if t.isEH {
		at := r.body.Offset()
		back := uint64(r.body.U32())
		r.isCIE, r.cieOffset = back == 0, at-back
	} else {
		id := r.body.Int(offsetSize)
		r.isCIE, r.cieOffset = id == -1, uint64(id)
	}
	return r, r.body.Err()
}

func (t *Table) parseFDE(r record) (fde, error) {
	c := &r.body
	if r.isCIE || r.empty {
		c.Fail("not an FDE")
		return fde{}, c.Err()
	}
	shared, err := t.cieAt(r.cieOffset)
	if err != nil {
		return fde{}, err
	}
	f := fde{cie: shared, start: elf.Addr(t.pointer(c, shared.encoding, t.addr))}
	f.size = t.pointer(c, shared.encoding&0x0f, 0)
	if shared.hasData {
		c.Skip(c.ULEB())
	}
	f.instructions = *c
	return f, c.Err()
}

func (t *Table) cieAt(offset uint64) (*cie, error) {
	shared, seen := t.cies[offset]
	if !seen {
		if r, err := t.readRecord(offset); err == nil && r.isCIE {
			shared = t.parseCIE(&r.body)
		}
		t.cies[offset] = shared
	}
	if shared == nil {
		return nil, &cursor.Error{Name: t.name, Offset: offset, Reason: "not a CIE that can be read"}
	}
	return shared, nil
}

func (t *Table) parseCIE(c *cursor.Cursor) *cie {
	version, augmentation := c.U8(), c.CString()
	if version >= 4 {
		c.Skip(2) // the sizes of an address and a segment selector
	}
	shared := &cie{codeAlign: c.ULEB(), dataAlign: c.SLEB()}
	if version == 1 {
		shared.returnColumn = uint64(c.U8())
	} else {
		shared.returnColumn = c.ULEB()
	}
	var data cursor.Cursor
	if augmentation, shared.hasData = strings.CutPrefix(augmentation, "z"); shared.hasData {
		data = c.Sub(c.ULEB())
	}
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			shared.encoding = data.U8()
		case 'P':
			t.pointer(&data, data.U8(), t.addr)
		case 'L':
			data.Skip(1)
		case 'S':
			shared.signal = true
		case 'B', 'G': // AArch64's signing key and tagged frames change no rule
		default:
			return nil
		}
	}
	if c.Err() != nil || data.Err() != nil {
		return nil
	}
	shared.program = *c
	return shared
}

// pointer reads an encoded pointer in a section that lies at base.
func (t *Table) pointer(c *cursor.Cursor, encoding uint8, base elf.Addr) uint64 {
	var value uint64
	switch encoding & 0x70 {
	case encAbsolute:
	case encPCRel:
		value = uint64(base) + c.Offset()
	case encDataRel:
		value = uint64(base)
	case encAligned:
		c.Align(uint64(t.file.WordSize))
	default:
		c.Fail("pointer encoding %#x", encoding)
	}
	switch format := encoding & 0x0f; {
	case format == encAbsolute || format == encSigned:
		value += c.Uint(t.file.WordSize)
	case format == encULEB:
		value += c.ULEB()
	case format == encSLEB:
		value += uint64(c.SLEB())
	case format >= encUData2 && format <= encUData8:
		value += c.Uint(2 << (format - encUData2))
	case format >= encSData2 && format <= encSData8:
		value += uint64(c.Int(2 << (format - encSData2)))
	default:
		c.Fail("pointer encoding %#x", encoding)
	}
	return uint64(t.wrap(elf.Addr(value)))
}
