package blob_test

import (
	"io"
	"testing"

	"github.com/btfull/btfull/internal/blob"
)

// untouched leaves its buffer alone, so that a large one takes no real memory.
type untouched struct{}

func (untouched) ReadAt(p []byte, _ int64) (int, error) { return len(p), nil }

func TestLimitOnOneTable(t *testing.T) {
	const limit = 1 << 30
	for n, want := range map[int64]int{limit: limit, limit + 1: 0} {
		if got, err := blob.Read(io.NewSectionReader(untouched{}, 0, 2*limit), 1, n); len(got) != want || (err == nil) != (want > 0) {
			t.Errorf("of %d bytes: %d, %v", n, len(got), err)
		}
	}
}
