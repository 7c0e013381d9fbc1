package analysis

import (
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
)

// Threads can share a stack, and frames a value, so a small dump can stand for any amount of either.
const (
	// maxFrames is for all threads together. Past it, each still gets minFrames.
	maxFrames = 2 << 20
	minFrames = 16
	// maxValues counts every member and element that is held at once.
	maxValues = 8 << 20
)

// framesAllowed returns how many frames a thread may have, after others have used some.
func framesAllowed(used int) int { return min(max(maxFrames-used, minFrames), unwind.MaxFrames) }

func countValues(values []report.Value) int {
	count := len(values)
	for i := range values {
		count += countValues(values[i].Children)
	}
	return count
}
