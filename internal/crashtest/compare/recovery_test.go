package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

// recovered counts the program's own frames, against those found with every file.
type recovered struct{ wanted, found, invented int }

func (r *recovered) add(other recovered) {
	r.wanted, r.found, r.invented = r.wanted+other.wanted, r.found+other.found, r.invented+other.invented
}

func (r recovered) String() string {
	return fmt.Sprintf("%d of %d (%.1f%%), %d invented", r.found, r.wanted, 100*float64(r.found)/float64(r.wanted), r.invented)
}

// ownFrames leaves out tail calls, which only the callee's debug information can prove.
func ownFrames(thread report.Thread, program report.Module) (own []string) {
	for _, f := range thread.Frames {
		if f.PC >= program.Start && f.PC < program.End && f.Trust != report.TrustTailCall {
			own = append(own, fmt.Sprint(f.PC, f.Line))
		}
	}
	return own
}

// recoveryOf matches frames in order, so that one in the wrong place counts as invented.
func recoveryOf(whole report.Report, threads []report.Thread) (total recovered, bad []int64) {
	program := whole.Modules[slices.IndexFunc(whole.Modules, func(m report.Module) bool { return m.Main })]
	for _, thread := range whole.Threads {
		rest := ownFrames(thread, program)
		count := recovered{wanted: len(rest)}
		if i := slices.IndexFunc(threads, func(t report.Thread) bool { return t.ID == thread.ID }); i >= 0 {
			for _, frame := range ownFrames(threads[i], program) {
				if at := slices.Index(rest, frame); at >= 0 {
					count.found, rest = count.found+1, rest[at+1:]
				} else {
					count.invented++
				}
			}
		}
		if total.add(count); count.invented > 0 || count.found < count.wanted {
			bad = append(bad, thread.ID)
		}
	}
	return total, bad
}

func recoveryBuilds() (builds []crashtest.Build) {
	for _, arch := range []crashtest.Arch{crashtest.Native, crashtest.I386, crashtest.AArch64, crashtest.ARM} {
		for _, level := range []string{"-O0", "-O2"} {
			for _, b := range []crashtest.Build{
				{Language: crashtest.C, Compiler: "gcc", Scenarios: "abort assert qsort handler altstack threads"},
				{Language: crashtest.CXX, Compiler: "g++", Scenarios: "throw assert threads"},
				{Language: crashtest.Litter, Compiler: "gcc", Scenarios: "wait"},
			} {
				b.Name = fmt.Sprintf("missing-%s-%s%s", b.Language, strings.Split(string(arch), "-")[0], level)
				b.Arch, b.Flags, b.Shared = arch, "-g "+level, true
				if arch == crashtest.AArch64 || arch == crashtest.ARM {
					b.Flags += " -no-pie" // for gdb
				}
				builds = append(builds, b)
			}
		}
	}
	return append(builds,
		crashtest.Build{Name: "missing-clang-O0", Language: crashtest.Litter, Compiler: "clang", Flags: "-g -O0", Shared: true, Scenarios: "wait"},
		crashtest.Build{Name: "missing-clang-O2", Language: crashtest.Litter, Compiler: "clang", Flags: "-g -O2 -fuse-ld=lld -fno-plt", Shared: true, Scenarios: "wait"},
	)
}

func TestOwnFramesWithoutLibraries(t *testing.T) {
	var (
		mu         sync.Mutex
		ours, gdbs = map[bool]*recovered{true: {}, false: {}}, map[bool]*recovered{true: {}, false: {}}
	)
	t.Cleanup(func() {
		t.Logf("crashes: btfull %v; gdb %v", ours[false], gdbs[false])
		t.Logf("littered stacks: btfull %v; gdb %v", ours[true], gdbs[true])
	})
	for _, build := range recoveryBuilds() {
		t.Run(build.Name, func(t *testing.T) {
			t.Parallel()
			crashtest.Need(t, append(build.Tools(), "gdb-multiarch")...)
			var total, gdb recovered
			for scenario := range strings.FieldsSeq(build.Scenarios) {
				crash := must(build.Crash(t.Context(), scenario))(t)
				whole := reportOf(t, crash.Args()...)
				count, bad := recoveryOf(whole, reportOf(t, "--sysroot", t.TempDir(), crash.Core, crash.Executable).Threads)
				if total.add(count); len(bad) > 0 {
					t.Logf("%v in threads %v: btfull %s", count, bad, strings.Join(crash.Args(), " "))
				}
				crash.Bare = true
				count, _ = recoveryOf(whole, must(crash.GDBThreads(t.Context()))(t))
				gdb.add(count)
			}
			// Littered stacks are built to be ambiguous: there the bounds only keep what is reached.
			minFound, maxInvented := 100, 0
			if build.Language == crashtest.Litter {
				minFound, maxInvented = 80, 8
			}
			if total.wanted < 20 || 100*total.found < minFound*total.wanted || 100*total.invented > maxInvented*total.wanted {
				t.Errorf("%v", total)
			}
			mu.Lock()
			defer mu.Unlock()
			ours[build.Language == crashtest.Litter].add(total)
			gdbs[build.Language == crashtest.Litter].add(gdb)
		})
	}
}

func TestTheGapIsNamedAndMarked(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O0", "abort")
	out := btfull(t, "--full", "--sysroot", t.TempDir(), crash.Core, crash.Executable).stdout
	for _, want := range []string{" in libc.so.6+0x", " in abort () from ", " in audit (balance=-1) at c/shop.c:53 [scan]\n"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestTheCoreAlone(t *testing.T) {
	r := reportOf(t, "--sysroot", t.TempDir(), crashtest.Get(t, "gcc-O0", "threads").Core)
	first := r.Threads[0].Frames
	if r.Fault.Name != "SIGSEGV" || len(r.Threads) < 3 || len(first) < 4 || first[3].Module != "app" || first[3].Trust != report.TrustFramePointer {
		t.Errorf("%+v in %d threads: %+v", r.Fault, len(r.Threads), first)
	}
}
