package analysis

import (
	"bytes"
	"os"
	"testing"

	"github.com/btfull/btfull/internal/intake"
)

func TestNoFileIsAskedForWhereNoneWouldBeRead(t *testing.T) {
	for name, asks := range map[string]bool{"apple.txt": false, "apple-ips.txt": false, "kernel.txt": false, "asan-bare.txt": true} {
		text, err := os.ReadFile("../trace/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		session := NewSession(Options{})
		if _, err := session.Add(t.Context(), []intake.File{{Name: name, Data: bytes.NewReader(text)}}); err != nil {
			t.Fatal(err)
		}
		r, err := session.Report(t.Context(), Lines)
		if err != nil {
			t.Fatal(err)
		}
		if needs := r.Needs(); len(needs) > 0 != asks || len(r.Modules) == 0 {
			t.Errorf("%s: %d of %d modules are asked for", name, len(needs), len(r.Modules))
		}
	}
}
