package compare_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

const systemLibc = "/lib/x86_64-linux-gnu/libc.so.6"

// fetching runs btfull with symbol servers and none of this machine's files.
func fetching(t *testing.T, servers string, files ...string) (r report.Report, stderr string) {
	t.Helper()
	var complaints strings.Builder
	cmd := crashtest.Command(t.Context(), append([]string{"btfull", "--json"}, alone(t, files...)...)...)
	cmd.Env, cmd.Stderr = append(cmd.Env, "DEBUGINFOD_URLS="+servers), &complaints
	if strings.Contains(t.Name(), "Stall") {
		cmd.Env = append(cmd.Env, "DEBUGINFOD_TIMEOUT=1")
	}
	if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &r) != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	return r, complaints.String()
}

// script runs shell commands in a new directory, and returns that.
func script(t *testing.T, commands string, args ...string) string {
	t.Helper()
	cmd := crashtest.Command(t.Context(), append([]string{"sh", "-ec", commands, "sh"}, args...)...)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func TestSymbolServersCompleteACoreAlone(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "library")
	crashtest.Need(t, "dwz", "objcopy")
	dir := script(t, `cp "$1" a; cp "$1" b; dwz -m shared -M /nowhere/shared a b; objcopy --only-keep-debug a a.debug; objcopy --strip-all a`, crash.Executable)
	first := crashtest.Debuginfod(t, dir+"/a", dir+"/a.debug", dir+"/shared")
	second := crashtest.Debuginfod(t, crash.Libraries[0], systemLibc)
	broken := crashtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })

	got, stderr := fetching(t, strings.Join([]string{crashtest.ClosedAddress(), broken.URL, first.URL + "/", second.URL}, " "), crash.Core)
	want := reportOf(t, alone(t, append(crash.Files(), systemLibc)...)...)
	if diff := cmp.Diff(want.Threads, got.Threads); diff != "" || !hasLinesOf(got, "stock_each") {
		t.Errorf("-files +servers:\n%s%s", diff, stderr)
	}
	if n := strings.Count(stderr, "not asked again"); n != 2 || len(broken.Requests()) != 1 {
		t.Errorf("the broken server had %d requests:\n%s", len(broken.Requests()), stderr)
	}
	var asked, allowed []string
	for _, r := range first.Requests() {
		asked = append(asked, strings.TrimPrefix(r.URL.String(), "/buildid/"))
	}
	for file, kinds := range map[string]string{
		crash.Executable: "executable debuginfo", dir + "/shared": "debuginfo", crash.Libraries[0]: "executable", systemLibc: "executable debuginfo",
	} {
		for kind := range strings.FieldsSeq(kinds) {
			allowed = append(allowed, buildID(t, file)+"/"+kind)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(allowed)), slices.Sorted(slices.Values(asked))); diff != "" {
		t.Errorf("each file of each module on a stack is asked for once, and no other:\n%s", diff)
	}
}

func TestAnswersOfAnotherBuildAreRefused(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "segfault")
	other := crashtest.Get(t, "gcc-O0", "segfault")
	honest := crashtest.Debuginfod(t, crash.Executable)
	for _, answer := range []string{other.Executable, other.Core, write(t, t.TempDir(), "login.html", []byte("<html>"))} {
		liar := crashtest.Serve(t, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, answer) })
		r, stderr := fetching(t, liar.URL+" "+honest.URL, crash.Core)
		if !strings.Contains(stderr, "not used") || !cmp.Equal(r.Threads, reportOf(t, alone(t, crash.Core, crash.Executable)...).Threads) {
			t.Errorf("%s changed the frames, or was not reported:\n%s", answer, stderr)
		}
	}
}

func TestStalledServersAreAskedOnce(t *testing.T) {
	silent := crashtest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	halfway := crashtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, 8192))
		<-r.Context().Done()
	})
	_, stderr := fetching(t, silent.URL+" "+halfway.URL, crashtest.Get(t, "gcc-O2", "abort").Core)
	if len(silent.Requests()) != 1 || len(halfway.Requests()) != 1 || strings.Count(stderr, "timed out") != 2 {
		t.Errorf("%d and %d requests:\n%s", len(silent.Requests()), len(halfway.Requests()), stderr)
	}
}

// ownCrash builds a program that names its package, and lets it die under a limit on cores.
func ownCrash(t *testing.T, limit string) (core, app string) {
	t.Helper()
	crashtest.Need(t, "gcc")
	if !crashtest.KernelWritesCores() {
		t.Skip("the kernel does not write cores into the working directory")
	}
	dir := script(t, `echo 'int main(void) { return *(volatile int *)0; }' >app.c
		gcc -g app.c -o app -Xlinker '--package-metadata={"type":"deb","os":"debian","name":"shop","version":"1.2-3"}'
		(ulimit -c $1; exec env -i ./app) || mv core* dump`, limit)
	return filepath.Join(dir, "dump"), filepath.Join(dir, "app")
}

func TestMissingFilesAreNamedWithTheirPackage(t *testing.T) {
	core, app := ownCrash(t, "unlimited")
	out := btfull(t, alone(t, core)...)
	if want := "build id " + buildID(t, app) + "; package shop 1.2-3 debian"; !strings.Contains(out.stderr, app+": the file would") || !strings.Contains(out.stderr, want) {
		t.Errorf("no %q in:\n%s", want, out.stderr)
	}
	requireText(t, btfull(t, app), 1, "executable", "x86-64", buildID(t, app), "debug information", "shop 1.2-3", "--address")
}

func TestCoreUnderASizeLimit(t *testing.T) {
	core, app := ownCrash(t, "128")
	r := reportOf(t, core, app)
	if r.CutOff == nil || r.CutOff.Size-r.CutOff.Missing != int64(len(read(t, core))) || !hasLinesOf(r, "main") || r.Threads[0].End != report.EndNoMemory {
		t.Fatalf("%v %+v", r.CutOff, r.Threads)
	}
	link := strings.TrimSpace(btfull(t, "--link", "https://example.org/", core, app).stdout)
	requireText(t, btfull(t, link), 0, r.CutOff.String(), "SIGSEGV", "main")
}

func TestCoreCutAtAnyLength(t *testing.T) {
	for _, build := range []string{"gcc-O2", "gcore", "aarch64-O2"} {
		crash := crashtest.Get(t, build, "assert")
		args, core, dir := crash.Args(), read(t, crash.Core), t.TempDir()
		whole, opened := reportOf(t, args...), 0
		at := slices.Index(args, crash.Core)
		var lengths []int
		for n := 100; n < len(core); n += n / 2 {
			lengths = append(lengths, n, len(core)-n)
		}
		for _, n := range lengths {
			args[at] = write(t, dir, "core", core[:n])
			out := btfull(t, append([]string{"--json"}, args...)...)
			var r report.Report
			if out.status != 0 || json.Unmarshal([]byte(out.stdout), &r) != nil {
				requireText(t, out, 1, "cut off")
				continue
			}
			opened++
			if r.CutOff == nil || r.CutOff.Missing != int64(len(core)-n) || r.Fault.Name != "SIGABRT" {
				t.Fatalf("%s at %d of %d: %v, %v", build, n, len(core), r.CutOff, r.Fault)
			}
			for _, f := range r.Threads[0].Frames {
				isReal := func(w report.Frame) bool { return w.PC == f.PC && (f.Function == "" || w.Function == f.Function) }
				if f.Trust != report.TrustImport && !slices.ContainsFunc(whole.Threads[0].Frames, isReal) {
					t.Errorf("%s at %d: invented %+v", build, n, f)
				}
			}
		}
		if opened == 0 {
			t.Errorf("%s: no cut opened", build)
		}
	}
}

func TestAddressesAreLLVMSymbolizers(t *testing.T) {
	crashtest.Need(t, "llvm-symbolizer", "nm")
	for _, build := range []string{"gcc-O2", "clang-O2-lld", "aarch64-O2", "debuglink"} {
		app := crashtest.Get(t, build, "library").Executable
		args, addresses := []string{"--json", app}, []string{}
		for line := range strings.Lines(string(must(crashtest.Command(t.Context(), "sh", "-c", `nm -S "$0.debug" || nm -S "$0"`, app).Output())(t))) {
			var start, size uint64
			var kind, name string
			if n, _ := fmt.Sscanf(line, "%x %x %s %s", &start, &size, &kind, &name); n == 4 && strings.EqualFold(kind, "t") {
				for a := start; a < start+size; a += 4 {
					addresses = append(addresses, fmt.Sprintf("%#x", a))
					args = append(args, "--address", fmt.Sprintf("%#x", a))
				}
			}
		}
		var got struct{ Binaries []report.Binary }
		var want []struct {
			Symbol []struct {
				FunctionName, FileName string
				Line                   int
			}
		}
		oracle := must(crashtest.Command(t.Context(), append([]string{"llvm-symbolizer", "--output-style=JSON", "-e", app}, addresses...)...).Output())(t)
		out := btfull(t, args...)
		if json.Unmarshal(oracle, &want) != nil || json.Unmarshal([]byte(out.stdout), &got) != nil || out.status != 0 {
			t.Fatalf("%s: %s", build, out.stderr)
		}
		compared, inlined, different := 0, 0, 0
		for i, lookup := range got.Binaries[0].Lookups {
			if want[i].Symbol[0].Line == 0 {
				continue
			}
			var ours, theirs []string
			for _, f := range lookup.Frames {
				ours = append(ours, fmt.Sprint(f.Function, " ", filepath.Base(f.File), ":", f.Line))
			}
			for _, s := range want[i].Symbol {
				name, _, _ := strings.Cut(s.FunctionName, ".") // a clone's suffix
				theirs = append(theirs, fmt.Sprint(name, " ", filepath.Base(s.FileName), ":", s.Line))
			}
			compared, inlined = compared+1, inlined+min(len(theirs)-1, 1)
			if !slices.Equal(ours, theirs) {
				different++
				if different < 6 {
					t.Errorf("%s %v: got %q, want %q", build, lookup.Address, ours, theirs)
				}
			}
		}
		t.Logf("%s: %d of %d differ; %d inlined", build, different, compared, inlined)
		if inlined == 0 {
			t.Errorf("%s: no inlined call was compared", build)
		}
	}
	app := crashtest.Get(t, "gcc-O2", "library").Executable
	requireText(t, btfull(t, app, "--address", "7f0000001000"), 0, "outside this file")
	requireText(t, btfull(t, app, "--address", "main"), 2, "not a hex address")
}
