package intake

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/btfull/btfull/internal/blob"
)

// HeadSize is how much of a file tells what it is, and as a rule its build id.
const HeadSize = 4096

var errEnough = errors.New("the head is full")

// Head returns up to n bytes of what a file holds, and whether it is
// compressed. It decodes no more than that takes, and stores nothing.
func Head(f File, n int) (head []byte, compressed bool, err error) {
	var stream io.Reader = blob.Stream(f.Data)
	if p, ok := f.Data.(*packed); ok {
		if stream, err = p.open(); err != nil {
			return nil, true, undecodable(err)
		}
		compressed = true
	}
	for range MaxDepth + 1 {
		source, out := bufio.NewReaderSize(stream, HeadSize), &headWriter{limit: n}
		magic, _ := source.Peek(magicSize)
		decode := codecFor(magic)
		if decode == nil {
			_, err = source.WriteTo(out)
			if len(out.head) > 0 {
				err = nil
			}
			return out.head, compressed, err
		}
		err = decode(out, source)
		if len(out.head) == 0 && err != nil {
			return nil, true, undecodable(err)
		}
		stream, compressed = bytes.NewReader(out.head), true
	}
	return nil, true, errTooManyLayers()
}

type headWriter struct {
	head  []byte
	limit int
}

func (h *headWriter) Write(p []byte) (int, error) {
	if len(h.head) == 0 && codecFor(p) != nil {
		h.limit += innerBlock
	}
	n := min(len(p), h.limit-len(h.head))
	h.head = append(h.head, p[:n]...)
	if len(h.head) == h.limit {
		return n, errEnough
	}
	return n, nil
}

// innerBlock is the most that a stream within a stream needs to give its first byte: an lz4 block.
const innerBlock = 5 << 20

// PrefetchHeads asks for the heads of many files side by side, which a browser
// serves in one read.
func PrefetchHeads(files []File) {
	prefetchEach(files, func(int64) []blob.Range { return []blob.Range{{Len: HeadSize}} })
}

// PrefetchEnds is [PrefetchHeads] for files that will be opened. ELF has its
// notes at the start and its section headers at the end, as zip has its index.
func PrefetchEnds(files []File) {
	const start, end = 32 << 10, 16 << 10
	prefetchEach(files, func(size int64) []blob.Range { return []blob.Range{{Len: start}, {Off: max(size-end, 0), Len: end}} })
}

func prefetchEach(files []File, ranges func(size int64) []blob.Range) {
	var readers sync.WaitGroup
	for _, f := range files {
		readers.Go(func() { blob.Prefetch(f.Data, ranges(f.Data.Size())...) })
	}
	readers.Wait()
}

// packed is a member that its archive stores in some other form than its bytes.
type packed struct {
	size int64
	open func() (io.Reader, error)
	// whole serves readers that do not go through [Inflater.File].
	whole func() (File, error)
}

func (p *packed) Size() int64 { return p.size }

func (p *packed) ReadAt(buf []byte, off int64) (int, error) {
	f, err := p.whole()
	if err != nil {
		return 0, err
	}
	return f.Data.ReadAt(buf, off)
}

func (in Inflater) unpack(ctx context.Context, f File, p *packed) (File, error) {
	stream, err := p.open()
	if err != nil {
		return f, undecodable(err)
	}
	counted := &io.LimitedReader{R: stream, N: MaxInflated + 1}
	position := func() (int64, int64) { return MaxInflated + 1 - counted.N, p.size }
	return in.fill(ctx, f, position, func(out io.Writer) error {
		_, err := io.Copy(out, counted)
		return err
	})
}
