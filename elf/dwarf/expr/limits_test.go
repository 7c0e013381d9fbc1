package expr_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/btfull/btfull/elf/dwarf/expr"
)

func TestLimitOnCalls(t *testing.T) {
	const limit, addOne, call = 32, 0x23, 0x98
	env := testEnv(binary.LittleEndian, 8)
	env.Procedure = func(left uint64, _ bool) ([]byte, error) {
		if left == 1 {
			return []byte{addOne, 1}, nil
		}
		return []byte{addOne, 1, call, byte(left - 1), 0}, nil
	}
	for depth, want := range map[byte]uint64{limit: limit, limit + 1: 0} {
		if got, err := expr.Value([]byte{call, depth, 0}, env, 0); got != want || (err == nil) != (want > 0) {
			t.Errorf("%d deep: %d, %v", depth, got, err)
		}
	}
}

func TestLimitOnPieces(t *testing.T) {
	const limit, register, piece = 4096, 0x50, 0x93
	for n, want := range map[int]int{limit: limit, limit + 1: 0} {
		got, err := expr.Locate(slices.Repeat([]byte{register, piece, 1}, n), testEnv(binary.LittleEndian, 8))
		if len(got) != want || (err == nil) != (want > 0) {
			t.Errorf("of %d pieces: %d, %v", n, len(got), err)
		}
	}
}
