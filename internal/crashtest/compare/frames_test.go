package compare_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/crashtest/compare"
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
