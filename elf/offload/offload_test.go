package offload_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/offload"
	"github.com/btfull/btfull/internal/blob"
)

func pack(fields ...any) (data []byte) {
	for _, field := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, field) // all have fixed sizes
	}
	return data
}

func plain() []byte {
	host, gpu := []byte("host-x86_64-unknown-linux"), []byte("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+")
	header := pack([]byte("__CLANG_OFFLOAD_BUNDLE__"), []uint64{2, 200, 0, uint64(len(host))}, host, []uint64{200, 4, uint64(len(gpu))}, gpu)
	return slices.Concat(header, make([]byte, 200-len(header)), []byte("code"))
}

// run has a bundle of each kind, with padding between some.
func run() []byte {
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(plain())
	_ = w.Close()
	encoder, _ := zstd.NewWriter(nil)
	packed, magic, size := encoder.EncodeAll(plain(), nil), []byte("CCOB"), len(plain())
	return slices.Concat(plain(), make([]byte, 20000), plain(),
		pack(magic, []uint16{2, 1}, []uint32{uint32(24 + len(packed)), uint32(size)}, uint64(0), packed), []byte{0},
		pack(magic, []uint16{3, 1}, []uint64{uint64(32 + len(packed)), uint64(size), 0}, packed),
		pack(magic, []uint16{1, 0}, uint32(size), uint64(0), deflated.Bytes()))
}

func read(data []byte) (found []string, err error) {
	entries, err := offload.Read(bytes.NewReader(data), new(elf.File).Inflated)
	for _, e := range entries {
		code, _ := blob.ReadUpTo(e.Data, 0, 16)
		found = append(found, fmt.Sprintf("%s %d %s", e.Target, e.Offset, code))
	}
	return found, err
}

func TestRead(t *testing.T) {
	const inflated = "gfx90a:xnack+ 0 code"
	want := []string{"gfx90a:xnack+ 200 code", "gfx90a:xnack+ 20404 code", inflated, inflated, inflated}
	if got, err := read(run()); !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := read(run()[:20406]); !slices.Equal(got, want[:1]) || err == nil {
		t.Errorf("cut off: got %q, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(run()[20200:])
	f.Fuzz(func(t *testing.T, data []byte) {
		if found, err := read(data); len(found) > 0 && !offload.Is(bytes.TrimLeft(data, "\x00")) {
			t.Errorf("found %q, %v", found, err)
		}
	})
}
