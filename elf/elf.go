// Package elf reads ELF files through an [io.ReaderAt], touching only the parts
// asked for. It takes byte order and word size from the file, and reads what is
// left of a file that was cut short. Constants are those of [debug/elf].
package elf

// Addr is an address as the file states it, before the loader adds its bias.
type Addr uint64

// Offset is a position in a file.
type Offset int64
