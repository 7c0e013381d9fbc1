package cpu

import (
	"errors"

	"github.com/btfull/btfull/internal/cursor"
)

// The reasons that memory cannot be read.
var (
	ErrUnmapped  = errors.New("the process had no memory there")
	ErrNotDumped = errors.New("that memory was left out of the dump")
	ErrCutOff    = errors.New("the dump is cut off before that memory")
)

// IsMemoryError reports whether err is one of the reasons that memory cannot be read.
func IsMemoryError(err error) bool {
	return errors.Is(err, ErrUnmapped) || errors.Is(err, ErrNotDumped) || errors.Is(err, ErrCutOff)
}

// Memory is a process's address space.
type Memory interface {
	// Read fills all of p or fails, with one of this package's errors where they apply.
	Read(addr Addr, p []byte) error
}

// Bytes is a Memory that holds one run of bytes.
type Bytes struct {
	Start Addr
	Data  []byte
}

// Read implements Memory.
func (b Bytes) Read(addr Addr, p []byte) error {
	off := uint64(addr - b.Start)
	if off > uint64(len(b.Data)) || uint64(len(p)) > uint64(len(b.Data))-off {
		return ErrUnmapped
	}
	copy(p, b.Data[off:])
	return nil
}

// windowSize divides every page size, so a window never spans two mappings.
const windowSize = 512

// Reader reads numbers from memory, quickly when they lie near each other.
// It is not safe for concurrent use.
type Reader struct {
	*Arch
	Memory Memory

	start  Addr
	loaded bool
	window [windowSize]byte
}

// NewReader returns a reader of memory in the byte order of arch.
func NewReader(arch *Arch, memory Memory) *Reader { return &Reader{Arch: arch, Memory: memory} }

// Read fills p from addr, without any tag that addr carries.
func (r *Reader) Read(addr Addr, p []byte) error { return r.Memory.Read(addr&Addr(r.DataMask), p) }

// Word reads a pointer-sized number.
func (r *Reader) Word(addr Addr) (uint64, error) { return r.Uint(addr, r.WordSize) }

// Uint reads a number of one to eight bytes.
func (r *Reader) Uint(addr Addr, size int) (uint64, error) {
	data, err := r.Peek(addr, size)
	if err != nil {
		return 0, err
	}
	c := cursor.New("memory", data, 0, r.Order)
	return c.Uint(size), c.Err()
}

// Peek returns n bytes that are good until the reader's next use.
func (r *Reader) Peek(addr Addr, n int) ([]byte, error) {
	addr &= Addr(r.DataMask)
	off := int(addr % windowSize)
	if off+n <= windowSize {
		if start := addr - Addr(off); !r.loaded || r.start != start {
			r.start, r.loaded = start, r.Memory.Read(start, r.window[:]) == nil
		}
		if r.loaded {
			return r.window[off : off+n], nil
		}
	}
	data := make([]byte, n)
	return data, r.Memory.Read(addr, data)
}
