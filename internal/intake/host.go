// Package intake takes the user's files in: it tells what each is by its
// content, undoes compression, and caches reads.
package intake

import "github.com/btfull/btfull/internal/blob"

// File is something that the user gave.
type File struct {
	// Name is the path that the user knows it by.
	Name string
	// Data should be behind a [Cache] if small reads of it are slow.
	Data blob.Reader
}

// Host is what the terminal and the browser each do in their own way.
type Host interface {
	// NewScratch returns empty storage outside the heap, which is gone when
	// the process or tab is.
	NewScratch() (Scratch, error)
	// InflateZlib returns the size bytes that the zlib stream in src holds,
	// inflated only as far as they are read or prefetched. It returns nil to
	// leave the work to the engine.
	InflateZlib(src blob.Reader, size int64) blob.Reader
}

// Scratch is storage that is written once, front to back, and read at will.
// Write must not keep its argument.
type Scratch = blob.Store
