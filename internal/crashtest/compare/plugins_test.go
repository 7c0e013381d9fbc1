package compare_test

import (
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
)

// Python calls its extension modules through pointers, and they call it back.
func TestOwnFramesBetweenMissingPlugins(t *testing.T) {
	crashtest.Need(t, crashtest.PythonPath)
	crash := must(crashtest.Python(t.Context()))(t)
	alone := reportOf(t, "--sysroot", t.TempDir(), crash.Core, crash.Executable)
	if count, _ := recoveryOf(reportOf(t, crash.Args()...), alone.Threads); count.found != count.wanted || count.invented > 0 {
		t.Error(count)
	}
}
