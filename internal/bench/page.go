package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/btfull/btfull/internal/browsertest"
)

// stopwatch notes, inside the page, how long after the drop each state came.
const stopwatch = `(() => {
	window.reached = {};
	let start;
	addEventListener("drop", () => { start = performance.now() }, true);
	new MutationObserver(() => {
		reached[document.body.dataset.state] ??= performance.now() - start;
		if (reached.done) reached.frames ??= reached.done;
	}).observe(document.body, { attributeFilter: ["data-state"] });
	return true;
})()`

// pickingTime passes between the page's start and the drop. Nobody finds their files faster.
const pickingTime = time.Second

// closingTime lets a tab's process end, which would slow the next tool.
const closingTime = time.Second

// pageTool times the site in a Chromium that it starts when first needed.
type pageTool struct {
	dir     string
	browser *browsertest.Browser
}

func (p *pageTool) start(ctx context.Context) (err error) {
	if p.dir == "" {
		if p.dir, err = os.MkdirTemp("", "btfull-site"); err != nil {
			return err
		}
	}
	if p.browser == nil {
		p.browser, err = browsertest.Start(ctx, p.dir)
	}
	return err
}

func (p *pageTool) close() {
	if p.browser != nil {
		p.browser.Close()
	}
	_ = os.RemoveAll(p.dir) // It is only a temporary directory.
}

// tab calls use with a new tab whose engine is ready.
func (p *pageTool) tab(ctx context.Context, use func(*browsertest.Page) error) error {
	if err := p.start(ctx); err != nil {
		return err
	}
	page, err := p.browser.Open()
	if err != nil {
		return err
	}
	defer time.Sleep(closingTime)
	defer page.Close()
	time.Sleep(pickingTime)
	return use(page)
}

// drop returns how long the page took to reach each state.
func drop(page *browsertest.Page, files []string) (frames, done time.Duration, err error) {
	if _, err := browsertest.Eval[bool](page, stopwatch); err != nil {
		return 0, 0, err
	}
	if err := page.Drop(files...); err != nil {
		return 0, 0, err
	}
	if err := page.Wait("done"); err != nil {
		return 0, 0, err
	}
	reached, err := browsertest.Eval[map[string]float64](page, "reached")
	return milliseconds(reached["frames"]), milliseconds(reached["done"]), err
}

func milliseconds(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }

func (p *pageTool) measure(ctx context.Context, in input) (samples []sample, err error) {
	err = p.tab(ctx, func(page *browsertest.Page) error {
		frames, done, err := drop(page, in.drop)
		if err != nil {
			return err
		}
		engine, err := page.EngineMemory()
		samples = []sample{
			{name: "frames", elapsed: frames, peak: engine},
			{name: "done", elapsed: done, peak: largestRenderer(strconv.Itoa(os.Getpid()))},
		}
		return err
	})
	return samples, err
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// largestRenderer returns the peak memory of the largest of Chromium's tab
// processes at or below pid. A process that has just ended counts as nothing.
func largestRenderer(pid string) (peak int64) {
	command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if match := peakLine.FindSubmatch(status); match != nil && bytes.Contains(command, []byte("--type=renderer")) {
		kib, _ := strconv.ParseInt(string(match[1]), 10, 64)
		peak = kib << 10
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			peak = max(peak, largestRenderer(child))
		}
	}
	return peak
}
