package web_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/report"
)

// press types keys and waits for their effect.
func (p tab) press(keys, effect string) {
	p.t.Helper()
	for _, key := range keys {
		// With its text in the keydown, as from a keyboard, a key that the page takes types nothing.
		k := kb.Keys[key]
		event := input.DispatchKeyEventParams{Key: k.Key, Code: k.Code, WindowsVirtualKeyCode: k.Windows, Text: k.Text}
		for _, event.Type = range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
			_, err := chromedp.Call(p.Context(), input.DispatchKeyEvent, event)
			p.must(err)
		}
	}
	p.must(p.Until(effect))
}

func counts(selector string, n int) string {
	return fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n)
}

func standing(text string) string {
	return fmt.Sprintf(`document.getElementById("standing").textContent.includes(%q)`, text)
}

func readByKeyboard(p tab) {
	p.load("done", sampleCore, sampleProgram)
	p.press("/coupon::apply", standing("Match 1 of 1 in 1 thread")+" && "+counts(".group", 1))
	p.press(kb.ArrowDown+"h", counts(".highlighted summary:focus", 1))
	p.press(kb.Escape, counts(".group", 3))
	p.press("-", counts(".group[open]", 0))
	p.press("g", counts(".group[open] .highlighted summary:focus", 1))
	p.press("h", counts(".highlighted", 0))
	p.press("+", counts(".group:not([open]), .frame:not([open])", 0))
	p.press("t"+kb.ArrowRight+kb.Enter, standing("of 6 threads selected")+" && "+counts(".box[aria-pressed=true]:focus", 1))
	p.holds(counts(".group", 1))
	p.press(kb.Escape, counts(".group", 3))
	p.press("?", counts("#keys[open]", 1))
	p.press(kb.Escape, counts("#keys[open]", 0))
}

func readManyStacks(p tab) {
	r := report.Report{Format: report.Format}
	for i := range 2000 {
		thread := report.Thread{Number: i + 1}
		for j := range 20 {
			thread.Frames = append(thread.Frames, report.Frame{PC: report.Addr(i*20 + j), Function: fmt.Sprintf("level%d_%d", j, i>>j)})
		}
		r.Threads = append(r.Threads, thread)
	}
	saved, err := json.Marshal(r)
	p.must(err)
	path := filepath.Join(p.t.TempDir(), "report.json")
	p.must(os.WriteFile(path, saved, 0o600))
	p.load("done", path)
	p.press("+", counts(".group[open]", 200))
	p.holds(`document.querySelectorAll(".frame").length < 1000`)
	p.run(`document.getElementById("t150").scrollIntoView()`)
	p.must(p.Until(counts("#t150 .frame[open]", 20)))
	p.press("/level19", standing("Match 1 of 2,000"))
	p.press(kb.ArrowDown+"N", standing("Match 2,000 of")+" && "+counts("#t2000 .current summary:focus", 1))
	p.must(p.Click(".threads > .rest > .more"))
	p.must(p.Until(counts(".group", 401)))
}

func headlineReachesFarFrame(p tab) {
	frames := make([]report.Frame, 500)
	for i := range frames {
		frames[i] = report.Frame{PC: report.Addr(i + 1), Function: fmt.Sprint("step", i), Module: "libc.so.6"}
	}
	frames[300].Module = "shop"
	p.loadReport(&report.Report{
		Modules: []report.Module{{Name: "shop", Path: "/opt/shop", Main: true}, {Name: "libc.so.6", Path: "/lib/libc.so.6"}},
		Threads: []report.Thread{{Number: 1, Frames: frames}},
	})
	p.must(p.Click("a[data-reveal]"))
	p.must(p.Until(counts(`[data-frame="300"][open] > summary:focus`, 1) + " && scrollY > 0"))
}

func axeFindsNothing(p tab) {
	axe, err := os.ReadFile("../node_modules/axe-core/axe.min.js")
	if err != nil && os.Getenv("CI") == "" {
		p.t.Skip("axe-core is missing: run npm ci")
	}
	p.must(err)
	p.run(string(axe) + "\n")
	check := func(what string) {
		for _, scheme := range []string{"light", "dark"} {
			for _, width := range []int64{390, 1280} {
				p.must(p.Emulate(width, 900, scheme))
				faults, err := browsertest.Eval[[]string](p.Page, `axe.run({preload: false, resultTypes: ["violations"]}).then(r => r.violations
					.filter(v => ["serious", "critical"].includes(v.impact))
					.flatMap(v => v.nodes.slice(0, 3).map(n => v.id + " " + n.target + ": " + n.failureSummary)))`)
				p.must(err)
				for _, fault := range faults {
					p.t.Errorf("%s, %s, %d px: %s", what, scheme, width, fault)
				}
				p.holds(`document.documentElement.scrollWidth <= innerWidth`)
			}
		}
	}
	check("empty page")
	p.load("done", sampleCore, sampleProgram)
	// The first letters have matches too, so the whole word must be seen to have arrived.
	p.press("/start_thread", standing("Match 1 of")+` && document.querySelector(".current mark")?.textContent === "start_thread"`)
	p.press(kb.ArrowDown+"khn", standing("Match 2 of")+" && "+counts(".highlighted", 1))
	check("report")
	p.press(kb.Escape, counts(".group", 3))
	p.load("done", "sample/orders.cc")
	p.unfold(1, "item", "name")
	p.unfold(0, "registers")
	p.must(p.Click(".registers button"))
	p.must(p.Until(counts(".hex", 1)))
	check("values")
	p.press("?", counts("#keys[open]", 1))
	check("keys")
	p.press(kb.Escape, counts("#keys[open]", 0))
	p.press("s", counts(`dialog[open][aria-busy="false"]`, 1))
	check("share dialog")
}
