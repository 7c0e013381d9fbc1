package compare_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

// haskellOutline spells a stack with a word for each frame that the test knows of. With
// lines, those are the names that the program's comments give them.
func haskellOutline(t *testing.T, thread *report.Thread) string {
	t.Helper()
	source := strings.Split(string(must(os.ReadFile("../testdata/haskell/Depot.hs"))(t)), "\n")
	var words []string
	for _, f := range thread.Frames {
		kind, isHaskell := strings.CutPrefix(f.Kind, "Haskell")
		switch {
		case f.Trust.Guessed():
			words = append(words, "guess")
		case !isHaskell:
			if slices.Contains([]string{"spill", "relay", "linger", "hs_main", "main"}, f.Function) {
				words = append(words, f.Function+"()")
			}
		case strings.HasSuffix(kind, "already made"):
		case strings.HasSuffix(f.File, "Depot.hs"):
			if _, name, ok := strings.Cut(source[f.Line-1], "-- at "); ok {
				words = append(words, name)
			}
		case kind == "":
			words = append(words, "code")
		case kind != ", return":
			words = append(words, kind[strings.LastIndexByte(kind, ' ')+1:])
		}
	}
	return strings.Join(words, " ")
}

func TestHaskellStacks(t *testing.T) {
	const (
		outer = " update catch main catch stop hs_main() main()"
		three = " descend descend descend" + outer
	)
	scenarios := map[string]string{
		"safe":     "spill() safe" + three,
		"unsafe":   "spill() unsafe" + three,
		"fault":    "fault" + three,
		"callback": "spill() unsafe descend descend catch stop relay() callback" + three,
		"deep":     "spill() safe" + strings.Repeat(" descend", 20000) + outer,
	}
	withoutLines := strings.NewReplacer(" descend", "", " main ", " ", "unsafe", "code", "safe", "code", "fault", "code", "callback", "code",
		"mvar ", "", "stm ", "", "delay ", "")
	for _, flags := range []string{
		"", "-g", "-threaded", "-g -threaded", "-dynamic", "-g -dynamic", "-threaded -dynamic", "-g -threaded -dynamic -with-rtsopts=-N2",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			expect := withoutLines.Replace
			if strings.HasPrefix(flags, "-g") {
				expect = func(text string) string { return text }
			}
			for scenario, want := range scenarios {
				r := reportOf(t, crashtest.GetHaskell(t, flags, scenario).Args()...)
				if got := haskellOutline(t, &r.Threads[0]); got != expect(want) || len(r.Notices) > 0 {
					t.Errorf("%s: got %.300q, want %.300q; notices %v", scenario, got, expect(want), r.Notices)
				}
				checkOtherThreads(t, &r, strings.Contains(flags, "-threaded"), expect)
			}
		})
	}
}

func checkOtherThreads(t *testing.T, r *report.Report, threaded bool, expect func(string) string) {
	t.Helper()
	parked := []string{"blocked on an MVar: mvar catch stop", "blocked on STM: atomically stm catch stop", "blocked on a delay: delay catch stop"}
	if threaded {
		parked[2] = "blocked on an MVar: catch delay catch stop"
	}
	var all []string
	for i := range r.Threads {
		thread := &r.Threads[i]
		all = append(all, thread.State+": "+haskellOutline(t, thread))
		if thread.End != report.EndOutermost || thread.Number != i+1 {
			t.Errorf("%s: thread %d of %d ends with %q", r.Command, thread.Number, i+1, thread.End)
		}
	}
	for _, want := range parked {
		if !slices.Contains(all, expect(want)) {
			t.Errorf("%s: no %q among %.80q", r.Command, expect(want), all)
		}
	}
	lingers := slices.ContainsFunc(all, func(text string) bool { return strings.HasPrefix(text, "in a foreign call: linger() ") })
	if lingers != threaded {
		t.Errorf("%s: a thread is in linger: %v", r.Command, lingers)
	}
}

func TestHaskellInTextAndLink(t *testing.T) {
	args := crashtest.GetHaskell(t, "-g -threaded", "safe").Args()
	link := strings.TrimSpace(btfull(t, append(args, "--link", "https://example.org/")...).stdout)
	for _, text := range []string{btfull(t, args...).stdout, btfull(t, link).stdout} {
		for _, want := range []string{
			`in crash \(.*\) at haskell/Depot.hs:\d+ \[Haskell\]`, `in Main\.main1 `, `in GHC\.Event\.Manager\.\$wstep `,
			`\(Haskell thread \d+\) \[blocked on STM\]`,
		} {
			if !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("no %s in:\n%s", want, text)
			}
		}
	}
}

func TestHaskellWithLessAtHand(t *testing.T) {
	crash := crashtest.GetHaskell(t, "-g -threaded", "safe")
	executable := must(os.ReadFile(crash.Executable))(t)
	check := func(wantOutline, wantNotice string, args ...string) {
		t.Helper()
		r := reportOf(t, append(args, "--sysroot", t.TempDir())...)
		got := strings.ReplaceAll(haskellOutline(t, &r.Threads[0]), " guess", "")
		if got != wantOutline || !slices.ContainsFunc(r.Notices, func(n report.Notice) bool { return strings.Contains(n.Text, wantNotice) }) {
			t.Errorf("got %q and %v, want %q and %q", got, r.Notices, wantOutline, wantNotice)
		}
	}
	changed := filepath.Join(t.TempDir(), "app")
	must(0, os.WriteFile(changed, bytes.ReplaceAll(executable, []byte("GHC 9.0.2"), []byte("GHC 9.9.9")), 0o600))(t)
	check("spill() safe hs_main() main()", "GHC 9.9.9 on x86-64 is not understood", crash.Core, changed)

	must(crashtest.Command(t.Context(), "strip", "-o", changed, crash.Executable).Output())(t)
	check("code update catch catch stop", "without the symbols", crash.Core, changed)

	check("spill()", "add this file", crashtest.GetHaskell(t, "-dynamic", "safe").Args()...)
}

func TestHaskellAbortWithoutLibc(t *testing.T) {
	for _, flags := range []string{"-g", "-g -threaded"} {
		crash := crashtest.GetHaskell(t, flags, "abort")
		haskellOnly := func(r report.Report) (pcs []report.Addr) {
			for _, f := range r.Threads[0].Frames {
				if f.Kind != "" {
					pcs = append(pcs, f.PC)
				}
			}
			return pcs
		}
		want, got := haskellOnly(reportOf(t, crash.Args()...)), haskellOnly(reportOf(t, append(crash.Args(), "--sysroot", t.TempDir())...))
		if len(want) < 10 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", flags, got, want)
		}
	}
}
