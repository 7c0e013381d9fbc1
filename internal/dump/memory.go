package dump

import (
	"debug/elf"
	"io"
	"slices"
	"sort"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/unwind/cpu"
)

// Region is a range of addresses that the process had mapped.
type Region struct {
	Start, End cpu.Addr
	// Access is what the process could do there, if AccessKnown.
	Access      elf.ProgFlag
	AccessKnown bool
	// The first Dumped bytes are in the dump, at Offset.
	Dumped uint64
	Offset int64
}

// Memory is the address space in a dump.
type Memory struct {
	// Regions is sorted by address.
	Regions []Region
	// Partial says that the process had more mapped than Regions lists.
	Partial bool
	data    blob.Reader
}

// NewMemory returns the memory whose regions are stored in data.
func NewMemory(data blob.Reader, regions []Region) *Memory {
	regions = slices.DeleteFunc(regions, func(r Region) bool { return r.End <= r.Start })
	sort.SliceStable(regions, func(i, j int) bool { return regions[i].Start < regions[j].Start })
	return &Memory{Regions: regions, data: data}
}

// From returns the regions that end after addr.
func (m *Memory) From(addr cpu.Addr) []Region {
	return m.Regions[sort.Search(len(m.Regions), func(i int) bool { return m.Regions[i].End > addr }):]
}

// Region returns the region that holds addr, or nil.
func (m *Memory) Region(addr cpu.Addr) *Region {
	if rest := m.From(addr); len(rest) > 0 && rest[0].Start <= addr {
		return &rest[0]
	}
	return nil
}

// Read implements [cpu.Memory].
func (m *Memory) Read(addr cpu.Addr, p []byte) error {
	for len(p) > 0 {
		r := m.Region(addr)
		if r == nil && m.Partial {
			return cpu.ErrNotDumped
		} else if r == nil {
			return cpu.ErrUnmapped
		}
		stored := r.stored(addr, uint64(len(p)))
		if stored.Len <= 0 {
			return cpu.ErrNotDumped
		}
		if n, err := m.data.ReadAt(p[:stored.Len], stored.Off); int64(n) < stored.Len {
			if stored.Off < 0 || stored.End() > m.data.Size() {
				return cpu.ErrCutOff
			}
			return err
		}
		addr, p = addr+cpu.Addr(stored.Len), p[stored.Len:]
	}
	return nil
}

// Holds reports whether the dump has the byte at addr, without the cost of reading it.
func (m *Memory) Holds(addr cpu.Addr) bool {
	r := m.Region(addr)
	if r == nil {
		return false
	}
	stored := r.stored(addr, 1)
	return stored.Len > 0 && stored.Off >= 0 && stored.Off < m.data.Size()
}

// stored returns where in the dump up to n bytes at addr are.
func (r *Region) stored(addr cpu.Addr, n uint64) blob.Range {
	skip := uint64(addr - r.Start)
	if skip >= r.Dumped {
		return blob.Range{}
	}
	return blob.Range{Off: r.Offset + int64(skip), Len: int64(min(n, r.Dumped-skip, uint64(r.End-addr)))}
}

// Prefetch hints that up to n bytes will be read at each address.
func (m *Memory) Prefetch(addrs []cpu.Addr, n uint64) {
	var ranges []blob.Range
	for _, addr := range addrs {
		if r := m.Region(addr); r != nil {
			ranges = append(ranges, r.stored(addr, n))
		}
	}
	blob.Prefetch(m.data, ranges...)
}

// String reads a NUL-terminated string of at most limit bytes, or as much of it as there is.
func String(memory cpu.Memory, addr cpu.Addr, limit int) string {
	const step = 64 // never crosses a page
	var text []byte
	for len(text) < limit {
		part := make([]byte, step-addr%step)
		if memory.Read(addr, part) != nil {
			break
		}
		if end := slices.Index(part, 0); end >= 0 {
			text = append(text, part[:end]...)
			break
		}
		text, addr = append(text, part...), addr+cpu.Addr(len(part))
	}
	return string(text[:min(len(text), limit)])
}

type window struct {
	memory cpu.Memory
	start  cpu.Addr
}

func (w window) ReadAt(p []byte, off int64) (int, error) {
	if err := w.memory.Read(w.start+cpu.Addr(off), p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Window returns the memory from start to end as if it were a file.
func Window(memory cpu.Memory, start, end cpu.Addr) blob.Reader {
	return io.NewSectionReader(window{memory, start}, 0, max(int64(end-start), 0))
}
