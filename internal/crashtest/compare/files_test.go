package compare_test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	return must(os.ReadFile(path))(t)
}

func write(t *testing.T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// alone returns arguments with which btfull sees the files and none of this machine's.
func alone(t *testing.T, files ...string) []string {
	t.Helper()
	return append([]string{"--sysroot", t.TempDir()}, files...)
}

func buildID(t *testing.T, path string) string {
	t.Helper()
	return must(crashtest.BuildID(path))(t)
}

func hasLinesOf(r report.Report, function string) bool {
	return slices.ContainsFunc(r.Threads[0].Frames, func(f report.Frame) bool { return f.Function == function && f.Line > 0 })
}

func requireText(t *testing.T, out outcome, status int, words ...string) {
	t.Helper()
	if out.status != status {
		t.Errorf("exit status %d, want %d: %s", out.status, status, out.stderr)
	}
	for _, word := range words {
		if text := out.stdout + out.stderr; !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			t.Errorf("the output lacks %q:\n%s", word, text)
		}
	}
}

func TestNamesAndOrderOfFilesDoNotMatter(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "library")
	want := reportOf(t, alone(t, crash.Files()...)...)
	if !hasLinesOf(want, "main") || !hasLinesOf(want, "stock_each") {
		t.Fatalf("frames are missing: %+v", want.Threads)
	}
	dir := t.TempDir()
	core := write(t, dir, "app", read(t, crash.Core))
	app := write(t, dir, "libstock.so", read(t, crash.Executable))
	library := write(t, dir, "core", read(t, crash.Libraries[0]))
	for _, files := range [][]string{{core, app, library}, {library, app, core}, {app, core, library, app}, {dir}} {
		if diff := cmp.Diff(want.Threads, reportOf(t, alone(t, files...)...).Threads); diff != "" {
			t.Errorf("%v:\n%s", files, diff)
		}
	}
}

func TestCoreAloneFindsTheMachinesFiles(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "library")
	if !hasLinesOf(reportOf(t, crash.Core), "stock_each") {
		t.Error("the library was not found under /")
	}
	if hasLinesOf(reportOf(t, alone(t, crash.Core)...), "stock_each") {
		t.Error("the library was found outside the sysroot")
	}
}

func TestAnotherBuildIsRefusedWithBothIDs(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "segfault")
	other := crashtest.Get(t, "gcc-O0", "segfault").Executable
	args := alone(t, crash.Core, other)
	requireText(t, btfull(t, args...), 0, buildID(t, crash.Executable), buildID(t, other))
	for _, frame := range reportOf(t, args...).Threads[0].Frames {
		if frame.Function != "" || frame.Line != 0 {
			t.Errorf("a frame was named from the wrong build: %+v", frame)
		}
	}
	if !hasLinesOf(reportOf(t, append(args, crash.Executable)...), "checkout") {
		t.Error("the wrong build kept the right one out")
	}
}

func TestDebugFileIsMatchedByBuildID(t *testing.T) {
	crash := crashtest.Get(t, "build-id", "library")
	app := write(t, t.TempDir(), "app", read(t, crash.Executable))
	if hasLinesOf(reportOf(t, alone(t, crash.Core, app)...), "main") {
		t.Fatal("the stripped file has lines")
	}
	debug := read(t, crash.DebugFiles[0])
	if !hasLinesOf(reportOf(t, alone(t, write(t, t.TempDir(), "notes.txt", debug), crash.Core, app)...), "main") {
		t.Error("a renamed debug file was not used")
	}
	root, id := t.TempDir(), buildID(t, app)
	dir := filepath.Join(root, "usr/lib/debug/.build-id", id[:2])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, dir, id[2:]+".debug", debug)
	if !hasLinesOf(reportOf(t, "--sysroot", root, crash.Core, app), "main") {
		t.Error("the sysroot's debug file was not used")
	}
}

func TestDebuglinkIsFollowedAndChecked(t *testing.T) {
	crash := crashtest.Get(t, "debuglink", "library")
	dir := t.TempDir()
	args := alone(t, crash.Core, write(t, dir, "app", read(t, crash.Executable)))
	write(t, dir, "app.debug", read(t, crash.DebugFiles[0]))
	if !hasLinesOf(reportOf(t, args...), "main") {
		t.Error("the debug file beside the executable was not used")
	}
	write(t, dir, "app.debug", append(read(t, crash.DebugFiles[0]), 0))
	if hasLinesOf(reportOf(t, args...), "main") {
		t.Error("a debug file with another checksum was used")
	}
}

func TestBadFileIsNamedAndCostsOnlyItself(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "segfault")
	for name, test := range map[string]struct {
		data  []byte
		cause string
	}{
		"first.bin":  {nil, "empty"},
		"second.bin": {read(t, crash.Core)[:40], "cut"},
		"third.bin":  {read(t, crash.Core)[:200], "cut"},
		"fourth.bin": {read(t, crash.Executable)[:100], "cut"},
		"fifth.bin":  {[]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"), "not "},
	} {
		path := write(t, t.TempDir(), name, test.data)
		requireText(t, btfull(t, path), 1, name, test.cause)
		requireText(t, btfull(t, append(crash.Args(), path)...), 0, name, test.cause, "in checkout (")
	}
}

func TestCutCoreShowsWhatIsLeft(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "segfault")
	core := read(t, crash.Core)
	if !crashtest.KernelWritesCores() {
		t.Skip("gcore writes the threads last, so nothing would be left")
	}
	cut := write(t, t.TempDir(), "half.core", core[:len(core)/2])
	requireText(t, btfull(t, cut, crash.Executable), 0, "half.core", "cut", "item_cost")
}

func TestOtherArchitectureIsNamed(t *testing.T) {
	core := read(t, crashtest.Get(t, "gcc-O2", "segfault").Core)
	const machineOffset = 18
	for machine, name := range map[elf.Machine]string{elf.EM_RISCV: "RISC", elf.EM_MIPS: "MIPS", elf.EM_S390: "390"} {
		binary.LittleEndian.PutUint16(core[machineOffset:], uint16(machine))
		dir := t.TempDir()
		out := btfull(t, write(t, dir, "core", core))
		out.stderr = strings.ReplaceAll(out.stderr, dir, "")
		requireText(t, out, 1, name)
	}
}

func TestExitStatus(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "segfault")
	requireText(t, btfull(t), 2, "usage")
	requireText(t, btfull(t, "--no-such-flag", crash.Core), 2, "no-such-flag")
	requireText(t, btfull(t, filepath.Join(t.TempDir(), "absent")), 1, "absent")
	requireText(t, btfull(t, crash.Executable), 1, "core")
	requireText(t, btfull(t, crash.Core), 0, "SIGSEGV")
}

func TestCoreOnStandardInput(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "segfault")
	cmd := crashtest.Command(t.Context(), "btfull", "-", crash.Executable)
	cmd.Stdin = strings.NewReader(string(read(t, crash.Core)))
	if diff := cmp.Diff(btfull(t, crash.Core, crash.Executable).stdout, string(must(cmd.Output())(t))); diff != "" {
		t.Errorf("-file +pipe:\n%s", diff)
	}
}
