package module

import (
	stdelf "debug/elf"
	"fmt"
	"path"
	"sort"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// Set is the modules of one process. It is also the process's memory, with
// the parts that dumps leave out read from the modules' files.
type Set struct {
	// Modules is sorted by address.
	Modules []*Module
	process *dump.Process
}

// NewSet matches the process's images with the pool's files.
func NewSet(process *dump.Process, pool *Pool) *Set {
	s := &Set{process: process}
	interpreter := ""
	for _, image := range process.Images {
		m := &Module{Image: image, inDump: true}
		if m.Role == dump.Loader && m.Path == "" {
			m.Path = interpreter
		}
		s.match(m, pool)
		if m.Role == dump.Executable && m.Code != nil {
			interpreter = m.Code.File.Interpreter()
		}
		s.Modules = append(s.Modules, m)
	}
	sort.SliceStable(s.Modules, func(i, j int) bool { return s.Modules[i].Start < s.Modules[j].Start })
	uses := map[string]int{}
	for _, m := range s.Modules {
		m.Name = path.Base(m.Path)
		if m.Path == "" {
			m.Name = fmt.Sprintf("[%#x]", m.Start)
		}
		uses[m.Name]++
		if uses[m.Name] > 1 {
			m.Name += fmt.Sprintf(" (%d)", uses[m.Name])
		}
	}
	return s
}

// At returns the module that holds addr, or nil.
func (s *Set) At(addr cpu.Addr) *Module {
	after := sort.Search(len(s.Modules), func(i int) bool { return s.Modules[i].Start > addr })
	if after == 0 || addr >= s.Modules[after-1].End {
		return nil
	}
	return s.Modules[after-1]
}

// IsCode reports whether addr may be executable.
func (s *Set) IsCode(addr cpu.Addr) bool {
	region := s.process.Memory.Region(addr)
	if region != nil && region.AccessKnown {
		return region.Access&stdelf.PF_X != 0
	}
	m := s.At(addr)
	if m == nil {
		return false
	}
	layout, bias := m.layout()
	if layout == nil {
		return true
	}
	segment := layout.SegmentAt(elf.Addr(addr - bias))
	return segment != nil && segment.Flags&stdelf.PF_X != 0
}

// Holds reports whether the byte at addr can be read.
func (s *Set) Holds(addr cpu.Addr) bool {
	return s.process.Memory.Holds(addr) || s.Read(addr, make([]byte, 1)) == nil
}

// Read implements [cpu.Memory].
func (s *Set) Read(addr cpu.Addr, p []byte) error {
	const pageSize = 4096
	err := s.process.Memory.Read(addr, p)
	if err == nil {
		return nil
	}
	if first := int(pageSize - addr%pageSize); first < len(p) {
		// Each page may come from a different place.
		for ; len(p) > 0; first = pageSize {
			n := min(first, len(p))
			if err := s.Read(addr, p[:n]); err != nil {
				return err
			}
			addr, p = addr+cpu.Addr(n), p[n:]
		}
		return nil
	}
	m := s.At(addr)
	if m == nil || m.Code == nil {
		return err
	}
	segment := m.Code.File.SegmentAt(m.FileAddr(addr))
	// The file's copy of writable data may be stale.
	if segment == nil || segment.Flags&stdelf.PF_W != 0 {
		return err
	}
	if n, _ := m.Code.File.SegmentData(segment).ReadAt(p, int64(m.FileAddr(addr)-segment.Addr)); n < len(p) {
		return err
	}
	return nil
}
