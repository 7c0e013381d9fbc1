package web_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

const markup = `<img src=x onerror="window.injected=1">`

// sender is a tab that shares, and can open others as a recipient would.
type sender struct {
	tab
	browser *browsertest.Browser
	site    string
}

func (s sender) visit(address, state string) tab {
	s.t.Helper()
	page, err := s.browser.OpenFresh(address, state)
	s.must(err)
	s.t.Cleanup(page.Close)
	return tab{s.t, page}
}

func (p tab) text(expression string) string {
	p.t.Helper()
	text, err := browsertest.Eval[string](p.Page, expression)
	p.must(err)
	return text
}

// linkAfter clicks something and returns the link that the dialog then has.
func (p tab) linkAfter(selector string) string {
	p.t.Helper()
	p.must(p.Click(selector))
	p.must(p.Until(`document.querySelector("#share[open][aria-busy=false]")`))
	return p.text(`document.querySelector("[data-permalink]").value`)
}

func (p tab) preview() string {
	return p.text(`document.getElementById("share-preview").shadowRoot.innerHTML`)
}

// copied clicks a button and returns what the clipboard then holds.
func (p tab) copied(selector string) string {
	p.t.Helper()
	p.run(`document.getElementById("share-status").textContent = ""`)
	p.must(p.Click(selector))
	p.must(p.Until(`document.getElementById("share-status").textContent`))
	p.shows("#share-status", "Copied")
	p.run(`window.box = document.getElementById("share").appendChild(document.createElement("textarea")); box.focus()`)
	p.must(p.Paste())
	return p.text(`box.remove(), box.value`)
}

func (p tab) saved(ending string) (path, content string) {
	p.t.Helper()
	path, err := p.Download("[data-save="+ending+"]", p.t.TempDir())
	p.must(err)
	data, err := os.ReadFile(path)
	p.must(err)
	return path, string(data)
}

func (p tab) loadReport(r *report.Report) {
	p.t.Helper()
	r.Format = report.Format
	var saved bytes.Buffer
	p.must(r.WriteJSON(&saved))
	path := filepath.Join(p.t.TempDir(), "report.json")
	p.must(os.WriteFile(path, saved.Bytes(), 0o600))
	p.load("done", path)
}

// planted returns a report with a secret in each place that can hold one.
func planted() *report.Report {
	return &report.Report{
		Program: "shop", Command: "./shop --password SECRETcommand", PID: 7,
		Fault:    &report.Fault{Name: "SIGABRT"},
		Findings: []report.Finding{{Kind: "failed assertion", Text: "SECRETfinding"}},
		Modules:  []report.Module{{Name: "shop", Path: "/home/SECRETuser/shop", Main: true, Has: report.HasLines}},
		Threads: []report.Thread{
			{Number: 1, ID: 7, Name: "SECRETthread", Crashed: true, Frames: []report.Frame{
				{PC: 0x10, Function: "login", Module: "shop", File: "/home/SECRETuser/shop.c", Line: 3, Args: []report.Value{{Name: "password", Text: `"SECRETargument"`}}},
				{PC: 0x20, Function: markup, Module: "shop", Locals: []report.Value{{Name: "note", Text: `"SECRETlocal` + markup + `"`}}},
			}},
			{Number: 2, ID: 8, Frames: []report.Frame{{PC: 0x30, Function: "idle", Module: "shop"}}},
		},
	}
}

// reveals checks that a text has the named secrets of planted and no others.
func (p tab) reveals(where, text string, wants ...string) {
	p.t.Helper()
	if !strings.Contains(text, "login") {
		p.t.Errorf("%s lacks the stack:\n%s", where, text)
	}
	for _, name := range []string{"command", "finding", "user", "thread", "argument", "local"} {
		if got := strings.Contains(text, "SECRET"+name); got != slices.Contains(wants, name) {
			p.t.Errorf("%s: the secret in the %s is there: %v", where, name, got)
		}
	}
}

func (p tab) linkReveals(link string, wants ...string) {
	p.t.Helper()
	r, view, err := permalink.Decode(link)
	p.must(err)
	p.reveals("the link", fmt.Sprintf("%+v %+v", *r, view), wants...)
	p.reveals("the preview", p.preview(), wants...)
}

func viewTravels(s sender) {
	s.load("done", sampleCore, sampleProgram)
	s.must(s.Click(".recursion > summary"))
	s.must(s.Click(`.crashed [data-frame="1"] > summary .number`))
	s.run(`const s = document.querySelector("select"); s.selectedIndex = 2; window.chosen = s.value; s.dispatchEvent(new Event("change"))`)
	s.must(s.Until("document.querySelector(`.frame[id^=t${chosen}-]`) && document.querySelector('.recursion .frame')"))
	const seen = `[...document.querySelectorAll("#report .frame")].map(f => [f.id, f.open, f.className, f.querySelector(".function").textContent, f.querySelector(".where")?.textContent]).join("\n")`
	link := s.linkAfter("[data-share]")
	s.shows("#share-notes", "fits Discord", "fits GitHub")
	s.holds(`location.hash === ""`)
	s.must(s.Emulate(390, 800, "dark"))
	s.holds(`(d => d.scrollWidth <= d.clientWidth && d.clientWidth <= 390)(document.getElementById("share"))`)

	recipient := s.visit(link, "done")
	if got, want := recipient.text(seen), s.text(seen); got != want {
		s.t.Errorf("the recipient sees\n%s\nand the sender\n%s", got, want)
	}
	recipient.shows("#report", "Left out when shared")
	if again := recipient.linkAfter("[data-share]"); again != link || recipient.text("location.href") != link {
		s.t.Errorf("the link changed from\n%s\nto\n%s", link, again)
	}
}

func secretsStayUnlessChosen(s sender) {
	s.loadReport(planted())
	s.linkReveals(s.linkAfter("[data-share]"))
	s.holds(`!document.querySelector(".credentials")`)
	s.must(s.Click("#share-frames summary"))
	s.must(s.Until(counts("#share-frames .bad", 1)))
	s.shows("#share-frames .bad", "credential: password")
	s.linkReveals(s.linkAfter("[name=values]"), "argument")
	s.shows(".credentials", "password")
	s.linkReveals(s.linkAfter("[name=allValues]"), "argument", "local")
	link := s.linkAfter("[name=messages]")
	s.linkReveals(link, "argument", "local", "command", "finding", "thread")

	recipient := s.visit(link, "done")
	recipient.shows(".frame", markup, "SECRETargument")
	for _, p := range []tab{s.tab, recipient} {
		p.holds(`!window.injected && !document.querySelector("[onerror]") && !document.getElementById("share-preview").shadowRoot?.querySelector("[onerror]")`)
	}
	s.must(s.Click("#share-close"))
	s.linkReveals(s.linkAfter("[data-share]"))
}

func waysOut(s sender) {
	s.loadReport(planted())
	if link := s.linkAfter("[data-share]"); s.copied("#share-copy") != link {
		s.t.Error("the clipboard does not hold the link")
	}
	check := func(wants ...string) (json, html string) {
		json, jsonText := s.saved("json")
		html, htmlText := s.saved("html")
		s.reveals("JSON", jsonText, wants...)
		for where, text := range map[string]string{"HTML": htmlText, "text": s.copied("[data-copy=text]"), "Markdown": s.copied("[data-copy=markdown]")} {
			s.reveals(where, text, wants...)
			if !strings.Contains(text, "Left out when shared") {
				s.t.Errorf("%s does not say what was left out", where)
			}
		}
		return json, html
	}
	check()
	s.linkAfter("[name=allValues]")
	json, html := check("argument", "local")

	file := s.visit("file://"+html, "")
	file.must(file.Click(`[data-frame="1"] > summary`))
	file.holds(`document.body.innerText.includes("SECRETlocal<img") && !document.querySelector("script, img, link")`)
	const background = `getComputedStyle(document.body).backgroundColor`
	file.must(file.Emulate(390, 800, "light"))
	light := file.text(background)
	file.must(file.Emulate(390, 800, "dark"))
	if light == file.text(background) {
		s.t.Error("the saved page has one style for light and dark, or none")
	}
	if requests := file.Requests(); len(requests) != 1 {
		s.t.Errorf("the saved page asked for %q", requests)
	}

	again := s.visit(s.browser.URL, "ready")
	again.load("done", json)
	again.shows(".frame", "login", "SECRETargument")
}

func linksComeIn(s sender) {
	r := planted()
	for i := range 150 {
		r.Threads[1].Frames = append(r.Threads[1].Frames, report.Frame{PC: report.Addr(0x100 + i), Function: fmt.Sprint("step", i)})
	}
	pointed := r.Threads[1].FrameIDs()[100].String()
	shared, view := permalink.Share(r, report.View{Highlight: pointed}, permalink.Choices{})
	link, err := permalink.Encode(s.browser.URL, shared, view)
	s.must(err)
	goTo := func(address, until string) {
		s.run(fmt.Sprintf(`location.href = %q`, address))
		s.must(s.Until(until))
	}
	says := func(words string) string {
		return fmt.Sprintf(`document.body.dataset.state === "error" && document.body.innerText.includes(%q)`, words)
	}
	goTo(link[:len(link)-30], says("cut short"))
	goTo(strings.Replace(link, "#bt1.", "#bt1.AAAA", 1), says("altered"))
	goTo(strings.Replace(link, "#bt1.", "#bt9.", 1), says("newer"))
	goTo(link+").", `document.body.dataset.state === "done"`)
	s.holds(fmt.Sprintf(`(y => scrollY > 0 && y > 0 && y < innerHeight)(document.getElementById(%q).getBoundingClientRect().top)`, pointed))

	filtered, err := permalink.Encode(s.browser.URL, shared, report.View{Filter: "step14"})
	s.must(err)
	goTo(filtered, `[...document.querySelectorAll("#report input")].some(i => i.value === "step14") && document.body.dataset.state === "done"`)
	s.linkAfter("[data-share]")
	s.copied("#share-copy")
	s.must(s.Click("#share-close"))

	s.load("done", sampleCore)
	s.holds(`location.hash === "" && !document.getElementById("report").innerText.includes("step14")`)
	s.must(s.Paste())
	s.must(s.Until(`document.getElementById("report").innerText.includes("step14")`))
}

func shortLinks(s sender) {
	s.load("done", crashtest.Get(s.t, "gcc-O2", "threads").Files()...)
	s.t.Logf("a C crash with seven threads: %d characters", len(s.linkAfter("[data-share]")))
	s.shows("#share-notes", "fits Discord")
	s.must(s.Click("#share-close"))

	s.load("done", crashOf(s.t, "g++", "templates.cc")...)
	link := s.linkAfter("[data-share]")
	r, _, err := permalink.Decode(link)
	s.must(err)
	s.t.Logf("%d frames of C++: %d characters", len(r.Threads[0].Frames), len(link))
	s.must(s.Click("#share-close"))

	const frames = 45
	r.Threads[0].Frames = r.Threads[0].Frames[:frames]
	letters := 0
	for _, f := range r.Threads[0].Frames {
		letters += len(f.Function)
	}
	s.loadReport(r)
	link = s.linkAfter("[data-share]")
	s.t.Logf("its first %d, with %d letters in their names: %d characters", frames, letters, len(link))
	if letters < frames*200 || link == "" || len(link) >= 2000 {
		s.t.Error("want long names in under 2,000 characters")
	}
}

// crashOf returns the files of the crash of a program in testdata.
func crashOf(t *testing.T, compiler, name string) []string {
	crashtest.Need(t, "gdb", compiler)
	source, err := filepath.Abs("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	build := crashtest.Command(t.Context(), "sh", "-ec", `cp "$1" . && "$0" -gdwarf-5 -static "$2" -o program
		gdb -nx -batch -ex run -ex 'gcore core' ./program`, compiler, source, name)
	build.Dir = t.TempDir()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return []string{filepath.Join(build.Dir, "core"), filepath.Join(build.Dir, "program")}
}

func tooBig(s sender) {
	r := planted()
	r.Threads[1].Frames[0].Locals = []report.Value{{Name: "noise", Text: noise(permalink.MaxLength)}}
	s.loadReport(r)
	s.linkAfter("[data-share]")
	if link := s.linkAfter("[name=allValues]"); link != "" {
		s.t.Fatalf("got a link of %d characters", len(link))
	}
	s.shows("#share-notes", "too big for a link")
	s.visit(s.linkAfter("[data-shorten]"), "done").shows("#report", "1 other thread")
}

// noise returns text that hardly compresses.
func noise(length int) string {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, length)
	for i := range text {
		text[i] = byte('0' + random.IntN(75))
	}
	return string(text)
}

func shareFromFile(s sender) {
	local := s.visit("file://"+filepath.Join(s.site, "btfull.html"), "ready")
	local.loadReport(planted())
	if link := local.linkAfter("[data-share]"); link != "" {
		s.t.Errorf("a link with no hosted copy: %s", link)
	}
	local.shows("#share-notes", "hosted copy")
	local.must(chromedp.Do(local.Context(), chromedp.KeyEvent(s.browser.URL)))
	local.must(local.Until(`document.querySelector("#share[aria-busy=false]")`))

	local.must(chromedp.Do(local.Context(), chromedp.Reload()))
	local.must(local.Wait("ready"))
	local.loadReport(planted())
	s.visit(local.linkAfter("[data-share]"), "done").shows(".frame", "login")
}
