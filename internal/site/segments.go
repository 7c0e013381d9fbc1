package site

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/btfull/btfull/internal/cursor"
)

// From the WebAssembly specification's binary format.
const (
	wasmHeaderSize = 8
	dataSection    = 11
	opConst        = 0x41
	opEnd          = 0x0b
)

// maxImageSize is far above the engine's few megabytes of data.
const maxImageSize = 256 << 20

var errModule = errors.New("the engine is not laid out as Go's linker is known to write it")

// joinSegments gives a module one data segment that fills memory as its many
// did. Go's linker cuts the data at every run of zeros, into 100,000 segments
// whose addresses compress far worse than the zeros would. edit may change the memory first.
func joinSegments(module []byte, edit func(image []byte) error) ([]byte, error) {
	c := cursor.New("module", module, 0, binary.LittleEndian)
	joined := slices.Clone(c.Bytes(wasmHeaderSize))
	for c.Len() > 0 && c.Err() == nil {
		id := c.U8()
		body := c.Bytes(c.ULEB())
		if id == dataSection {
			image, err := memoryImage(body)
			if err != nil {
				return nil, err
			}
			if err := edit(image); err != nil {
				return nil, err
			}
			const count, flags, address = 1, 0, 0
			body = appendSized([]byte{count, flags, opConst, address, opEnd}, image)
		}
		joined = appendSized(append(joined, id), body)
	}
	return joined, c.Err()
}

// memoryImage returns memory from address 0, as a data section leaves it.
func memoryImage(section []byte) ([]byte, error) {
	c := cursor.New("data section", section, 0, binary.LittleEndian)
	var image []byte
	for range c.ULEB() {
		flags, op, address, end := c.ULEB(), c.U8(), c.SLEB(), c.U8()
		data := c.Bytes(c.ULEB())
		if c.Err() != nil || flags != 0 || op != opConst || end != opEnd || address < 0 || address > maxImageSize {
			return nil, errModule
		}
		image = append(image, make([]byte, max(0, int(address)+len(data)-len(image)))...)
		copy(image[address:], data)
	}
	return image, c.Err()
}

func appendSized(to, data []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}
