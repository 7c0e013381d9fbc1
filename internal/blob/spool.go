package blob

import (
	"cmp"
	"io"
	"sync"
)

// Store is storage that is written once, front to back, and read at will.
type Store interface {
	io.Writer
	io.ReaderAt
}

// spoolStep is how much is taken from the stream between wake-ups of readers.
const spoolStep = 256 << 10

type spool struct {
	open  func() (io.Reader, error)
	store Store
	size  int64

	stream  io.Reader // stream and buffers belong to the one running fill
	buffers [2][]byte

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

// piece is a part of the stream on its way to the store.
type piece struct {
	data []byte
	err  error
}

// fill reads the stream while another goroutine stores what was read before,
// which for a temporary file is a quarter of the work.
func (s *spool) fill(read int64) {
	pieces, stored := make(chan piece), make(chan struct{})
	go func() {
		defer close(stored)
		for p := range pieces {
			s.keep(p)
		}
	}()
	for turn, more := 0, true; more; turn++ {
		p := s.readPiece(&s.buffers[turn%len(s.buffers)], min(spoolStep, s.size-read))
		read += int64(len(p.data))
		pieces <- p
		s.mu.Lock()
		more = p.err == nil && s.err == nil && read < s.want
		s.mu.Unlock()
	}
	close(pieces)
	<-stored
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filling = false
	if s.have == s.size || s.err != nil {
		s.stream, s.buffers = nil, [2][]byte{} // A decoder holds its whole window.
	}
	s.request(s.want) // more may have been asked for meanwhile
}

func (s *spool) readPiece(buffer *[]byte, want int64) piece {
	if s.stream == nil {
		stream, err := s.open()
		if err != nil {
			return piece{err: err}
		}
		s.stream = stream
	}
	if *buffer == nil {
		*buffer = make([]byte, want)
	}
	n, err := io.ReadFull(s.stream, (*buffer)[:want])
	return piece{(*buffer)[:n], err}
}

func (s *spool) keep(p piece) {
	_, err := s.store.Write(p.data)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && err == nil {
		s.have += int64(len(p.data))
	}
	s.err = cmp.Or(s.err, err, p.err)
	s.grown.Broadcast()
}
