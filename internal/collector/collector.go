// Package collector tunes Go's garbage collector for the terminal and the browser alike.
package collector

import (
	"runtime"
	"runtime/debug"
)

// WaitFor skips the many collections of a heap's first megabytes, in which most runs end.
// The first comes at the given size, and the settings then go back to what they were.
func WaitFor(bytes int64) {
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(bytes)
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}
