// Package ghc reads the threads of a program that GHC compiled for x86-64.
//
// Haskell code keeps its frames on the heap, in a chain of chunks for each
// thread. On the C stack all of it is one frame, which [Stepper] steps over.
// [Runtime] finds the threads and walks their chunks.
package ghc

import "github.com/btfull/btfull/unwind/cpu"

// Layout places the fields of one version's structures, in bytes from their
// starts. It holds for the threaded runtime and the plain one, without profiling.
type Layout struct {
	tso        struct{ link, stack, whatNext, whyBlocked, id, capability cpu.Addr }
	stack      struct{ size, sp, data, reserved cpu.Addr }
	generation struct{ threads, to cpu.Addr }
	capability struct{ registers, currentTSO, runningTask, suspended cpu.Addr }
	inCall     struct{ tso, task, outer, next cpu.Addr }
	// The closure types of a thread, a chunk, and the end of a list of threads.
	tsoType, stackType, endType uint64
	// frames is by closure type, and states by why_blocked.
	frames map[uint64]frameType
	states map[uint64]State
}

type frameType struct {
	kind Kind
	size sizeRule
}

// sizeRule says where a frame's size is.
type sizeRule int

const (
	inSmallBitmap sizeRule = iota
	inLargeBitmap
	inFrame
)

// Kind is the sort of a frame.
type Kind string

// The kinds of frame.
const (
	Return     Kind = "return"
	Update     Kind = "update"
	Catch      Kind = "catch"
	Atomically Kind = "STM atomically"
	CatchRetry Kind = "STM orElse"
	CatchSTM   Kind = "STM catch"
	Stop       Kind = "stop"
	underflow  Kind = "underflow"
)

// State says what a thread is doing.
type State string

// The states in which a thread is not blocked by Haskell code.
const (
	Running       State = "running"
	InForeignCall State = "in a foreign call"
)

// LayoutOf returns the layout of a version such as "9.0.2", or nil.
func LayoutOf(version string) *Layout {
	if version != "9.0.2" {
		return nil
	}
	l := &Layout{
		tsoType: 52, stackType: 53, endType: 7,
		frames: map[uint64]frameType{
			30: {Return, inSmallBitmap}, 31: {Return, inLargeBitmap}, 32: {Return, inFrame},
			33: {kind: Update}, 34: {kind: Catch}, 35: {kind: underflow}, 36: {kind: Stop},
			55: {kind: Atomically}, 56: {kind: CatchRetry}, 57: {kind: CatchSTM},
		},
		states: map[uint64]State{
			0: "runnable", 1: "blocked on an MVar", 2: "blocked on a black hole", 3: "blocked on a read",
			4: "blocked on a write", 5: "blocked on a delay", 6: "blocked on STM", 10: InForeignCall,
			11: InForeignCall, 12: "blocked on throwTo", 13: "migrating", 14: "blocked on an MVar",
		},
	}
	l.tso.link, l.tso.stack, l.tso.whatNext, l.tso.whyBlocked, l.tso.id, l.tso.capability = 16, 24, 32, 34, 48, 72
	l.stack.size, l.stack.sp, l.stack.data, l.stack.reserved = 8, 16, 24, 168
	l.generation.threads, l.generation.to = 104, 120
	l.capability.registers, l.capability.currentTSO, l.capability.runningTask, l.capability.suspended = 24, 896, 952, 1000
	l.inCall.tso, l.inCall.task, l.inCall.outer, l.inCall.next = 8, 40, 48, 64
	return l
}
