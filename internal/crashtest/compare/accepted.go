package compare

import "github.com/btfull/btfull/internal/report"

// The reasons for which gdb's frames are not taken as right.
const (
	reasonNoCode   = "gdb guesses on through addresses that lie in no file, such as stack data or JIT code"
	reasonGaveUp   = "gdb says that it gave up, and btfull goes on"
	reasonSignal   = "gdb misreads the ARM signal frame that qemu builds for a handler without SA_SIGINFO"
	reasonSigpanic = "gdb takes the instruction that faulted in Go code for a return address"
	reasonGoStack  = "gdb reads on through stale words above Go's system stack"
	reasonTailCall = "gdb misses the tail call in sem_wait, which it looks up as a C++ function"
)

// soundPart returns gdb's frames up to where it loses its way, and the reason
// if it does.
func soundPart(gdb report.Thread) (sound []report.Frame, reason string) {
	for i, frame := range gdb.Frames {
		if i > 0 {
			switch gdb.Frames[i-1].Function {
			case "runtime.sigpanic":
				return gdb.Frames[:i], reasonSigpanic
			case "runtime.morestack", "runtime.mcall":
				return gdb.Frames[:i], reasonGoStack
			}
		}
		// The innermost PC is right wherever it points.
		if i == 0 || frame.Signal || frame.Function != "" || frame.Module != "" {
			continue
		}
		if gdb.Frames[i-1].Signal && frame.PC == 0 {
			return gdb.Frames[:i], reasonSignal
		}
		return gdb.Frames[:i], reasonNoCode
	}
	// On ARM it gives up even at _start, past which any frame is wrong.
	if n := len(gdb.Frames); gdb.End != "" && n > 0 && gdb.Frames[n-1].Function != "_start" {
		return gdb.Frames, reasonGaveUp
	}
	return gdb.Frames, ""
}

// missedByGDB reports whether the disassembly is known to bear out a frame
// that gdb lacks.
func missedByGDB(frame report.Frame) bool {
	return frame.Trust == report.TrustTailCall && frame.Function == "__new_sem_wait"
}
