package sparse

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestReadsWhatWasWrittenAndStoresNoZeroPages(t *testing.T) {
	stored := 0
	b := New(func(batch []byte) io.ReaderAt {
		stored += len(batch)
		return bytes.NewReader(slices.Clone(batch))
	})
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var written []byte
	for i := range 400 {
		part := make([]byte, random.IntN(400_000))
		if i%3 == 0 {
			_, _ = source.Read(part)
		}
		if _, err := b.Write(part); err != nil {
			t.Fatal(err)
		}
		written = append(written, part...)

		off := random.IntN(len(written))
		got := bytes.Repeat([]byte{1}, random.IntN(900_000))
		n, err := b.ReadAt(got, int64(off))
		want := written[off:min(off+len(got), len(written))]
		if !bytes.Equal(got[:n], want) || (err != nil) != (n < len(got)) {
			t.Fatalf("%d bytes at %d: got %d bytes, error %v", len(got), off, n, err)
		}
	}
	if all, err := io.ReadAll(io.NewSectionReader(b, 0, int64(len(written)))); err != nil || !bytes.Equal(all, written) {
		t.Errorf("the whole differs; error %v", err)
	}
	if stored < 2*batchSize || stored > len(written)*2/5 {
		t.Errorf("stored %d bytes of %d, of which a third are not zero", stored, len(written))
	}
}
