package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestRecursions(t *testing.T) {
	for name, test := range map[string]struct {
		calls string
		want  []Recursion
	}{
		"too short":        {"xaaaaaaam", nil},
		"direct":           {"x" + strings.Repeat("a", 130_000) + "m", []Recursion{{1, 1, 130_000}}},
		"cycle, part turn": {"x" + strings.Repeat("abc", 40_000) + "abm", []Recursion{{1, 3, 40_000}}},
		"cycle of runs":    {strings.Repeat("aaaaaaaaab", 9), []Recursion{{0, 10, 9}}},
		"two":              {"aaaaaaaa" + "bcbcbcbc", []Recursion{{0, 1, 8}, {8, 2, 4}}},
	} {
		if diff := cmp.Diff(test.want, Recursions(stackOf(test.calls))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestRecursionsHideOnlyRepeats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls := rapid.StringMatching(`([ab]{0,4}(a{8,20}|(ab){4,9}|(abc){4,9})){1,5}`).Draw(t, "calls")
		runs := Recursions(stackOf(calls))
		if len(runs) == 0 {
			t.Fatal("no run was found")
		}
		end := 0
		for _, run := range runs {
			cycle := calls[run.Start : run.Start+run.Period]
			if run.Start < end || calls[run.Start:run.End()] != strings.Repeat(cycle, run.Turns) {
				t.Fatalf("%+v is not a run", run)
			}
			end = run.End()
		}
	})
}
