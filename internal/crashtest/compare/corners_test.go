package compare_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
)

// corner crashes one of the small programs that each show one case.
func corner(t *testing.T, compiler, flags, file string) crashtest.Crash {
	t.Helper()
	b := crashtest.Build{
		Name: "corner-" + file, Language: "corners", Compiler: compiler, After: []string{compiler + " " + flags + " -o app corners/" + file},
	}
	crashtest.Need(t, compiler)
	return must(b.Crash(t.Context(), "crash"))(t)
}

func TestRemainsDoNotHideACallOfAbort(t *testing.T) {
	crash := corner(t, "rustc", "-g", "abort.rs")
	out := btfull(t, "--sysroot", t.TempDir(), crash.Core, crash.Executable).stdout
	if !strings.Contains(out, " in std::process::abort ") || strings.Contains(out, "memcmp") {
		t.Error(out)
	}
}

func TestAddressIsShownWithinAStatement(t *testing.T) {
	crash := corner(t, "gcc", "-g -O2", "midline.c")
	crashtest.Need(t, crash.Debugger())
	gdb := must(crash.GDB(t.Context(), "thread apply all -ascending bt"))(t)
	if diff := cmp.Diff(layout(gdb), layout(btfull(t, crash.Args()...).stdout)); diff != "" {
		t.Errorf("-gdb +btfull:\n%s", diff)
	}
}
