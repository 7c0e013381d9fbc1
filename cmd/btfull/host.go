package main

import (
	"crypto/rand"
	"fmt"
	"os"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
)

// host keeps inflated data in temporary files.
type host struct{}

func (host) InflateZlib(blob.Reader, int64) blob.Reader { return nil }

func (host) NewScratch() (intake.Scratch, error) {
	f, err := namelessFile()
	if err != nil {
		return nil, fmt.Errorf("no place for temporary data: %w", err)
	}
	return &sparseFile{file: f}, nil
}

// namelessFile returns a file that is gone with the process, however that ends.
// Windows lets an open file be removed only if it was opened through an [os.Root].
func namelessFile() (*os.File, error) {
	dir, err := os.OpenRoot(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := "btfull-" + rand.Text()
	f, err := dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return f, dir.Remove(name)
}

// sparseFile writes no zeros, of which most large cores consist.
type sparseFile struct {
	file *os.File
	size int64
}

func (s *sparseFile) Write(p []byte) (int, error) {
	if blob.IsZero(p) {
		return len(p), s.WriteZeros(int64(len(p)))
	}
	n, err := s.file.WriteAt(p, s.size)
	s.size += int64(n)
	return n, err
}

// WriteZeros leaves a hole.
func (s *sparseFile) WriteZeros(n int64) error {
	s.size += n
	return s.file.Truncate(s.size)
}

func (s *sparseFile) ReadAt(p []byte, off int64) (int, error) { return s.file.ReadAt(p, off) }
