package compare_test

import (
	"testing"

	"github.com/btfull/btfull/internal/crashtest/compare"
	"github.com/btfull/btfull/internal/report"
)

func TestThreadsCountsEachDifferenceOnce(t *testing.T) {
	a := report.Frame{PC: 1, Function: "a", File: "a.c", Line: 1}
	b := report.Frame{PC: 2, Function: "b", File: "b.c", Line: 2}
	c := report.Frame{PC: 3, Function: "c", File: "c.c", Line: 3}
	junk := report.Frame{PC: 99}
	type frames = []report.Frame
	for name, test := range map[string]struct {
		gdb, ours       frames
		same, different int
	}{
		"equal":                {frames{a, b, c}, frames{a, b, c}, 3, 0},
		"missing":              {frames{a, b, c}, frames{a, c}, 2, 1},
		"invented":             {frames{a, c}, frames{a, b, c}, 2, 1},
		"invented at the end":  {frames{a}, frames{a, b, c}, 1, 2},
		"none":                 {frames{a, b, c}, nil, 0, 3},
		"address":              {frames{a}, frames{{PC: 7, Function: "a", File: "a.c", Line: 1}}, 0, 1},
		"function":             {frames{a}, frames{{PC: 1, Function: "x", File: "a.c", Line: 1}}, 0, 1},
		"file":                 {frames{a}, frames{{PC: 1, Function: "a", File: "x.c", Line: 1}}, 0, 1},
		"line":                 {frames{a}, frames{{PC: 1, Function: "a", File: "a.c", Line: 7}}, 0, 1},
		"gdb is lost":          {frames{a, junk, b}, frames{a, c}, 1, 0},
		"wrong before that":    {frames{a, b, junk}, frames{a, c, c}, 1, 1},
		"null call is no junk": {frames{{}, a}, frames{{}}, 1, 1},
	} {
		got := compare.Threads([]report.Thread{{ID: 1, Frames: test.gdb}}, []report.Thread{{ID: 1, Frames: test.ours}})
		if got.Same != test.same || got.Different != test.different {
			t.Errorf("%s: want %d same and %d different, got %v", name, test.same, test.different, &got)
		}
	}
	got := compare.Threads([]report.Thread{{ID: 1, Frames: frames{a}}}, []report.Thread{{ID: 2, Frames: frames{a}}})
	if got.Same != 0 || got.Different != 2 {
		t.Errorf("threads of different ids: %v", &got)
	}
}
