// Package hostile puts broken and outsized input through the whole engine. Its
// cases at the limits of docs/limits.md run here natively, and in package web on the page.
package hostile

import (
	"cmp"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Engine is btfull as the page's shell uses it.
type Engine interface {
	// Add takes files through to a report, and returns the messages on them.
	Add(paths ...string) string
	// Ask returns the answer of a route. It may leave out the middle of a long one.
	Ask(route, body string) string
}

// Limit is a way to reach one limit, and what shows on each side of it.
type Limit struct {
	Name string
	// At is the limit, in the unit that files takes.
	At int
	// Large marks a case that takes gigabytes or seconds, and Alone one that earlier files would disturb.
	Large, Alone bool

	files func(t *testing.T, n int) []string
	// route is /view unless it is set.
	route string
	body  func(n int) string
	// Each pattern must match the messages and the answer on its own side, and not on the other.
	// In a case without past, At is only how far the page is known to get.
	within, past string
	// refused says that past the limit, the crash from before stays.
	refused bool
}

// Large reports whether the cases that take gigabytes or seconds are to run.
func Large() bool { return os.Getenv("BTFULL_LARGE") != "" }

// Limits returns the cases to run.
func Limits() []Limit {
	all := slices.Concat(fileLimits(), stackLimits(), nameLimits(), valueLimits(), textLimits(), linkLimits())
	return slices.DeleteFunc(all, func(l Limit) bool { return l.Large && !Large() })
}

// Sides returns the sizes to check: at the limit and one past it.
func (l Limit) Sides() []int {
	if l.past == "" {
		return []int{l.At}
	}
	return []int{l.At, l.At + 1}
}

// try gives an engine the input of size n, and returns the text that it shows.
func (l Limit) try(t *testing.T, e Engine, n int) string {
	t.Helper()
	if l.refused && n > l.At {
		e.Add(written(t, "earlier", gdbTrace("earlier_crash ()"))...)
	}
	body := "{}"
	if l.body != nil {
		body = l.body(n)
	}
	page := e.Add(l.files(t, n)...) + "\n" + e.Ask(cmp.Or(l.route, "/view"), body)
	if page = ends(page, 1<<17); !strings.HasPrefix(l.route, "/share/") {
		page = html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, ""))
	}
	return strings.Join(strings.Fields(page), " ")
}

// Check fails the test unless an input of size n gives the outcome of its side of the limit.
func (l Limit) Check(t *testing.T, e Engine, n int) {
	t.Helper()
	want, other := l.within, l.past
	if n > l.At {
		want, other = other, want
	}
	if l.refused && n > l.At {
		want += ".*earlier_crash"
	}
	text := l.try(t, e, n)
	if !regexp.MustCompile(want).MatchString(text) || other != "" && regexp.MustCompile(other).MatchString(text) {
		t.Errorf("at %d: want %q and not %q in: %s", n, want, other, ends(text, 700))
	}
}

func ends(text string, n int) string {
	if len(text) <= 2*n {
		return text
	}
	return text[:n] + " … " + text[len(text)-n:]
}

// single makes a case's files of the content of one.
func single(name string, content func(n int) string) func(*testing.T, int) []string {
	return func(t *testing.T, n int) []string { return written(t, name, content(n)) }
}

func written(t *testing.T, name, content string) []string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return []string{path}
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
