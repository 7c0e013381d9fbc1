package blob

import (
	"io"
	"sync"
)

// Store is storage that is written once, front to back, and read at will.
type Store interface {
	io.Writer
	io.ReaderAt
}

// spoolStep is how much is taken from the stream between wake-ups of readers.
const spoolStep = 128 << 10

type spool struct {
	open  func() (io.Reader, error)
	store Store
	size  int64

	stream io.Reader // stream and buf belong to the one running fill
	buf    []byte

	mu         sync.Mutex
	grown      sync.Cond
	have, want int64
	filling    bool
	err        error
}

// Spool gives random access to a stream of known size. It copies the stream
// into store in the background, only as far as is read or prefetched.
func Spool(open func() (io.Reader, error), size int64, store Store) Reader {
	s := &spool{open: open, store: store, size: size}
	s.grown.L = &s.mu
	return s
}

func (s *spool) Size() int64 { return s.size }

func (s *spool) Prefetch(ranges []Range) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range ranges {
		s.request(r.End())
	}
}

func (s *spool) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 || off >= s.size {
		return 0, io.EOF
	}
	end := min(off+int64(len(p)), s.size)
	s.mu.Lock()
	s.request(end)
	for s.have < end && s.err == nil {
		s.grown.Wait()
	}
	have, err := s.have, s.err
	s.mu.Unlock()
	if have < end {
		return 0, err
	}
	n, err := s.store.ReadAt(p[:end-off], off)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (s *spool) request(end int64) {
	s.want = max(s.want, min(end, s.size))
	if s.have < s.want && !s.filling && s.err == nil {
		s.filling = true
		go s.fill(s.have)
	}
}

func (s *spool) fill(have int64) {
	for more := true; more; {
		n, err := s.copyStep(min(spoolStep, s.size-have))
		have += int64(n)
		s.mu.Lock()
		s.have, s.err = have, err
		more = err == nil && have < s.want
		s.filling = more
		s.mu.Unlock()
		s.grown.Broadcast()
	}
}

func (s *spool) copyStep(want int64) (int, error) {
	if s.stream == nil {
		stream, err := s.open()
		if err != nil {
			return 0, err
		}
		s.stream, s.buf = stream, make([]byte, want)
	}
	n, readErr := io.ReadFull(s.stream, s.buf[:want])
	if _, err := s.store.Write(s.buf[:n]); err != nil {
		return 0, err
	}
	return n, readErr
}
