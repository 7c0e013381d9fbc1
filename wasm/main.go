//go:build js && wasm

// Command wasm is the engine as it runs in the page's worker.
package main

import (
	"runtime/debug"
	"syscall/js"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/collector"
	"github.com/btfull/btfull/web"
)

// softMemoryLimit makes garbage be collected in time. Otherwise a heap of 2 GiB may double, past all that there is.
const softMemoryLimit = 3 << 30

// smallHeap is less than the terminal's, since this memory is never given back.
const smallHeap = 56 << 20

func main() {
	debug.SetMemoryLimit(softMemoryLimit)
	collector.WaitFor(smallHeap)
	browser := host{js.Global().Get("host")}
	session := analysis.NewSession(analysis.Options{Host: browser, Progress: browser.progress})
	Serve(browser.yielding(web.NewHandler(session, browser.offeredFiles)))
}
