package ghc

import (
	"encoding/binary"
	"errors"
	"os"
	"testing"

	"github.com/btfull/btfull/unwind/cpu"
)

func TestLimitOnThreads(t *testing.T) {
	if os.Getenv("BTFULL_LARGE") == "" {
		t.Skip("it takes seconds: see make test-limits")
	}
	const limit, first, size = 1 << 20, 0x1000, 10 * word
	memory := process(map[int][]uint64{generation + 104: {first}})
	for id := range uint64(limit + 1) {
		next := uint64(len(memory) + size)
		for _, field := range []uint64{tsoInfo, 0, next, inner, 6<<16 | 1, 0, id, 0, 0, capability} {
			memory = binary.LittleEndian.AppendUint64(memory, field)
		}
	}
	for _, n := range []int{limit + 1, limit} {
		binary.LittleEndian.PutUint64(memory[first+(n-1)*size+2*word:], end)
		threads, err := NewRuntime(LayoutOf("9.0.2"), cpu.Bytes{Data: memory}).Threads(g0, nil)
		if len(threads) != limit || threads[limit-1].ID != limit-1 || (err == nil) != (n == limit) || errors.Is(err, ErrCorrupt) {
			t.Errorf("of %d threads: %d, %v", n, len(threads), err)
		}
	}
}

func TestLimitOnFramesOfAllThreads(t *testing.T) {
	const limit, chunk = 4 << 20, 0x1000
	for _, n := range []uint64{limit, limit + 1} {
		memory := process(map[int][]uint64{tso + 24: {chunk}})
		memory, _ = binary.Append(memory, binary.LittleEndian, []uint64{stackInfo, n, chunk + 3*word})
		for range n - 1 {
			memory = binary.LittleEndian.AppendUint64(memory, orElseInfo)
		}
		r := NewRuntime(LayoutOf("9.0.2"), cpu.Bytes{Data: binary.LittleEndian.AppendUint64(memory, stopInfo)})
		threads, _ := r.Threads(g0, nil)
		frames, err := r.Frames(threads[0], 0)
		if within := n == limit; (len(frames) == limit) != within || errors.Is(err, ErrLimit) == within {
			t.Errorf("of %d frames: %d, %v", n, len(frames), err)
		}
		if _, err := r.Frames(threads[0], 0); !errors.Is(err, ErrLimit) {
			t.Errorf("a further stack: %v", err)
		}
	}
}
