package elf

import (
	"bytes"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/btfull/btfull/internal/blob"
)

// maxMiniDebugInfo is far above the symbols of the largest libraries.
const maxMiniDebugInfo = 256 << 20

// miniDebugInfo returns the small ELF file in .gnu_debugdata, in which Fedora
// and Android keep the symbols that are not exported, or nil. A full
// symbol table makes it needless.
func (f *File) miniDebugInfo() *File {
	packed := f.SectionData(".gnu_debugdata")
	if packed == nil || f.HasSymbolTable() {
		return nil
	}
	raw, err := blob.Read(packed, 0, packed.Size())
	if err != nil {
		return nil
	}
	stream, err := xz.NewReader(bytes.NewReader(raw))
	if err != nil {
		return nil
	}
	if raw, err = io.ReadAll(io.LimitReader(stream, maxMiniDebugInfo)); err != nil {
		return nil
	}
	inner, err := Open(bytes.NewReader(raw), int64(len(raw)))
	if err != nil {
		return nil
	}
	return inner
}
