package diagnose_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// findingsOf reads a crash, with or without the system's libraries.
func findingsOf(t *testing.T, crash crashtest.Crash, libraries bool, detail analysis.Detail) []report.Finding {
	t.Helper()
	open := func(path string) (intake.File, bool) {
		f, err := os.Open(path)
		if err != nil {
			return intake.File{}, false
		}
		t.Cleanup(func() { _ = f.Close() })
		size, err := f.Seek(0, io.SeekEnd)
		return intake.File{Name: path, Data: io.NewSectionReader(f, 0, size)}, err == nil
	}
	var options analysis.Options
	if libraries {
		options.InRoot = func(path string) (intake.File, bool) {
			if strings.HasPrefix(path, "/usr/lib/debug") {
				return intake.File{}, false // most people lack these
			}
			return open(filepath.Join(crash.Sysroot, path))
		}
	}
	var files []intake.File
	for _, path := range crash.Files() {
		f, ok := open(path)
		if !ok {
			t.Fatalf("cannot open %s", path)
		}
		files = append(files, f)
	}
	session := analysis.NewSession(options)
	if _, err := session.Add(t.Context(), files); err != nil {
		t.Fatal(err)
	}
	r, err := session.Report(t.Context(), detail)
	if err != nil {
		t.Fatal(err)
	}
	return r.Findings
}

// expectation is a scenario's one finding, or none where kind is empty.
type expectation struct{ scenario, kind, pattern string }

func (want expectation) check(t *testing.T, findings []report.Finding) {
	t.Helper()
	if want.kind == report.Deadlock { // a watchdog ends those
		findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return f.Kind == report.SentSignal && want.scenario != "snapshot" })
	}
	if want.kind == "" && len(findings) == 0 {
		return
	}
	if len(findings) != 1 || findings[0].Kind != want.kind || !regexp.MustCompile(want.pattern).MatchString(findings[0].Text) {
		t.Errorf("got %q, want %q matching %q", findings, want.kind, want.pattern)
	}
}

// program is a build of a directory in testdata by one command.
func program(name, dir string, arch crashtest.Arch, compiler, arguments string) crashtest.Build {
	driver := compiler
	if arch != crashtest.Native {
		driver = string(arch) + "-" + compiler
	}
	if arch == crashtest.I386 {
		arguments += " -Wl,--dynamic-linker=/usr/i686-linux-gnu/lib/ld-linux.so.2,--disable-new-dtags,-rpath,/usr/i686-linux-gnu/lib"
	}
	return crashtest.Build{
		Name: dir + "-" + name, Language: crashtest.Language(dir), Arch: arch, Compiler: compiler,
		After: []string{driver + " " + arguments},
	}
}

// try checks each scenario but those skipped: with all files, and with only the core and the executable.
func try(t *testing.T, b crashtest.Build, skipped string, wants []expectation) {
	t.Helper()
	for _, want := range wants {
		if slices.Contains(strings.Fields(skipped), want.scenario) {
			continue
		}
		t.Run(b.Name+"/"+want.scenario, func(t *testing.T) {
			t.Parallel()
			crashtest.Need(t, b.Tools()...)
			crash, err := b.Crash(t.Context(), want.scenario)
			if err != nil {
				t.Fatal(err)
			}
			t.Run("whole", func(t *testing.T) { want.check(t, findingsOf(t, crash, true, analysis.Lines)) })
			if !slices.Contains(strings.Fields(skipped), want.scenario+"/bare") {
				t.Run("bare", func(t *testing.T) { want.check(t, findingsOf(t, crash, false, analysis.Names)) })
			}
		})
	}
}

func TestFaultsAbortsAndMutexes(t *testing.T) {
	const cycle = `thread 1 .* waits for mutex \S+ <(vault|ledger)>, held by thread 2 .*; thread 2 .* <(vault|ledger)>, held by thread 1 `
	wants := []expectation{
		{"null", report.NullPointer, `in null: .* 0x18, an offset of 24 `},
		{"null-call", report.NullCall, `null pointer in main`},
		{"unmapped", report.Unmapped, `in poke .* 0x12345678`},
		{"non-canonical", report.NonCanonical, `414141414141`},
		{"read-only", report.ReadOnly, `in poke .* part of app`},
		{"guard", report.Protected, `in poke`},
		{"short-file", report.Unbacked, `in poke`},
		{"divide", report.DivisionByZero, `division by zero`},
		{"overflow", report.StackOverflow, `stack overflow.* past the end of its stack of \d+ KiB`},
		{"thread-overflow", report.StackOverflow, `stack overflow.* past the end of its stack of 12\d KiB`},
		{"assert", report.Assertion, "faults.c:\\d+: main: Assertion `sink == 8' failed"},
		{"double-free", report.DoubleFree, `free\(\): double free detected in tcache 2$`},
		{"bad-free", report.HeapError, `free\(\): invalid pointer$`},
		{"smash", report.StackSmashing, `stack smashing detected`},
		{"raised-again", report.NullPointer, `in null: .* offset of 24 `},
		{"altstack", report.NullPointer, `offset of 24 .* signal handler`},
		{"killed", report.SentSignal, `SIGSEGV was sent by another process, PID \d+`},
		{"deadlock", report.Deadlock, cycle},
		{"inheriting", report.Deadlock, cycle},
		{"read-write", report.Deadlock, `thread 1 .* read-write lock \S+ <rates>, held by thread 2 .* <prices>, held by thread 1 `},
		{"relock", report.Deadlock, `<vault>, held by that same thread`},
		{"wait", report.MutexWait, `<vault> is held by thread 1 .* awaited by thread 2 `},
		{"abandoned", report.AbandonedMutex, `no longer in the process`},
		{"healthy", "", ""},
		{"raise", "", ""},
	}
	const flags = "-g -O1 -w -pthread -fstack-protector-strong -o app faults/faults.c"
	// qemu records neither a signal's code nor its sender.
	const emulated = "short-file killed inheriting"
	try(t, program("x86-64", "faults", crashtest.Native, "gcc", flags), "", wants)
	try(t, program("i386", "faults", crashtest.I386, "gcc", flags), "non-canonical", wants)
	try(t, program("aarch64", "faults", crashtest.AArch64, "gcc", flags), "divide read-write "+emulated, wants)
	try(t, program("thumb", "faults", crashtest.ARM, "gcc", flags), "non-canonical divide/bare "+emulated, wants)
	try(t, program("arm-static", "faults", crashtest.ARM, "gcc", flags+" -marm -static"), "non-canonical read-write "+emulated, wants)

	try(t, program("unprotected", "faults", crashtest.Native, "gcc", flags+" -fno-stack-protector"), "", []expectation{
		{"smash", report.StackSmashing, `in smash: its return address was overwritten with 0x7878787878787878`},
	})

	snapshot := program("gcore", "faults", crashtest.Native, "gcc", flags)
	snapshot.Gcore = true
	try(t, snapshot, "", []expectation{wants[4], wants[8], wants[9], wants[10], {"snapshot", report.Deadlock, cycle}, {"healthy", "", ""}})
	try(t, program("musl", "faults", crashtest.Native, "musl-gcc", flags+" -static"), "", []expectation{
		{"assert", report.Assertion, `assertion failed in main`}, {"healthy", "", ""},
	})
}

func TestExceptions(t *testing.T) {
	try(t, program("static", "throws", crashtest.Native, "g++", "-O2 -static -o app throws/throws.cc"), "", []expectation{
		{"own", report.Uncaught, `: bank::Overdrawn, what\(\): short by 12$`}, {"over", "", ""},
	})
	for name, arch := range map[string]crashtest.Arch{
		"x86-64": crashtest.Native, "i386": crashtest.I386, "aarch64": crashtest.AArch64, "arm": crashtest.ARM,
	} {
		skipped := "int/bare standard/bare" // the names of these types are in libstdc++
		if arch != crashtest.Native && arch != crashtest.I386 {
			skipped += " handling" // qemu records no thread pointer, and a catch block need leave none on the stack
		}
		try(t, program(name, "throws", arch, "g++", "-O1 -o app throws/throws.cc"), skipped, []expectation{
			{"own", report.Uncaught, `: bank::Overdrawn, what\(\): short by 12$`},
			{"rethrown", report.Uncaught, `: bank::Overdrawn, what\(\): short by 12$`},
			{"standard", report.Uncaught, `: std::out_of_range, what\(\): no such account$`},
			{"virtual", report.Uncaught, `: bank::Frozen, what\(\): by order$`},
			{"int", report.Uncaught, `: int$`},
			{"handling", report.Handling, `bank::Overdrawn`},
			{"over", "", ""},
		})
	}
}

func TestPanics(t *testing.T) {
	try(t, program("rust", "panics", crashtest.Native, "rustc", "--edition=2021 -Cpanic=abort -o app panics/panics.rs"),
		"", []expectation{
			{"altstack", report.StackOverflow, `stack overflow.* signal handler`},
			{"fixed", report.RustPanic, `: the till is empty$`},
			{"formatted", report.RustPanic, `: no scenario is formatted today$`},
		})
	try(t, program("go", "panics", crashtest.Native, "go", "build -o app panics/panics.go"), "", []expectation{
		{"error", report.GoPanic, `: the till is empty$`},
		{"int", report.GoPanic, `: -2$`},
		{"fatal", report.GoFatal, `fatal error`},
	})
}
