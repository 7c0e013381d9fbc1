package elf

import (
	"debug/elf"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// ImportAt returns the name of the symbol whose address the loader writes to a
// slot of the global offset table, or "".
func (f *File) ImportAt(slot Addr) string {
	d := f.Dynamic()
	symbols, _ := d.Value(elf.DT_SYMTAB)
	names, _ := d.Value(elf.DT_STRTAB)
	kind, _ := d.Value(elf.DT_PLTREL)
	for _, table := range []struct {
		start, size, relative elf.DynTag
		hasAddend             bool
	}{
		{elf.DT_JMPREL, elf.DT_PLTRELSZ, elf.DT_NULL, kind == uint64(elf.DT_RELA)},
		{elf.DT_RELA, elf.DT_RELASZ, elf.DT_RELACOUNT, true},
		{elf.DT_REL, elf.DT_RELSZ, elf.DT_RELCOUNT, false},
	} {
		start, _ := d.Value(table.start)
		size, _ := d.Value(table.size)
		nameless, _ := d.Value(table.relative) // these come first, and are most of the table
		entrySize := uint64(2 * f.WordSize)
		if table.hasAddend {
			entrySize += uint64(f.WordSize)
		}
		raw, _ := blob.ReadUpTo(f.DataAt(Addr(start)), int64(nameless*entrySize), int64(size-nameless*entrySize))
		for all := cursor.New("relocations", raw, 0, f.Order); all.Len() > 0; {
			c := all.Sub(entrySize)
			if Addr(c.Uint(f.WordSize)) != slot {
				continue
			}
			index := c.Uint(f.WordSize) >> 8
			if f.WordSize == 8 {
				index >>= 24
			}
			name, err := blob.Read(f.DataAt(Addr(symbols)), int64(index)*int64(f.symbolSize()), 4)
			if err != nil {
				return ""
			}
			return readString(f.DataAt(Addr(names)), int64(f.Order.Uint32(name)))
		}
	}
	return ""
}
