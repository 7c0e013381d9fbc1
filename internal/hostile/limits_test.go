package hostile

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/wasm/sparse"
	"github.com/btfull/btfull/web"
)

// native is the page's handler without the browser.
type native struct {
	t       *testing.T
	handler http.Handler
	offered []intake.File
}

func newNative(t *testing.T) *native {
	e := &native{t: t}
	e.handler = web.NewHandler(analysis.NewSession(analysis.Options{Host: e}), func() []intake.File { return e.offered })
	return e
}

func (*native) InflateZlib(blob.Reader, int64) blob.Reader { return nil }

func (*native) NewScratch() (intake.Scratch, error) {
	return sparse.New(func(batch []byte) io.ReaderAt { return bytes.NewReader(bytes.Clone(batch)) }), nil
}

func (e *native) Add(paths ...string) string {
	e.offered = opened(e.t, paths)
	return e.Ask("/files", "") + e.Ask("/analyse/names", "") + e.Ask("/analyse/lines", "")
}

func (e *native) Ask(route, body string) string {
	_, answer := post(e.handler, route, body)
	return answer
}

func opened(t *testing.T, paths []string) (files []intake.File) {
	for _, path := range paths {
		f, err := os.Open(path)
		must(t, err)
		t.Cleanup(func() { must(t, f.Close()) })
		info, err := f.Stat()
		must(t, err)
		files = append(files, intake.File{Name: filepath.Base(path), Data: intake.NewCache(io.NewSectionReader(f, 0, info.Size()))})
	}
	return files
}

func TestLimits(t *testing.T) {
	for _, l := range Limits() {
		for _, n := range l.Sides() {
			t.Run(fmt.Sprint(l.Name, "/", n), func(t *testing.T) { l.Check(t, newNative(t), n) })
		}
	}
}

func reportOn(t *testing.T, e *coreEditor) (r *report.Report) {
	capped(t.Name(), func() {
		s := analysis.NewSession(analysis.Options{})
		added, err := s.Add(t.Context(), opened(t, e.files(t)))
		must(t, err)
		if r, err = s.Report(t.Context(), analysis.Lines); err != nil {
			t.Fatal(err, added.Refused)
		}
	})
	return r
}

func TestManyThreads(t *testing.T) {
	e := editCore(t, segfault(t))
	e.copyThread(100_000)
	r := reportOn(t, e)
	if groups := r.Groups(); len(r.Threads) != 100_001 || len(groups) != 1 || len(r.Threads[0].Frames) < 3 {
		t.Errorf("%d threads with %d different stacks", len(r.Threads), len(groups))
	}
}

func TestManyMappings(t *testing.T) {
	e := editCore(t, segfault(t))
	e.mapLibraries(70_000)
	capped(t.Name(), func() {
		if got := throughEngine(t, opened(t, e.files(t))...); got.report == nil || len(got.report.Modules) < 70_000 {
			t.Errorf("modules are missing: %s", got.messages)
		}
	})
}

func TestThreadsShareTheLimitOnFrames(t *testing.T) {
	const limit, least, copies = 2 << 20, 16, 1000
	e := editCore(t, crashtest.Get(t, "gcc-O2", "deep-overflow").Files())
	e.copyThread(copies)
	threads := reportOn(t, e).Threads
	whole := limit / len(threads[0].Frames)
	for i, thread := range threads {
		if cut := thread.End == report.EndFrameLimit; cut != (i >= whole) || len(thread.Frames) < least || i > whole && len(thread.Frames) > 2*least {
			t.Fatalf("thread %d, of which %d fit, has %d frames and ends with %q", i, whole, len(thread.Frames), thread.End)
		}
	}
}
