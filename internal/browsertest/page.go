package browsertest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// patience bounds every wait, so that a broken page fails instead of hanging.
const patience = 60 * time.Second

// Page is one tab that shows the site.
type Page struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	requests []string
	engine   *chromedp.Target // the first worker
}

// Open loads the site in a new tab and waits until the engine is ready.
func (b *Browser) Open() (*Page, error) { return b.open(b.URL, "ready") }

// OpenFresh loads any address in a profile that has seen nothing, and waits
// for a state, or only for the document when state is "".
func (b *Browser) OpenFresh(address, state string) (*Page, error) {
	return b.open(address, state, chromedp.WithNewBrowserContext())
}

func (b *Browser) open(address, state string, options ...chromedp.ContextOption) (*Page, error) {
	p := &Page{}
	p.ctx, p.cancel = chromedp.NewContext(b.ctx, append(options, chromedp.WithListener(p.record), chromedp.WithChildTargets(p.watchWorker))...)
	// A context with a deadline would take the tab with it when it ends.
	alarm := time.AfterFunc(patience, p.cancel)
	err := chromedp.Do(p.ctx, chromedp.Navigate(address))
	alarm.Stop()
	if err == nil && state != "" {
		err = p.Wait(state)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close closes the tab.
func (p *Page) Close() { p.cancel() }

// Context returns the tab's context, for chromedp's own actions.
func (p *Page) Context() context.Context { return p.ctx }

func (p *Page) record(event any) {
	if sent, ok := event.(*network.EventRequestWillBeSent); ok {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.requests = append(p.requests, sent.Request.URL)
	}
}

func (p *Page) watchWorker(ctx context.Context, worker *chromedp.Target, info *target.Info) error {
	if info.Type == "service_worker" {
		return nil // It would not answer while it is paused.
	}
	p.mu.Lock()
	p.engine = cmp.Or(p.engine, worker)
	p.mu.Unlock()
	events := cdp.Events(ctx, worker, network.RequestWillBeSent)
	go func() {
		for event, err := range events {
			if err != nil {
				return
			}
			p.record(&event)
		}
	}()
	_, err := cdp.Call(ctx, worker, network.Enable, network.EnableParams{})
	return err
}

// EngineMemory returns the size of the engine's WebAssembly memory, which never shrinks.
func (p *Page) EngineMemory() (int64, error) {
	return p.InEngine("engineMemory.buffer.byteLength")
}

// InEngine returns the whole number that a script gives in the engine's worker.
func (p *Page) InEngine(script string) (int64, error) {
	p.mu.Lock()
	engine := p.engine
	p.mu.Unlock()
	number, err := cdp.Call(p.ctx, engine, runtime.Evaluate, runtime.EvaluateParams{Expression: script})
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(number.Result.Value), 10, 64)
}

// Requests returns the address of every request of the page and its workers.
func (p *Page) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Drop drags files or folders onto the page. When it returns, the page has
// left the state that it was in.
func (p *Page) Drop(paths ...string) error {
	const dragCopy = 1
	data := &input.DragData{Items: []*input.DragDataItem{}, DragOperationsMask: dragCopy}
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		data.Files = append(data.Files, absolute)
	}
	if _, err := Eval[bool](p, `window.dropped = false, addEventListener("drop", () => { window.dropped = true }), true`); err != nil {
		return err
	}
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		if _, err := chromedp.Call(p.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: 100, Y: 100, Data: data}); err != nil {
			return err
		}
	}
	return p.Until("window.dropped")
}

// Wait waits for the body's data-state. "done" also satisfies a wait for
// "frames", and "error" ends any wait.
func (p *Page) Wait(state string) error {
	wanted := fmt.Sprintf(`(s => s === %[1]q || s === "done" && %[1]q === "frames")(document.body.dataset.state)`, state)
	if err := p.Until(wanted + ` || document.body.dataset.state === "error"`); err != nil {
		return err
	}
	complaint, err := Eval[string](p, wanted+` ? "" : "the page failed: " + document.body.innerText.slice(0, 2000)`)
	if complaint != "" {
		return fmt.Errorf("waiting for state %s: %s", state, complaint)
	}
	return err
}

// Until waits for a JavaScript expression to be true. It looks when the
// document changes and seldom otherwise, so as not to slow what is being timed.
func (p *Page) Until(condition string) error {
	_, err := Eval[bool](p, `new Promise(resolve => {
		const look = () => {
			if (!(`+condition+`)) return;
			observer.disconnect();
			clearInterval(timer);
			resolve(true);
		};
		const observer = new MutationObserver(look);
		observer.observe(document, {subtree: true, childList: true, attributes: true});
		const timer = setInterval(look, 100);
		look();
	})`)
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", condition, err)
	}
	return nil
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](p *Page, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Texts returns the text of each element that matches, with white space collapsed.
func (p *Page) Texts(selector string) ([]string, error) {
	return Eval[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.replace(/\s+/g, " ").trim())`, selector))
}

// Click clicks the first element that matches, once it is visible.
func (p *Page) Click(selector string) error {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector)))
}

// Paste pastes the clipboard where the focus is, as Ctrl+V does.
func (p *Page) Paste() error {
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}})
	return err
}

// Download clicks an element, and returns the path of the file that this saves in an empty directory.
func (p *Page) Download(selector, dir string) (string, error) {
	if _, err := chromedp.Call(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: dir, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID,
	}); err != nil {
		return "", err
	}
	if err := p.Click(selector); err != nil {
		return "", err
	}
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		// A file on its way is hidden, or has an ending of its own.
		if saved, _ := filepath.Glob(filepath.Join(dir, "*")); len(saved) == 1 && filepath.Ext(saved[0]) != ".crdownload" && filepath.Base(saved[0])[0] != '.' {
			return saved[0], nil
		}
	}
	return "", fmt.Errorf("a click on %s saved no file", selector)
}

// Emulate sets the window's size and the colour scheme, "light" or "dark".
func (p *Page) Emulate(width, height int64, scheme string) error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		return err
	}
	return chromedp.Do(p.ctx, chromedp.EmulateViewport(width, height))
}
