package intake

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/base64"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

const (
	// magicSize is how many bytes tell one codec from another.
	magicSize = 16
	gzipMagic = "\x1f\x8b\x08"
	// maxApportLine is several times the 1 MiB block that apport encodes as a line.
	maxApportLine = 16 << 20
	// maxXZWindow is twice the dictionary of "xz -9".
	maxXZWindow = 128 << 20
)

// A codec writes what a stream holds. It returns [io.ErrUnexpectedEOF] if that was cut short.
type codec func(dst io.Writer, src *bufio.Reader) error

func hasMagic(head []byte, magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }

// codecFor returns what decodes a stream that starts with head, or nil.
func codecFor(head []byte) codec {
	switch {
	case hasMagic(head, gzipMagic):
		return gunzip
	case hasMagic(head, zstdMagic), len(head) > 4 && head[0]&0xf0 == 0x50 && hasMagic(head[1:], skippableMagic):
		return unzstd
	case hasMagic(head, "\xfd7zXZ\x00"):
		return pulled(func(r io.Reader) (io.Reader, error) { return xz.ReaderConfig{DictCap: maxXZWindow}.NewReader(r) })
	case hasMagic(head, "\x04\x22\x4d\x18"):
		return pulled(func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil })
	case hasMagic(head, "BZh") && len(head) > 4 && hasMagic(head[4:], "1AY&SY"):
		return pulled(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil })
	case hasMagic(head, "ProblemType: "):
		return apportCore
	default:
		return nil
	}
}

func pulled(open func(io.Reader) (io.Reader, error)) codec {
	return func(dst io.Writer, src *bufio.Reader) error {
		stream, err := open(src)
		if err == nil {
			// Hides lz4's WriteTo, which takes a cut for the end.
			_, err = io.Copy(dst, struct{ io.Reader }{stream})
		}
		return err
	}
}

// gunzip ignores what follows the last member, as gzip does: tar pads it with zeros.
func gunzip(dst io.Writer, src *bufio.Reader) error {
	for stream := new(gzip.Reader); ; {
		if err := stream.Reset(src); err != nil {
			return noEOF(err)
		}
		stream.Multistream(false)
		if _, err := io.Copy(dst, struct{ io.Reader }{stream}); err != nil {
			return err
		}
		if next, _ := src.Peek(len(gzipMagic)); !hasMagic(next, gzipMagic) {
			return nil
		}
	}
}

func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// apportCore writes the core in one of Ubuntu's .crash files. The field's lines
// start with a space, are each base64, and together are one compressed stream.
func apportCore(dst io.Writer, src *bufio.Reader) error {
	lines := bufio.NewScanner(src)
	lines.Buffer(nil, maxApportLine)
	for lines.Scan() {
		if string(bytes.TrimRight(lines.Bytes(), " ")) != "CoreDump: base64" {
			continue
		}
		field := bufio.NewReader(&apportField{lines: lines})
		head, _ := field.Peek(magicSize)
		switch {
		case hasMagic(head, gzipMagic):
			return gunzip(dst, field)
		case hasMagic(head, zstdMagic):
			return unzstd(dst, field)
		default:
			return pulled(func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) })(dst, field)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return errors.New("an apport report with no CoreDump field")
}

type apportField struct {
	lines *bufio.Scanner
	rest  []byte
	err   error
}

func (a *apportField) Read(p []byte) (int, error) {
	for len(a.rest) == 0 {
		if a.err != nil {
			return 0, a.err
		}
		if !a.lines.Scan() || !hasMagic(a.lines.Bytes(), " ") {
			a.err = cmp.Or(a.lines.Err(), io.EOF)
			continue
		}
		line := bytes.TrimSpace(a.lines.Bytes())
		// The last line of a cut file may end inside a group of four.
		a.rest, a.err = base64.StdEncoding.AppendDecode(nil, line[:len(line)&^3])
	}
	n := copy(p, a.rest)
	a.rest = a.rest[n:]
	return n, nil
}
