package elf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// ErrNotELF means that the data is of some other format.
var ErrNotELF = errors.New("not an ELF file")

// extendedCount in e_phnum or e_shstrndx sends the reader to section 0 for the real number.
const extendedCount = 0xffff

// File is an open ELF file. It is safe for concurrent use.
type File struct {
	Order      binary.ByteOrder
	WordSize   int
	OSABI      elf.OSABI
	ABIVersion uint8
	Type       elf.Type
	Machine    elf.Machine
	Flags      uint32
	Entry      Addr
	// SegmentTable is where the program headers lie.
	SegmentTable Offset
	Segments     []Segment

	// Inflate, if set before the first use of a section, decides where
	// compressed sections are inflated to. The default is the heap.
	Inflate func(Compressed) blob.Reader

	data         blob.Reader
	sectionTable table
	nameSection  uint32
	sections     func() ([]*Section, error)
}

// table is an array of headers in the file.
type table struct {
	off              Offset
	entrySize, count uint64
}

// Segment is a program header.
type Segment struct {
	Type     elf.ProgType
	Flags    elf.ProgFlag
	Offset   Offset
	Addr     Addr
	FileSize uint64
	MemSize  uint64
	Align    uint64
}

// Open reads the file header and the program headers, and nothing else.
func Open(r io.ReaderAt, size int64) (*File, error) {
	data, ok := r.(blob.Reader)
	if !ok || data.Size() != size {
		data = io.NewSectionReader(r, 0, size)
	}
	f := &File{data: data}
	f.sections = sync.OnceValues(f.readSections)
	segments, err := f.readHeader()
	if err != nil {
		return nil, err
	}
	if segments.count == extendedCount {
		first, err := f.firstSection()
		if err != nil {
			return nil, fmt.Errorf("the number of segments is in a section header that cannot be read: %w", err)
		}
		segments.count = uint64(first.Info)
	}
	return f, f.readSegments(segments)
}

func (f *File) readHeader() (segments table, err error) {
	head, err := blob.ReadUpTo(f.data, 0, 64)
	if err != nil {
		return table{}, err
	}
	if !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return table{}, ErrNotELF
	}
	if len(head) < elf.EI_NIDENT {
		return table{}, fmt.Errorf("ELF header: %w", blob.ErrShort)
	}
	class, order := elf.Class(head[elf.EI_CLASS]), elf.Data(head[elf.EI_DATA])
	if class != elf.ELFCLASS32 && class != elf.ELFCLASS64 || order != elf.ELFDATA2LSB && order != elf.ELFDATA2MSB {
		return table{}, errors.New("ELF header: unknown word size or byte order")
	}
	f.WordSize, f.Order = 4*int(class), binary.LittleEndian
	if order == elf.ELFDATA2MSB {
		f.Order = binary.BigEndian
	}
	f.OSABI, f.ABIVersion = elf.OSABI(head[elf.EI_OSABI]), head[elf.EI_ABIVERSION]

	c := cursor.New("ELF header", head, 0, f.Order)
	c.Skip(elf.EI_NIDENT)
	f.Type, f.Machine = elf.Type(c.U16()), elf.Machine(c.U16())
	c.Skip(4) // e_version
	f.Entry = Addr(c.Uint(f.WordSize))
	f.SegmentTable, f.sectionTable.off = Offset(c.Uint(f.WordSize)), Offset(c.Uint(f.WordSize))
	f.Flags = c.U32()
	c.Skip(2) // e_ehsize
	segments = table{f.SegmentTable, uint64(c.U16()), uint64(c.U16())}
	f.sectionTable.entrySize, f.sectionTable.count = uint64(c.U16()), uint64(c.U16())
	f.nameSection = uint32(c.U16())
	if c.Err() != nil {
		return table{}, fmt.Errorf("ELF header: %w", blob.ErrShort)
	}
	return segments, nil
}

// readTable returns a cursor over a whole table whose entries have at least minSize bytes.
func (f *File) readTable(name string, t table, minSize int) (cursor.Cursor, error) {
	if t.count > 0 && t.entrySize < uint64(minSize) || t.count > blob.MaxRead {
		return cursor.Cursor{}, fmt.Errorf("%s: %d entries of %d bytes", name, t.count, t.entrySize)
	}
	data, err := blob.Read(f.data, int64(t.off), int64(t.entrySize*t.count))
	if err != nil {
		return cursor.Cursor{}, fmt.Errorf("%s: %w", name, err)
	}
	return cursor.New(name, data, uint64(t.off), f.Order), nil
}

func (f *File) readSegments(t table) error {
	if t.count == 0 {
		return nil
	}
	all, err := f.readTable("program headers", t, 8+6*f.WordSize)
	if err != nil {
		return err
	}
	f.Segments = make([]Segment, t.count)
	for i := range f.Segments {
		s, c := &f.Segments[i], all.Sub(t.entrySize)
		s.Type = elf.ProgType(c.U32())
		if f.WordSize == 8 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Offset, s.Addr = Offset(c.Uint(f.WordSize)), Addr(c.Uint(f.WordSize))
		c.Skip(uint64(f.WordSize)) // p_paddr
		s.FileSize, s.MemSize = c.Uint(f.WordSize), c.Uint(f.WordSize)
		if f.WordSize == 4 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Align = c.Uint(f.WordSize)
	}
	return nil
}

// Data returns the whole file.
func (f *File) Data() blob.Reader { return f.data }

// Segment returns the first segment of a type, or nil.
func (f *File) Segment(t elf.ProgType) *Segment {
	for i := range f.Segments {
		if f.Segments[i].Type == t {
			return &f.Segments[i]
		}
	}
	return nil
}

// SegmentData returns as much of a segment's bytes as the file has.
func (f *File) SegmentData(s *Segment) blob.Reader {
	return blob.Slice(f.data, int64(s.Offset), int64(s.FileSize))
}

// SegmentAt returns the loadable segment that holds addr, or nil.
func (f *File) SegmentAt(addr Addr) *Segment {
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_LOAD && uint64(addr-s.Addr) < s.MemSize {
			return s
		}
	}
	return nil
}

// DataAt returns the file's bytes from addr to the end of its segment.
// They are none when addr is not loaded from the file.
func (f *File) DataAt(addr Addr) blob.Reader {
	s := f.SegmentAt(addr)
	if s == nil {
		return blob.Slice(f.data, 0, 0)
	}
	data := f.SegmentData(s)
	return blob.Slice(data, int64(addr-s.Addr), data.Size())
}

// Extent returns the address of the file's first byte and the end of its last
// loadable segment.
func (f *File) Extent() (start, end Addr) {
	if first := f.Segment(elf.PT_LOAD); first != nil {
		start = first.Addr - Addr(first.Offset)
	}
	end = start
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD {
			end = max(end, s.Addr+Addr(s.MemSize))
		}
	}
	return start, end
}

// MissingBytes returns how much shorter the file is than its headers say.
func (f *File) MissingBytes() int64 {
	end := int64(f.sectionTable.off) + int64(f.sectionTable.count*f.sectionTable.entrySize)
	// A separate debug file keeps the program headers of a file that was larger.
	if f.sectionTable.off == 0 || f.Type == elf.ET_CORE {
		for _, s := range f.Segments {
			if s.FileSize > 0 {
				end = max(end, int64(s.Offset)+int64(s.FileSize))
			}
		}
	}
	return max(end-f.data.Size(), 0)
}
