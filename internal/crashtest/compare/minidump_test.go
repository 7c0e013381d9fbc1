package compare_test

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

// walkedByRustMinidump returns each thread's id and frames from an expected file.
func walkedByRustMinidump(text string) (lines []string) {
	thread := regexp.MustCompile(`^Thread .* tid: (\d+)`)
	frame := regexp.MustCompile(`^ ?\d+  ([^ !]+)(?:!(.*?))?(?: \[(\S+) : (\d+)(?: \+ 0x\w+)?\]| \+ 0x\w+)$`)
	for line := range strings.SplitSeq(text, "\n") {
		if match := thread.FindStringSubmatch(line); match != nil {
			lines = append(lines, match[1])
		} else if match := frame.FindStringSubmatch(line); match != nil {
			lines = append(lines, strings.Join(match[1:], "|"))
		} else if strings.Contains(line, "Found by: inlining") {
			lines[len(lines)-1] += " inline"
		}
	}
	return lines
}

func TestMinidumpsAgreeWithRustMinidump(t *testing.T) {
	for name, fault := range map[string]string{"windows-x86": "EXCEPTION_ACCESS_VIOLATION_WRITE 0x45", "macos-amd64": "EXC_BAD_ACCESS 0xffffffff80000042"} {
		base := crashtest.Sample(t, "minidump/"+name)
		r := reportOf(t, base+".dmp", base+".sym")
		var got []string
		for _, thread := range r.Threads {
			got = append(got, fmt.Sprint(thread.ID))
			for _, f := range thread.Frames {
				line := f.Module + "|" + f.Function + "||"
				if f.File != "" {
					line = fmt.Sprintf("%s|%s|%s|%d", f.Module, f.Function, path.Base(strings.ReplaceAll(f.File, `\`, "/")), f.Line)
				}
				if f.Inline {
					line += " inline"
				}
				got = append(got, line)
			}
		}
		if diff := cmp.Diff(walkedByRustMinidump(string(must(os.ReadFile(base+".expected.txt"))(t))), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if got := fmt.Sprint(r.Fault.Name, " ", *r.Fault.Address); got != fault {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestSymbolFilesOfOtherBuildsAndSystems(t *testing.T) {
	base, dir := crashtest.Sample(t, "minidump/windows-x86"), t.TempDir()
	symbols := must(os.ReadFile(base + ".sym"))(t)
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"crlf.sym":  {bytes.ReplaceAll(bytes.ReplaceAll(symbols, []byte("\r"), nil), []byte("\n"), []byte("\r\n")), `crt0.c:327` + "\n"},
		"other.sym": {bytes.Replace(symbols, []byte("5A9832E5"), []byte("00000000"), 1), "debug id is 00000000287241C1838ED98914E9B7FF1, but the test_app.exe that crashed has 5A9832E5"},
		"app.pdb":   {[]byte("Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00\x00\x00"), "dump_syms"},
		"app.dylib": {[]byte("\xcf\xfa\xed\xfe\x07\x00\x00\x01"), "dump_syms"},
	} {
		if err := os.WriteFile(filepath.Join(dir, name), c.content, 0o600); err != nil {
			t.Fatal(err)
		}
		if out := btfull(t, base+".dmp", filepath.Join(dir, name)); !strings.Contains(out.stdout+out.stderr, c.want) {
			t.Errorf("%s: %+v", name, out)
		}
	}
}

// stacksOf spells every thread's frames in the executable, in an order that does not depend on timing.
func stacksOf(r report.Report) (stacks []string) {
	for _, thread := range r.Threads {
		var text string
		for _, f := range thread.Frames {
			if f.Module == "app" {
				text += fmt.Sprintf("%v %s %s:%d\n", f.Offset, f.Function, f.File, f.Line)
			}
		}
		stacks = append(stacks, text)
	}
	slices.Sort(stacks[1:])
	return stacks
}

func TestLLDBMinidumpsAgreeWithCores(t *testing.T) {
	crashtest.Need(t, "lldb")
	for _, c := range [][3]string{{"gcc-O0", "threads", "clerks=6"}, {"g++-O2", "throw", "times=times@entry=3"}} {
		crash := crashtest.Get(t, c[0], c[1])
		dir := must(crashtest.Cached(c[0]+".minidump", []string{crash.Executable, c[1]}, func(dir string) error {
			save := "process save-core --plugin-name=minidump --style=stack " + filepath.Join(dir, "crash.dmp")
			return crashtest.Command(t.Context(), "lldb", "-b", "-o", "run "+c[1], "-k", save, "-k", "quit", crash.Executable).Run()
		}))(t)
		files := append([]string{filepath.Join(dir, "crash.dmp")}, crash.Files()[1:]...)
		got, want := reportOf(t, files...), reportOf(t, crash.Args()...)
		if diff := cmp.Diff(stacksOf(want), stacksOf(got)); diff != "" || got.Fault.Name != want.Fault.Name {
			t.Errorf("%s: %v\n%s", c[0], got.Fault, diff)
		}
		if text := btfull(t, files...).stdout; !strings.Contains(text, c[2]) {
			t.Errorf("%s: no %s in\n%s", c[0], c[2], text)
		}
	}
}
