package blob

import (
	"io"
	"sync"
)

// heapChunk keeps growth free of copying, and of trust in a claimed size.
const heapChunk = 64 << 10

// Heap is a Store in memory. The zero value is empty and ready.
type Heap struct {
	mu     sync.RWMutex
	chunks [][]byte
	size   int64
}

func (h *Heap) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for rest := p; len(rest) > 0; {
		if h.size%heapChunk == 0 {
			// The first chunk grows as it is filled, since there may be thousands of small files.
			h.chunks = append(h.chunks, make([]byte, 0, min(h.size, heapChunk)))
		}
		last := &h.chunks[len(h.chunks)-1]
		n := min(len(rest), heapChunk-len(*last))
		*last = append(*last, rest[:n]...)
		h.size += int64(n)
		rest = rest[n:]
	}
	return len(p), nil
}

// ReadAt implements [io.ReaderAt].
func (h *Heap) ReadAt(p []byte, off int64) (int, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	done := 0
	for done < len(p) {
		if off < 0 || off >= h.size {
			return done, io.EOF
		}
		n := copy(p[done:], h.chunks[off/heapChunk][off%heapChunk:])
		done += n
		off += int64(n)
	}
	return done, nil
}
