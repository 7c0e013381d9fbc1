package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/report"
)

func TestSavedPagesOfLargeReportsStaySmall(t *testing.T) {
	recursion, equal := unlikeStacks(1, 3), unlikeStacks(2000, 0)
	frames := recursion.Threads[0].Frames
	recursion.Threads[0].Frames = append(slices.Repeat(frames[:2], 65_000), frames[2])
	for i := range equal.Threads {
		equal.Threads[i].Frames = frames
	}
	for name, c := range map[string]struct {
		report *report.Report
		most   int
		last   string
	}{
		"deep recursion":      {recursion, 100 << 10, "#130000"},
		"2,000 equal stacks":  {equal, 200 << 10, "Thread 2000"},
		"2,000 unlike stacks": {unlikeStacks(2000, 30), 4 << 20, "0xea5f"},
	} {
		var page strings.Builder
		if err := WriteHTML(t.Context(), &page, c.report, report.View{}); err != nil {
			t.Fatal(err)
		}
		t.Logf("%s: %d bytes", name, page.Len())
		if page.Len() > c.most || !strings.Contains(page.String(), c.last) {
			t.Errorf("%s: want at most %d bytes, with %q", name, c.most, c.last)
		}
	}
}

func TestSavedPagesKeepTheValuesOfEqualStacks(t *testing.T) {
	r := unlikeStacks(2, 0)
	for i, value := range []string{"first", "second"} {
		r.Threads[i].Frames = []report.Frame{{Function: "work", Locals: []report.Value{{Name: "job", Text: value}}}}
	}
	var page strings.Builder
	if err := WriteHTML(t.Context(), &page, r, report.View{}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(page.String(), ">first<") || !strings.Contains(page.String(), "= second") {
		t.Error("a thread's values are missing")
	}
}

func TestPlainTextKeepsTheNumbersOfAPastedTrace(t *testing.T) {
	thread := &report.Thread{Frames: []report.Frame{
		{PC: 0x10, Function: "total"}, {PC: 0x20, Function: "main", Skipped: 6},
	}}
	if got, want := plainText(thread, layOut(thread.Frames)), "#0  0x10 in total\n#7  0x20 in main\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheNumberColumnHoldsAPastedTracesNumbers(t *testing.T) {
	r := &report.Report{Threads: []report.Thread{{Number: 1, Frames: []report.Frame{
		{PC: 0x10, Function: "f"}, {PC: 0x20, Function: "main", Skipped: 44739053},
	}}}}
	var page strings.Builder
	if err := Static(r, report.View{}).Render(t.Context(), &page); err != nil || !strings.Contains(page.String(), `digits-8"`) {
		t.Error(page.String(), err)
	}
}
