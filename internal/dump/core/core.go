// Package core reads Linux core dumps, as the kernel, gcore and qemu-user write them.
package core

import (
	stdelf "debug/elf"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Read describes the process in a file of type ET_CORE. It reads the notes and
// the first page of each library, and leaves the rest of the memory in the file.
func Read(f *elf.File) (*dump.Process, error) {
	arch := cpu.ForMachine(f.Machine, f.WordSize, f.Order)
	if arch == nil {
		return nil, fmt.Errorf("a core dump from %d-bit %s; btfull reads x86-64, i386, AArch64 and ARM",
			8*f.WordSize, strings.TrimPrefix(f.Machine.String(), "EM_"))
	}
	r := reader{Process: &dump.Process{Kind: report.KindCore, Arch: arch}, aux: map[uint64]uint64{}}
	for note := range f.Notes() {
		r.readNote(note)
	}
	missing := f.MissingBytes()
	switch {
	case len(r.Threads) == 0 && missing > 0:
		return nil, fmt.Errorf("a core dump cut off before its list of threads (which gcore writes last): %d of its %d bytes are missing",
			missing, f.Data().Size()+missing)
	case len(r.Threads) == 0:
		return nil, errors.New("a core dump with no Linux threads in it")
	case missing > 0:
		r.CutOff = &report.CutOff{Missing: missing, Size: f.Data().Size() + missing}
		if notes := f.Segment(stdelf.PT_NOTE); notes != nil {
			r.CutOff.Threads = uint64(f.SegmentData(notes).Size()) < notes.FileSize
		}
	}
	r.Memory = dump.NewMemory(f.Data(), segmentRegions(f))
	r.addUndumpedMappings(f)
	r.findImages()
	for _, image := range r.Images {
		// The name in the notes is cut to 15 bytes, and a thread may have changed it.
		if image.Role == dump.Executable && image.Path != "" {
			r.Program = path.Base(image.Path)
		}
	}
	return r.Process, nil
}

// reader is a process, with what is needed only while it is being read.
type reader struct {
	*dump.Process
	aux      map[uint64]uint64
	mappings []mapping
	// threadSegment is the descriptor that the last i386 thread's gs selects.
	threadSegment uint32
}

func segmentRegions(f *elf.File) []dump.Region {
	var regions []dump.Region
	for _, s := range f.Segments {
		if s.Type == stdelf.PT_LOAD {
			regions = append(regions, dump.Region{
				Start: cpu.Addr(s.Addr), End: cpu.Addr(s.Addr) + cpu.Addr(s.MemSize),
				Access: s.Flags, AccessKnown: true, Dumped: s.FileSize, Offset: int64(s.Offset),
			})
		}
	}
	return regions
}

// addUndumpedMappings adds the mapped files that gcore writes no segment for.
func (r *reader) addUndumpedMappings(f *elf.File) {
	var undumped []dump.Region
	for _, m := range r.mappings {
		if next := r.Memory.From(m.start); len(next) == 0 || next[0].Start >= m.end {
			undumped = append(undumped, dump.Region{Start: m.start, End: m.end})
		}
	}
	if len(undumped) > 0 {
		r.Memory = dump.NewMemory(f.Data(), append(undumped, r.Memory.Regions...))
	}
}
