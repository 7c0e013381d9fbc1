package intake

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/btfull/btfull/internal/blob"
)

const zipEncrypted = 1

// zip reads the directory at the end of a zip file or APK.
func (l *listing) zip(data blob.Reader) error {
	reader, err := zip.NewReader(data, data.Size())
	if errors.Is(err, zip.ErrFormat) {
		return errors.New("the list of files at the end of a zip is not there; was it cut off?")
	} else if err != nil {
		return err
	}
	reader.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var unreadable error
	for _, f := range reader.File {
		var content blob.Reader
		var link []byte
		name, size := strings.ReplaceAll(f.Name, `\`, "/"), int64(min(f.UncompressedSize64, MaxInflated+1))
		open := func() (io.Reader, error) { return f.Open() }
		switch {
		case f.Mode().IsDir():
		case f.Flags&zipEncrypted != 0:
			unreadable = fmt.Errorf("%s has a password; %w", name, errUnpackFirst)
		case f.Method != zip.Store && f.Method != zip.Deflate:
			unreadable = fmt.Errorf("%s is compressed by method %d, not by deflate; %w", name, f.Method, errUnpackFirst)
		case f.Mode()&fs.ModeSymlink != 0:
			if target, err := open(); err == nil {
				link, _ = io.ReadAll(io.LimitReader(target, maxPath))
			}
		case f.Method == zip.Store:
			content = &stored{size, sync.OnceValue(func() blob.Reader {
				at, err := f.DataOffset()
				if err != nil {
					at = data.Size()
				}
				return blob.Slice(data, at, size)
			})}
			if strings.HasSuffix(l.archive.Name, ".apk") && strings.HasSuffix(name, ".so") {
				at, _ := f.DataOffset()
				l.entries = append(l.entries, entry{path: "/" + LibraryAt(uint64(at)), link: cleanPath(name)})
			}
		default:
			content = l.packed(name, size, open)
		}
		if err := l.add(name, content, string(link)); err != nil {
			return err
		}
	}
	return unreadable
}

// LibraryAt is the alias of the library at an offset in an APK, which is all that some tombstones know of it.
func LibraryAt(offset uint64) string { return fmt.Sprintf("library at %#x", offset) }

// stored is a member that is read in place. Finding that place takes a read of its own.
type stored struct {
	size int64
	data func() blob.Reader
}

func (s *stored) Size() int64                             { return s.size }
func (s *stored) ReadAt(p []byte, off int64) (int, error) { return s.data().ReadAt(p, off) }
