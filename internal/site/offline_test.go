package site_test

import (
	"maps"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/site"
)

const (
	cacheCount = `(await caches.keys()).length`
	storedURLs = `(await Promise.all((await caches.keys()).map(async name => (await caches.open(name)).keys()))).flat().map(r => r.url)`
)

// update has the browser look for a new release, and expects its worker to end in a state.
func (v visitor) update(page *browsertest.Page, want string) {
	v.t.Helper()
	v.expect(page, `await navigator.serviceWorker.ready.then(registration => new Promise(resolve => {
		const watch = ({installing: worker}) => worker?.addEventListener("statechange", () => {
			if (["activated", "redundant"].includes(worker.state)) resolve(worker.state);
		});
		watch(registration);
		registration.onupdatefound = () => watch(registration);
		registration.update();
	}))`, want)
}

func offline(v visitor) {
	host, files := v.newHost(), v.release("one")
	host.deploy(map[string]site.Files{"tools/": files})
	v.install(host.URL + "/tools/").Close()
	host.Close()

	v.open(host.URL + "/tools/index.html?from=chat").Close()
	page := v.open(host.URL + "/tools/")
	v.opensSample(page)
	// All but sw.js and btfull.html, and nothing of the crash.
	v.expect(page, storedURLs+".length", strconv.Itoa(len(files)-2))
}

func installable(v visitor) {
	host := v.newHost()
	host.deploy(map[string]site.Files{"tools/": v.release("one")})
	page := v.install(host.URL + "/tools/")
	result, err := chromedp.Call(page.Context(), cdppage.GetInstallabilityErrors, cdp.Empty{})
	must(v.t, err)
	for _, objection := range result.InstallabilityErrors {
		v.t.Errorf("cannot be installed: %+v", objection)
	}
}

func upgrade(v visitor) {
	host := v.newHost()
	address := host.URL + "/"
	host.deploy(map[string]site.Files{"": v.release("one")})
	old := v.install(address)
	host.deploy(map[string]site.Files{"": v.release("two")})
	v.update(old, "activated")
	host.Close()

	const engineLabel = `await (await (await fetch(document.scripts[0].src.replace(/js$/, "wasm.gzip"))).blob()).slice(4, 7).text()`
	fresh := v.open(address)
	v.expect(fresh, "[label, "+engineLabel+"]", "two,two")
	v.expect(old, "[label, "+engineLabel+"]", "one,one")
	v.opensSample(old)
	v.expect(fresh, cacheCount, "2")

	old.Close()
	v.eventually(fresh, `(await navigator.locks.query()).held.length === 1`)
	last := v.open(address)
	v.eventually(last, cacheCount+" === 1")
	v.opensSample(last)
}

func (v visitor) eventually(page *browsertest.Page, condition string) {
	v.t.Helper()
	v.expect(page, `await (async () => { while (!(`+condition+`)) await new Promise(r => setTimeout(r, 50)) })()`, "undefined")
}

func partialDeploy(v visitor) {
	host, one, two := v.newHost(), v.release("one"), v.release("two")
	address := host.URL + "/"
	host.deploy(map[string]site.Files{"": one})
	page := v.install(address)

	stalePage, cutEngine := maps.Clone(two), maps.Clone(two)
	stalePage["index.html"] = one["index.html"]
	for name, data := range two {
		if strings.HasSuffix(name, site.Engine) {
			cutEngine[name] = data[:len(data)/2]
		}
	}
	for _, partial := range []site.Files{stalePage, cutEngine} {
		host.deploy(map[string]site.Files{"": partial})
		v.update(page, "redundant")
	}
	page = v.open(address)
	v.expect(page, "label", "one")
	v.opensSample(page)
}

func twoCopies(v visitor) {
	host, one := v.newHost(), v.release("one")
	host.deploy(map[string]site.Files{"": one, "inner/": one})
	outer := v.install(host.URL + "/")
	v.install(host.URL + "/inner/").Close()
	host.deploy(map[string]site.Files{"": v.release("two"), "inner/": one})
	v.update(outer, "activated")
	host.Close()

	v.expect(v.open(host.URL+"/"), "label", "two")
	inner := v.open(host.URL + "/inner/")
	v.expect(inner, "label", "one")
	v.opensSample(inner)
}
