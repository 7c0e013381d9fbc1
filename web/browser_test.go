package web_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/crashtest"
)

const (
	sampleCore    = "sample/orders.core.zst"
	sampleProgram = "sample/orders.zst"
)

// TestInChromium has one build and one browser for all cases; each has a tab of its own.
func TestInChromium(t *testing.T) {
	crashtest.Need(t, browsertest.Chromium)
	site := t.TempDir()
	browser, err := browsertest.Start(t.Context(), site)
	if err != nil {
		t.Fatal(err)
	}
	defer browser.Close()
	t.Run("symbol servers", func(t *testing.T) { symbolServers(t, browser) })
	t.Run("limits", func(t *testing.T) { limitsOnThePage(t, browser) })
	for name, test := range map[string]func(tab){
		"page/frames are gdb's":       framesAreGDBs,
		"page/sample":                 sample,
		"page/minidump sample":        minidumpSample,
		"page/tombstone sample":       tombstoneSample,
		"page/files one by one":       filesOneByOne,
		"page/folder and picker":      folderAndPicker,
		"page/bad files":              badFiles,
		"page/archives":               archivesAndLargeFolders,
		"page/lazy folder":            largeFolderIsOpenedLazily,
		"page/changed file":           changedFile,
		"page/cancel":                 cancelAndContinue,
		"page/engine death":           engineDeath,
		"restart/fatal crash":         crashThatKillsTheEngine,
		"restart/unfilled fold":       foldIsFilledAfterRestart,
		"page/out of memory":          outOfMemory,
		"page/limits":                 limitsInWasm,
		"page/names stay text":        namesStayText,
		"page/keyboard":               keyboard,
		"page/deep stack":             deepStack,
		"page/large compressed DWARF": largeCompressedDWARF,
		"reading/by keyboard":         readByKeyboard,
		"reading/many stacks":         readManyStacks,
		"reading/axe":                 axeFindsNothing,
		"reading/far own frame":       headlineReachesFarFrame,
		"files/core alone and cut":    coreAloneAndCut,
		"files/binary alone":          binaryAlone,
		"files/several dumps":         severalDumps,
		"files/GPU code":              gpuCode,
		"runtimes/Haskell":            haskellThreads,
		"text/paste":                  pastedTrace,
		"values/trees":                valueTrees,
		"values/of each thread":       valuesOfEachThread,
		"values/sources":              droppedSources,
	} {
		t.Run(name, func(t *testing.T) { inTab(t, browser, test) })
	}
	for name, test := range map[string]func(sender){
		"view travels":  viewTravels,
		"secrets":       secretsStayUnlessChosen,
		"real secret":   secretInACore,
		"ways out":      waysOut,
		"links come in": linksComeIn,
		"no network":    linkOutlivesFailedDownload,
		"short links":   shortLinks,
		"JavaScript":    javaScriptFrames,
		"too big":       tooBig,
		"from a file":   shareFromFile,
	} {
		t.Run("sharing/"+name, func(t *testing.T) {
			s := sender{tab{t: t}, browser, site}
			s.tab = s.visit(browser.URL, "ready")
			test(s)
		})
	}
}

// inTab runs a case, and checks that it made no outside request and left the address alone.
func inTab(t *testing.T, browser *browsertest.Browser, test func(tab)) {
	page, err := browser.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer page.Close()
	test(tab{t, page})
	requests := page.Requests()
	if !slices.ContainsFunc(requests, func(address string) bool { return strings.Contains(address, "/btfull.wasm") }) {
		t.Errorf("requests were not recorded: %q", requests)
	}
	for _, address := range requests {
		if !strings.HasPrefix(address, browser.URL) && !strings.HasPrefix(address, "blob:") {
			t.Errorf("a request left the site: %s", address)
		}
	}
	tab{t, page}.holds(fmt.Sprintf("location.href === %q", browser.URL))
}

// tab is a page whose failures end the test.
type tab struct {
	t *testing.T
	*browsertest.Page
}

func (p tab) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) load(state string, paths ...string) {
	p.t.Helper()
	p.must(p.Drop(paths...))
	p.must(p.Wait(state))
}

func (p tab) holds(condition string) {
	p.t.Helper()
	holds, err := browsertest.Eval[bool](p.Page, condition)
	p.must(err)
	if !holds {
		p.t.Fatalf("not true: %s", condition)
	}
}

func (p tab) run(script string) {
	p.t.Helper()
	p.holds("{" + script + "}; true")
}

func (p tab) shows(selector string, wants ...string) {
	p.t.Helper()
	texts, err := p.Texts(selector)
	p.must(err)
	text := strings.Join(texts, "\n")
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.t.Errorf("%s lacks %q:\n%s", selector, want, text)
		}
	}
}

func framesAreGDBs(p tab) {
	crashtest.Need(p.t, "gdb")
	crash := crashtest.Get(p.t, "static", "assert")
	threads, err := crash.GDBThreads(p.t.Context())
	p.must(err)
	p.load("done", crash.Files()...)
	p.shows("h1", "SIGABRT")
	if len(threads[0].Frames) < 4 {
		p.t.Fatalf("gdb found only %v", threads[0].Frames)
	}
	for i, f := range threads[0].Frames {
		if f.File != "" {
			p.shows(fmt.Sprintf(`.crashed [data-frame="%d"] > summary`, i), f.Function+" ", fmt.Sprintf(" at %s:%d", filepath.Base(f.File), f.Line))
		}
	}
}

func sample(p tab) {
	p.must(p.Click("[data-sample]"))
	p.must(p.Wait("done"))
	p.shows(".verdict h1", "SIGSEGV", "in shop::Coupon::apply at orders.cc:16")
	p.shows(".group > summary", "crashed", "4 threads")
	p.shows(".frame[open]", "/src/shop/orders.cc:16")
	p.shows(".finding", "null pointer", "0x20")
	p.holds(`!document.querySelector(".finding").textContent.includes("apply") && !document.querySelector(".notice:not([hidden])")`)
	p.shows(".here", "int apply(int cents)")
	p.shows(".dim", "start_thread from orders")
	p.holds(`!document.querySelector(".end")`)

	p.must(p.Click(".shortened"))
	p.holds(`document.querySelectorAll(".frame[open]").length === 1 && document.body.innerText.includes("reference_wrapper")`)

	p.run(`const s = document.querySelector("select"); s.selectedIndex = 2; window.chosen = s.value; s.dispatchEvent(new Event("change"))`)
	p.must(p.Until("document.querySelector(`.frame[id^=t${chosen}-]`)"))

	p.must(p.Click("[data-own]"))
	p.must(p.Until(`!document.querySelector(".frame[open]") && document.activeElement.matches("[data-own]:not(:checked)")`))

	p.must(p.Emulate(390, 800, "dark"))
	p.holds(`document.documentElement.scrollWidth <= 390`)
}

func filesOneByOne(p tab) {
	crash := crashtest.Get(p.t, "gcc-O0", "library")
	p.load("ready", crash.Libraries...)
	p.shows("#waiting", "core dump", filepath.Base(crash.Libraries[0]))
	p.load("done", crash.Core)
	p.shows(".modules", "missing")
	p.shows(".frame > summary", "file missing")

	p.must(p.Emulate(800, 240, "light"))
	p.must(p.Click(".frame[open] > summary"))
	const top = `document.querySelector(".frame").getBoundingClientRect().top`
	p.run(`scrollBy(0, ` + top + ` - 60); window.before = ` + top)
	p.load("done", crash.Executable)
	p.shows(".frame", "main (argc=", ") at shop.c:")
	p.holds(`!document.querySelector(".frame").open && scrollY > 0 && Math.abs(before - ` + top + `) < 1`)
}

func folderAndPicker(p tab) {
	folder := p.t.TempDir()
	p.must(os.CopyFS(filepath.Join(folder, "a", "b"), os.DirFS("sample")))
	core, err := filepath.Abs(sampleCore)
	p.must(err)
	p.must(chromedp.Do(p.Context(), chromedp.SetUploadFiles(chromedp.CSS("input[type=file][multiple]"), []string{core})))
	p.must(p.Wait("done"))
	p.shows(".modules", "missing")
	p.load("done", folder)
	p.shows(".frame", "shop::serve (orders=", ") at orders.cc:75")
}

func badFiles(p tab) {
	empty := filepath.Join(p.t.TempDir(), "<b>.core")
	p.must(os.WriteFile(empty, nil, 0o600))
	p.load("error", empty)
	p.shows("#messages", "<b>.core", "empty")
	p.load("done", sampleCore, sampleProgram)
	p.load("done", "shell/icon.svg")
	p.shows("#messages", "icon.svg")
	p.shows(".frame", "shop::serve")
}

func cancelAndContinue(p tab) {
	p.run(`const post = Worker.prototype.postMessage;
		Worker.prototype.postMessage = function (message) {
			post.call(this, message);
			if (message.path !== "/analyse/lines" || document.body.dataset.state !== "frames") return;
			Worker.prototype.postMessage = post;
			queueMicrotask(() => document.getElementById("cancel").click());
		}`)
	p.must(p.Drop(sampleCore, sampleProgram))
	p.must(p.Until(`!document.getElementById("alert").hidden`))
	p.holds(`document.body.dataset.state === "frames" && !document.querySelector(".place")`)
	p.must(p.Click("#resume"))
	p.must(p.Wait("done"))
	p.shows(".frame", "orders.cc:75")
}

const watchWorker = `const post = Worker.prototype.postMessage;
	Worker.prototype.postMessage = function (message) { window.worker = this; post.call(this, message) }`

func engineDeath(p tab) {
	p.run(watchWorker)
	p.load("done", sampleCore, sampleProgram)
	p.must(p.Click(".recursion > summary"))
	p.restartEngine()
	p.shows(".recursion[open] .frame", "#24")
}

func (p tab) restartEngine() {
	// A module that is not one makes the worker throw, as a fault in it would.
	p.run(`worker.postMessage({module: "broken"})`)
	p.must(p.Wait("error"))
	p.shows("#alert", "The engine stopped")
	p.must(p.Click("#resume"))
	p.must(p.Wait("done"))
}

func keyboard(p tab) {
	p.load("done", sampleCore, sampleProgram)
	p.must(p.Click("a[data-reveal]"))
	p.must(chromedp.Do(p.Context(), chromedp.KeyEvent(kb.ArrowLeft+kb.ArrowDown+kb.ArrowRight)))
	p.must(p.Until(`document.querySelector('[data-frame="1"][open] .about')`))
	p.holds(`document.querySelectorAll(".frame[open]").length === 1`)
}

func deepStack(p tab) {
	p.load("done", crashtest.Get(p.t, "gcc-O2", "deep-overflow").Files()...)
	p.shows(".frame", "main (argc=", ") at shop.c:")
	p.holds(`document.querySelectorAll(".frame").length < 30 && /× \d{3},\d{3}/.test(document.body.innerText)`)
	p.must(p.Click(".recursion > summary"))
	p.must(p.Click(".recursion .more"))
	p.must(p.Until(`document.querySelectorAll(".recursion .frame").length === 400`))
}

// largeCompressedDWARF pads a section to a size that gets a worker of its own.
func largeCompressedDWARF(p tab) {
	crashtest.Need(p.t, "objcopy", "zstd")
	program, err := filepath.Abs(sampleProgram)
	p.must(err)
	pad := exec.CommandContext(p.t.Context(), "sh", "-ec", `zstd -qd "$0" -o orders
		objcopy --dump-section .debug_str=strings orders
		seq 1000000 >>strings
		objcopy --update-section .debug_str=strings orders
		objcopy --compress-debug-sections=zlib orders`, program)
	pad.Dir = p.t.TempDir()
	if out, err := pad.CombinedOutput(); err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	p.load("done", sampleCore, filepath.Join(pad.Dir, "orders"))
	p.shows(".frame", "shop::Coupon::apply (cents=2400, this=0x0) at orders.cc:16")
	// The engine's script is fetched for the engine, for its rehearsal and for each inflater.
	if scripts := slices.DeleteFunc(p.Requests(), func(a string) bool { return !strings.HasPrefix(a, "blob:") }); len(scripts) < 3 {
		p.t.Errorf("no inflater was started: %q", scripts)
	}
}
