// Package intake takes the user's files in: it undoes compression, lists what
// archives hold, and caches reads. It writes to no path, only to scratch storage.
package intake

import (
	"io"

	"github.com/btfull/btfull/internal/blob"
)

// File is something that the user gave.
type File struct {
	// Name is the path that the user knows it by. An archive counts as a folder.
	Name string
	// Data should be behind [NewCache] if small reads of it are slow.
	Data blob.Reader
	// Member marks a file that came in a folder or an archive, and may be of no use.
	Member bool
	// Aliases are the paths of the links to a member.
	Aliases []string
	// Cut marks what is left of a compressed stream that ends too soon.
	Cut bool

	// depth counts the archives around the file, which all share one tally.
	depth int
	tally *tally
}

// tally is what one of the user's files has expanded to so far.
type tally struct{ bytes, members int64 }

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

// Gunzipper is a Host that is faster at gzip than the engine is.
type Gunzipper interface {
	// Gunzip writes what src holds to dst, and tells consumed how far into src it is.
	// If it fails, for any reason, the engine does the work again.
	Gunzip(dst io.Writer, src blob.Reader, consumed func(int64)) error
}

// Scratch is storage that is written once, front to back, and read at will.
// Write must not keep its argument. See also [blob.WriteZeros].
type Scratch = blob.Store
