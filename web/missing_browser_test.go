package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/crashtest"
)

func (p tab) buildID(path string) string {
	id, err := crashtest.BuildID(path)
	p.must(err)
	return id
}

func (p tab) askServers(servers ...string) {
	p.must(p.Click("[data-symbols]"))
	p.run(fmt.Sprintf(`document.getElementById("symbol-servers").value = %q`, strings.Join(servers, " ")))
	p.must(p.Click("#symbols [type=submit]"))
}

func symbolServers(t *testing.T, browser *browsertest.Browser) {
	crash := crashtest.Get(t, "gcc-O2", "library")
	honest := crashtest.Debuginfod(t, crash.Executable, crash.Libraries[0])
	liar := crashtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		http.ServeFile(w, r, sampleCore)
	})
	stalled := crashtest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	dead := crashtest.ClosedAddress()
	page, err := browser.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer page.Close()
	p := tab{t, page}
	// Cookies go to every port of a host.
	p.run(`document.cookie = "secret=1; path=/"`)
	p.load("done", crash.Core)

	p.askServers(stalled.URL)
	p.must(p.Until(`document.querySelector("[data-fetch=fetching]")?.innerText.includes("executable of app")`))
	p.holds(`document.body.dataset.state === "done"`)
	p.must(p.Click("[data-frame] summary"))
	p.must(p.Click("#symbols-stop"))

	p.run(`window.realTimeout = setTimeout; window.setTimeout = (f, ms) => realTimeout(f, ms / 100)`)
	p.askServers(stalled.URL)
	p.must(p.Until(`document.querySelector("[data-fetch=done]")?.innerText.includes("timed out")`))
	p.run(`window.setTimeout = realTimeout`)
	if n := len(stalled.Requests()); n > 2 {
		t.Errorf("two tries made %d requests of a stalled server", n)
	}

	p.askServers(dead, liar.URL, honest.URL+"/")
	p.must(p.Until(`document.querySelector("[data-fetch=done]")`))
	p.shows("#fetching", "Files fetched: 2.", dead+" is not asked again")
	p.shows("[data-frame]", "stock_each", "main", "shop.c:")
	p.holds(fmt.Sprintf(`!document.getElementById("fetching").innerText.includes(%q) && !document.getElementById("dump")`, honest.URL))
	asked := map[string]bool{}
	for _, address := range p.Requests() {
		if strings.HasPrefix(address, dead) {
			asked[address] = true
		}
	}
	if len(asked) != 1 {
		t.Errorf("the dead server was asked for %v", asked)
	}
	for _, r := range honest.Requests() {
		if r.Method != http.MethodGet || !regexp.MustCompile(`^/buildid/[0-9a-f]{40}/(executable|debuginfo)$`).MatchString(r.URL.String()) ||
			r.Header.Get("Cookie")+r.Header.Get("Referer")+r.Header.Get("Authorization") != "" {
			t.Errorf("%s %s %v", r.Method, r.URL, r.Header)
		}
	}
	p.holds(`(async () => {
		for (const name of await caches.keys()) {
			if ((await (await caches.open(name)).keys()).some(r => r.url.includes("buildid"))) return false;
		}
		return true;
	})()`)

	before := len(honest.Requests())
	p.load("done", sampleCore)
	p.holds(`document.getElementById("fetching").hidden`)
	if len(honest.Requests()) != before {
		t.Error("the server was told of a crash that it was not named for")
	}
}

func coreAloneAndCut(p tab) {
	crash := crashtest.Get(p.t, "gcc-O2", "abort")
	p.load("done", crash.Core)
	p.shows("h1", "app", "SIGABRT")
	p.shows("[data-frame]", "libc.so.6+0x")
	p.shows(".module:first-of-type", "libc.so.6", "to resolve", "cp /")
	p.shows(".modules", p.buildID(crash.Executable), "cp "+crash.Executable+" .")
	p.must(p.Click("[data-copy-command]"))
	p.holds(`getSelection().toString().startsWith("cp /")`)

	core, err := os.ReadFile(crash.Core)
	p.must(err)
	cut := filepath.Join(p.t.TempDir(), "cut")
	p.must(os.WriteFile(cut, core[:len(core)-40], 0o600))
	p.load("done", cut)
	p.shows(".cut-off", fmt.Sprintf("40 of its %d bytes are missing", len(core)))
}

func binaryAlone(p tab) {
	app := crashtest.Get(p.t, "gcc-O2", "segfault").Executable
	crashtest.Need(p.t, "nm")
	symbols, err := crashtest.Command(p.t.Context(), "nm", app).Output()
	p.must(err)
	main := regexp.MustCompile(`(\w+) T main\n`).FindSubmatch(symbols)[1]
	p.load("ready", app)
	p.shows(".binary", "executable", "x86-64", p.buildID(app), "debug information")
	for text, want := range map[string]string{string(main) + ", 0xffffffff": "main at ", "0xffffffff": "outside this file", "<b>": `"<b>" is not a hex address`} {
		p.run(fmt.Sprintf(`document.getElementById("addresses").value = %q`, text))
		p.must(p.Click("#lookup button"))
		p.must(p.Wait("ready"))
		p.shows("#binaries", want)
	}
}

func severalDumps(p tab) {
	p.run(watchWorker)
	first, second := crashtest.Get(p.t, "gcc-O2", "abort"), crashtest.Get(p.t, "gcc-O2", "segfault")
	p.load("done", first.Core, second.Core, first.Executable)
	p.shows("#dumps", "2 crashes")
	for i, signal := range []string{"SIGABRT", "SIGSEGV"} {
		p.run(fmt.Sprintf(`const s = document.getElementById("dump"); s.value = %d; s.dispatchEvent(new Event("change", {bubbles: true}))`, i))
		p.must(p.Wait("done"))
		p.shows("h1", signal)
		p.shows("[data-frame]", "main")
		p.holds(fmt.Sprintf(`document.getElementById("dump").value == %d`, i))
		p.restartEngine()
		p.shows("h1", signal)
	}
}
