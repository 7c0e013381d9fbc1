// Package ehabi unwinds 32-bit ARM code by its exception tables, .ARM.exidx and
// .ARM.extab.
package ehabi

import (
	stdelf "debug/elf"
	"sort"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
)

const (
	entrySize    = 8
	cannotUnwind = 1
	compactModel = 1 << 31
)

// Table is a file's exception index.
type Table struct {
	file  *elf.File
	index blob.Reader
	addr  elf.Addr
}

// Open returns a file's exception index, or nil.
func Open(f *elf.File) *Table {
	s := f.Segment(stdelf.PT_ARM_EXIDX)
	if s == nil || f.Machine != stdelf.EM_ARM {
		return nil
	}
	return &Table{f, f.SegmentData(s), s.Addr}
}

func (t *Table) word(data blob.Reader, off int64) (uint32, bool) {
	raw, err := blob.Read(data, off, 4)
	if err != nil {
		return 0, false
	}
	return t.file.Order.Uint32(raw), true
}

// target decodes a signed 31-bit offset that is stored at off in the index.
func (t *Table) target(word uint32, off int64) elf.Addr {
	return elf.Addr(uint32(t.addr) + uint32(off) + uint32(int32(word<<1)>>1))
}

// Instructions returns the unwinding instructions for pc, and false where
// there are none.
func (t *Table) Instructions(pc elf.Addr) ([]byte, bool) {
	after := sort.Search(int(t.index.Size()/entrySize), func(i int) bool {
		word, _ := t.word(t.index, int64(i)*entrySize)
		return t.target(word, int64(i)*entrySize)&^1 > pc
	})
	off := int64(after)*entrySize - 4
	word, ok := t.word(t.index, off)
	switch {
	case !ok || word == cannotUnwind:
		return nil, false
	case word&compactModel != 0:
		return t.decode(blob.Slice(t.index, off, 4))
	default:
		return t.decode(t.file.DataAt(t.target(word, off)))
	}
}

// decode gathers the instruction bytes of an entry, which are packed into
// words from the high end.
func (t *Table) decode(entry blob.Reader) ([]byte, bool) {
	word, ok := t.word(entry, 0)
	next, skip, more := int64(4), 1, uint32(0)
	switch model := word >> 24; {
	case word&compactModel == 0:
		// A personality routine comes first. Those of gcc and clang share this layout.
		word, ok = t.word(entry, 4)
		next, more = 8, word>>24
	case model == 0x81 || model == 0x82:
		skip, more = 2, word>>16&0xff
	case model != 0x80:
		return nil, false
	}
	var code []byte
	for ; ok; next += 4 {
		code = append(code, byte(word>>24), byte(word>>16), byte(word>>8), byte(word))
		if more == 0 {
			return code[skip:], true
		}
		more--
		word, ok = t.word(entry, next)
	}
	return nil, false
}
