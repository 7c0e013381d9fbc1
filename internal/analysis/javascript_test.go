package analysis_test

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

// nodeCrash is a session on a core of Node.js.
type nodeCrash struct {
	*analysis.Session
	*report.Report
	core string
	read *atomic.Int64
}

type countedFile struct {
	io.ReaderAt
	read *atomic.Int64
}

func (f countedFile) ReadAt(p []byte, off int64) (int, error) {
	f.read.Add(int64(len(p)))
	return f.ReaderAt.ReadAt(p, off)
}

// openNode crashes a Node.js. change may replace each of its files, or withhold it with nil.
func openNode(t *testing.T, node, args string, change func(path string, data blob.Reader) blob.Reader) nodeCrash {
	t.Helper()
	crash, err := crashtest.Node(t.Context(), node, strings.Fields(args)...)
	if err != nil {
		t.Fatal(err)
	}
	c := nodeCrash{core: crash.Core, read: new(atomic.Int64)}
	open := func(path string) (intake.File, bool) {
		f, err := os.Open(path)
		if err != nil {
			return intake.File{}, false
		}
		t.Cleanup(func() { _ = f.Close() })
		size, _ := f.Seek(0, io.SeekEnd)
		var data blob.Reader = io.NewSectionReader(f, 0, size)
		if path == crash.Core {
			data = io.NewSectionReader(countedFile{f, c.read}, 0, size)
		} else if change != nil {
			data = change(path, data)
		}
		return intake.File{Name: path, Data: data}, data != nil
	}
	c.Session = analysis.NewSession(analysis.Options{InRoot: open})
	core, _ := open(crash.Core)
	if _, err = c.Add(t.Context(), []intake.File{core}); err == nil {
		c.Report, err = c.Session.Report(t.Context(), analysis.Lines)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// agreesWithV8 compares the callers of the script's function die with those in its Error().stack.
func (c nodeCrash) agreesWithV8(t *testing.T) {
	t.Helper()
	stack, err := os.ReadFile(filepath.Join(filepath.Dir(c.core), "stack"))
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	for _, m := range regexp.MustCompile(`(?m)^ +at (?:[^(\n]*? \()?(.*)(:\d+:\d+)\)?$`).FindAllStringSubmatch(string(stack), -1) {
		if strings.Contains(m[1], "=>") {
			m[1] = "<data URL>"
		}
		want = append(want, m[1]+m[2])
	}
	for _, f := range c.Threads[0].Frames[c.frame(t, "die"):] {
		if f.Kind != "" && f.File != "" {
			got = append(got, f.File+f.Position())
		}
	}
	if len(want) < 12 {
		t.Fatalf("the oracle has too few frames:\n%s", stack)
	}
	if diff := gocmp.Diff(want[1:], got[1:]); diff != "" {
		t.Errorf("-V8 +btfull:\n%s", diff)
	}
}

func (c nodeCrash) frame(t *testing.T, function string) int {
	t.Helper()
	i := slices.IndexFunc(c.Threads[0].Frames, func(f report.Frame) bool { return f.Function == function })
	if i < 0 {
		t.Fatalf("no frame of %s in:\n%s", function, textOf(c.Report))
	}
	return i
}

func textOf(r *report.Report) string {
	var text strings.Builder
	_ = r.WriteText(&text, true)
	return text.String()
}

func TestJavaScript(t *testing.T) {
	if !crashtest.KernelWritesCores() {
		t.Skip("gcore would write out the gigabytes that V8 reserves")
	}
	for node := range strings.FieldsSeq(cmp.Or(os.Getenv("BTFULL_NODES"), "node")) {
		crashtest.Need(t, node)
		out, err := exec.Command(node, "-p", "parseInt(process.versions.node) + ' ' + process.execPath").Output()
		major, path, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
		if err != nil {
			t.Fatal(err)
		}
		t.Run(major, func(t *testing.T) {
			if !slices.Contains([]string{"20", "22", "24"}, major) {
				t.Skip("this version of Node.js is not understood")
			}
			nodeStacks(t, path, major)
			t.Run("details", func(t *testing.T) { nodeDetails(t, path) })
			t.Run("without libc", func(t *testing.T) {
				openNode(t, path, "abort", func(path string, data blob.Reader) blob.Reader {
					if base := filepath.Base(path); !strings.Contains(base, "node") {
						return nil
					}
					return data
				}).agreesWithV8(t)
			})
			t.Run("unknown version", func(t *testing.T) { unknownV8(t, path) })
		})
	}
}

func nodeStacks(t *testing.T, node, major string) {
	cases := map[string]string{
		"abort": "", "abort OptimizeFunctionOnNextCall deoptimised": "", "heap": report.JSHeap,
		"uncaught": "TypeError: no such order: 17", "undefined": "uncaught JavaScript exception",
	}
	if major == "24" {
		cases["abort OptimizeMaglevOnNextCall"], cases["abort OptimizeMaglevOnNextCall deoptimised"] = "", ""
	}
	for args, finding := range cases {
		t.Run(args, func(t *testing.T) {
			c := openNode(t, node, args, nil)
			c.agreesWithV8(t)
			if got := fmt.Sprint(c.Findings); !strings.Contains(got, finding) || (finding == "") != (c.Findings == nil) {
				t.Errorf("findings: %s", got)
			}
			thread := c.Threads[0]
			for name, want := range map[string]string{
				"die": "interpreted", "leaf": "optimised inline", "inlined": "optimised inline", "optimised": "optimised",
				"map": "builtin", "Order": "interpreted", "baseline": "baseline",
			} {
				f := thread.Frames[c.frame(t, name)]
				if kind, _, inline := strings.Cut(want, " "); f.Kind != "JavaScript, "+kind || f.Inline != inline {
					t.Errorf("%s is not %s: %+v", name, want, f)
				}
			}
			for _, f := range thread.Frames {
				if f.Trust.Guessed() || f.Kind != "" && f.Function == "" {
					t.Errorf("guessed or unnamed: %+v", f)
				}
			}
			c.frame(t, "_start")
			if thread.End != report.EndOutermost {
				t.Errorf("the stack ends with %s", thread.End)
			}
			if own := c.OwnCode().First(thread.Frames); own != c.frame(t, "die")-1 {
				t.Errorf("the first own frame is #%d", own)
			}
		})
	}
}

func nodeDetails(t *testing.T, node string) {
	c := openNode(t, node, "abort", nil)
	full, err := c.WithValues(t.Context(), c.Report, func(*report.Thread, int) analysis.Values { return analysis.AllValues })
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`die (this=[Object], count=-42, ratio=1.5, text="hunter2\n", wide="żółw", rope="this is the start of a longer text34", ` +
			`slice="is the start of a longer text", nothing=undefined, list=[Array(2)], callback=[Function: die])`,
		"Order (this=[Order], n=7)", "| process.abort();", "| return leaf(n) + 1;", "[V8 entry]", "[V8 exit]", "[V8 construct]",
	} {
		if !strings.Contains(textOf(full), want) {
			t.Errorf("no %s in:\n%s", want, textOf(full))
		}
	}
	if read := c.read.Load(); read > 2<<20 {
		t.Errorf("%d bytes of the core were read", read)
	}
	i := c.frame(t, "inlined")
	if s := c.Source(t.Context(), &c.Threads[0], i); s == nil || s.Lines[c.Threads[0].Frames[i].Line-s.First] != "  return leaf(n) + 1;" {
		t.Errorf("source: %+v", s)
	}
	for _, values := range []bool{false, true} {
		shared, _ := permalink.Share(full, report.View{}, permalink.Choices{AllValues: values, CrashedOnly: true})
		text := textOf(shared)
		if strings.Contains(text, "hunter2") != values || strings.Contains(text, "return leaf") || strings.Contains(text, "f('latest')") {
			t.Errorf("shared, with values %t:\n%s", values, text)
		}
	}
}

// patched is a file with one byte changed.
type patched struct {
	blob.Reader
	at int64
	to byte
}

func (p patched) ReadAt(data []byte, off int64) (int, error) {
	n, err := p.Reader.ReadAt(data, off)
	if p.at >= off && p.at < off+int64(n) {
		data[p.at-off] = p.to
	}
	return n, err
}

func unknownV8(t *testing.T, node string) {
	c := openNode(t, node, "heap", func(path string, data blob.Reader) blob.Reader {
		if file, err := elf.Open(data, data.Size()); err == nil && strings.Contains(filepath.Base(path), "node") {
			symbols, _ := file.Symbols()
			if s, ok := symbols.Named("_ZN2v88internal7Version6major_E"); ok {
				segment := file.SegmentAt(s.Addr)
				return patched{data, int64(segment.Offset) + int64(s.Addr-segment.Addr), 99}
			}
		}
		return data
	})
	if text := textOf(c.Report); !strings.Contains(fmt.Sprint(c.Notices), "V8 99.") || !strings.Contains(text, "node::OOMErrorHandler") ||
		!strings.Contains(text, report.JSHeap) || strings.Contains(text, "orders.js:") {
		t.Errorf("%v\n%s", c.Notices, text)
	}
}
