package permalink

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/cursor"
)

// What a link may stand for once its repeats are spelled out. The writer keeps
// to the same limits, so every link that is made opens.
const (
	maxItems     = 3 << 19 // list items and frames that take memory of their own
	maxShown     = 8 << 20 // frames of all threads
	maxShownText = 1 << 30 // bytes of text in all that is shown
	maxDepth     = 100
)

var errExpands = errors.New("this link stands for more than the limits allow")

// coder writes or reads a link's content. One description of the format, in
// schema.go, drives it in both directions.
type coder struct {
	reading bool
	err     error

	// Texts are kept apart from numbers, which makes both compress better.
	numbersOut, textsOut []byte
	numbersIn, textsIn   cursor.Cursor
	texts                []string
	textNumbers          map[string]uint64

	items, shown, shownText, depth int
	stacks                         stackTable
}

func newWriter() *coder { return &coder{textNumbers: map[string]uint64{}} }

func (c *coder) bytes() []byte {
	return slices.Concat(binary.AppendUvarint(nil, uint64(len(c.textsOut))), c.textsOut, c.numbersOut)
}

func newReader(plain []byte) *coder {
	c := &coder{reading: true, numbersIn: cursor.New("content", plain, 0, binary.LittleEndian)}
	c.textsIn = c.numbersIn.Sub(c.numbersIn.ULEB())
	return c
}

func (c *coder) failed() bool {
	return c.err != nil || c.numbersIn.Err() != nil || c.textsIn.Err() != nil
}

func (c *coder) fail(err error) {
	if !c.failed() {
		c.err = err
	}
}

func (c *coder) finish() error {
	if c.numbersIn.Len() > 0 {
		c.numbersIn.Fail("more follows the end")
	}
	if err := errors.Join(c.numbersIn.Err(), c.textsIn.Err()); c.err == nil && err != nil {
		return fmt.Errorf("this link is damaged: %w", err)
	}
	return c.err
}

// spend adds n to one of the totals, and reports whether all is still well.
func (c *coder) spend(total *int, n uint64, limit int) bool {
	if n > uint64(limit-*total) {
		c.fail(errExpands)
	} else {
		*total += int(n)
	}
	return !c.failed()
}

// number writes n, or reads a number; it returns the one or the other.
func (c *coder) number(n uint64) uint64 {
	if c.reading {
		return c.numbersIn.ULEB()
	}
	c.numbersOut = binary.AppendUvarint(c.numbersOut, n)
	return n
}

// index is number, for a reference to one of count earlier things.
func (c *coder) index(n uint64, count int) (int, bool) {
	if n >= uint64(count) {
		c.numbersIn.Fail("a reference to nothing")
	}
	return int(n), !c.failed()
}

// string stores a text the first time that it is used, and its number after that.
func (c *coder) string(text string) string {
	if known := c.number(c.textNumbers[text]); known != 0 && c.reading {
		if i, ok := c.index(known-1, len(c.texts)); ok {
			text = c.texts[i]
		}
	} else if c.reading {
		text = c.textsIn.CString()
		c.texts = append(c.texts, text)
	} else if known == 0 {
		c.textsOut = append(append(c.textsOut, strings.ReplaceAll(text, "\x00", `\000`)...), 0)
		c.textNumbers[text] = uint64(len(c.textNumbers) + 1)
	}
	c.spend(&c.shownText, uint64(len(text)), maxShownText)
	return text
}

// field is a member of a record. code is nil for a flag, which is its bit alone.
type field struct {
	present bool
	flag    *bool
	code    func()
}

// record codes a mask of the fields that are not zero, then those fields. A
// later release may add fields at the end of a record.
func (c *coder) record(fields ...field) {
	var mask uint64
	for i, f := range fields {
		if f.present {
			mask |= 1 << i
		}
	}
	mask = c.number(mask)
	if mask>>len(fields) != 0 {
		c.fail(ErrNewer)
	}
	for i, f := range fields {
		switch {
		case mask>>i&1 == 0 || c.failed():
		case f.flag == nil:
			f.code()
		case c.reading:
			*f.flag = true
		}
	}
}

// assign stores what was read. A writer leaves its report untouched.
func assign[T any](c *coder, p *T, v T) {
	if c.reading {
		*p = v
	}
}

func flag(p *bool) field { return field{present: *p, flag: p} }

func text[T ~string](c *coder, p *T) field {
	return field{present: *p != "", code: func() { assign(c, p, T(c.string(string(*p)))) }}
}

type integer interface{ ~int | ~int64 | ~uint64 }

func number[T integer](c *coder, p *T) field {
	return field{present: *p != 0, code: func() { assign(c, p, T(c.number(uint64(*p)))) }}
}

// relative codes a number as its distance from a base, and as nothing when it
// equals that. The caller sets a reader's *p with [settle] after the record.
type relative struct{ distance int64 }

func relativeTo[T integer](v, base T) relative { return relative{int64(v - base)} }

func (r *relative) field(c *coder) field {
	assign(c, &r.distance, 0)
	return field{present: r.distance != 0, code: func() {
		zigzag := c.number(uint64(r.distance<<1 ^ r.distance>>63))
		r.distance = int64(zigzag>>1) ^ -int64(zigzag&1)
	}}
}

func settle[T integer](c *coder, p *T, base T, r relative) { assign(c, p, base+T(r.distance)) }

// id codes lower-case hex as its bytes, and anything else as a text.
func id(c *coder, p *string) field {
	return field{present: *p != "", code: func() {
		raw, _ := hex.DecodeString(*p)
		if hex.EncodeToString(raw) != *p {
			raw = nil
		}
		switch size := c.number(uint64(len(raw))); {
		case size == 0:
			assign(c, p, c.string(*p))
		case c.reading:
			*p = hex.EncodeToString(c.numbersIn.Bytes(size))
		default:
			c.numbersOut = append(c.numbersOut, raw...)
		}
	}}
}

func optional[T any](c *coder, p **T, code func(*T)) field {
	return field{present: *p != nil, code: func() {
		assign(c, p, new(T))
		code(*p)
	}}
}

func list[T any](c *coder, p *[]T, code func(*T)) field {
	return field{present: len(*p) > 0, code: func() {
		count := c.number(uint64(len(*p)))
		if !c.spend(&c.items, count, maxItems) || !c.spend(&c.depth, 1, maxDepth) {
			return
		}
		if c.reading && count > uint64(c.numbersIn.Len()) {
			c.numbersIn.Fail("a list of %d items", count)
			return
		}
		assign(c, p, make([]T, count))
		for i := 0; i < len(*p) && !c.failed(); i++ {
			code(&(*p)[i])
		}
		c.depth--
	}}
}

// table codes a map as a list of records of a key and a value.
func table[V any](c *coder, p *map[string]V, value func(*V) field) field {
	keys := slices.Sorted(maps.Keys(*p))
	return list(c, &keys, func(key *string) {
		v := (*p)[*key]
		c.record(text(c, key), value(&v))
		if c.reading {
			if *p == nil {
				*p = map[string]V{}
			}
			(*p)[*key] = v
		}
	})
}
