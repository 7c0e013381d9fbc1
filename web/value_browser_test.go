package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/btfull/btfull/internal/permalink"
)

// unfold opens a frame of the crashed thread, then each fold in turn whose line
// starts with a name. It returns the selector of the last.
func (p tab) unfold(frame int, names ...string) string {
	p.t.Helper()
	open := func(fold string) {
		p.t.Helper()
		p.must(p.Until(fold))
		p.run(`window.fold = ` + fold + `; fold.scrollIntoView(); if (!fold.open) fold.firstElementChild.click()`)
		p.must(p.Until(`!fold.querySelector(":scope > [data-part]")`))
	}
	open(fmt.Sprintf(`document.querySelector('.crashed [data-frame="%d"]')`, frame))
	for _, name := range names {
		open(fmt.Sprintf(`[...fold.querySelectorAll("details")].find(d => d.textContent.trim().startsWith(%q))`, name))
	}
	return "[id='" + p.text("fold.id") + "']"
}

func (p tab) ask(question, answer string) {
	p.t.Helper()
	p.run(`document.querySelector(".ask input").select()`)
	p.press(question+kb.Enter, fmt.Sprintf(`document.querySelector(".ask + *")?.textContent.includes(%q)`, answer))
}

func valueTrees(p tab) {
	p.load("done", crashOf(p.t, "g++", "login.cc")...)
	p.shows(".frame > summary", `login (password=0x`, `"SECRETargument", visitor=0x`)
	p.shows(p.unfold(0, "visitor"), "Member at 0x", "number = 4711")
	p.shows(p.unfold(0, "told"), "THE END")
	squares := p.unfold(0, "squares")
	for _, last := range []string{"[399] = 159201", "[449] = 201601"} {
		p.must(p.Click(squares + " .more"))
		p.must(p.Until(fmt.Sprintf("fold.textContent.includes(%q)", last)))
	}
	p.shows(p.unfold(0, "registers"), "rip", "<login(")

	p.ask("attempts", "attempts = 3")
	p.holds(counts(squares+"[open] div.value:not(.kind)", 450) + " && " + counts(squares+" .more", 0))
	p.shows(".value[open]", "number = 4711")
	p.ask("nothing", "no global variable is named nothing")
	p.ask("0x10", "0x10")
	p.holds(counts(".hex .absent", 8))
	p.must(p.Click(p.unfold(0, "password") + " [data-memory]"))
	p.must(p.Until(`document.querySelector(".hex mark")?.textContent === "53"`))
}

func valuesOfEachThread(p tab) {
	p.load("done", sampleCore, sampleProgram)
	p.shows(p.unfold(1, "item", "name", "raw fields"), "_M_string_length = 6")
	const revenue = `document.querySelector("select").closest(".group").textContent.match(/revenue=@(\w+)/)[1]`
	p.run(`window.before = ` + revenue + `; const s = document.querySelector("select"); s.selectedIndex = 2; s.dispatchEvent(new Event("change"))`)
	p.must(p.Until(revenue + " !== before"))
}

func droppedSources(p tab) {
	p.load("done", crashOf(p.t, "clang", "summed.c")...)
	edited := filepath.Join(p.t.TempDir(), "summed.c")
	p.must(os.WriteFile(edited, []byte(strings.Repeat("// edited\n", 40)), 0o600))
	p.load("done", edited)
	p.shows(".frame[open]", "its MD5 differs")
	p.holds(counts(".listing", 0))
	p.load("done", "testdata/summed.c")
	p.shows(".here", "3", "only in the source")
	p.shows(".frame[open]", "has the MD5")
}

func secretInACore(s sender) {
	s.load("done", append(crashOf(s.t, "g++", "login.cc"), "testdata/login.cc")...)
	s.shows(".here", "only in the source")
	squares := s.unfold(0, "squares")
	s.unfold(0, "registers")
	folds := func(link string) int {
		_, view, err := permalink.Decode(link)
		s.must(err)
		return len(view.Folds)
	}
	link := s.linkAfter("[data-share]")
	s.linkReveals(link)
	if folds(link) != 0 {
		s.t.Error("the link has folds of values that it lacks")
	}
	s.must(s.Click("#share-frames summary"))
	s.must(s.Until(counts("#share-frames .bad", 1)))
	s.shows("#share-frames .bad", "credential: password")
	link = s.linkAfter("[name=values]")
	s.linkReveals(link, "argument")
	s.shows(".credentials", "password")
	if _, html := s.saved("html"); strings.Contains(html+s.preview(), "only in the source") || folds(link) != 1 {
		s.t.Error("source text left the page, or a fold that needs the dump")
	}
	recipient := s.visit(link, "done")
	recipient.shows(squares+"[open]", "[199] = 39601", "the rest is not here")
	recipient.holds(counts(".ask, [data-memory]", 0))
}
