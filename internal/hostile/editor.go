package hostile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// coreEditor adds to a real core of x86-64.
type coreEditor struct {
	data     []byte
	segments []elf.Prog64
	notes    []byte
	others   []string
}

// editCore takes the paths of a core and of the files that go with it.
func editCore(t *testing.T, paths []string) *coreEditor {
	e := &coreEditor{data: read(t, paths[0]), others: paths[1:]}
	var header elf.Header64
	_, err := binary.Decode(e.data, binary.LittleEndian, &header)
	must(t, err)
	e.segments = make([]elf.Prog64, header.Phnum)
	_, err = binary.Decode(e.data[header.Phoff:], binary.LittleEndian, e.segments)
	must(t, err)
	e.notes = slices.Clone(e.data[e.segments[0].Off:][:e.segments[0].Filesz])
	return e
}

func encoded(parts ...any) (data []byte) {
	for _, part := range parts {
		data, _ = binary.Append(data, binary.LittleEndian, part)
	}
	return data
}

func noteHeader(kind, size uint32) []byte {
	return encoded(uint32(5), size, kind, []byte("CORE\x00\x00\x00\x00"))
}

// copyThread adds threads with the registers of the first.
func (e *coreEditor) copyThread(count int) {
	const size = 336
	header := noteHeader(uint32(elf.NT_PRSTATUS), size)
	_, status, _ := bytes.Cut(e.notes, header)
	e.notes = append(e.notes, bytes.Repeat(append(header, status[:size]...), count)...)
}

// mapLibraries replaces the list of files with one of libraries that all have one base name.
func (e *coreEditor) mapLibraries(count uint64) {
	const page, noteFiles = 4096, 0x46494c45
	list := encoded(count, uint64(page))
	var paths []string
	for i := range count {
		start := 1<<32 + 2*page*i
		list, paths = append(list, encoded(start, start+page, uint64(0))...), append(paths, fmt.Sprintf("/%d/lib.so\x00", i))
		e.segments = append(e.segments, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: start, Memsz: page})
	}
	names := strings.Join(paths, "")
	list = append(list, names+"\x00\x00\x00"[:-len(names)&3]...)
	e.notes = slices.Concat(e.notes, noteHeader(noteFiles, uint32(len(list))), list)
}

// files writes the count of segments as the kernel does past 65,534: in a section header.
func (e *coreEditor) files(t *testing.T) []string {
	end := uint64(len(e.data))
	e.segments[0].Off, e.segments[0].Filesz = end+64+56*uint64(len(e.segments)), uint64(len(e.notes))
	data := slices.Concat(e.data, encoded(elf.Section64{Info: uint32(len(e.segments))}, e.segments), e.notes)
	copy(data[32:], encoded(end+64, end, uint32(0), []uint16{64, 56, 0xffff, 64, 1, 0}))
	return append(written(t, "core", string(data)), e.others...)
}
