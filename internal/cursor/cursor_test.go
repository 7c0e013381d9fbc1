package cursor_test

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/btfull/btfull/internal/cursor"
)

func over(data ...byte) cursor.Cursor { return cursor.New("test", data, 0x100, binary.LittleEndian) }

func TestNumbersInBothOrders(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0xff, 0xfe, 0xfd}
	for order, want := range map[binary.ByteOrder][4]int64{
		binary.LittleEndian: {0x0201, 0x06050403, 0x0e0d0c0b0a090807, -0x020101},
		binary.BigEndian:    {0x0102, 0x03040506, 0x0708090a0b0c0d0e, -0x000103},
	} {
		c := cursor.New("test", data, 0, order)
		if got := [4]int64{int64(c.U16()), int64(c.U32()), int64(c.U64()), c.Int(3)}; got != want || c.Err() != nil {
			t.Errorf("%v: got %x, %v; want %x", order, got, c.Err(), want)
		}
	}
}

func TestSLEB(t *testing.T) {
	for data, want := range map[string]int64{
		"\x02": 2, "\x7e": -2, "\xff\x00": 127, "\x81\x7f": -127, "\x80\x7f": -128,
		"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f": math.MinInt64,
	} {
		if c := over([]byte(data)...); c.SLEB() != want || c.Len() != 0 {
			t.Errorf("%x is not read as %d", data, want)
		}
	}
}

func TestFirstErrorStays(t *testing.T) {
	c := over('a', 0, 2, 3)
	if s := c.CString(); s != "a" {
		t.Errorf("got %q", s)
	}
	c.U32()
	c.Seek(0x100)
	c.Fail("later")
	const want = "test at offset 0x102: data ends early"
	if sub := c.Sub(0); c.U8() != 0 || c.Err().Error() != want || sub.Err() == nil {
		t.Errorf("got %v, want %s", c.Err(), want)
	}
}

func FuzzULEB(f *testing.F) {
	for _, v := range []uint64{0, 127, 128, 624485, math.MaxUint64} {
		f.Add(v)
	}
	f.Fuzz(func(t *testing.T, want uint64) {
		c := over(binary.AppendUvarint(nil, want)...)
		if got := c.ULEB(); got != want || c.Len() != 0 || c.Err() != nil {
			t.Errorf("got %d, want %d", got, want)
		}
	})
}

func FuzzReads(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 4, 5, 6, 7}, []byte("some\x00data\x80\x80"))
	f.Fuzz(func(t *testing.T, steps, data []byte) {
		c := over(data...)
		for _, step := range steps {
			n := uint64(int8(step) >> 3) // negative ones are huge
			[]func(){
				func() { c.Skip(n) }, func() { c.Sub(n) }, func() { c.Seek(0x100 + n) }, func() { c.Int(int(n)) },
				func() { c.SLEB() }, func() { c.CBytes() }, func() { c.Padded(n) }, func() { c.Align(n | 1) },
			}[step&7]()
			if c.Len() < 0 || c.Offset()+uint64(c.Len()) != 0x100+uint64(len(data)) || c.Err() != nil && c.Len() > 0 {
				t.Fatalf("at %#x with %d bytes left and error %v", c.Offset(), c.Len(), c.Err())
			}
		}
	})
}
