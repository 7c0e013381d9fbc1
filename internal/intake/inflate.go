package intake

import (
	"bufio"
	"bytes"
	"context"
	stdelf "debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
)

const (
	// maxHeapInflated is the size above which inflated data goes to the host's scratch storage.
	maxHeapInflated = 8 << 20
	// MaxInflated bounds what one compressed file may expand to.
	MaxInflated = 256 << 30
)

// Inflater undoes compression with the help of a host.
type Inflater struct {
	Host     Host // may be nil
	Progress func(task string, done, total int64)
}

// Section returns a compressed ELF section's bytes, inflated on demand.
func (in Inflater) Section(z elf.Compressed) blob.Reader {
	if in.Host != nil && z.Type == stdelf.COMPRESS_ZLIB {
		if data := in.Host.InflateZlib(z.Data, z.Size); data != nil {
			return data
		}
	}
	if in.Host != nil && z.Size > maxHeapInflated {
		if scratch, err := in.Host.NewScratch(); err == nil {
			return NewCache(blob.Spool(z.Open, z.Size, scratch))
		}
	}
	return blob.Spool(z.Open, z.Size, new(blob.Heap))
}

// decompressor returns what opens a stream that starts with head, or nil.
func decompressor(head []byte) func(io.Reader) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		return func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }
	case bytes.HasPrefix(head, []byte("\x04\x22\x4d\x18")):
		return func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }
	default:
		return nil
	}
}

// File returns f with its compression undone, or f itself if it has none.
// A stream that was cut short gives what it holds.
func (in Inflater) File(ctx context.Context, f File) (File, error) {
	head, err := blob.ReadUpTo(f.Data, 0, 8)
	open := decompressor(head)
	if err != nil || open == nil {
		return f, err
	}
	source := blob.Stream(f.Data)
	stream, err := open(bufio.NewReaderSize(source, 1<<20))
	if err != nil {
		return f, fmt.Errorf("cannot be decompressed: %w", err)
	}
	store, err := in.newStore()
	if err != nil {
		return f, err
	}
	var size int64
	for buf := make([]byte, 1<<20); ctx.Err() == nil; {
		n, err := io.CopyBuffer(store, io.LimitReader(stream, 8*int64(len(buf))), buf)
		size += n
		cut := errors.Is(err, io.ErrUnexpectedEOF) && size > 0
		switch {
		case err != nil && !cut:
			return f, fmt.Errorf("cannot be decompressed: %w", err)
		case size > MaxInflated:
			return f, fmt.Errorf("expands to more than the limit of %d GiB", MaxInflated>>30)
		case n == 0 || cut:
			return File{Name: f.Name, Data: NewCache(io.NewSectionReader(store, 0, size))}, nil
		}
		if done, _ := source.Seek(0, io.SeekCurrent); in.Progress != nil {
			in.Progress("Decompressing "+f.Name, done, f.Data.Size())
		}
	}
	return f, ctx.Err()
}

func (in Inflater) newStore() (blob.Store, error) {
	if in.Host == nil {
		return new(blob.Heap), nil
	}
	return in.Host.NewScratch()
}
