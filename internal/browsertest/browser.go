// Package browsertest drives the built site in Chromium, for tests and benchmarks.
package browsertest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"

	"github.com/chromedp/chromedp"

	"github.com/btfull/btfull/internal/site"
)

// Chromium is the program that must be on PATH.
const Chromium = "chromium"

// subPath keeps the site away from the root, where absolute paths would work by luck.
const subPath = "/tools/btfull/"

// Browser is one Chromium and one build of the site, served on loopback.
type Browser struct {
	// URL is the address of the page.
	URL    string
	ctx    context.Context
	cancel context.CancelFunc
	server *httptest.Server
}

// Start builds the site into dir, serves it from a sub-path and starts Chromium.
func Start(ctx context.Context, dir string) (*Browser, error) {
	program, err := exec.LookPath(Chromium)
	if err != nil {
		return nil, err
	}
	if err := site.Build(ctx, dir); err != nil {
		return nil, err
	}
	ctx, cancel := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.WindowSize(1280, 900),
	)...)
	ctx, _ = chromedp.NewContext(ctx) // It ends with the allocator.
	server := httptest.NewServer(http.StripPrefix(subPath, http.FileServer(http.Dir(dir))))
	b := &Browser{URL: server.URL + subPath, ctx: ctx, cancel: cancel, server: server}
	if err := chromedp.Do(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close stops Chromium and the server.
func (b *Browser) Close() {
	b.cancel()
	b.server.Close()
}
