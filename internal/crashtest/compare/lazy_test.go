package compare_test

import (
	"os"
	"sync/atomic"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

type countedFile struct {
	file *os.File
	size int64
	read atomic.Int64
}

func (c *countedFile) Size() int64 { return c.size }

func (c *countedFile) ReadAt(p []byte, off int64) (int, error) {
	c.read.Add(int64(len(p)))
	return c.file.ReadAt(p, off)
}

// analyse returns a report of the files, and the first of them with its count.
func analyse(t *testing.T, detail analysis.Detail, paths ...string) (report.Report, *countedFile) {
	t.Helper()
	var files []intake.File
	for _, path := range paths {
		file := must(os.Open(path))(t)
		t.Cleanup(func() { _ = file.Close() })
		files = append(files, intake.File{Name: path, Data: &countedFile{file: file, size: must(file.Stat())(t).Size()}})
	}
	session := analysis.NewSession(analysis.Options{})
	must(session.Add(t.Context(), files))(t)
	return *must(session.Report(t.Context(), detail))(t), files[0].Data.(*countedFile)
}

func TestLittleOfALargeCoreIsRead(t *testing.T) {
	if os.Getenv("CI") != "true" && !crashtest.KernelWritesCores() {
		t.Skip("only the kernel writes a 5 GiB core as a sparse file")
	}
	r, core := analyse(t, analysis.Lines, crashtest.Get(t, "gcc-O2", "large").Files()...)
	t.Logf("read %d of %d bytes", core.read.Load(), core.size)
	if core.size < 5<<30 || !hasLinesOf(r, "main") {
		t.Fatalf("a core of %d bytes gave %+v", core.size, r.Threads)
	}
	if core.read.Load() > 1<<20 {
		t.Error("more than 1 MiB was read")
	}
}

// Python's stacks pass through its largest units, which makes this a hard case.
func TestLittleOfALargeDebugFileIsRead(t *testing.T) {
	crashtest.Need(t, crashtest.PythonPath, "/lib/x86_64-linux-gnu/libc.so.6")
	crash := must(crashtest.Python(t.Context()))(t)
	for _, test := range []struct {
		detail  analysis.Detail
		percent int64
	}{{analysis.Names, 10}, {analysis.Lines, 25}} {
		r, file := analyse(t, test.detail, crash.Executable, crash.Core, "/lib/x86_64-linux-gnu/libc.so.6")
		t.Logf("detail %d: read %d of %d bytes", test.detail, file.read.Load(), file.size)
		if !passesThrough(r, "_PyEval_EvalFrameDefault", test.detail == analysis.Lines) {
			t.Errorf("detail %d: no thread shows the interpreter's loop", test.detail)
		}
		if file.read.Load() > file.size*test.percent/100 {
			t.Errorf("detail %d: more than %d%% was read", test.detail, test.percent)
		}
	}
}

func passesThrough(r report.Report, function string, withLine bool) bool {
	for _, thread := range r.Threads {
		for _, frame := range thread.Frames {
			if frame.Function == function && (frame.Line > 0) == withLine {
				return true
			}
		}
	}
	return false
}
