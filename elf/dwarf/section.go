package dwarf

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	pageSize = 4 << 10
	// maxKeptPage stops records that never end from filling the cache.
	maxKeptPage = 16 * pageSize
	// maxRecord bounds a string, list or table that does not state its length.
	maxRecord = 16 << 20
	// Where reads are slow, those of scattered pages cost more than one of the whole section
	// once there is one for every so many bytes. rustc's strings lie that way.
	bytesPerRead, minReads, maxWhole = 512 << 10, 4, 32 << 20
	// yieldEvery is how many small steps a loop takes between looks at its context.
	yieldEvery = 1 << 14
)

// section is opened on first use, and keeps the pages that small reads touch.
type section struct {
	name   string
	config *Config
	opened bool
	reader blob.Reader
	pages  map[uint64][]byte // from the start of a page, and at least to its end
	reads  uint64            // of pages
}

func (s *section) size() uint64 {
	if !s.opened {
		s.opened, s.reader, s.pages = true, s.config.Section(s.name), map[uint64][]byte{}
	}
	if s.reader == nil {
		return 0
	}
	return uint64(s.reader.Size())
}

func (s *section) errorAt(off uint64, format string, args ...any) error {
	return &cursor.Error{Name: s.name, Offset: off, Reason: fmt.Sprintf(format, args...)}
}

func (s *section) cursor(data []byte, off uint64) cursor.Cursor {
	return cursor.New(s.name, data, off, s.config.Order)
}

// read returns exactly n bytes in one call, and does not keep them.
func (s *section) read(off, n uint64) ([]byte, error) {
	if s.size() == 0 {
		return nil, s.errorAt(off, "the section is missing")
	}
	p, err := blob.Read(s.reader, int64(off), int64(n))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return p, nil
}

// window returns the bytes from off: n or more, unless the section ends first.
func (s *section) window(off, n uint64) ([]byte, error) {
	if off >= s.size() {
		return nil, s.errorAt(off, "the section has only %d bytes", s.size())
	}
	start, end := off&^(pageSize-1), min(off+n, s.size())
	page := s.pages[start]
	if start+uint64(len(page)) < end {
		s.expect(1)
		var err error
		if page, err = s.read(start, min((end+pageSize-1)&^(pageSize-1), s.size())-start); err != nil {
			return nil, err
		}
		if len(page) <= maxKeptPage {
			s.pages[start] = page
		}
	}
	return page[off-start:], nil
}

// decode runs parse on a record of unknown length, and again on more bytes for
// as long as it runs out and there are more. guess is the likely length.
func (s *section) decode(off, guess uint64, parse func(*cursor.Cursor)) error {
	for n := guess; ; {
		p, err := s.window(off, n)
		if err != nil {
			return err
		}
		c := s.cursor(p, off)
		parse(&c)
		n = uint64(len(p))
		fault, failed := errors.AsType[*cursor.Error](c.Err())
		if !failed || !fault.Short || off+n >= s.size() || n >= maxRecord {
			return c.Err()
		}
		n *= 4
	}
}

// text returns the string at off, or "" if there is none.
func (s *section) text(off uint64) string {
	for n := uint64(1); n < maxRecord; {
		p, err := s.window(off, n)
		if end := bytes.IndexByte(p, 0); end >= 0 {
			return string(p[:end])
		}
		if err != nil || off+uint64(len(p)) >= s.size() {
			break
		}
		n = 4 * uint64(len(p))
	}
	return ""
}

// word returns an entry of the table at base.
func (s *section) word(base, index uint64, size uint8) (uint64, error) {
	off := base + index*uint64(size)
	p, err := s.window(off, uint64(size))
	if err != nil {
		return 0, err
	}
	c := s.cursor(p, off)
	v := c.Uint(int(size))
	return v, c.Err()
}

func (s *section) hint(ranges ...blob.Range) {
	if s.size() > 0 {
		blob.Prefetch(s.reader, ranges...)
	}
}

// expect counts scattered reads, and asks for the whole section once they would cost more.
// Of a compressed section, that would mean inflating all.
func (s *section) expect(reads uint64) {
	worthWhole := minReads + s.size()/bytesPerRead
	if s.reads < worthWhole && s.reads+reads >= worthWhole && s.size() <= maxWhole && blob.IsSlice(s.reader) {
		s.hint(blob.Range{Len: int64(s.size())})
	}
	s.reads += reads
}

// initialLength reads the length that starts a unit or table, which also tells
// 32-bit DWARF from 64-bit.
func initialLength(c *cursor.Cursor) (length uint64, offsetSize uint8) {
	if length = uint64(c.U32()); length == 0xffffffff {
		return c.U64(), 8
	}
	return length, 4
}
