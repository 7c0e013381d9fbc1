package ghc

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/btfull/btfull/unwind/cpu"
)

// Addresses in the test's memory. Info pointers come first.
const (
	tsoInfo = 0x20 * (iota + 1)
	stackInfo
	endInfo
	smallInfo
	largeInfo
	functionInfo
	orElseInfo
	underflowInfo
	stopInfo

	g0, generation, tso, end, capability = 0x200, 0x208, 0x300, 0x380, 0x800
	inner, outer                         = 0x400, 0x500
)

// process has one thread, whose stack has every way to state a frame's size, in two chunks.
func process(changes map[int][]uint64) []byte {
	memory := make([]byte, 0x1000)
	for _, words := range []map[int][]uint64{{
		tsoInfo - 8: {52}, stackInfo - 8: {53}, endInfo - 8: {7},
		smallInfo - 16: {0xfc0 | 1, 30}, largeInfo - 16: {8, 31, 0, 2}, functionInfo - 16: {0, 32},
		orElseInfo - 16: {0, 56}, underflowInfo - 16: {1, 35}, stopInfo - 16: {0, 36},
		g0: {generation}, generation + 104: {tso, 0, generation}, end: {endInfo},
		tso:   {tsoInfo, 0, end, inner, 6<<16 | 1, 0, 12, 0, 0, capability},
		inner: {stackInfo, 8, inner + 32, 0, smallInfo, 0, largeInfo, 0, 0, underflowInfo, outer},
		outer: {stackInfo, 6, outer + 24, functionInfo, 1, 0, 0, orElseInfo, stopInfo},
	}, changes} {
		for at, run := range words {
			_, _ = binary.Encode(memory[at:], binary.LittleEndian, run) // it fits
		}
	}
	return memory
}

func TestWalk(t *testing.T) {
	whole := []Frame{{smallInfo, Return}, {largeInfo, Return}, {functionInfo, Return}, {orElseInfo, CatchRetry}, {stopInfo, Stop}}
	running := map[int][]uint64{capability + 896: {tso}}
	for name, c := range map[string]struct {
		changes map[int][]uint64
		sp      cpu.Addr
		want    []Frame
		err     error
	}{
		"whole":                  {want: whole},
		"running, below a frame": {changes: running, sp: inner + 40, want: whole[1:]},
		"running, without rbp":   {changes: running, err: ErrRunning},
		"running, rbp elsewhere": {changes: running, sp: outer + 24, err: ErrCorrupt},
		"stop frame too early":   {changes: map[int][]uint64{outer + 8: {7}}, err: ErrCorrupt},
		"no stop frame":          {changes: map[int][]uint64{outer + 64: {orElseInfo}}, err: ErrCorrupt},
		"chunks in a circle":     {changes: map[int][]uint64{inner + 80: {inner}}, err: ErrCorrupt},
		"a size that wraps":      {changes: map[int][]uint64{outer + 32: {1<<64 - 3}}, err: ErrCorrupt},
	} {
		r := NewRuntime(LayoutOf("9.0.2"), cpu.Bytes{Data: process(c.changes)})
		threads, err := r.Threads(g0, nil)
		if err != nil || len(threads) != 1 || threads[0].ID != 12 {
			t.Fatalf("%s: threads %v, %v", name, threads, err)
		}
		if got, err := r.Frames(threads[0], c.sp); !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v; want %v, %v", name, got, err, c.want, c.err)
		}
	}
}

func TestThreadsInACircle(t *testing.T) {
	r := NewRuntime(LayoutOf("9.0.2"), cpu.Bytes{Data: process(map[int][]uint64{tso + 16: {tso}})})
	if threads, err := r.Threads(g0, nil); len(threads) != 1 || !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v, %v", threads, err)
	}
}

func FuzzRuntime(f *testing.F) {
	f.Add(process(nil))
	f.Add(process(map[int][]uint64{capability + 896: {tso}}))
	f.Add(process(map[int][]uint64{capability + 1000: {0x600}, 0x608: {tso}, 0x628: {g0, 0x600}, tso + 32: {10 << 16}}))
	f.Fuzz(func(t *testing.T, memory []byte) {
		r := NewRuntime(LayoutOf("9.0.2"), cpu.Bytes{Data: memory})
		threads, _ := r.Threads(g0, []cpu.Addr{capability + 24})
		for _, thread := range threads {
			frames, err := r.Frames(thread, inner+24)
			if whole := len(frames) > 0 && frames[len(frames)-1].Kind == Stop; whole != (err == nil) {
				t.Errorf("%v came with %v", frames, err)
			}
		}
	})
}
