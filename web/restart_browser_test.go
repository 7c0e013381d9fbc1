package web_test

import (
	"fmt"
	"strings"

	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

// dieAt makes the engine die once, in place of answering the next request whose path starts so.
func (p tab) dieAt(path string) {
	p.run(fmt.Sprintf(`const post = Worker.prototype.postMessage;
		Worker.prototype.postMessage = function (message) {
			const rehearsed = message.body === "{}";
			if (rehearsed || !message.path?.startsWith(%q)) return post.call(this, message);
			Worker.prototype.postMessage = post;
			setTimeout(() => post.call(this, {module: "broken"}), 100);
		}`, path))
}

func (p tab) startAgain(state string) {
	p.t.Helper()
	p.must(p.Wait("error"))
	p.must(p.Click("#resume"))
	p.must(p.Wait(state))
}

func crashThatKillsTheEngine(p tab) {
	trace := func(function string) string {
		return p.written(function, "#0  "+function+" () at a.c:1\n#1  0x2 in main () at a.c:3\n")
	}
	p.dieAt("/analyse/lines")
	p.load("error", sampleCore)
	p.must(p.Click("[data-share]"))
	p.must(p.Until(`document.querySelector("#share[aria-busy=false]")`))
	p.shows("#share-status", "The engine stopped")
	p.must(p.Click("#share-close"))
	p.startAgain("ready")
	p.holds(`!document.querySelector(".frame") && document.getElementById("welcome").checkVisibility()`)

	p.load("done", trace("first"))
	p.dieAt("/analyse/lines")
	p.load("error", sampleCore)
	p.startAgain("done")
	p.shows("h1", "first")

	// What is added in place of starting again is shown, though a dump outranks it.
	p.run(watchWorker)
	p.load("done", sampleCore)
	p.run(`worker.postMessage({module: "broken"})`)
	p.must(p.Wait("error"))
	p.load("done", trace("second"))
	p.shows("h1", "second")
}

func foldIsFilledAfterRestart(p tab) {
	var text strings.Builder
	for i := range 33 * 20 {
		if i%20 == 0 {
			fmt.Fprintf(&text, "\nThread %d (LWP %[1]d):\n", i/20+1)
		}
		fmt.Fprintf(&text, "#%d  0x%x in step%d () at a.c:1\n", i%20, 0x100+i, i)
	}
	p.load("done", p.written("trace", text.String()))
	p.dieAt("/view/thread")
	p.must(p.Click("[data-unfold=all]"))
	p.must(p.Until(`window.unfilled = document.querySelector(".group[open] > [data-part]")?.parentElement.id`))
	const approach = `document.getElementById(unfilled).scrollIntoView()`
	p.run(approach)
	p.startAgain("done")
	p.run(approach)
	p.must(p.Until(`document.getElementById(unfilled).querySelector(".frame")`))
}

func linkOutlivesFailedDownload(s sender) {
	shared, view := permalink.Share(planted(), report.View{}, permalink.Choices{})
	link, err := permalink.Encode(s.browser.URL, shared, view)
	s.must(err)
	s.dieAt("/files")
	s.run(`window.realFetch = fetch; window.fetch = () => Promise.reject(new Error("no network"))`)
	s.load("error", sampleProgram)
	s.run(fmt.Sprintf(`location.href = %q`, link))
	s.must(s.Until(`document.getElementById("alert").innerText.includes("no network")`))
	s.run(`window.fetch = realFetch`)
	s.startAgain("done")
	s.holds(fmt.Sprintf(`location.href === %q`, link))
}
