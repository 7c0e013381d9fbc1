package web

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

// calling makes a report from stacks of names, outermost first.
func calling(stacks ...string) *report.Report {
	r := &report.Report{}
	for i, stack := range stacks {
		thread := report.Thread{Number: i + 1, Crashed: i == 0}
		for _, name := range slices.Backward(strings.Fields(stack)) {
			thread.Frames = append(thread.Frames, report.Frame{Function: name})
		}
		r.Threads = append(r.Threads, thread)
	}
	return r
}

func wantAll(t *testing.T, page string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestSearch(t *testing.T) {
	r := calling("main Load", "run idle", "run idle", "run "+strings.Repeat("a b ", 500), "İ<"+strings.Repeat("x", 30)+"deep>")
	r.Threads[0].Frames[0].File, r.Threads[0].Frames[0].Module = "src/db/load.c", "libstore.so"
	post := serve(t, r)
	for filter, wants := range map[string][]string{
		"LOAD":   {"1 match in 1 thread", "<mark>Load</mark>", "<mark>load</mark>.c"},
		"db/":    {"src/<mark>db/</mark>load.c"},
		"store":  {"lib<mark>store</mark>.so"},
		"run":    {"2 matches in 3 threads"},
		"deep":   {"x<mark>deep</mark>"},
		"b":      {"3 matches in 2 threads, and 498 more in recursion", "498 found"},
		"<img a": {"No matches", "&lt;img a"},
	} {
		wantAll(t, post("/view", fmt.Sprintf(`{"filter": %q}`, filter)), wants...)
	}
	if page := post("/view", `{"filter": "idle"}`); strings.Count(page, `class="group`) != 1 {
		t.Error("groups without a match are shown")
	}
}

func TestFarFramesAreReachedOnSmallPages(t *testing.T) {
	deep, wide, recursive := unlikeStacks(1, 130_000), unlikeStacks(2000, 30), calling(strings.Repeat("f ", 130_000))
	deep.Threads[0].Frames[100_000].Function = "needle"
	for i := range wide.Threads {
		wide.Threads[i].Frames[7].Function = "needle"
	}
	for _, c := range []struct {
		report     *report.Report
		view, want string
	}{
		{deep, `{"filter": "needle", "match": 1}`, `current" data-frame="100000"`},
		{wide, `{"filter": "needle", "match": 1900}`, `id="t1900-de91-0-0" class="frame match current"`},
		{wide, `{"highlight": "t1900-de91-0-0", "unfold": "all"}`, `highlighted" data-frame="7"`},
		{recursive, `{"highlight": "t1-0-70000-0"}`, `highlighted" data-frame="70000"`},
	} {
		page := serve(t, c.report)("/view", c.view)
		wantAll(t, page, c.want)
		if frames := strings.Count(page, "data-frame="); frames > openFrames+pageSize {
			t.Errorf("%s: %d frames were rendered", c.view, frames)
		}
	}
}

func TestTreeMergesAndSelects(t *testing.T) {
	post := serve(t, calling("main crash", "run work "+strings.Repeat("walk ", 40)+"read", "run work walk walk read", "run work lock", "run idle", "run idle"))
	boxes := func(view string) string {
		var texts []string
		for _, box := range regexp.MustCompile(`(?s)<button.*?</button>`).FindAllString(post("/view/tree", view), -1) {
			texts = append(texts, strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>|·`).ReplaceAllString(box, " ")), " "))
		}
		return strings.Join(texts, "; ")
	}
	const work = "run 5 threads; work 3 threads; walk read 2 threads recursive; lock 1 thread"
	if got, want := boxes("{}"), "main crash 1 thread crashed; "+work+"; idle 2 threads"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	const selection = `{"branch": "t4-0-1-0"}`
	if got := boxes(selection); got != work {
		t.Errorf("got %s\nwant %s", got, work)
	}
	wantAll(t, post("/view", selection), "3 of 6 threads selected")
}

func TestTreeOfManyStacksIsSmall(t *testing.T) {
	var stacks []string
	for i := range 2000 {
		stacks = append(stacks, fmt.Sprintf("run a%d b%d c%d", i%100, i%500, i))
	}
	tree := serve(t, calling(stacks...))("/view/tree", "{}")
	wantAll(t, tree, "2,000 threads", "in other branches")
	if boxes := strings.Count(tree, "<button"); boxes > treeColumns*treeLevels {
		t.Errorf("%d boxes", boxes)
	}
}

func TestViewsOfNothingAreIgnored(t *testing.T) {
	post := serve(t, calling("main f", "run g", ""))
	want := post("/view", "{}")
	for _, view := range []string{`{"branch": "t9-0-0-0"}`, `{"highlight": "t1-5-0-0"}`, `{"highlight": "t1"}`, `{"match": -4, "unfold": "x"}`} {
		if post("/view", view) != want {
			t.Errorf("%s changed the page", view)
		}
	}
}

func TestSharedViewSaysWhatItLacks(t *testing.T) {
	r := calling("main f", "run g")
	r.Findings = []report.Finding{{Kind: "null pointer", Text: "read from the process"}}
	view := report.View{Filter: "g", Match: 1, Unfold: report.UnfoldAll, Branch: "t2-0-1-0"}
	shared, sharedView := permalink.Share(r, view, permalink.Choices{})
	link, err := permalink.Encode("https://example.com/", shared, sharedView)
	if err != nil {
		t.Fatal(err)
	}
	opened, openedView, err := permalink.Decode(link)
	if err != nil || !reflect.DeepEqual(openedView, view) {
		t.Fatalf("the view came back as %+v, %v", openedView, err)
	}
	wantAll(t, serve(t, opened)("/view", "{}"), "Left out when shared", "(...)", "null pointer")
}
