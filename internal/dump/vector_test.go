package dump_test

import (
	"bytes"
	"testing"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// The offsets are those that CPUID leaf 0xd reports on each maker's processors.
func TestWideRegistersInBothXSAVELayouts(t *testing.T) {
	for name, at := range map[string]struct{ size, masks, upper, high int }{
		"Intel": {2696, 1088, 1152, 1664}, "AMD": {2440, 832, 896, 1408},
	} {
		area := make([]byte, at.size)
		area[512] = 0xe7
		area[160+16], area[576+16], area[at.upper+32], area[at.high+64], area[at.masks+8] = 1, 2, 3, 4, 5
		register := func(n uint64) []byte { return dump.NewVectors(area).Register(cpu.AMD64(), n) }
		zmm1, zmm17, k1 := register(18), register(68), register(119)
		if got := []byte{zmm1[0], zmm1[16], zmm1[32], zmm17[0], k1[0]}; !bytes.Equal(got, []byte{1, 2, 3, 4, 5}) {
			t.Errorf("%s: got %v", name, got)
		}
		area[512] = 3
		if register(18)[16] != 0 {
			t.Errorf("%s: a component that was not saved is not zero", name)
		}
	}
}
