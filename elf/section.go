package elf

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// maxSectionName keeps a table of names with no NULs from costing its size for each section.
const maxSectionName = 256

// Section is a section header.
type Section struct {
	Name       string
	Type       elf.SectionType
	Flags      elf.SectionFlag
	Addr       Addr
	Offset     Offset
	Size       uint64
	Link, Info uint32
	Align      uint64

	nameOffset uint32
	file       *File
	once       sync.Once
	data       blob.Reader
	err        error
}

// Sections returns all the section headers. A file need not have any.
func (f *File) Sections() ([]*Section, error) { return f.sections() }

// Section returns the named section if the file has its bytes, or nil. The old
// spelling of a compressed section, .zdebug_info, answers to .debug_info.
func (f *File) Section(name string) *Section {
	sections, _ := f.sections()
	for _, s := range sections {
		if s.Type != elf.SHT_NOBITS && (s.Name == name || s.isZdebug() && name == "."+s.Name[2:]) {
			return s
		}
	}
	return nil
}

// SectionData returns the named section's bytes, or nil if they cannot be had.
func (f *File) SectionData(name string) blob.Reader {
	s := f.Section(name)
	if s == nil {
		return nil
	}
	data, _ := s.Data()
	return data
}

func (f *File) readSectionTable(count uint64) ([]*Section, error) {
	t := f.sectionTable
	t.count = count
	all, err := f.readTable("section headers", t, 16+6*f.WordSize)
	if err != nil {
		return nil, err
	}
	sections, backing := make([]*Section, count), make([]Section, count)
	for i := range sections {
		s, c := &backing[i], all.Sub(t.entrySize)
		s.file, s.nameOffset, s.Type = f, c.U32(), elf.SectionType(c.U32())
		s.Flags, s.Addr = elf.SectionFlag(c.Uint(f.WordSize)), Addr(c.Uint(f.WordSize))
		s.Offset, s.Size = Offset(c.Uint(f.WordSize)), c.Uint(f.WordSize)
		s.Link, s.Info, s.Align = c.U32(), c.U32(), c.Uint(f.WordSize)
		sections[i] = s
	}
	return sections, nil
}

// firstSection returns section 0, which holds the counts too large for the file header.
func (f *File) firstSection() (*Section, error) {
	sections, err := f.readSectionTable(1)
	if err != nil {
		return nil, err
	}
	return sections[0], nil
}

func (f *File) readSections() ([]*Section, error) {
	if f.sectionTable.off == 0 {
		return nil, nil
	}
	first, err := f.firstSection()
	if err != nil {
		return nil, err
	}
	count, nameSection := f.sectionTable.count, f.nameSection
	if count == 0 {
		count = first.Size
	}
	if nameSection == extendedCount {
		nameSection = first.Link
	}
	sections, err := f.readSectionTable(count)
	if err != nil || nameSection == 0 || uint64(nameSection) >= count {
		return sections, err
	}
	names, err := blob.Read(f.data, int64(sections[nameSection].Offset), int64(sections[nameSection].Size))
	if err != nil {
		return sections, fmt.Errorf("section names: %w", err)
	}
	text := string(names)
	for _, s := range sections {
		if rest := text[min(uint64(s.nameOffset), uint64(len(text))):]; rest != "" {
			s.Name, _, _ = strings.Cut(rest[:min(len(rest), maxSectionName)], "\x00")
		}
	}
	return sections, nil
}

func (s *Section) isZdebug() bool { return strings.HasPrefix(s.Name, ".zdebug_") }

// Data returns the section's bytes. A compressed section is inflated once, and
// only as far as it is read.
func (s *Section) Data() (blob.Reader, error) {
	s.once.Do(func() { s.data, s.err = s.open() })
	return s.data, s.err
}

func (s *Section) open() (blob.Reader, error) {
	f := s.file
	if s.Type == elf.SHT_NOBITS {
		return nil, fmt.Errorf("section %s has no bytes in this file", s.Name)
	}
	raw := blob.Slice(f.data, int64(s.Offset), int64(s.Size))
	if s.Flags&elf.SHF_COMPRESSED == 0 && !s.isZdebug() {
		return raw, nil
	}
	head, err := blob.ReadUpTo(raw, 0, 24)
	if err != nil {
		return nil, err
	}
	z := Compressed{Name: s.Name, Type: elf.COMPRESS_ZLIB}
	c := cursor.New(s.Name, head, 0, f.Order)
	if s.isZdebug() {
		c = cursor.New(s.Name, head, 0, binary.BigEndian)
		c.Skip(4) // "ZLIB"
		z.Size = int64(c.U64())
	} else {
		z.Type = elf.CompressionType(c.U32())
		c.Align(uint64(f.WordSize))
		z.Size = int64(c.Uint(f.WordSize))
		c.Skip(uint64(f.WordSize)) // ch_addralign
	}
	if z.Size < 0 || z.Type != elf.COMPRESS_ZLIB && z.Type != elf.COMPRESS_ZSTD {
		c.Fail("unknown compression %d to size %d", z.Type, z.Size)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	z.Data = blob.Slice(raw, int64(c.Offset()), raw.Size())
	return f.Inflated(z), nil
}

// Inflated gives access to a stream inside the file, which is inflated as far as it is read.
func (f *File) Inflated(z Compressed) blob.Reader {
	if f.Inflate != nil {
		return f.Inflate(z)
	}
	return blob.Spool(z.Open, z.Size, new(blob.Heap))
}

// Compressed is a compressed section's stream.
type Compressed struct {
	Name string
	Type elf.CompressionType
	Data blob.Reader
	// Size is the size that the section claims to have once inflated.
	Size int64
}

// Open starts to inflate the stream.
func (z Compressed) Open() (io.Reader, error) {
	in := bufio.NewReaderSize(blob.Stream(z.Data), int(min(z.Data.Size(), 256<<10)))
	if z.Type == elf.COMPRESS_ZSTD {
		// With no concurrency the decoder starts no goroutine, so needs no Close.
		return zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
	}
	// zlib's checksum comes at the end, which is seldom reached: skip its cost with its header.
	if _, err := in.Discard(2); err != nil {
		return nil, err
	}
	return flate.NewReader(in), nil
}
