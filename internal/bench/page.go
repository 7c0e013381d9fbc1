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

// measure drops the files on a new tab whose engine is ready.
func (p *pageTool) measure(ctx context.Context, in input) ([]sample, error) {
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	page, err := p.browser.Open()
	if err != nil {
		return nil, err
	}
	defer page.Close()
	if _, err := browsertest.Eval[bool](page, stopwatch); err != nil {
		return nil, err
	}
	if err := page.Drop(in.drop...); err != nil {
		return nil, err
	}
	if err := page.Wait("done"); err != nil {
		return nil, err
	}
	reached, err := browsertest.Eval[map[string]float64](page, "reached")
	peak := largestRenderer(strconv.Itoa(os.Getpid()))
	var samples []sample
	for _, state := range []string{"frames", "done"} {
		samples = append(samples, sample{name: "page: " + state, elapsed: time.Duration(reached[state] * float64(time.Millisecond))})
	}
	samples[len(samples)-1].peak = peak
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
