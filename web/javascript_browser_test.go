package web_test

import (
	"os/exec"
	"strings"

	"github.com/btfull/btfull/internal/crashtest"
)

func javaScriptFrames(s sender) {
	crashtest.Need(s.t, "node")
	const files = `/^2[024]\./.test(process.versions.node) ? [process.execPath,
		...process.report.getReport().sharedObjects.filter((path) => path.includes("libnode"))].join("\n") : ""`
	out, err := exec.Command("node", "-p", files).Output()
	s.must(err)
	binaries := strings.Split(strings.TrimSpace(string(out)), "\n")
	if binaries[0] == "" || !crashtest.KernelWritesCores() {
		s.t.Skip("this needs Node.js 20, 22 or 24, and the kernel's own cores")
	}
	crash, err := crashtest.Node(s.t.Context(), binaries[0], "uncaught")
	s.must(err)
	s.load("done", append(binaries, crash.Core)...)
	s.shows(".finding", "TypeError: no such order: 17")
	s.shows(".here", `throw new TypeError("no such order: 17")`)
	s.shows(".frame > summary", `text="hunter2\n"`)

	link := s.linkAfter("[data-share]")
	_, export := s.saved("html")
	recipient := s.visit(link, "done")
	for _, p := range []tab{s.tab, recipient} {
		p.shows(".verdict h1", "from uncaught at orders.js:13")
		p.shows(".recursion:not([open]) > summary", "the runtime's own frames")
		p.shows(".frame > summary", "JavaScript, optimised", "<data URL>")
	}
	for _, private := range []string{"hunter2", "no such order", "f('latest')"} {
		if strings.Contains(export+recipient.text("document.body.textContent"), private) {
			s.t.Errorf("%q got out", private)
		}
	}
}
