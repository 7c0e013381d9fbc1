package main

import (
	"context"
	"os"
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
	var samples []sample
	for _, state := range []string{"frames", "done"} {
		samples = append(samples, sample{name: "page: " + state, elapsed: time.Duration(reached[state] * float64(time.Millisecond))})
	}
	return samples, err
}
