package intake

import (
	"bytes"
	"io"
	"os/exec"
	"testing"

	"pgregory.net/rapid"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/crashtest"
)

func pattern(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(i*i>>7) ^ byte(i>>12) ^ byte(i>>20)
	}
	return data
}

// slowReader counts its calls, as each costs a millisecond in a browser.
type slowReader struct {
	*bytes.Reader
	calls, ranges int
}

func (s *slowReader) ReadAt(p []byte, off int64) (int, error) {
	s.calls++
	return s.Reader.ReadAt(p, off)
}

func (s *slowReader) ReadRanges(ranges []blob.Range) (parts [][]byte, err error) {
	s.calls++
	s.ranges += len(ranges)
	for _, r := range ranges {
		part, _ := blob.Read(s.Reader, r.Off, r.Len)
		parts = append(parts, part)
	}
	return parts, nil
}

func TestCacheAndSpoolReadLikeTheirSource(t *testing.T) {
	data := pattern(300_001)
	rapid.Check(t, func(t *rapid.T) {
		open := func() (io.Reader, error) { return bytes.NewReader(data), nil }
		readers := []blob.Reader{
			NewCache(bytes.NewReader(data)), NewCache(&slowReader{Reader: bytes.NewReader(data)}),
			blob.Spool(open, int64(len(data)), new(blob.Heap)),
		}
		for range 8 {
			off, n := rapid.Int64Range(0, 310_000).Draw(t, "off"), rapid.Int64Range(1, 100_000).Draw(t, "n")
			want := data[min(off, int64(len(data))):min(off+n, int64(len(data)))]
			for i, r := range readers {
				blob.Prefetch(r, blob.Range{Off: n, Len: off / 4})
				got := make([]byte, n)
				count, err := r.ReadAt(got, off)
				if !bytes.Equal(got[:count], want) || (err == nil) != (count == len(got)) {
					t.Fatalf("reader %d gave %d bytes and %v", i, count, err)
				}
			}
		}
	})
}

func TestPrefetchMergesNearRanges(t *testing.T) {
	source := &slowReader{Reader: bytes.NewReader(pattern(4 << 20))}
	cache := NewCache(source)
	hints := []blob.Range{{Off: 3 << 20, Len: 10}, {Off: 0, Len: 100}, {Off: 20_000, Len: 100}}
	blob.Prefetch(cache, hints...)
	for _, r := range hints {
		if _, err := blob.Read(cache, r.Off, r.Len); err != nil {
			t.Fatal(err)
		}
	}
	if source.calls != 1 || source.ranges != 2 {
		t.Errorf("%d calls for %d ranges, want 1 for 2", source.calls, source.ranges)
	}
}

func TestCompressedFiles(t *testing.T) {
	data := pattern(9 << 20)
	for _, tool := range []string{"gzip", "zstd", "xz", "lz4"} {
		crashtest.Need(t, tool)
		cmd := exec.CommandContext(t.Context(), tool, "-1", "-c")
		cmd.Stdin = bytes.NewReader(data)
		packed, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{len(packed), len(packed) * 3 / 4} {
			f, err := Inflater{}.File(t.Context(), File{Data: bytes.NewReader(packed[:size])})
			if err != nil {
				t.Errorf("%s, %d bytes: %v", tool, size, err)
				continue
			}
			got, _ := io.ReadAll(blob.Stream(f.Data))
			if len(got) == 0 || !bytes.HasPrefix(data, got) || (len(got) == len(data)) != (size == len(packed)) {
				t.Errorf("%s, %d of %d bytes: gave %d bytes", tool, size, len(packed), len(got))
			}
		}
	}
}

func TestScanOfSmallReadsTakesFewSlowOnes(t *testing.T) {
	const size = 16 * blockPages * pageSize
	source := &slowReader{Reader: bytes.NewReader(pattern(size))}
	cache := NewCache(source)
	for off := int64(0); off < size; off += 5000 {
		if _, err := blob.Read(cache, off, 1); err != nil {
			t.Fatal(err)
		}
	}
	if source.calls != 17 {
		t.Errorf("%d reads of 16 blocks, want 17", source.calls)
	}
}
