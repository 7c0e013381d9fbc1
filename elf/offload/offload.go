// Package offload reads clang's offload bundles, in which a HIP program keeps its GPU code.
package offload

import (
	"bytes"
	stdelf "debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	// Section is where a HIP program keeps its bundles, one for each source file.
	Section = ".hip_fatbin"
	// MaxEntries is the most entries and bundles that are read from one file.
	MaxEntries = 1 << 16

	plainMagic      = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
	// maxHeader holds the ids of hundreds of targets, and maxPadding is above any alignment of bundles.
	maxHeader  = 32 << 10
	maxPadding = 16 << 10
	// maxInflated is the largest bundle that is inflated.
	maxInflated = 16 << 30
)

// Entry is the code for one target.
type Entry struct {
	// Target is an id such as "gfx90a:xnack+".
	Target string
	// Offset is where Data lies in what was read, or 0 in a compressed bundle.
	Offset int64
	Data   blob.Reader
}

// Is reports whether data that starts with head is a bundle.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(plainMagic)) || len(head) > 5 && string(head[:4]) == compressedMagic && head[5] == 0
}

// Read returns the AMD GPU entries of a run of bundles, as far as it is sound.
// inflate gives access to a compressed bundle, of which only the header is read here.
func Read(data blob.Reader, inflate func(elf.Compressed) blob.Reader) ([]Entry, error) {
	var entries []Entry
	for at, bundles := int64(0), 0; at < data.Size(); bundles++ {
		head, err := blob.ReadUpTo(data, at, maxPadding)
		if err != nil {
			return entries, err
		}
		if len(entries)+bundles > MaxEntries {
			return entries, fmt.Errorf("more than the limit of %d bundles and code objects", MaxEntries)
		}
		if padding := len(head) - len(bytes.TrimLeft(head, "\x00")); padding > 0 {
			at += int64(padding)
			continue
		}
		var size int64
		if bundle := blob.Slice(data, at, data.Size()); !bytes.HasPrefix(head, []byte(compressedMagic)) {
			entries, size, err = appendPlain(entries, bundle, at)
		} else {
			entries, size, err = appendCompressed(entries, bundle, head, inflate)
		}
		if err != nil {
			return entries, err
		}
		at += size
	}
	return entries, nil
}

// appendPlain also returns the size of the bundle.
func appendPlain(entries []Entry, bundle blob.Reader, start int64) ([]Entry, int64, error) {
	header, err := blob.ReadUpTo(bundle, 0, maxHeader)
	if err != nil {
		return entries, 0, err
	}
	c := cursor.New("offload bundle", header, 0, binary.LittleEndian)
	if string(c.Bytes(uint64(len(plainMagic)))) != plainMagic {
		return entries, 0, errors.New("not an offload bundle")
	}
	var end uint64
	for left, whole := c.U64(), uint64(bundle.Size()); left > 0 && c.Err() == nil; left-- {
		offset, size := c.U64(), c.U64()
		id := string(c.Bytes(c.U64()))
		if offset > whole || size > whole-offset {
			return entries, 0, errors.New("an offload bundle that is cut off")
		}
		end = max(end, offset+size)
		// An id is a kind, a triple with or without an empty environment, and the target.
		if _, target, ok := strings.Cut(id, "-amdgcn-amd-amdhsa-"); ok && size > 0 {
			entries = append(entries, Entry{strings.TrimPrefix(target, "-"), start + int64(offset), blob.Slice(bundle, int64(offset), int64(size))})
		}
	}
	return entries, int64(max(end, c.Offset())), c.Err()
}

func appendCompressed(entries []Entry, bundle blob.Reader, head []byte, inflate func(elf.Compressed) blob.Reader) ([]Entry, int64, error) {
	c := cursor.New("compressed offload bundle", head, 0, binary.LittleEndian)
	c.Skip(uint64(len(compressedMagic)))
	version, method := c.U16(), c.U16()
	var size, inflated uint64
	switch version {
	case 1:
		size, inflated = uint64(bundle.Size()), uint64(c.U32())
	case 2:
		size, inflated = uint64(c.U32()), uint64(c.U32())
	case 3:
		size, inflated = c.U64(), c.U64()
	default:
		c.Fail("version %d is not understood", version)
	}
	c.Skip(8) // a hash
	if method > 1 || size < c.Offset() || size > uint64(bundle.Size()) {
		c.Fail("it is cut off or damaged")
	} else if inflated > maxInflated {
		c.Fail("it inflates past the limit of %d GiB", maxInflated>>30)
	}
	if c.Err() != nil {
		return entries, 0, c.Err()
	}
	first := len(entries)
	entries, _, err := appendPlain(entries, inflate(elf.Compressed{
		Name: Section, Type: [2]stdelf.CompressionType{stdelf.COMPRESS_ZLIB, stdelf.COMPRESS_ZSTD}[method],
		Data: blob.Slice(bundle, int64(c.Offset()), int64(size-c.Offset())), Size: int64(inflated),
	}), 0)
	for i := first; i < len(entries); i++ {
		entries[i].Offset = 0
	}
	return entries, int64(size), err
}
