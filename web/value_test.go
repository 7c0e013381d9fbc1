package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/report"
)

func TestHugeValuesMakeSmallPages(t *testing.T) {
	many := slices.Repeat([]report.Value{{Text: "1"}}, 100_000)
	deep := report.Value{Text: strings.Repeat("x", 100)}
	for range 3000 {
		deep = report.Value{Children: []report.Value{deep}}
	}
	for name, values := range map[string][]report.Value{
		"long": {{Name: strings.Repeat("n", 1<<23), Text: strings.Repeat("é", 1<<23)}},
		"many": many,
		"wide": {{Children: many}},
		"deep": {deep},
	} {
		r := &report.Report{Threads: []report.Thread{{Number: 1, Frames: []report.Frame{{Args: values, Locals: values}}}}}
		if size := len(serve(t, r)("/view", `{"unfold": "all"}`)); size > 100<<10 {
			t.Errorf("%s: the page has %d bytes", name, size)
		}
		if size := len(static(t, r)); size > valueBytes*3/2 {
			t.Errorf("%s: the static page has %d bytes", name, size)
		}
	}
}

func TestElementsKeepTheirIndexPastRepeats(t *testing.T) {
	elements := append([]report.Value{{Text: "0", Repeats: 50}}, slices.Repeat([]report.Value{{Text: "1"}}, pageSize)...)
	r := &report.Report{Threads: []report.Thread{{Number: 1, Frames: []report.Frame{{Locals: []report.Value{{Name: "a", Children: elements}}}}}}}
	if last := serve(t, r)("/view/thread/1/children?path=l.0&from=200", "{}"); !strings.Contains(last, "[249]") {
		t.Errorf("the last element is not [249]: %s", last)
	}
}
