package elf

import (
	"debug/elf"
	"encoding/hex"
	"iter"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	noteGNUBuildID = 3
	// maxLinkSection is far above a path and a checksum.
	maxLinkSection = 8 << 10
)

// Note is one record of a note segment or section.
type Note struct {
	Owner string
	Type  uint32
	Data  []byte
}

// Notes yields the notes that can be read, from sections or else from segments.
func (f *File) Notes() iter.Seq[Note] {
	// A separate debug file's segments have stale offsets, so its sections come first.
	if f.Type != elf.ET_CORE && f.sectionOfType(elf.SHT_NOTE) != nil {
		return f.notesIn(f.noteSections)
	}
	return f.notesIn(f.noteSegments)
}

// notesIn reads areas, each given with its alignment.
func (f *File) notesIn(areas iter.Seq2[blob.Reader, uint64]) iter.Seq[Note] {
	return func(yield func(Note) bool) {
		budget := f.data.Size() // overlapping areas cannot multiply the work
		for data, align := range areas {
			budget -= data.Size()
			if budget < 0 {
				return
			}
			raw, _ := blob.Read(data, 0, data.Size())
			if align != 8 {
				align = 4
			}
			for c := cursor.New("notes", raw, 0, f.Order); c.Len() > 0; {
				ownerSize, dataSize := uint64(c.U32()), uint64(c.U32())
				note := Note{Type: c.U32(), Owner: c.Padded(ownerSize)}
				c.Align(align)
				note.Data = c.Bytes(dataSize)
				c.Align(align)
				if c.Err() == nil && !yield(note) {
					return
				}
			}
		}
	}
}

func (f *File) noteSections(yield func(blob.Reader, uint64) bool) {
	sections, _ := f.sections()
	for _, s := range sections {
		if s.Type == elf.SHT_NOTE && !yield(blob.Slice(f.data, int64(s.Offset), int64(s.Size)), s.Align) {
			return
		}
	}
}

func (f *File) noteSegments(yield func(blob.Reader, uint64) bool) {
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_NOTE && !yield(f.SegmentData(s), s.Align) {
			return
		}
	}
}

// BuildID returns the GNU build id in lower-case hex, or "".
func (f *File) BuildID() string { return buildID(f.Notes()) }

// LoadedBuildID is BuildID for an image in memory, where there are no section headers.
func (f *File) LoadedBuildID() string { return buildID(f.notesIn(f.noteSegments)) }

func buildID(notes iter.Seq[Note]) string {
	for note := range notes {
		if note.Owner == "GNU" && note.Type == noteGNUBuildID {
			return hex.EncodeToString(note.Data)
		}
	}
	return ""
}

func (f *File) linkSection(name string) cursor.Cursor {
	var raw []byte
	if data := f.SectionData(name); data != nil {
		raw, _ = blob.ReadUpTo(data, 0, maxLinkSection)
	}
	return cursor.New(name, raw, 0, f.Order)
}

// DebugLink returns the name and CRC-32 of the separate debug file, or "".
func (f *File) DebugLink() (name string, crc uint32) {
	c := f.linkSection(".gnu_debuglink")
	name = c.CString()
	c.Align(4)
	return name, c.U32()
}

// SupplementLink returns the path and id of the file that dwz moved shared
// debug information to, or "".
func (f *File) SupplementLink() (path, id string) {
	if c := f.linkSection(".gnu_debugaltlink"); c.Len() > 0 {
		return c.CString(), hex.EncodeToString(c.Rest())
	}
	if isSupplement, path, id := f.debugSup(); !isSupplement {
		return path, id
	}
	return "", ""
}

// SupplementID returns the id by which other files name this one as their supplement.
func (f *File) SupplementID() string {
	if isSupplement, _, id := f.debugSup(); isSupplement {
		return id
	}
	return f.BuildID()
}

// debugSup reads DWARF 5's form of the link, which both of its ends hold.
func (f *File) debugSup() (isSupplement bool, path, id string) {
	c := f.linkSection(".debug_sup")
	c.Skip(2) // version
	return c.U8() != 0, c.CString(), hex.EncodeToString(c.Bytes(c.ULEB()))
}
