package compare

import "github.com/btfull/btfull/internal/report"

// The reasons for which gdb's frames are not taken as right.
const (
	reasonNoCode = "gdb guesses on through addresses that lie in no file, such as stack data or JIT code"
)

// soundPart returns gdb's frames up to where it loses its way, and the reason
// if it does.
func soundPart(gdb []report.Frame) (sound []report.Frame, reason string) {
	for i, frame := range gdb {
		// A PC that a register holds is right wherever it points.
		fromRegisters := i == 0 || gdb[i-1].Signal
		if !fromRegisters && !frame.Signal && frame.Function == "" && frame.Module == "" {
			return gdb[:i], reasonNoCode
		}
	}
	return gdb, ""
}
