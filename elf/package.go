package elf

import (
	"bytes"
	"iter"
)

const noteFDOPackage = 0xcafe1a7e

// PackageNote returns the JSON in .note.package, which names the distribution's package, or nil.
func (f *File) PackageNote() []byte { return packageNote(f.Notes()) }

// LoadedPackageNote is PackageNote for an image in memory, where there are no section headers.
func (f *File) LoadedPackageNote() []byte { return packageNote(f.notesIn(f.noteSegments)) }

func packageNote(notes iter.Seq[Note]) []byte {
	for note := range notes {
		if note.Owner == "FDO" && note.Type == noteFDOPackage {
			return bytes.TrimRight(note.Data, "\x00")
		}
	}
	return nil
}
