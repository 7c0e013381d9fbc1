package web_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/hostile"
)

// pageEngine drops files on the page, and asks its worker.
type pageEngine struct{ tab }

// patiently waits several times as long as the page's other tests do.
func (p tab) patiently(condition string) {
	p.t.Helper()
	err := p.Until(condition)
	for tries := 1; tries < 5 && errors.Is(err, context.DeadlineExceeded); tries++ {
		err = p.Until(condition)
	}
	p.must(err)
}

const settled = `["ready", "done", "error"].includes(document.body.dataset.state)`

func (p pageEngine) Add(paths ...string) string {
	p.must(p.Drop(paths...))
	p.patiently(settled)
	messages, err := p.Texts("#alert:not([hidden]), #messages")
	p.must(err)
	return strings.Join(messages, " ")
}

func (p pageEngine) Ask(route, body string) string {
	p.run(fmt.Sprintf(`window.answer = undefined;
		worker.addEventListener("message", ({data}) => {
			if (data.id !== -1) return;
			const {text} = data.reply, end = 1 << 17;
			answer = text.length > 2 * end ? text.slice(0, end) + text.slice(-end) : text;
			document.body.dataset.answered = "";
		});
		worker.postMessage({id: -1, path: %q, body: %q})`, route, body))
	const death = `document.getElementById("alert").innerText`
	p.patiently(`answer !== undefined || ` + death + `.includes("The engine stopped")`)
	answer, err := browsertest.Eval[string](p.Page, `answer ?? `+death)
	p.must(err)
	return answer
}

// watchEngine finds the worker that the page uses, and not that of its rehearsal.
func watchEngine(p tab) pageEngine {
	p.run(`const post = Worker.prototype.postMessage;
		Worker.prototype.postMessage = function (message) {
			if (message.files?.blobs.some((blob) => blob instanceof File)) window.worker = this;
			post.call(this, message);
		}`)
	return pageEngine{p}
}

func limitsOnThePage(t *testing.T, browser *browsertest.Browser) {
	// A tab takes longer to open than most cases do to run.
	shared, err := browser.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	watchEngine(tab{t, shared})
	for _, l := range hostile.Limits() {
		if l.Alone && !hostile.Large() {
			continue
		}
		for _, n := range l.Sides() {
			check := func(p pageEngine) { l.Check(p.t, p, n) }
			t.Run(fmt.Sprint(l.Name, "/", n), func(t *testing.T) {
				if l.Large || l.Alone {
					inTab(t, browser, func(p tab) { check(watchEngine(p)) })
				} else {
					check(pageEngine{tab{t, shared}})
				}
			})
		}
	}
	t.Run("folders", func(t *testing.T) { inTab(t, browser, deepFolders) })
	if hostile.Large() {
		t.Run("files in a drop", func(t *testing.T) { inTab(t, browser, filesInADrop) })
		t.Run("requests", func(t *testing.T) { requestsToServers(tab{t, shared}) })
		t.Run("out of memory", func(t *testing.T) { inTab(t, browser, memoryRunsOutWithinTheLimits) })
	}
}

func deepFolders(p tab) {
	const limit = 64
	for past, state := range []string{"done", "error"} {
		top := filepath.Join(p.t.TempDir(), "top")
		p.must(os.CopyFS(top+strings.Repeat("/d", limit+past-1), os.DirFS("sample")))
		p.load(state, top)
		p.shows(".frame", "#0 ")
	}
	p.shows("#alert", "64 folders deep")
}

// filesInADrop makes its folder up, as the browser takes minutes to list one of this size.
func filesInADrop(p tab) {
	const limit = 200_000
	for _, n := range []int{limit, limit + 1} {
		p.run(fmt.Sprintf(`const empty = new Blob(), trace = new Blob(["#0  found () at a.c:1\n#1  0x1 in main () at a.c:2\n"]);
			const entry = (name, blob) => ({isFile: true, fullPath: "/top/" + name, file: (take) => take(blob)});
			const entries = Array.from({length: %d}, (_, i) => i ? entry(i + "/index.js", empty) : entry("traces.txt", trace));
			const folder = {isDirectory: true, fullPath: "/top", createReader: () => ({readEntries: (take) => take(entries.splice(-100))})};
			const dataTransfer = {types: ["Files"], items: [{webkitGetAsEntry: () => folder, getAsFile: () => null}]};
			document.dispatchEvent(Object.assign(new Event("drop"), {dataTransfer}))`, n))
		p.patiently(settled)
		p.holds(fmt.Sprintf(`document.getElementById("alert").innerText.includes("200000 files") === %t`, n > limit))
		p.shows(".frame", "found")
	}
}

func memoryRunsOutWithinTheLimits(p tab) {
	p.load("done", sampleCore, sampleProgram)
	p.must(p.Drop(p.written("saved.json", `{"format":1,"threads":[{"frames":[{}`+strings.Repeat(",{}", 12<<20-2)+`]}]}`)))
	p.patiently(settled)
	p.shows("#alert", "it ran out of memory.", "set aside")
	p.must(p.Click("#resume"))
	p.must(p.Wait("done"))
	p.shows(".frame", "shop::serve (orders=")
}

func requestsToServers(p tab) {
	const limit = 2000
	p.load("done", sampleCore) // It wants one file of its program, and one to debug it.
	for _, n := range []int{limit, limit + 2} {
		server := crashtest.Serve(p.t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			http.NotFound(w, r)
		})
		var addresses []string
		for i := range n / 2 {
			addresses = append(addresses, fmt.Sprint(server.URL, "/", i))
		}
		p.askServers(addresses...)
		p.patiently(`document.querySelector("[data-fetch=done]")`)
		p.holds(fmt.Sprintf(`document.getElementById("fetching").innerText.includes("limit of 2000") === %t`, n > limit))
		if got := len(server.Requests()); got != limit {
			p.t.Errorf("%d files were wanted, and %d asked for", n, got)
		}
	}
}
