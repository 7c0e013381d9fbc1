package site_test

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/site"
)

const maxEngineSize = 3_500_000

// TestSite shares one build and one browser; each case has an origin of its own.
func TestSite(t *testing.T) {
	parts, err := site.Compile(t.Context())
	must(t, err)
	t.Run("engine size", func(t *testing.T) {
		size := len(parts[site.Engine])
		t.Logf("%d bytes gzipped", size)
		if size == 0 || size > maxEngineSize {
			t.Errorf("the limit is %d; see docs/hosting.md", maxEngineSize)
		}
	})

	crashtest.Need(t, browsertest.Chromium)
	browser, err := browsertest.Start(t.Context(), t.TempDir())
	must(t, err)
	defer browser.Close()
	for name, test := range map[string]func(visitor){
		"offline":        offline,
		"installable":    installable,
		"upgrade":        upgrade,
		"partial deploy": partialDeploy,
		"two copies":     twoCopies,
		"single file":    singleFile,
		"package":        releasePackage,
	} {
		t.Run(name, func(t *testing.T) { test(visitor{t, browser, parts}) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visitor uses the site; any failure ends the test.
type visitor struct {
	t       *testing.T
	browser *browsertest.Browser
	parts   site.Files
}

// release returns a site whose script and engine both bear a label.
func (v visitor) release(label string) site.Files {
	parts := maps.Clone(v.parts)
	parts["btfull.js"] = append([]byte("window.label = '"+label+"';"), parts["btfull.js"]...)
	// Bytes 4 to 7 of a gzip stream are a time that nothing checks.
	parts[site.Engine] = bytes.Clone(parts[site.Engine])
	copy(parts[site.Engine][4:8], label)
	files, err := site.Assemble(parts)
	must(v.t, err)
	return files
}

func (v visitor) open(address string) *browsertest.Page {
	v.t.Helper()
	v.browser.URL = address
	page, err := v.browser.Open()
	must(v.t, err)
	v.t.Cleanup(page.Close)
	return page
}

// install opens the page and waits until its own service worker has taken over.
func (v visitor) install(address string) *browsertest.Page {
	v.t.Helper()
	page := v.open(address)
	must(v.t, page.Until(`navigator.serviceWorker.controller?.scriptURL === location.href + "sw.js"`))
	return page
}

func (v visitor) expect(page *browsertest.Page, expression, want string) {
	v.t.Helper()
	got, err := browsertest.Eval[string](page, "(async () => String("+expression+"))()")
	must(v.t, err)
	if got != want {
		v.t.Fatalf("%s is %q, want %q", expression, got, want)
	}
}

func (v visitor) showsSample(page *browsertest.Page) {
	v.t.Helper()
	must(v.t, page.Wait("done"))
	v.expect(page, `document.body.innerText.includes("shop::Coupon::apply (cents=2400, this=0x0) at orders.cc:16")`, "true")
}

func (v visitor) opensSample(page *browsertest.Page) {
	v.t.Helper()
	v.expect(page, `document.querySelector("[data-sample]").click()`, "undefined")
	v.showsSample(page)
}

// host is a static server whose files can be swapped.
type host struct {
	*httptest.Server
	mu    sync.Mutex
	files fstest.MapFS
}

func (v visitor) newHost() *host {
	h := &host{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		files := h.files
		h.mu.Unlock()
		// Only the service worker may make a visit work offline.
		w.Header().Set("Cache-Control", "no-store")
		http.FileServerFS(files).ServeHTTP(w, r)
	}))
	v.t.Cleanup(h.Close)
	return h
}

// deploy replaces all that is served with sites, by their directories.
func (h *host) deploy(sites map[string]site.Files) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.files = fstest.MapFS{}
	for dir, files := range sites {
		for name, data := range files {
			h.files[dir+name] = &fstest.MapFile{Data: data}
		}
	}
}

func singleFile(v visitor) {
	path := filepath.Join(v.t.TempDir(), "saved copy.html")
	must(v.t, os.WriteFile(path, v.release("one")["btfull.html"], 0o644))
	address := "file://" + strings.ReplaceAll(path, " ", "%20")
	v.opensSample(v.open(address))

	page := v.open(address)
	must(v.t, page.Drop("../../web/sample/orders.core.zst", "../../web/sample/orders.zst"))
	v.showsSample(page)
	v.expect(page, `document.styleSheets.length > 0 && document.querySelector(".brand img").naturalWidth > 0`, "true")
	v.expect(page, `(document.body.appendChild(document.createElement("script")).text = "window.label = 'other'", label)`, "one")
	for _, request := range page.Requests() {
		if request != address && !strings.HasPrefix(request, "data:") && !strings.HasPrefix(request, "blob:") {
			v.t.Errorf("the file asked for %s", request)
		}
	}
}
