//go:build js && wasm

// Command wasm is the engine as it runs in the page's worker.
package main

import (
	"syscall/js"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/web"
)

func main() {
	browser := host{js.Global().Get("host")}
	session := analysis.NewSession(analysis.Options{Host: browser, Progress: browser.progress})
	Serve(browser.yielding(web.NewHandler(session, browser.offeredFiles)))
}
