//go:build js && wasm

package main

import (
	"io"
	"syscall/js"

	"github.com/btfull/btfull/internal/blob"
)

// blobReader reads a Blob or File. Each read is a round trip to the browser's
// main process, so it belongs behind a cache.
type blobReader struct {
	host host
	blob js.Value
	size int64
}

func (h host) newBlobReader(b js.Value) *blobReader {
	return &blobReader{h, b, int64(b.Get("size").Float())}
}

func (r *blobReader) Size() int64 { return r.size }

func (r *blobReader) ReadAt(p []byte, off int64) (int, error) {
	return readWithin(p, off, r.size, func(p []byte) (int, error) {
		return copyResult(p, r.host.js.Call("read", r.blob, off, len(p)))
	})
}

// ReadRanges fetches many ranges in one go.
func (r *blobReader) ReadRanges(ranges []blob.Range) ([][]byte, error) {
	bounds := make([]any, len(ranges))
	for i, wanted := range ranges {
		bounds[i] = []any{wanted.Off, wanted.End()}
	}
	arrays, err := await(r.host.js.Call("readRanges", r.blob, bounds))
	if err != nil {
		return nil, err
	}
	parts := make([][]byte, len(ranges))
	for i := range parts {
		array := arrays.Index(i)
		parts[i] = make([]byte, array.Length())
		js.CopyBytesToGo(parts[i], array)
	}
	return parts, nil
}

// inflated reads a section that the browser inflates; see web/shell/worker/section.js.
type inflated struct {
	section js.Value
	size    int64
}

func (r *inflated) Size() int64 { return r.size }

func (r *inflated) ReadAt(p []byte, off int64) (int, error) {
	return readWithin(p, off, r.size, func(p []byte) (int, error) {
		if arrival := r.section.Call("reach", off+int64(len(p))); !arrival.IsNull() {
			if _, err := await(arrival); err != nil {
				return 0, err
			}
		}
		return copyResult(p, r.section.Call("read", off, len(p)))
	})
}

func (r *inflated) Prefetch(ranges []blob.Range) {
	var end int64
	for _, wanted := range ranges {
		end = max(end, wanted.End())
	}
	r.section.Call("want", min(end, r.size))
}

// readWithin gives fill the part of p that lies within size bytes.
func readWithin(p []byte, off, size int64, fill func([]byte) (int, error)) (int, error) {
	if off < 0 || off >= size {
		return 0, io.EOF
	}
	n, err := fill(p[:min(int64(len(p)), size-off)])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// copyResult takes the bytes or the Error that a host function returned. The
// host does not throw, since that would be a panic here.
func copyResult(p []byte, result js.Value) (int, error) {
	if !result.Get("message").IsUndefined() {
		return 0, jsError(result)
	}
	return js.CopyBytesToGo(p, result), nil
}
