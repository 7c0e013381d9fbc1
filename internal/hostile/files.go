package hostile

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/btfull/btfull/internal/crashtest"
)

func fileLimits() []Limit {
	return []Limit{{
		Name: "archives inside one another", At: 6, Alone: true, within: "SIGSEGV", past: "limit of 6 archives",
		files: layered(func(t *testing.T, w io.Writer, inner []byte) { writeTar(t, w, 1, inner) }),
	}, {
		Name: "layers of compression", At: 6, refused: true, within: "SIGSEGV", past: "limit of 6 layers",
		files: layered(func(t *testing.T, w io.Writer, inner []byte) {
			packer := gzip.NewWriter(w)
			_, err := packer.Write(inner)
			must(t, err)
			must(t, packer.Close())
		}),
	}, {
		Name: "expansion", At: 256 << 30, Large: true, refused: true, within: "SIGSEGV", past: "limit of 256 GiB",
		files: func(t *testing.T, n int) []string { return zstdCore(t, 17, n) },
	}, {
		Name: "files in an archive", At: 2_000_000, Large: true, refused: true, within: "SIGSEGV", past: "limit of 2000000 files",
		files: func(t *testing.T, n int) []string {
			var archive strings.Builder
			packer, err := zstd.NewWriter(&archive, zstd.WithEncoderLevel(zstd.SpeedFastest))
			must(t, err)
			writeTar(t, packer, n, read(t, segfault(t)[0]))
			must(t, packer.Close())
			return written(t, "many.tar.zst", archive.String())
		},
	}, {
		Name: "zstd window in bits", At: 29, Large: true, refused: true, within: "SIGSEGV", past: "limit of 512 MiB on a zstd window",
		files: func(t *testing.T, n int) []string { return zstdCore(t, n, 1<<30) },
	}, {
		Name: "xz dictionary in MiB", At: 128, refused: true, within: "SIGSEGV", past: "dictionary size 201326592 exceeds",
		files: func(t *testing.T, n int) []string {
			crashtest.Need(t, "xz")
			packed, err := crashtest.Command(t.Context(), "xz", "-cT1", fmt.Sprintf("--lzma2=preset=0,mf=hc3,dict=%dMiB", n), segfault(t)[0]).Output()
			must(t, err)
			return written(t, "core.xz", string(packed))
		},
	}, {
		Name: "source file", At: 64 << 20, Large: true, within: "the first line", past: "larger than the limit of 64 MiB",
		files: func(t *testing.T, n int) []string {
			return append(written(t, "trace", gdbTrace("f ()")), written(t, "a.c", padded("the first line\n", "int i;\n", "", n))...)
		},
	}, {
		Name: "addresses", At: 10_000, Alone: true, within: "0xabcdef", past: "limit of 10000 addresses",
		files: func(t *testing.T, _ int) []string { return segfault(t)[1:] },
		route: "/binaries", body: func(n int) string { return strings.Repeat("1 ", n-1) + "abcdef" },
	}, {
		Name: "binaries described", At: 20, Alone: true, route: "/binaries", body: func(int) string { return "" },
		within: "copy-0 ", past: "1 more file not described",
		files: func(t *testing.T, n int) (paths []string) {
			for program := string(read(t, segfault(t)[1])); n > 0; n-- {
				// Files with one build id count once.
				before, after, _ := strings.Cut(program, "\x03\x00\x00\x00GNU\x00")
				paths = append(paths, written(t, fmt.Sprint("copy-", n-1), fmt.Sprintf("%s\x03\x00\x00\x00GNU\x00%02d%s", before, n, after[2:]))...)
			}
			return paths
		},
	}}
}

// segfault returns the paths of a small core and its program.
func segfault(t *testing.T) []string { return crashtest.Get(t, "gcc-O2", "segfault").Files() }

// layered wraps a core n times.
func layered(wrap func(t *testing.T, w io.Writer, inner []byte)) func(*testing.T, int) []string {
	return func(t *testing.T, n int) []string {
		data := read(t, segfault(t)[0])
		for range n {
			var outer bytes.Buffer
			wrap(t, &outer, data)
			data = outer.Bytes()
		}
		return written(t, "layered", string(data))
	}
}

// writeTar writes an archive of count files, all empty but the last.
func writeTar(t *testing.T, w io.Writer, count int, last []byte) {
	archive := tar.NewWriter(w)
	for i := range count - 1 {
		must(t, archive.WriteHeader(&tar.Header{Name: fmt.Sprintf("usr/share/%d/%d.png", i/1000, i)}))
	}
	must(t, archive.WriteHeader(&tar.Header{Name: "core", Size: int64(len(last))}))
	_, err := archive.Write(last)
	must(t, err)
	must(t, archive.Close())
}

// zstdCore writes a core that zeros fill up to a size, which would take an encoder minutes. See RFC 8878.
func zstdCore(t *testing.T, windowBits, size int) []string {
	const blockSize, raw, repeated, last = 128 << 10, 0, 2, 1
	core, packed := read(t, segfault(t)[0]), []byte{0x28, 0xb5, 0x2f, 0xfd, 0, byte(windowBits-10) << 3}
	block := func(kind, size int, content ...byte) {
		packed = append(append(packed, byte(size<<3|kind), byte(size>>5), byte(size>>13)), content...)
	}
	for at := 0; at < len(core); at += blockSize {
		block(raw, min(len(core)-at, blockSize), core[at:min(len(core), at+blockSize)]...)
	}
	for left := size - len(core); left > 0; left -= blockSize {
		block(repeated, min(left, blockSize), 0)
	}
	block(raw|last, 0)
	return written(t, "core.zst", string(packed))
}
