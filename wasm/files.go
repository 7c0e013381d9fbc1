//go:build js && wasm

package main

import (
	"errors"
	"io"
	"strings"
	"sync"
	"syscall/js"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
)

// offeredFiles returns the files that the page posted last; see web/shell/worker/files.js.
func (h host) offeredFiles() []intake.File {
	offered := h.js.Get("files").Get("offered")
	first, paths := offered.Get("first").Int(), strings.Split(offered.Get("paths").String(), "\x00")
	files := make([]intake.File, len(paths)-1)
	ofFolders := new(intake.Pages)
	for i := range files {
		isMember, pages := strings.Contains(paths[i], "/"), ofFolders
		if !isMember {
			pages = new(intake.Pages)
		}
		files[i] = intake.File{Name: paths[i], Data: &userFile{host: h, number: first + i, pages: pages}, Member: isMember}
	}
	return files
}

// userFile is a cached file that still knows its JavaScript handle. Getting
// that may cost a round trip, so nothing is asked before it is needed.
type userFile struct {
	host   host
	number int
	pages  *intake.Pages

	opening sync.Once
	blob    js.Value
	cached  blob.Reader
}

func (f *userFile) open() *userFile {
	f.opening.Do(func() {
		f.blob, _ = await(f.host.js.Get("files").Call("open", f.number)) // It gives an empty file rather than fail.
		f.cached = f.pages.Cache(f.host.newBlobReader(f.blob))
	})
	return f
}

func (f *userFile) handle() js.Value             { return f.open().blob }
func (f *userFile) Size() int64                  { return f.open().cached.Size() }
func (f *userFile) Prefetch(ranges []blob.Range) { blob.Prefetch(f.open().cached, ranges...) }

// ReadAt tells the page of a failure, since the engine goes on without a table that it cannot read.
func (f *userFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.open().cached.ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		f.host.js.Get("files").Call("reportUnreadable", f.number)
	}
	return n, err
}
