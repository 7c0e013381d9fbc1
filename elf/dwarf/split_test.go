package dwarf

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/btfull/btfull/internal/blob"
)

// oneUnitIndex lists the unit with id 7 at 0x40 in .debug_info.dwo.
func oneUnitIndex() []byte {
	index, _ := binary.Append(nil, binary.LittleEndian, []uint32{5, 1, 1, 2, 0, 0, 7, 0, 0, 1, 1, 0x40, 0x20})
	return index
}

func TestPackageIndex(t *testing.T) {
	for id, want := range map[uint64]blob.Range{7: {Off: 0x40, Len: 0x20}, 9: {}} {
		if parts, _ := packageParts(bytes.NewReader(oneUnitIndex()), Config{Order: binary.LittleEndian}, id); parts[".debug_info"] != want {
			t.Errorf("id %d: %v", id, parts)
		}
	}
}

func FuzzPackageIndex(f *testing.F) {
	f.Add(oneUnitIndex(), uint64(7))
	f.Fuzz(func(t *testing.T, index []byte, id uint64) {
		if parts, _ := packageParts(bytes.NewReader(index), Config{Order: binary.LittleEndian}, id); len(parts) > 8 {
			t.Errorf("%d sections", len(parts))
		}
	})
}
