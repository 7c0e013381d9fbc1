// Package sparse stores a stream in immutable batches, such as a browser's
// Blobs, and leaves out its pages of zeros, which are most of a large core.
package sparse

import (
	"io"
	"sort"
	"sync"

	"github.com/btfull/btfull/internal/blob"
)

const (
	pageSize = 4 << 10
	// batchSize is how many bytes gather on the heap before they are stored.
	batchSize = 8 << 20
)

// Buffer is written front to back and read at will.
type Buffer struct {
	store func([]byte) io.ReaderAt

	mu      sync.Mutex
	size    int64
	extents []extent
	batches []io.ReaderAt
	pending []byte // the batch after the last of batches
}

// extent is a run of kept bytes, which lies at batchOff in its batch.
type extent struct {
	off, end int64
	batch    int
	batchOff int64
}

// New returns an empty buffer. Store must copy the batch that it is given.
func New(store func(batch []byte) io.ReaderAt) *Buffer { return &Buffer{store: store} }

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for rest := p; len(rest) > 0; {
		n := min(len(rest), pageSize-int(b.size%pageSize))
		if !blob.IsZero(rest[:n]) {
			b.keep(rest[:n])
		}
		b.size += int64(n)
		rest = rest[n:]
	}
	return len(p), nil
}

// WriteZeros adds n zeros, at no cost.
func (b *Buffer) WriteZeros(n int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size += n
	return nil
}

func (b *Buffer) keep(page []byte) {
	end := b.size + int64(len(page))
	if last := len(b.extents) - 1; len(b.pending) > 0 && b.extents[last].end == b.size {
		b.extents[last].end = end
	} else {
		b.extents = append(b.extents, extent{off: b.size, end: end, batch: len(b.batches), batchOff: int64(len(b.pending))})
	}
	b.pending = append(b.pending, page...)
	if len(b.pending) >= batchSize {
		b.batches = append(b.batches, b.store(b.pending))
		b.pending = b.pending[:0]
	}
}

// ReadAt implements [io.ReaderAt].
func (b *Buffer) ReadAt(p []byte, off int64) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if off < 0 || off >= b.size {
		return 0, io.EOF
	}
	end := min(off+int64(len(p)), b.size)
	clear(p[:end-off])
	first := sort.Search(len(b.extents), func(i int) bool { return b.extents[i].end > off })
	for _, e := range b.extents[first:] {
		if e.off >= end {
			break
		}
		from := max(e.off, off)
		part, at := p[from-off:min(e.end, end)-off], e.batchOff+from-e.off
		if e.batch == len(b.batches) {
			copy(part, b.pending[at:])
		} else if n, err := b.batches[e.batch].ReadAt(part, at); n < len(part) {
			return int(from-off) + n, err
		}
	}
	if n := int(end - off); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}
