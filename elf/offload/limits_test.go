package offload_test

import (
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestLimitOnAnInflatedBundle(t *testing.T) {
	const limit = 16 << 30
	// Only the start of a bundle is inflated, so the rest need not be there.
	encoder, _ := zstd.NewWriter(nil)
	packed := encoder.EncodeAll(append(plain(), make([]byte, 1<<20)...), nil)
	claiming := func(size uint64) []byte {
		return pack([]byte("CCOB"), []uint16{3, 1}, []uint64{uint64(32 + len(packed)), size, 0}, packed)
	}
	if found, err := read(claiming(limit)); err != nil || len(found) != 1 || found[0] != "gfx90a:xnack+ 0 code" {
		t.Errorf("at the limit: %q, %v", found, err)
	}
	if found, err := read(claiming(limit + 1)); err == nil || !strings.Contains(err.Error(), "limit of 16 GiB") || len(found) > 0 {
		t.Errorf("past it: %q, %v", found, err)
	}
}
