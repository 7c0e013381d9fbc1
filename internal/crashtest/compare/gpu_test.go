package compare_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func described(t *testing.T, args ...string) []report.Binary {
	t.Helper()
	var all struct{ Binaries []report.Binary }
	if out := btfull(t, append(args, "--json")...); json.Unmarshal([]byte(out.stdout), &all) != nil || len(all.Binaries) == 0 {
		t.Fatalf("%v: %+v", args, out)
	}
	return all.Binaries
}

func unbundled(t *testing.T, bundle, target string) string {
	t.Helper()
	object := filepath.Join(t.TempDir(), "kernels.hsaco")
	must(crashtest.Command(t.Context(), "clang-offload-bundler-14", "-unbundle", "-type=o", "-inputs="+bundle, "-outputs="+object,
		"-targets=hipv4-amdgcn-amd-amdhsa--"+target).Output())(t)
	return object
}

// gpuCalls spells calls without the parameter types, which only llvm-symbolizer prints.
func gpuCalls(frames []report.Frame) (text string) {
	for _, f := range frames {
		name, _, _ := strings.Cut(f.Function, "(")
		text += fmt.Sprintf("%s %s:%d; ", name, path.Base(f.File), f.Line)
	}
	return text
}

func symbolized(t *testing.T, object string, address report.Addr) string {
	t.Helper()
	var found []struct {
		Symbol []struct {
			FunctionName, FileName string
			Line                   int
		}
	}
	out := must(crashtest.Command(t.Context(), "llvm-symbolizer", "--output-style=JSON", "-e", object, address.String()).Output())(t)
	must(0, json.Unmarshal(out, &found))(t)
	var frames []report.Frame
	for _, call := range found[0].Symbol {
		frames = append(frames, report.Frame{Function: call.FunctionName, File: call.FileName, Line: call.Line})
	}
	return gpuCalls(frames)
}

func TestGPUCodeIsLLVMSymbolizers(t *testing.T) {
	crashtest.Need(t, "llvm-symbolizer")
	program, bundle := crashtest.GetHIP(t)
	host := described(t, program)[0]
	if got := fmt.Sprint(host.Targets, host.Kernels); got != "[gfx906 gfx90a:xnack+] [{scale(float*, float const*) 0x0} {clear 0x0}]" {
		t.Fatalf("got %s", got)
	}
	for _, target := range host.Targets {
		object := unbundled(t, bundle, target)
		args, want := []string{"--target", strings.TrimSuffix(target, ":xnack+")}, []string{}
		for i, kernel := range described(t, object)[0].Kernels {
			for offset := report.Addr(0); offset < []report.Addr{72, 20}[i]; offset += 4 {
				args, want = append(args, "--address", (kernel.Address+offset).String()), append(want, symbolized(t, object, kernel.Address+offset))
			}
		}
		if !slices.ContainsFunc(want, func(calls string) bool { return strings.Count(calls, ";") == 3 }) {
			t.Fatalf("no nested inlined call in %q", want)
		}
		for _, file := range []string{program, bundle, object} {
			code := described(t, append(args, file)...)
			if len(code) != 1 || code[0].Targets[0] != target || len(code[0].Lookups) != len(want) {
				t.Fatalf("%s: %+v", file, code)
			}
			for i, lookup := range code[0].Lookups {
				if strings.Contains(want[i], ":0; ") && len(lookup.Frames) > 0 {
					lookup.Frames[0].Line = 0 // like gdb, btfull lets the line before go on through line 0
				}
				if got := gpuCalls(lookup.Frames); got != want[i] {
					t.Errorf("%s, %s, %v: got %s, want %s", file, target, lookup.Address, got, want[i])
				}
			}
		}
	}
	if out := btfull(t, program, "--target", "gfx90"); out.status != 1 || !strings.Contains(out.stderr, "GPU target") {
		t.Errorf("a target that is not there: %+v", out)
	}
}

func TestWavesAreSymbolised(t *testing.T) {
	crashtest.Need(t, "llvm-symbolizer")
	program, bundle := crashtest.GetHIP(t)
	object, code := unbundled(t, bundle, "gfx90a:xnack+"), described(t, program, "--target", "gfx90a")[0]
	_, place, _ := strings.Cut(code.Name, "#")
	_, size, _ := strings.Cut(place, "&")
	want := symbolized(t, object, 0x1718)
	log, text := filepath.Join(t.TempDir(), "log"), string(must(os.ReadFile("../../trace/testdata/rocm.txt"))(t))
	for _, c := range []struct{ uri, file, want string }{
		{"file:///srv/app#" + place, program, want},
		{"memory://4121#offset=0x55d0c0ffee00&" + size, program, want},
		{"file:///srv/app#" + place, object, want},
		{"file:///srv/kernels.hsaco", object, want},
		{"file:///srv/app#offset=4096&size=64", program, "scale .:0; "},
	} {
		must(0, os.WriteFile(log, []byte(strings.ReplaceAll(text, "file:///srv/my%20jobs/app#offset=24576&size=6216", c.uri)), 0o600))(t)
		r := reportOf(t, log, c.file)
		wave := r.Threads[0]
		if got := gpuCalls(wave.Frames); got != c.want || wave.Label != "wave 2" || wave.State != "stopped: MEMORY_VIOLATION" ||
			len(r.Threads) != 2 || r.Findings[0].Kind != "GPU memory access fault" {
			t.Errorf("%s with %s: got %s, want %s; %+v", c.uri, c.file, got, c.want, r)
		}
	}
}

func TestGPUCoreIsNamed(t *testing.T) {
	_, bundle := crashtest.GetHIP(t)
	object := unbundled(t, bundle, "gfx906")
	data := must(os.ReadFile(object))(t)
	const typeAt, core = 16, 4
	data[typeAt] = core
	must(0, os.WriteFile(object, data, 0o600))(t)
	if out := btfull(t, object); out.status != 1 || !strings.Contains(out.stderr, "an AMD GPU core dump") {
		t.Errorf("got %+v", out)
	}
}
