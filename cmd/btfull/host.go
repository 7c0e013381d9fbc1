package main

import (
	"bytes"
	"fmt"
	"os"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
)

// host keeps inflated data in temporary files.
type host struct{}

func (host) InflateZlib(blob.Reader, int64) blob.Reader { return nil }

func (host) NewScratch() (intake.Scratch, error) {
	f, err := os.CreateTemp("", "btfull-")
	if err != nil {
		return nil, fmt.Errorf("no place for temporary data: %w", err)
	}
	// Without a name the file is gone with the process, however that ends.
	return &sparseFile{file: f}, os.Remove(f.Name())
}

// sparseFile writes no zeros, of which most large cores consist.
type sparseFile struct {
	file *os.File
	size int64
}

func (s *sparseFile) Write(p []byte) (int, error) {
	var err error
	if bytes.Count(p, []byte{0}) == len(p) {
		err = s.file.Truncate(s.size + int64(len(p)))
	} else {
		_, err = s.file.WriteAt(p, s.size)
	}
	if err != nil {
		return 0, err
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *sparseFile) ReadAt(p []byte, off int64) (int, error) { return s.file.ReadAt(p, off) }
