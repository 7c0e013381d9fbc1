package site

import (
	"bytes"
	"encoding/binary"

	"github.com/btfull/btfull/internal/cursor"
)

// functionTableStart is the header of the runtime's pclntab on wasm, since Go 1.20.
const functionTableStart = "\xf1\xff\xff\xff\x00\x00\x01\x08"

// stripLines does to the engine's memory what strip does to a C program: it
// blanks the tables of files and lines, which only the text of a panic uses.
// A panic still names its functions, and the terminal program keeps its lines.
func stripLines(image []byte) error {
	// Offsets in the runtime's _func.
	const sizesAt, filesAt, countAt, unitAt, flagsAt, tablesAt = 16, 20, 28, 32, 40, 44
	table := image[max(bytes.Index(image, []byte(functionTableStart)), 0):]
	c := cursor.New("pclntab", table, 0, binary.LittleEndian)
	header, count := c.Bytes(uint64(len(functionTableStart))), c.U64()
	c.Skip(3 * 8) // up to the names of functions
	units, _, values, functions := c.U64(), c.U64(), c.U64(), c.U64()
	if string(header) != functionTableStart || units >= values || values >= functions || functions >= uint64(len(table)) {
		return errModule
	}
	// Equal tables are stored once, so one of lines may also be one that the collector needs.
	needed := make([]byte, functions-values)
	keep := func(field uint64) {
		c.Seek(field)
		offset := uint64(c.U32())
		c.Seek(values + offset)
		for first := true; offset != 0 && (c.ULEB() != 0 || first) && c.Err() == nil; first = false {
			c.ULEB()
		}
		if c.Err() == nil && c.Offset() <= functions {
			copy(needed[offset:], table[values+offset:c.Offset()])
		}
	}
	for i := range count {
		c.Seek(functions + 8*i + 4)
		function := functions + uint64(c.U32())
		keep(function + sizesAt)
		c.Seek(function + countAt)
		for n := range uint64(c.U32()) {
			keep(function + tablesAt + 4*n)
		}
		if c.Err() != nil {
			return errModule
		}
		clear(table[function+filesAt : function+countAt])
		clear(table[function+unitAt : function+flagsAt])
	}
	clear(table[units:values])
	copy(table[values:], needed)
	return nil
}
