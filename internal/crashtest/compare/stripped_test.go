package compare_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func crashOf(t *testing.T, build crashtest.Build, scenario string) crashtest.Crash {
	t.Helper()
	crashtest.Need(t, build.Tools()...)
	return must(build.Crash(t.Context(), scenario))(t)
}

// programFrames spells the executable's frames with the values that do not depend on addresses.
func programFrames(r report.Report) (frames []string) {
	for _, f := range r.Threads[0].Frames {
		if f.Module != "app" {
			continue
		}
		text := fmt.Sprintf("%s %s:%d", f.Function, strings.TrimPrefix(filepath.Base(f.File), "."), f.Line)
		for _, v := range slices.Concat(f.Args, f.Locals) {
			if !strings.Contains(v.String(), "0x") && len(v.Children) == 0 {
				text += " " + v.Name + "=" + v.Text
			}
		}
		frames = append(frames, text)
	}
	return frames
}

func TestSplitDWARF(t *testing.T) {
	for _, c := range []struct{ compiler, flags, pack string }{
		{"g++", "-gdwarf-5", ""}, {"g++", "-gdwarf-4", "dwp"}, {"clang++", "-gdwarf-5", "llvm-dwp"}, {"clang++", "-gdwarf-4", ""},
	} {
		t.Run(c.compiler+c.flags+c.pack, func(t *testing.T) {
			t.Parallel()
			build := crashtest.Build{Name: "whole-" + c.compiler + c.flags, Language: crashtest.CXX, Compiler: c.compiler, Flags: "-O2 " + c.flags}
			whole := crashOf(t, build, "segfault")
			want := programFrames(reportOf(t, "--sysroot", t.TempDir(), whole.Core, whole.Executable))
			build.Name, build.Flags = "split-"+c.compiler+c.flags, build.Flags+" -gsplit-dwarf"
			pattern := "*.dwo"
			if c.pack != "" {
				pattern = "*.dwp"
				build.After = []string{c.pack + " -e app -o app.dwp"}
			}
			crash := crashOf(t, build, "segfault")
			// Away from where it was built, with its split files beside it.
			dir := t.TempDir()
			for _, file := range append(must(filepath.Glob(filepath.Join(filepath.Dir(crash.Executable), pattern)))(t), crash.Executable) {
				if err := os.WriteFile(filepath.Join(dir, filepath.Base(file)), must(os.ReadFile(file))(t), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			for _, file := range []string{filepath.Join(dir, "app"), dir} {
				got := programFrames(reportOf(t, "--sysroot", t.TempDir(), crash.Core, file))
				if diff := cmp.Diff(want, got); diff != "" || len(got) < 6 {
					t.Errorf("%s: %s", file, diff)
				}
			}
		})
	}
}

func TestMiniDebugInfo(t *testing.T) {
	crash := crashOf(t, crashtest.Build{
		Name: "minidebuginfo", Language: crashtest.C, Compiler: "gcc", Flags: "-O0",
		After: []string{"objcopy --only-keep-debug app mini", "xz mini", "objcopy --strip-all --add-section .gnu_debugdata=mini.xz app"},
	}, "segfault")
	r := reportOf(t, crash.Args()...)
	if got := programFrames(r); !slices.Contains(got, "checkout :0") || !slices.Contains(got, "main :0") {
		t.Errorf("%q", got)
	}
}

func TestStrippedGo(t *testing.T) {
	crash := crashtest.Get(t, "go", "panic")
	stripped := filepath.Join(t.TempDir(), "app")
	if out, err := crashtest.Command(t.Context(), "objcopy", "--strip-all", crash.Executable, stripped).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	places := func(executable string) (all []string) {
		for _, thread := range reportOf(t, "--sysroot", t.TempDir(), crash.Core, executable).Threads {
			for _, f := range thread.Frames {
				all = append(all, fmt.Sprint(f.PC, f.Function, f.File, f.Line, f.Inline))
			}
			all = append(all, string(thread.End))
			if thread.End != report.EndOutermost {
				t.Errorf("thread %d ends with %s", thread.Number, thread.End)
			}
		}
		return all
	}
	if diff := cmp.Diff(places(crash.Executable), places(stripped)); diff != "" {
		t.Error(diff)
	}
}

func TestTheFaultingCallInGo(t *testing.T) {
	frames := reportOf(t, crashtest.Get(t, "go", "segfault").Args()...).Threads[0].Frames
	i := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Function == "runtime.sigpanic" })
	if i < 0 || i+1 == len(frames) || frames[i+1].Function != "main.(*ballot).value" || frames[len(frames)-1].Function != "runtime.goexit" {
		t.Errorf("%q", places(frames))
	}
}

// Nothing describes abort on ARM, and it has no return to follow.
func TestStrippedStaticARM(t *testing.T) {
	for _, build := range []string{"thumb-ehabi", "arm-O0-static"} {
		crash := crashtest.Get(t, build, "assert")
		stripped := filepath.Join(t.TempDir(), "app")
		if out, err := crashtest.Command(t.Context(), string(crashtest.ARM)+"-strip", "-o", stripped, crash.Executable).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		addresses := func(executable string) (all []report.Addr) {
			thread := reportOf(t, "--sysroot", t.TempDir(), crash.Core, executable).Threads[0]
			if thread.End != report.EndOutermost {
				t.Errorf("%s: the stack ends with %s", build, thread.End)
			}
			for _, f := range thread.Frames {
				all = append(all, f.PC)
			}
			return all
		}
		if diff := cmp.Diff(addresses(crash.Executable), addresses(stripped)); diff != "" {
			t.Errorf("%s: %s", build, diff)
		}
	}
}
