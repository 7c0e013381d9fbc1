package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/permalink"
)

// gather opens what one argument names: a file, a pipe, a link, or the files under a directory.
func gather(name string, stdin io.Reader) (files []intake.File, err error) {
	if name == "-" {
		return drain("standard input", stdin)
	}
	f, err := os.Open(name)
	if err != nil && permalink.Is(name) {
		return []intake.File{{Name: "the link", Data: strings.NewReader(name)}}, nil
	} else if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []intake.File{cached(name, f, info.Size())}, nil
	case !info.IsDir():
		return drain(name, f)
	}
	// The slash makes a link to a directory count as the directory.
	err = filepath.WalkDir(name+string(filepath.Separator), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			file := cached(path, closedFile(path), info.Size())
			file.Member = true
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

// closedFile is open only during a read: a folder may have more files than a process may open.
type closedFile string

func (name closedFile) ReadAt(p []byte, off int64) (int, error) {
	f, err := os.Open(string(name))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.ReadAt(p, off)
}

// drain copies a stream to scratch storage, as dumps are not read in order.
func drain(name string, stream io.Reader) ([]intake.File, error) {
	scratch, err := host{}.NewScratch()
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(scratch, io.LimitReader(stream, intake.MaxInflated+1))
	if err == nil && size > intake.MaxInflated {
		err = fmt.Errorf("longer than the limit of %d GiB", intake.MaxInflated>>30)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return []intake.File{cached(name, scratch, size)}, nil
}

func cached(name string, data io.ReaderAt, size int64) intake.File {
	return intake.File{Name: filepath.ToSlash(name), Data: intake.NewCache(io.NewSectionReader(data, 0, size))}
}

// openLocal opens regular files alone: a path out of a dump may name a pipe or a device.
func openLocal(name string) (intake.File, bool) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return intake.File{}, false
	}
	f, err := os.Open(name)
	if err != nil {
		return intake.File{}, false
	}
	return cached(name, f, info.Size()), true
}

// root is a directory that stands for the crashed machine's "/".
type root string

// open follows links as that machine would, so that an absolute one stays inside the root.
func (r root) open(name string) (intake.File, bool) {
	resolved, ok := intake.Resolve(name, func(path string) string {
		target, _ := os.Readlink(filepath.Join(string(r), path))
		return target
	})
	if !ok {
		return intake.File{}, false
	}
	f, ok := openLocal(filepath.Join(string(r), resolved))
	f.Name = resolved
	return f, ok
}
