// Package blob is random access to bytes that may be slow to reach: a file on
// disk, a file in a browser, or a stream that is inflated as it is read.
package blob

import (
	"errors"
	"fmt"
	"io"
)

// Reader is a run of bytes of known size. It is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	Size() int64
}

// Range is the bytes from Off up to Off+Len.
type Range struct{ Off, Len int64 }

// End returns the offset just past the range.
func (r Range) End() int64 { return r.Off + r.Len }

// Prefetcher is a Reader that is faster when told what will be read.
type Prefetcher interface {
	// Prefetch is a hint: it may return before the bytes are there, and
	// leaves errors to the reads that follow.
	Prefetch(ranges []Range)
}

// Prefetch passes the hint on to r if it takes hints.
func Prefetch(r io.ReaderAt, ranges ...Range) {
	if p, ok := r.(Prefetcher); ok && len(ranges) > 0 {
		p.Prefetch(ranges)
	}
}

// ErrShort reports a read past the end of the data.
var ErrShort = errors.New("data is cut off")

// MaxRead bounds one allocation, since a compressed section can claim any size.
const MaxRead = 1 << 30

// Read returns the n bytes at off. It checks the range before it allocates.
func Read(r Reader, off, n int64) ([]byte, error) {
	if off < 0 || n < 0 || off > r.Size() || n > r.Size()-off {
		return nil, fmt.Errorf("%d bytes at offset %#x: %w", n, off, ErrShort)
	}
	if n > MaxRead {
		return nil, fmt.Errorf("%d bytes at offset %#x: more than the limit of %d for one table", n, off, MaxRead)
	}
	p := make([]byte, n)
	if got, err := r.ReadAt(p, off); got < len(p) {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = ErrShort
		}
		return nil, fmt.Errorf("%d bytes at offset %#x: %w", n, off, err)
	}
	return p, nil
}

// ReadUpTo is Read, but stops at the end of the data.
func ReadUpTo(r Reader, off, n int64) ([]byte, error) {
	return Read(r, off, min(n, max(r.Size()-off, 0)))
}

// Stream returns a sequential reader of all of r.
func Stream(r Reader) *io.SectionReader { return io.NewSectionReader(r, 0, r.Size()) }

type slice struct {
	*io.SectionReader
	root Reader
	off  int64
}

// Slice returns the n bytes of r at off, or as many of them as r has.
func Slice(r Reader, off, n int64) Reader {
	if off < 0 || off > r.Size() {
		off = r.Size()
	}
	if n < 0 || n > r.Size()-off {
		n = r.Size() - off
	}
	root, base := Origin(r)
	return &slice{io.NewSectionReader(root, base+off, n), root, base + off}
}

// IsSlice reports whether [Slice] made r.
func IsSlice(r Reader) bool {
	_, ok := r.(*slice)
	return ok
}

// Origin returns the reader that r is a slice of, and where r starts in it.
func Origin(r Reader) (root Reader, off int64) {
	if s, ok := r.(*slice); ok {
		return s.root, s.off
	}
	return r, 0
}

func (s *slice) Prefetch(ranges []Range) {
	moved := make([]Range, 0, len(ranges))
	for _, r := range ranges {
		if r.Off >= 0 && r.Off < s.Size() && r.Len > 0 {
			moved = append(moved, Range{s.off + r.Off, min(r.Len, s.Size()-r.Off)})
		}
	}
	Prefetch(s.root, moved...)
}
