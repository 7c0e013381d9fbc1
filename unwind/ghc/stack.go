package ghc

import (
	"errors"

	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxUnfinished is how many words a running function may have above Sp that are no frame yet.
	maxUnfinished = 256
	// maxSearch is how much of a C stack is searched for a saved rbp.
	maxSearch = 1 << 20

	smallBitmapSize = 63 // the mask of its length
	// A function's frame holds its info pointer, its size and the function before the arguments.
	functionFrameHeader = 3
)

// ErrRunning means that a thread's stack pointer was only in a register, which is not known.
var ErrRunning = errors.New("the stack pointer of a running thread is not known")

// Frame is a frame of a Haskell stack.
type Frame struct {
	// Info is the code that the frame returns to. Look it up as it is: no call comes before it.
	Info cpu.Addr
	Kind Kind
}

// infoTable is what lies just before a piece of code.
type infoTable struct {
	closureType uint64
	frameType
	words uint64
}

func (r *Runtime) table(info cpu.Addr) infoTable {
	t, known := r.tables[info]
	if known {
		return t
	}
	t.closureType = r.read(r.code, info-word, 4)
	t.frameType = r.layout.frames[t.closureType]
	if bitmap := r.read(r.code, info-2*word, word); t.size == inLargeBitmap {
		t.words = 1 + r.read(r.code, info+cpu.Addr(int32(bitmap)), word)
	} else {
		t.words = 1 + bitmap&smallBitmapSize
	}
	if r.err == nil {
		r.tables[info] = t
	}
	return t
}

// Frames returns a thread's frames, innermost first, or none unless they lead
// exactly to the stop frame. The stack pointer that a Running thread has saved
// is stale, so sp must be rbp in its Haskell frame. Its first frame may then be
// one that the running code has already returned to.
func (r *Runtime) Frames(t *Thread, sp cpu.Addr) ([]Frame, error) {
	r.err = nil
	if t.State != Running {
		frames := r.walk(t.stack, r.pointer(t.stack+r.layout.stack.sp))
		return frames, r.err
	}
	if sp == 0 {
		return nil, ErrRunning
	}
	for i := range cpu.Addr(maxUnfinished) {
		r.err = nil
		if frames := r.walk(t.stack, sp+i*word); r.err == nil || errors.Is(r.err, ErrLimit) {
			return frames, r.err
		}
	}
	return nil, ErrCorrupt
}

func (r *Runtime) extent(chunk cpu.Addr) (start, end cpu.Addr) {
	start = chunk + r.layout.stack.data
	return start, start + word*cpu.Addr(r.read(r.heap, chunk+r.layout.stack.size, 4))
}

// chunkEnd returns the end of a chunk, which must hold sp.
func (r *Runtime) chunkEnd(chunk, sp cpu.Addr) cpu.Addr {
	start, end := r.extent(chunk)
	if r.typeOf(chunk) != r.layout.stackType || sp < start || sp >= end {
		r.fail(ErrCorrupt)
	}
	return end
}

func (r *Runtime) walk(chunk, sp cpu.Addr) []Frame {
	var frames []Frame
	seen := map[cpu.Addr]bool{chunk: true}
	for end := r.chunkEnd(chunk, sp); r.err == nil; r.framesSpent++ {
		info := r.pointer(sp)
		t := r.table(info)
		if t.size == inFrame {
			t.words = functionFrameHeader + r.read(r.heap, sp+word, word)
		}
		left := uint64(end-sp) / word
		switch isLast := t.kind == Stop || t.kind == underflow; {
		case r.framesSpent >= maxFrames:
			r.fail(ErrLimit)
		case r.err != nil || t.kind == "" || t.words == 0 || t.words > left || isLast != (t.words == left):
			r.fail(ErrCorrupt)
		case t.kind == Stop:
			return append(frames, Frame{info, Stop})
		case t.kind == underflow:
			chunk = r.pointer(sp + word)
			if seen[chunk] {
				r.fail(ErrCorrupt)
			}
			seen[chunk], sp = true, r.pointer(chunk+r.layout.stack.sp)
			end = r.chunkEnd(chunk, sp)
		default:
			frames = append(frames, Frame{info, t.kind})
			sp += cpu.Addr(t.words * word)
		}
	}
	return nil
}

// GuessSP seeks the rbp of a Running thread in C frames, from low to high, that
// could not be unwound. The first of them to need rbp pushed it, so the highest
// word that points into the thread's stack is likely to be it. It returns 0 if none does.
func (r *Runtime) GuessSP(t *Thread, low, high cpu.Addr) cpu.Addr {
	r.err = nil
	start, end := r.extent(t.stack)
	for at := high - word; at >= low && high-at < maxSearch && r.err == nil; at -= word {
		// r15, the limit of the stack, is pushed too.
		if sp := r.pointer(at); start <= sp && sp < end && sp != start+r.layout.stack.reserved {
			return sp
		}
	}
	return 0
}
