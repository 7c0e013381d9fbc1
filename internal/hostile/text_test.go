package hostile

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/web"
)

func TestNamesStayTextInViews(t *testing.T) {
	// These attributes are never shown, and must go back to the engine as they are.
	keys := regexp.MustCompile(`id="own-[^"<]*" data-own="[^"<]*"`)
	for _, kind := range []report.Kind{report.KindCore, report.KindText} {
		s := analysis.NewSession(analysis.Options{})
		saved := []byte(crashtest.HostileReport(t, kind))
		files := []intake.File{file(crashtest.Hostile+"2", []byte("#0  f () at a.c:1\n#1  0x1 in g () at a.c:2\n")), file(crashtest.Hostile+"3", nil), file(crashtest.Hostile, saved)}
		post := poster(web.NewHandler(s, func() []intake.File { return files }))
		for _, route := range []string{
			"/files", "/analyse/lines", "/dumps", "/view", "/view/tree", "/view/groups", "/view/attachment/0", "/view/thread/1/stack",
			"/view/thread/1/frame", "/view/thread/1/value?path=l.0", "/view/thread/1/children?path=a.0",
			"/share/frames", "/share/preview", "/share/html",
		} {
			_, page := post(route)
			if route != "/analyse/lines" {
				checkHTML(t, route, keys.ReplaceAllString(page, ""))
			}
		}
		r, err := s.Report(t.Context(), analysis.Lines)
		must(t, err)
		shared, view := permalink.Share(r, report.View{}, permalink.Choices{AllValues: true, Messages: true})
		var page strings.Builder
		must(t, web.WriteHTML(t.Context(), &page, shared, view))
		checkHTML(t, "the saved page", page.String())
	}
}

func checkHTML(t *testing.T, name, page string) {
	t.Helper()
	if !strings.Contains(page, "&lt;img") {
		t.Errorf("%s does not show the names: %.200s", name, page)
	}
	for _, raw := range []string{"<img", `" onerror`, "' onerror", "\x1b", "\u009b", "\u202e", "\u2066"} {
		if at := strings.Index(page, raw); at >= 0 {
			t.Errorf("%s has %q after %q", name, raw, page[max(at-200, 0):at])
			return
		}
	}
}

func TestJSONKeepsWhatItEscapes(t *testing.T) {
	want := &report.Report{Threads: []report.Thread{}, Program: crashtest.Hostile + "é😀\ufffd"}
	var saved strings.Builder
	must(t, want.WriteJSON(&saved))
	got := new(report.Report)
	must(t, json.Unmarshal([]byte(saved.String()), got))
	obeyed := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if !reflect.DeepEqual(got, want) || strings.ContainsFunc(strings.TrimSuffix(saved.String(), "\n"), obeyed) {
		t.Errorf("%q", saved.String())
	}
}
