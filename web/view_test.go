package web

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// fixedSession has a finished report, as from a link.
type fixedSession struct {
	*analysis.Session
	report *report.Report
}

func (fixedSession) Add(context.Context, []intake.File) (analysis.Added, error) {
	return analysis.Added{}, nil
}

func (s fixedSession) Report(context.Context, analysis.Detail) (*report.Report, error) {
	return s.report, nil
}

func (fixedSession) View() report.View { return report.View{} }

// serve returns a function that posts a view to a route of a handler that shows r.
func serve(t *testing.T, r *report.Report) func(route, view string) string {
	handler := NewHandler(fixedSession{analysis.NewSession(analysis.Options{}), r}, nil)
	post := func(route, view string) string {
		t.Helper()
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, route, strings.NewReader(view)))
		if w.Code != http.StatusOK {
			t.Fatalf("%s: status %d: %s", route, w.Code, w.Body)
		}
		return w.Body.String()
	}
	post("/analyse/lines", "")
	return post
}

func static(t *testing.T, r *report.Report) string {
	var page strings.Builder
	if err := Static(r, report.View{}).Render(t.Context(), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// unlikeStacks makes a report in which no two frames are equal.
func unlikeStacks(threads, depth int) *report.Report {
	r := &report.Report{}
	for i := range threads {
		frames := make([]report.Frame, depth)
		for j := range frames {
			frames[j].PC = report.Addr(i*depth + j)
		}
		r.Threads = append(r.Threads, report.Thread{Number: i + 1, Frames: frames})
	}
	return r
}

func TestManyIdleModulesComeWhenAskedFor(t *testing.T) {
	r := unlikeStacks(1, 1)
	for i := range pageSize + 1 {
		r.Modules = append(r.Modules, report.Module{Name: "lib" + strconv.Itoa(i)})
	}
	post := serve(t, r)
	for want, page := range map[int]string{
		0:            post("/view", "{}"),
		pageSize:     post("/view/modules", "{}"),
		1:            post("/view/modules?from=200", `{"shown":{"modules":400}}`),
		pageSize + 1: static(t, r),
	} {
		if got := strings.Count(page, `class="module"`); got != want {
			t.Errorf("%d modules were rendered, want %d", got, want)
		}
	}
}

func TestAPageOfASearchIsSmall(t *testing.T) {
	r := unlikeStacks(100, 10)
	for i := range r.Threads {
		r.Threads[i].Frames[0].Function = "wait"
	}
	page := serve(t, r)("/view", `{"filter":"wait"}`)
	if frames, groups := strings.Count(page, "data-frame="), strings.Count(page, "1 found"); frames != glanceFrames || groups != 100 {
		t.Errorf("%d frames were rendered, and %d groups have their match counted", frames, groups)
	}
}

func TestLargeReportsMakeSmallPages(t *testing.T) {
	for _, size := range [][2]int{{2000, 30}, {1, 130_000}} {
		page := serve(t, unlikeStacks(size[0], size[1]))("/view", "{}")
		if frames := strings.Count(page, "data-frame="); frames < pageSize || frames > openFrames+pageSize {
			t.Errorf("%v: %d frames were rendered", size, frames)
		}
		if outermost := fmt.Sprintf(`data-frame="%d"`, size[1]-1); !strings.Contains(page, outermost) {
			t.Errorf("%v: the outermost frame is missing", size)
		}
	}
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	r := unlikeStacks(pageSize+5, 2)
	r.Threads[0].Frames = append(make([]report.Frame, 500), unlikeStacks(1, 700).Threads[0].Frames...)
	post := serve(t, r)
	placeholder := regexp.MustCompile(`data-part="([^"]*)"(?: data-list="([^"]*)" data-shown="(\d+)")?`)
	var frames func(part string) int
	frames = func(part string) int {
		count := strings.Count(part, "data-frame=")
		for _, m := range placeholder.FindAllStringSubmatch(part, -1) {
			if !strings.Contains(m[1], "/frame?") {
				count += frames(post(html.UnescapeString(m[1]), shownView(m[2], m[3])))
			}
		}
		return count
	}
	const want = 1200 + (pageSize+4)*2
	if got := frames(post("/view", "{}")); got != want {
		t.Errorf("the parts have %d frames, want %d", got, want)
	}
	if page := static(t, r); placeholder.MatchString(page) || strings.Contains(page, "<button") {
		t.Error("the static page has a placeholder or a button, but no script")
	}
}

func shownView(list, count string) string {
	if list == "" {
		return "{}"
	}
	return fmt.Sprintf(`{"shown": {%q: %s}}`, list, count)
}

func TestTextStaysText(t *testing.T) {
	const evil = `"><img src=x>` + "\u202e"
	values := []report.Value{{Name: evil, Text: evil}}
	frames := []report.Frame{{Function: evil, File: evil, Dir: evil, Module: evil, Args: values, Locals: values}}
	page := static(t, &report.Report{
		Program: evil, Command: evil,
		Findings: []report.Finding{{Text: evil}},
		Notices:  []report.Notice{{File: evil, Text: evil}},
		Threads:  []report.Thread{{Number: 1, Name: evil, Frames: frames, End: report.EndNoModule}},
		Modules:  []report.Module{{Name: evil, Path: evil, Files: []string{evil}}},
	})
	if strings.Contains(page, "<img") || !strings.Contains(page, "&lt;img") {
		t.Error("markup in a name was not escaped")
	}
	if shown := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, ""); strings.Contains(shown, "\u202e") {
		t.Error("a name can reverse the text around it")
	}
}

func TestDoubtIsShown(t *testing.T) {
	page := static(t, &report.Report{
		Modules: []report.Module{{Name: "app", Main: true, Has: report.HasWrongBuild, BuildID: "aa11", RefusedID: "bb22"}},
		Threads: []report.Thread{{End: report.EndNoModule, Frames: []report.Frame{{Module: "app", Trust: report.TrustScan}}}},
	})
	for _, want := range []string{"probably", "guess: scan", "Add app to go on", "wrong build", "aa11", "bb22"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestNameParts(t *testing.T) {
	const long = "std::pair<const int, std::vector<char> >"
	for name, want := range map[string]string{
		"Queue<int>::pop":                        "Queue<int>::pop",
		"map<" + long + " >::at<" + long + " >":  "map<…>::at<…>",
		"std::operator<< <" + long + " >":        "std::operator<< <…>",
		"ptr<" + long + " >::operator->":         "ptr<…>::operator->",
		"call<fn(alloc::string::String) -> u8>":  "call<…>",
		"<alloc::vec::Vec<T> as Drop>::drop":     "<alloc::vec::Vec<T> as Drop>::drop",
		"unbalanced<" + long + " ::and_cut_off<": "unbalanced<" + long + " ::and_cut_off<",
	} {
		var whole, short string
		for _, part := range nameParts(name) {
			whole += part.text
			if part.long {
				part.text = "…"
			}
			short += part.text
		}
		if whole != name || short != want {
			t.Errorf("%s: got %s, shortened to %s", name, whole, short)
		}
	}
}
