package site

import (
	"encoding/binary"
	"testing"
)

func TestStripLinesKeepsWhatTheCollectorNeeds(t *testing.T) {
	// Three tables at 1, 4 and 7: of frame sizes, of files, and of both lines and stack maps.
	const values = "\x00" + "\x02\x01\x00" + "\x04\x01\x00" + "\x06\x01\x00" + "\x00\x00"
	image := func(files, values string, fileTable, lineTable, unit uint32) string {
		header, _ := binary.Append([]byte(functionTableStart), binary.LittleEndian, []uint64{1, 1, 0, 72, 72, 72, 76, 88})
		function, _ := binary.Append(nil, binary.LittleEndian, []uint32{0, 8, 0, 9, 0, 0, 1, fileTable, lineTable, 1, unit, unit, 5, 7})
		return "data" + string(header) + files + values + string(function)
	}
	got := []byte(image("a.go", values, 4, 7, 3))
	want := image("\x00\x00\x00\x00", values[:4]+"\x00\x00\x00"+values[7:], 0, 0, 0)
	if err := stripLines(got); err != nil || string(got) != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	if stripLines([]byte("another layout")) == nil {
		t.Error("an unknown layout was accepted")
	}
}
