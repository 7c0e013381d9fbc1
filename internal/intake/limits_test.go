package intake

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/blob"
)

func TestReadersShareTheirPages(t *testing.T) {
	const readers, size = 3, maxPages * pageSize / 2
	pages, data := new(Pages), pattern(size+readers)
	for i := range readers {
		want := data[i:][:size]
		cached := pages.Cache(&slowReader{Reader: bytes.NewReader(want)})
		for off := int64(0); off < size; off += pageSize {
			if got, err := blob.Read(cached, off, 64); err != nil || !bytes.Equal(got, want[off:][:64]) {
				t.Fatalf("reader %d at %d: %x, %v", i, off, got, err)
			}
		}
	}
	if len(pages.pages) != maxPages {
		t.Errorf("%d pages are kept", len(pages.pages))
	}
}

func TestAFileWithHolesIsOpenedWithoutReadingThoseBefore(t *testing.T) {
	for _, format := range []string{"gnu", "pax"} {
		source := &slowReader{Reader: bytes.NewReader(output(t,
			`for i in $(seq 10 59); do truncate -s 64K $i; seq $i >>$i; done; tar cS --format=`+format+` *`, nil))}
		files, err := Inflater{}.Members(t.Context(), File{Data: source})
		if err != nil || len(files) != 50 {
			t.Fatalf("%s: %d files, %v", format, len(files), err)
		}
		for _, f := range files {
			source.calls = 0
			got, err := io.ReadAll(blob.Stream(f.Data))
			if _, sparse := f.Data.(*packed); !sparse || err != nil || !bytes.HasSuffix(got, []byte(f.Name[1:]+"\n")) || source.calls > 10 {
				t.Fatalf("%s, %s: %d bytes in %d reads, %v", format, f.Name, len(got), source.calls, err)
			}
		}
	}
}

func TestDamagedMembersCountTowardsExpansion(t *testing.T) {
	damaged := output(t, "head -c 1000 /dev/zero | gzip", nil)
	damaged[len(damaged)-1]++
	f := File{Data: bytes.NewReader(damaged), tally: &tally{bytes: MaxInflated - 1500}}
	for _, past := range []bool{false, true} {
		if _, err := (Inflater{}).File(t.Context(), f); err == nil || errors.Is(err, ErrLimit) != past {
			t.Errorf("past the limit %t: %v", past, err)
		}
	}
}

func TestLimitOnTheStepsOfAPath(t *testing.T) {
	for _, n := range []int{maxSteps, maxSteps + 1} {
		path := strings.Repeat("/a", n)
		if got, ok := Resolve(path, func(string) string { return "" }); ok != (n == maxSteps) || ok && got != path {
			t.Errorf("%d steps: %q, %t", n, got, ok)
		}
	}
}
