package intake

import (
	"bufio"
	"cmp"
	"context"
	stdelf "debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
)

const (
	// maxHeapInflated is the size above which inflated data goes to the host's scratch storage.
	maxHeapInflated = 8 << 20
	// MaxInflated bounds what one of the user's files may expand to, with all that is inside it.
	MaxInflated = 256 << 30
	// MaxDepth bounds archives within archives, and the layers of compression on one file.
	MaxDepth = 6
	// tickBytes is how much is written between looks at the context.
	tickBytes = 1 << 20
	// maxReadAhead is how much compressed data is read at a time.
	maxReadAhead = 4 << 20
)

// ErrLimit is wrapped by every refusal of a file for its size or depth.
var ErrLimit = errors.New("past the limit")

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

// File returns f with its compression undone, or f itself if it has none.
// A stream that was cut short gives what it holds.
func (in Inflater) File(ctx context.Context, f File) (File, error) {
	f.tally = cmp.Or(f.tally, new(tally))
	if p, ok := f.Data.(*packed); ok {
		var err error
		if f, err = in.unpack(ctx, f, p); err != nil {
			return f, err
		}
	}
	if s, ok := f.Data.(*stored); ok {
		f.Data = s.data()
	}
	for layers := 0; ; layers++ {
		head, err := blob.ReadUpTo(f.Data, 0, magicSize)
		decode := codecFor(head)
		if err != nil || decode == nil {
			return f, err
		}
		if layers == MaxDepth {
			return f, errTooManyLayers()
		}
		if f, err = in.decode(ctx, f, decode, hasMagic(head, gzipMagic)); err != nil {
			return f, err
		}
	}
}

func errTooManyLayers() error {
	return fmt.Errorf("%w of %d layers of compression", ErrLimit, MaxDepth)
}

func (in Inflater) decode(ctx context.Context, f File, decode codec, isGzip bool) (File, error) {
	size := f.Data.Size()
	if host, ok := in.Host.(Gunzipper); ok && isGzip {
		done, before := int64(0), f.tally.bytes
		whole, err := in.fill(ctx, f, func() (int64, int64) { return done, size }, func(out io.Writer) error {
			return host.Gunzip(out, f.Data, func(n int64) { done = n })
		})
		if err == nil || errors.Is(err, ErrLimit) || ctx.Err() != nil {
			return whole, err
		}
		f.tally.bytes = before
	}
	source := blob.Stream(f.Data)
	buffered := bufio.NewReaderSize(source, int(min(size+magicSize*2, maxReadAhead)))
	position := func() (int64, int64) {
		read, _ := source.Seek(0, io.SeekCurrent)
		return read - int64(buffered.Buffered()), size
	}
	return in.fill(ctx, f, position, func(out io.Writer) error { return decode(out, buffered) })
}

// fill returns f with the data that write gives.
func (in Inflater) fill(ctx context.Context, f File, position func() (done, total int64), write func(io.Writer) error) (File, error) {
	out := &sink{host: in.Host, store: new(blob.Heap), room: MaxInflated - f.tally.bytes, tick: func() error {
		if in.Progress != nil {
			done, total := position()
			in.Progress("Decompressing "+f.Name, done, total)
		}
		return ctx.Err()
	}}
	err := write(out)
	if errors.Is(err, io.ErrUnexpectedEOF) && out.size > 0 {
		f.Cut, err = true, nil
	}
	if err == nil {
		err = out.flush()
	}
	if ctx.Err() != nil {
		return f, ctx.Err()
	}
	f.tally.bytes += out.size // also for nothing, or damaged members could take any amount of time
	if err != nil {
		return f, undecodable(err)
	}
	f.Data = io.NewSectionReader(out.store, 0, out.size)
	if out.spilled {
		f.Data = NewCache(f.Data)
	}
	return f, nil
}

func undecodable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = blob.ErrShort
	}
	return fmt.Errorf("cannot be decompressed: %w", err)
}

// maxHeapFile is the size at which a decompressed file moves to scratch storage.
const maxHeapFile = 64 << 10

// sink stores a decoder's output, and passes each run of zeros on as a count.
type sink struct {
	host    Host
	store   blob.Store
	spilled bool
	tick    func() error

	size, room, ticked int64
	zeros              int64 // counted in size, but not yet stored
}

func (s *sink) Write(p []byte) (int, error) {
	if blob.IsZero(p) {
		return len(p), s.WriteZeros(int64(len(p)))
	}
	if err := s.grow(int64(len(p))); err != nil {
		return 0, err
	}
	if err := s.flush(); err != nil {
		return 0, err
	}
	return s.store.Write(p)
}

func (s *sink) WriteZeros(n int64) error {
	s.zeros += n
	return s.grow(n)
}

func (s *sink) grow(n int64) error {
	s.size += n
	if s.size > s.room {
		return fmt.Errorf("%w of %d GiB that one file may expand to", ErrLimit, MaxInflated>>30)
	}
	if s.size-s.ticked < tickBytes {
		return nil
	}
	s.ticked = s.size
	return s.tick()
}

func (s *sink) flush() error {
	if !s.spilled && s.host != nil && s.size > maxHeapFile {
		scratch, err := s.host.NewScratch()
		if err != nil {
			return err
		}
		if _, err := io.Copy(scratch, io.NewSectionReader(s.store, 0, maxHeapFile)); err != nil {
			return err
		}
		s.store, s.spilled = scratch, true
	}
	zeros := s.zeros
	s.zeros = 0
	if zeros == 0 {
		return nil
	}
	return blob.WriteZeros(s.store, zeros)
}
