// Package cfi unwinds by DWARF call frame information, from .eh_frame and
// .debug_frame.
package cfi

import (
	"cmp"
	stdelf "debug/elf"
	"slices"
	"sort"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// Table is one section of call frame information. It reads only the entries
// asked for. It is not safe for concurrent use.
type Table struct {
	file *elf.File
	name string
	data blob.Reader
	addr elf.Addr // of the section, for relative pointers
	isEH bool

	header  searchTable
	index   []indexEntry // built where there is no search table
	indexed bool
	cies    map[uint64]*cie
}

// searchTable is the sorted array in .eh_frame_hdr.
type searchTable struct {
	data  blob.Reader
	base  elf.Addr
	count int
}

type indexEntry struct {
	start  elf.Addr
	offset uint64
}

const (
	searchEntrySize     = 8
	searchTableEncoding = encDataRel | encSData4 // what every linker writes
)

// EHFrame returns a file's .eh_frame, or nil. It needs no section headers.
func EHFrame(f *elf.File) *Table {
	t := &Table{file: f, name: ".eh_frame", isEH: true, cies: map[uint64]*cie{}}
	if s := f.Segment(stdelf.PT_GNU_EH_FRAME); s != nil {
		t.readHeader(s)
	}
	if s := f.Section(".eh_frame"); s != nil {
		t.data, _ = s.Data()
		t.addr = s.Addr
	}
	if sections, _ := f.Sections(); t.data == nil && len(sections) == 0 {
		t.search()
	}
	if t.data == nil {
		return nil
	}
	return t
}

// DebugFrame returns a file's .debug_frame, or nil.
func DebugFrame(f *elf.File) *Table {
	data := f.SectionData(".debug_frame")
	if data == nil {
		return nil
	}
	return &Table{file: f, name: ".debug_frame", data: data, cies: map[uint64]*cie{}}
}

func (t *Table) readHeader(s *elf.Segment) {
	data := t.file.SegmentData(s)
	head, _ := blob.ReadUpTo(data, 0, 24)
	c := cursor.New(".eh_frame_hdr", head, 0, t.file.Order)
	version, frameEncoding, countEncoding, tableEncoding := c.U8(), c.U8(), c.U8(), c.U8()
	frames := elf.Addr(t.pointer(&c, frameEncoding, s.Addr))
	if version != 1 || c.Err() != nil {
		return
	}
	t.addr, t.data = frames, t.file.DataAt(frames)
	count := t.pointer(&c, countEncoding, s.Addr)
	entries := blob.Slice(data, int64(c.Offset()), data.Size())
	if c.Err() == nil && tableEncoding == searchTableEncoding && count <= uint64(entries.Size()/searchEntrySize) {
		t.header = searchTable{entries, s.Addr, int(count)}
	}
}

func (t *Table) headerEntry(i int) indexEntry {
	var raw [searchEntrySize]byte
	_, _ = t.header.data.ReadAt(raw[:], int64(i)*searchEntrySize) // zeros lead to no valid entry
	field := func(b []byte) elf.Addr { return t.wrap(t.header.base + elf.Addr(int32(t.file.Order.Uint32(b)))) }
	return indexEntry{field(raw[:]), uint64(field(raw[4:]) - t.addr)}
}

func (t *Table) wrap(addr elf.Addr) elf.Addr {
	if t.file.WordSize == 4 {
		return elf.Addr(uint32(addr))
	}
	return addr
}

// find returns the entry that covers pc, or nil.
func (t *Table) find(pc elf.Addr) (*fde, error) {
	count, entry := t.header.count, t.headerEntry
	if count == 0 {
		t.buildIndex()
		count, entry = len(t.index), func(i int) indexEntry { return t.index[i] }
	}
	after := sort.Search(count, func(i int) bool { return entry(i).start > pc })
	if after == 0 {
		return nil, nil
	}
	r, err := t.readRecord(entry(after - 1).offset)
	if err != nil {
		return nil, err
	}
	f, err := t.parseFDE(r)
	if err != nil || uint64(pc-f.start) >= f.size {
		return nil, err
	}
	return &f, nil
}

func (t *Table) buildIndex() {
	if t.indexed {
		return
	}
	t.indexed = true
	raw, _ := blob.Read(t.data, 0, t.data.Size())
	for c := cursor.New(t.name, raw, 0, t.file.Order); c.Len() > 0; {
		r, err := t.nextRecord(&c)
		if r.empty && t.isEH {
			break
		}
		if err != nil || r.empty || r.isCIE {
			continue
		}
		// A linker moves the entries of functions that it discards to address 0.
		if f, err := t.parseFDE(r); err == nil && f.start != 0 && f.size != 0 {
			t.index = append(t.index, indexEntry{f.start, r.offset})
		}
	}
	slices.SortFunc(t.index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
}

// Function returns the range of the code around pc that one entry describes:
// a function, or one part of a function that the compiler split.
func (t *Table) Function(pc elf.Addr) (start, end elf.Addr, ok bool) {
	f, _ := t.find(pc)
	if f == nil {
		return 0, 0, false
	}
	return f.start, f.start + elf.Addr(f.size), true
}
