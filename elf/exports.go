package elf

import (
	"bytes"
	"debug/elf"

	"github.com/btfull/btfull/internal/blob"
)

// maxHashChain is far above the few symbols that share a bucket.
const maxHashChain = 256

// Exports reports whether other modules can find a symbol of this one by name.
func (f *File) Exports(name string) bool {
	entries, names := f.dynamicSymbols()
	if entries == nil {
		return false
	}
	raw, _ := blob.Read(entries, 0, entries.Size())
	text, _ := blob.Read(names, 0, names.Size())
	wanted := []byte(name + "\x00")
	for _, s := range f.decodeSymbols(raw) {
		if bytes.HasPrefix(text[min(int(s.name), len(text)):], wanted) {
			return true
		}
	}
	return false
}

// MayExport reports whether the GNU hash table has a symbol with the hash of
// name. It reads a few words, where a symbol table may take megabytes.
func (f *File) MayExport(name string) bool {
	section := f.sectionOfType(elf.SHT_GNU_HASH)
	if section == nil {
		return false
	}
	table, err := section.Data()
	if err != nil {
		return false
	}
	word := func(index int64) int64 {
		raw, err := blob.Read(table, 4*index, 4)
		if err != nil {
			return 0
		}
		return int64(f.Order.Uint32(raw))
	}
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	count, first, buckets := word(0), word(1), 4+word(2)*int64(f.WordSize/4)
	if count == 0 {
		return false
	}
	start := word(buckets + int64(hash)%count)
	for i := start; i >= first && i < start+maxHashChain; i++ {
		entry := uint32(word(buckets + count + i - first))
		if matches, last := entry|1 == hash|1, entry&1 != 0; matches || last {
			return matches
		}
	}
	return false
}

// WithPrefix returns the symbols whose names start with one of the prefixes, in one pass.
func (t *Symbols) WithPrefix(prefixes ...string) []Symbol {
	if len(t.byAddr) == 0 {
		return nil
	}
	var found []Symbol
	names := t.allNames()
	for _, s := range t.byAddr {
		name := names[min(int(s.name), len(names)):]
		for _, prefix := range prefixes {
			if bytes.HasPrefix(name, []byte(prefix)) {
				found = append(found, t.expand(s))
				break
			}
		}
	}
	return found
}
