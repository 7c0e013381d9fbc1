package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/crashtest/compare"
	"github.com/btfull/btfull/internal/report"
)

func againstGDB(t *testing.T, crash crashtest.Crash) compare.Result {
	t.Helper()
	crashtest.Need(t, crash.Debugger())
	gdb := must(crash.GDBThreads(t.Context()))(t)
	if len(gdb) == 0 {
		t.Fatalf("gdb finds no thread in %s", crash.Core)
	}
	ours := reportOf(t, crash.Args()...).Threads
	if crash.Twin != "" {
		gdb[0].ID = ours[0].ID
	}
	if !ours[0].Crashed || ours[0].ID != gdb[0].ID {
		t.Errorf("the first thread is LWP %d (crashed: %t), want the crashed LWP %d", ours[0].ID, ours[0].Crashed, gdb[0].ID)
	}
	return compare.Threads(gdb, ours)
}

func requireAgreement(t *testing.T, result compare.Result) {
	t.Helper()
	if result.Agreement() < compare.Required {
		t.Error(&result)
	} else {
		t.Log(&result)
	}
}

// Each build must agree by itself, and so must each overflow, whose thousands
// of equal frames would hide the rest.
func TestFramesAreGDBs(t *testing.T) {
	var mu sync.Mutex
	var total compare.Result
	t.Cleanup(func() { t.Log("without overflows:", total.Summary()) })
	for _, build := range crashtest.Builds() {
		t.Run(build.Name, func(t *testing.T) {
			t.Parallel()
			var shallow compare.Result
			for scenario := range strings.FieldsSeq(build.Scenarios) {
				crash := crashtest.Get(t, build.Name, scenario)
				title := "btfull " + strings.Join(crash.Args(), " ")
				result := againstGDB(t, crash)
				switch {
				case !strings.HasSuffix(scenario, "overflow"):
					shallow.Add(title, result)
				case result.Different > 0:
					t.Errorf("%s\n%v", title, &result)
				case scenario == "deep-overflow" && result.Same < 130_000:
					t.Errorf("the deep stack has only %d frames", result.Same)
				}
			}
			requireAgreement(t, shallow)
			mu.Lock()
			defer mu.Unlock()
			total.Add(build.Name, shallow)
		})
	}
}

func TestPythonFramesAreGDBs(t *testing.T) {
	t.Parallel()
	crashtest.Need(t, crashtest.PythonPath)
	requireAgreement(t, againstGDB(t, must(crashtest.Python(t.Context()))(t)))
}

// places returns the function, file and line of each frame that has a line.
func places(frames []report.Frame) []string {
	var list []string
	for _, f := range frames {
		if f.Line > 0 {
			list = append(list, fmt.Sprintf("%s at %s:%d", f.Function, f.File, f.Line))
		}
	}
	return list
}

// gdb cannot place a position-independent executable in qemu's cores, so its
// frames for the same program at a fixed address stand in.
func TestPIEUnderQEMU(t *testing.T) {
	for _, name := range []string{"aarch64-O2", "thumb-O2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixed := crashtest.Get(t, name, "library")
			crashtest.Need(t, fixed.Debugger())
			want := places(must(fixed.GDBThreads(t.Context()))(t)[0].Frames)
			build := must(crashtest.Named(name))(t)
			build.Name, build.Flags = name+"-pie", strings.Replace(build.Flags, "-no-pie", "-pie", 1)
			crash := must(build.Crash(t.Context(), "library"))(t)
			if diff := cmp.Diff(want, places(reportOf(t, crash.Args()...).Threads[0].Frames)); diff != "" || want == nil {
				t.Errorf("-gdb +btfull:\n%s", diff)
			}
		})
	}
}

// gdb is lost in ARM's plain signal frames, and in musl, which has no unwind
// tables. The program's source is the oracle.
func TestStacksGoOnWhereGDBIsLost(t *testing.T) {
	for name, want := range map[string]string{
		"thumb-O2/handler":      "item_cost with_tax total checkout on_reload handler main",
		"arm-O0-static/handler": "item_cost with_tax total checkout on_reload handler main",
		"thumb-O2/assert":       "refund asserts main",
		"musl/assert":           "refund asserts main",
		"musl-static/assert":    "refund asserts main",
		"musl/altstack":         "audit on_fault item_cost with_tax total checkout altstack main",
		"musl-static/altstack":  "audit on_fault item_cost with_tax total checkout altstack main",
	} {
		t.Run(name, func(t *testing.T) {
			build, scenario, _ := strings.Cut(name, "/")
			var got []string
			for _, frame := range reportOf(t, crashtest.Get(t, build, scenario).Args()...).Threads[0].Frames {
				if strings.HasPrefix(frame.File, "c/") {
					got = append(got, frame.Function)
				}
			}
			if !slices.Equal(got, strings.Fields(want)) {
				t.Errorf("got %v, want %s", got, want)
			}
		})
	}
}
