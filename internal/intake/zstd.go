package intake

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"

	"github.com/btfull/btfull/internal/blob"
)

// See RFC 8878.
const (
	zstdMagic       = "\x28\xb5\x2f\xfd"
	skippableMagic  = "\x2a\x4d\x18"
	blockHeaderSize = 3
	blockRLE        = 1
	maxBlockSize    = 128 << 10
	minWindowLog    = 10
	// maxWindowLog is the decoder's own limit, four times what "zstd --long" uses.
	maxWindowLog = 29
)

// unzstd decodes frame after frame, and keeps long runs of zeros from the decoder.
// They are most of a large core: 2 GiB of them take 1 s this way in wasm and 11 s
// through the library alone, and 0.25 s against 2.6 s natively.
func unzstd(dst io.Writer, src *bufio.Reader) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	for {
		raw, err := src.Peek(zstd.HeaderMaxSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if blob.IsZero(raw) { // the end, or tar's padding
			return nil
		}
		var header zstd.Header
		if err := header.Decode(raw); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, src, int64(header.HeaderSize)+int64(header.SkippableSize)); err != nil {
			return noEOF(err)
		}
		if !header.Skippable {
			if err := decodeFrame(decoder, &header, dst, src); err != nil {
				return err
			}
		}
	}
}

func decodeFrame(decoder *zstd.Decoder, header *zstd.Header, dst io.Writer, src *bufio.Reader) error {
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	windowLog := max(bits.Len64(max(window, 1)-1), minWindowLog)
	switch {
	case header.DictionaryID != 0:
		return zstd.ErrUnknownDictionary
	case windowLog > maxWindowLog:
		return fmt.Errorf("%w of %d MiB on a zstd window: unpack it first, with zstd -d --long=31", ErrLimit, 1<<maxWindowLog>>20)
	}
	if head, ok := dst.(*headWriter); ok {
		// The decoder allocates its whole window, but nothing in a head refers back further than that is long.
		windowLog = min(windowLog, bits.Len(uint(head.limit+innerBlock+maxBlockSize)))
	}
	// The decoder will not see every block, so its header has no size and no checksum.
	f := &frame{
		src: src, dst: dst, sum: newXXH64(), window: 1 << windowLog, checked: header.HasCheckSum,
		header: append([]byte(zstdMagic), 0, byte(windowLog-minWindowLog)<<3),
	}
	if err := decoder.Reset(f); err != nil {
		return err
	}
	if _, err := decoder.WriteTo(f); err != nil {
		return err
	}
	switch {
	case !f.last:
		return io.ErrUnexpectedEOF
	case header.HasFCS && header.FrameContentSize != f.sum.size:
		return zstd.ErrFrameSizeMismatch
	case !header.HasCheckSum:
		return nil
	}
	var sum [4]byte
	if _, err := io.ReadFull(src, sum[:]); err != nil {
		return noEOF(err)
	}
	if binary.LittleEndian.Uint32(sum[:]) != uint32(f.sum.sum()) {
		return zstd.ErrCRCMismatch
	}
	return nil
}

// frame stands on both sides of the decoder, which writes each block before it
// reads the next. Once its whole window is zeros, a further block of zeros
// changes nothing that a later block can refer to, and goes around it.
type frame struct {
	src    *bufio.Reader
	dst    io.Writer
	sum    *xxh64
	window int64
	// checked says that the frame ends with a checksum.
	checked bool

	header []byte // what is left of the frame's
	left   int    // bytes left of this block
	last   bool
	zeros  int64 // how many end the output so far
}

func (f *frame) Read(p []byte) (int, error) {
	if len(f.header) > 0 {
		n := copy(p, f.header)
		f.header = f.header[n:]
		return n, nil
	}
	for f.left == 0 {
		if f.last {
			return 0, io.EOF
		}
		if err := f.nextBlock(); err != nil {
			return 0, err
		}
	}
	n, err := f.src.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, noEOF(err)
}

func (f *frame) nextBlock() error {
	raw, err := f.src.Peek(blockHeaderSize + 1)
	if len(raw) < blockHeaderSize {
		return noEOF(err)
	}
	fields := int(raw[0]) | int(raw[1])<<8 | int(raw[2])<<16
	size := fields >> 3
	f.last, f.left = fields&1 != 0, blockHeaderSize+size
	if fields>>1&3 != blockRLE {
		return nil
	}
	f.left = blockHeaderSize + 1
	if f.last || len(raw) < f.left || raw[blockHeaderSize] != 0 || f.zeros < f.window || size > maxBlockSize {
		return nil
	}
	_, _ = f.src.Discard(f.left) // They were peeked.
	f.left = 0
	return f.writeZeros(size)
}

func (f *frame) Write(p []byte) (int, error) {
	if blob.IsZero(p) {
		return len(p), f.writeZeros(len(p))
	}
	f.zeros = 0
	f.sum.write(p)
	return f.dst.Write(p)
}

func (f *frame) writeZeros(n int) error {
	f.zeros += int64(n)
	if f.checked {
		f.sum.writeZeros(n)
	} else {
		f.sum.size += uint64(n)
	}
	return blob.WriteZeros(f.dst, int64(n))
}
