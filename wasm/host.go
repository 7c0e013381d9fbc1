//go:build js && wasm

package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"syscall/js"
	"time"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/wasm/sparse"
)

const (
	// yieldInterval is how long Go may keep the worker from its messages.
	yieldInterval = 50 * time.Millisecond
	// minHostInflate is the size from which the browser's faster zlib makes up for a further read of the file.
	minHostInflate = 128 << 10
)

// host is the object that web/shell/worker/host.js makes. It implements [intake.Host].
type host struct{ js js.Value }

func (h host) progress(task string, done, total int64) { h.js.Call("progress", task, done, total) }

// Gunzip implements [intake.Gunzipper]; see web/shell/worker/gunzip.js.
func (h host) Gunzip(dst io.Writer, src blob.Reader, consumed func(int64)) error {
	root, off := blob.Origin(src)
	file, isFile := root.(*userFile)
	if !isFile || src.Size() < minHostInflate {
		return errors.ErrUnsupported
	}
	stream := h.js.Call("gunzip", file.handle().Call("slice", off, off+src.Size()))
	defer stream.Call("cancel")
	for buf := []byte(nil); ; {
		chunk, err := await(stream.Call("next"))
		if err != nil || chunk.Length() == 0 {
			return err
		}
		consumed(int64(stream.Get("consumed").Float()))
		buf = slices.Grow(buf[:0], chunk.Length())[:chunk.Length()]
		js.CopyBytesToGo(buf, chunk)
		if _, err := dst.Write(buf); err != nil {
			return err
		}
	}
}

// NewScratch implements [intake.Host].
func (h host) NewScratch() (intake.Scratch, error) {
	pages := new(intake.Pages)
	return sparse.New(func(p []byte) io.ReaderAt {
		return pages.Cache(h.newBlobReader(js.Global().Get("Blob").New([]any{bytesToJS(p)})))
	}), nil
}

// InflateZlib implements [intake.Host].
func (h host) InflateZlib(src blob.Reader, size int64) blob.Reader {
	root, off := blob.Origin(src)
	file, isFile := root.(*userFile)
	if !isFile || size < minHostInflate {
		return nil
	}
	return &inflated{h.js.Call("inflate", file.handle().Call("slice", off, off+src.Size()), size), size}
}

// yielding gives each request a context whose Err lets the event loop run.
func (h host) yielding(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(&yieldingContext{r.Context(), h, time.Now()}))
	})
}

type yieldingContext struct {
	context.Context
	host    host
	yielded time.Time
}

func (c *yieldingContext) Err() error {
	if time.Since(c.yielded) >= yieldInterval {
		if _, err := await(c.host.js.Call("nextTask")); err != nil {
			return err
		}
		c.yielded = time.Now()
	}
	return c.Context.Err()
}
