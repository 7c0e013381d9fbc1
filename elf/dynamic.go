package elf

import (
	"bytes"
	"debug/elf"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	maxDynamicSize = 1 << 20
	// maxString is above the longest mangled names that compilers emit.
	maxString = 1 << 20
)

// DynamicEntry is one entry of the dynamic segment.
type DynamicEntry struct {
	Tag   elf.DynTag
	Value uint64
}

// Dynamic is the dynamic segment, without its terminator.
type Dynamic []DynamicEntry

// Value returns the first value with a tag.
func (d Dynamic) Value(tag elf.DynTag) (uint64, bool) {
	for _, e := range d {
		if e.Tag == tag {
			return e.Value, true
		}
	}
	return 0, false
}

// Dynamic returns as much of the dynamic segment as can be read.
func (f *File) Dynamic() Dynamic {
	s := f.Segment(elf.PT_DYNAMIC)
	if s == nil {
		return nil
	}
	raw, _ := blob.ReadUpTo(f.SegmentData(s), 0, maxDynamicSize)
	var entries Dynamic
	for c := cursor.New("dynamic segment", raw, 0, f.Order); ; {
		e := DynamicEntry{elf.DynTag(c.Uint(f.WordSize)), c.Uint(f.WordSize)}
		if e.Tag == elf.DT_NULL || c.Err() != nil {
			return entries
		}
		entries = append(entries, e)
	}
}

// SharedName returns a library's DT_SONAME, or "".
func (f *File) SharedName() string {
	d := f.Dynamic()
	name, hasName := d.Value(elf.DT_SONAME)
	strings, hasStrings := d.Value(elf.DT_STRTAB)
	if !hasName || !hasStrings {
		return ""
	}
	return readString(f.DataAt(Addr(strings)), int64(name))
}

// Interpreter returns the path of the program's dynamic loader, or "".
func (f *File) Interpreter() string {
	s := f.Segment(elf.PT_INTERP)
	if s == nil {
		return ""
	}
	return readString(f.SegmentData(s), 0)
}

// readString returns the NUL-terminated string at off, or "".
func readString(r blob.Reader, off int64) string {
	for n := int64(256); n <= maxString; n *= 8 {
		raw, _ := blob.ReadUpTo(r, off, n)
		if end := bytes.IndexByte(raw, 0); end >= 0 {
			return string(raw[:end])
		}
		if int64(len(raw)) < n {
			break
		}
	}
	return ""
}

// dynamicSymbols finds the symbols of a file that has no section headers.
func (f *File) dynamicSymbols() (symbols, names blob.Reader) {
	d := f.Dynamic()
	symbolsAt, hasSymbols := d.Value(elf.DT_SYMTAB)
	namesAt, hasNames := d.Value(elf.DT_STRTAB)
	namesSize, _ := d.Value(elf.DT_STRSZ)
	if !hasSymbols || !hasNames {
		return nil, nil
	}
	size := int64(f.dynamicSymbolCount(d)) * int64(f.symbolSize())
	return blob.Slice(f.DataAt(Addr(symbolsAt)), 0, size), blob.Slice(f.DataAt(Addr(namesAt)), 0, int64(namesSize))
}

// dynamicSymbolCount asks the hash table, the only thing that knows.
func (f *File) dynamicSymbolCount(d Dynamic) uint32 {
	words := func(at, n uint64) cursor.Cursor {
		raw, _ := blob.ReadUpTo(f.DataAt(Addr(at)), 0, int64(4*n))
		return cursor.New("hash table", raw, 0, f.Order)
	}
	if at, ok := d.Value(elf.DT_HASH); ok {
		c := words(at+4, 1)
		return c.U32()
	}
	at, ok := d.Value(elf.DT_GNU_HASH)
	if !ok {
		return 0
	}
	c := words(at, 3)
	bucketCount, firstHashed, bloomSize := uint64(c.U32()), c.U32(), uint64(c.U32())
	buckets := at + 16 + bloomSize*uint64(f.WordSize)
	var last uint32
	for c = words(buckets, bucketCount); c.Len() > 0; {
		last = max(last, c.U32())
	}
	if last < firstHashed {
		return firstHashed
	}
	const maxChain = 4096
	for c = words(buckets+4*(bucketCount+uint64(last-firstHashed)), maxChain); c.Len() > 0 && c.U32()&1 == 0; {
		last++
	}
	return last + 1
}
