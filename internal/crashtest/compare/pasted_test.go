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

func pastedFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pasted.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// valueTree spells a value with its structure.
func valueTree(v report.Value) string {
	text := v.Name + "‹" + v.Text
	for _, child := range v.Children {
		text += valueTree(child)
	}
	return fmt.Sprint(text, "›", v.Repeats, v.More)
}

// sayable lists all of a report that gdb's text can say.
func sayable(r report.Report, values bool) []string {
	lines := []string{r.Command, r.Fault.Name}
	for _, thread := range r.Threads {
		lines = append(lines, fmt.Sprint(thread.Number, thread.ID, thread.Crashed))
		for _, f := range thread.Frames {
			if f.HideAddress || f.Signal {
				f.PC = 0
			}
			// gdb lists some variables of an inlined call twice, and in glibc also labels and blocks that have no code.
			if !values && strings.HasPrefix(f.File, ".") {
				f.Locals = nil
			}
			var names []string
			for _, v := range slices.Concat(f.Args, f.Locals) {
				names = append(names, v.Name)
			}
			slices.Sort(names)
			lines = append(lines, fmt.Sprintln(f.PC, f.Function, f.Signature, f.File, f.Line, f.Inline, f.Signal, slices.Compact(names)))
			if values {
				lines = append(lines, f.ArgText())
				for _, v := range f.Locals {
					lines = append(lines, valueTree(v))
				}
			}
		}
	}
	return lines
}

func TestTextAndCoreGiveTheSameReport(t *testing.T) {
	for _, name := range []string{"gcc-O0/threads", "gcc-O2/altstack", "gcc-O2/null-call", "i386-O2/assert", "g++-O2/throw"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			build, scenario, _ := strings.Cut(name, "/")
			crash := crashtest.Get(t, build, scenario)
			crashtest.Need(t, crash.Debugger())
			args := append([]string{"--full"}, crash.Args()...)
			core := reportOf(t, args...)
			// TestValuesAreGDBs holds the values to gdb's spelling, so here they come from btfull's own text.
			for text, values := range map[string]bool{
				must(crash.GDB(t.Context(), "set width 80", "thread apply all bt full"))(t): false,
				btfull(t, args...).stdout: true,
			} {
				if diff := cmp.Diff(sayable(core, values), sayable(reportOf(t, "--full", pastedFile(t, text)), values)); diff != "" {
					t.Errorf("-core +text:\n%s", diff)
				}
			}
		})
	}
}

func TestBinariesImproveAPastedTrace(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "library")
	core := reportOf(t, crash.Args()...)
	main := core.Modules[0]
	for _, m := range core.Modules {
		if m.Main {
			main = m
		}
	}
	// own lists the executable's frames, with those of a tail call left out: no text has them.
	own := func(r report.Report) (calls []string) {
		for _, f := range r.Threads[0].Frames {
			if f.Module == main.Name && f.Trust != report.TrustTailCall {
				calls = append(calls, fmt.Sprint(f.Function, " ", f.File, ":", f.Line, f.Inline))
			}
		}
		return calls
	}
	for id, notice := range map[string]string{main.BuildID: "", "": "matched by name", "0123456789abcdef": "not used: its build id is"} {
		var text strings.Builder
		for i, f := range core.Threads[0].Frames {
			if f.Module == main.Name && !f.Inline && f.Trust != report.TrustTailCall {
				back := report.Addr(min(i, 1)) // sanitizers print an address within the call
				fmt.Fprintf(&text, "#%d %v (/gone/%s+%v)", strings.Count(text.String(), "\n"), f.PC-back, main.Name, f.Offset-back)
				text.WriteString(strings.TrimSuffix(" (BuildId: "+id+")", " (BuildId: )") + "\n")
			}
		}
		got := reportOf(t, "--sysroot", t.TempDir(), pastedFile(t, text.String()), main.Files[0])
		if said := fmt.Sprint(got.Notices); !strings.Contains(said, notice) || notice == "" && len(got.Notices) > 0 {
			t.Errorf("build id %q: notices %s", id, said)
		}
		if used := cmp.Equal(own(core), own(got)); used == strings.HasPrefix(notice, "not used") || len(own(core)) == 0 {
			t.Errorf("build id %q: got %q, the core has %q", id, own(got), own(core))
		}
	}
}

func TestLinksToPastedTextKeepItsSecrets(t *testing.T) {
	var text strings.Builder
	for _, path := range must(filepath.Glob("../../trace/testdata/*.txt"))(t) {
		text.WriteString("my password is hunter2\n\n" + string(must(os.ReadFile(path))(t)) + "\n")
	}
	file := pastedFile(t, text.String())
	link := strings.TrimSpace(btfull(t, "--link", "https://example.org/", file).stdout)
	whole, shared := btfull(t, "--json", file).stdout, btfull(t, "--json", link).stdout
	if !strings.Contains(whole, "hunter2") || strings.Contains(shared, "hunter2") || strings.Count(shared, `"pc"`) != strings.Count(whole, `"pc"`) {
		t.Errorf("the link holds %s", shared)
	}
}

func TestBugzillaSampleFitsAShortLink(t *testing.T) {
	sample := crashtest.Sample(t, "seeds/gdb-bt-full-bugzilla.txt")
	if text := btfull(t, sample).stdout; !strings.Contains(text, "bad pointer: free(): invalid pointer") {
		t.Error(text)
	}
	if link := strings.TrimSpace(btfull(t, "--link", "https://example.org/btfull/", sample).stdout); len(link) > 2000 || len(reportOf(t, link).Threads[0].Frames) != 45 {
		t.Errorf("a link of %d characters", len(link))
	}
}
