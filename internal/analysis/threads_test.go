package analysis

import (
	"bytes"
	"os"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
)

func TestNamesDoNotWaitForHundredsOfThreads(t *testing.T) {
	crashtest.Need(t, "gcc")
	crash, err := crashtest.Sized(t.Context(), manyThreads, 1)
	if err != nil {
		t.Fatal(err)
	}
	core, err := os.ReadFile(crash.Core)
	if err != nil {
		t.Fatal(err)
	}
	session := NewSession(Options{})
	if _, err := session.Add(t.Context(), []intake.File{{Name: "core", Data: bytes.NewReader(core)}}); err != nil {
		t.Fatal(err)
	}
	for detail, want := range []int{Names: firstThreads, Lines: manyThreads + 1} {
		r, err := session.Report(t.Context(), Detail(detail))
		if err != nil {
			t.Fatal(err)
		}
		if partial := want <= manyThreads; len(r.Threads) != want || !r.Threads[0].Crashed || partial != (len(r.Notices) > 0) {
			t.Errorf("detail %d: %d threads, want %d; notices %v", detail, len(r.Threads), want, r.Notices)
		}
	}
}
