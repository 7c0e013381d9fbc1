package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/btfull/btfull/internal/browsertest"
)

// feature is an input that comes in any size.
type feature struct {
	name, unit string
	usual      int
	files      func(ctx context.Context, size int) ([]string, error)
	// shows is a function that the backtrace must have.
	shows string
	// interactive also times what a reader does with the report.
	interactive bool
}

func allFeatures() []feature {
	return []feature{
		{name: "threads", unit: "threads with different stacks", usual: 200, files: manyStacks, shows: "abort", interactive: true},
		{name: "recovery", unit: "such threads, without libc", usual: 200, files: withoutLibraries, shows: "main"},
		{name: "text", unit: "MB of goroutines", usual: 10, files: goroutineDump, shows: "main.serve"},
		{name: "sym", unit: "MB of Breakpad symbols", usual: 50, files: symbolFile, shows: "shop::Order"},
		{name: "folder", unit: "files in a folder", usual: 2000, files: folder, shows: "main"},
		{name: "tar", unit: "files in a .tar.gz", usual: 2000, files: archive("build.tar.gz", `tar -cz -C "$1" .`), shows: "main"},
		{name: "zip", unit: "files in a zip", usual: 2000, files: archive("build.zip", `(cd "$1" && zip -qr - .)`), shows: "main"},
		{name: "gzip", unit: "MiB core, gzip", usual: 50, files: compressedCore("gzip", "-1"), shows: "main"},
		{name: "zstd", unit: "MiB core, zstd", usual: 50, files: compressedCore("zstd", "-3"), shows: "main"},
		{name: "lz4", unit: "MiB core, lz4", usual: 50, files: compressedCore("lz4", "-1"), shows: "main"},
		{name: "xz", unit: "MiB core, xz", usual: 5, files: compressedCore("xz", "-0"), shows: "main"},
	}
}

func (f feature) bench(ctx context.Context, o options, page *pageTool) error {
	var results [2]table
	for i, size := range []int{f.usual, 10 * f.usual} {
		files, err := f.files(ctx, size)
		if err != nil {
			return err
		}
		for range o.runs {
			if o.tools.MatchString("btfull") {
				err = f.inTerminal(ctx, o, files, &results[i])
			}
			if err == nil && o.tools.MatchString("page") {
				err = page.tab(ctx, func(tab *browsertest.Page) error { return f.inPage(page.browser, tab, files, &results[i]) })
			}
			if err != nil {
				return err
			}
		}
	}
	for _, name := range results[0].names {
		usual, large := results[0].median(name), results[1].median(name)
		printRow(fmt.Sprint(f.usual, " ", f.unit), name, usual.time(), large.time(), fmt.Sprintf("%.1f×", float64(large.elapsed)/float64(usual.elapsed)))
	}
	return nil
}

func (f feature) inTerminal(ctx context.Context, o options, files []string, results *table) error {
	var failures error
	measure := func(name, shows string, args ...string) string {
		s, out, err := timeCommand(ctx, o.patience, append([]string{o.btfull}, args...)...)
		if err == nil && !strings.Contains(string(out), shows) {
			err = fmt.Errorf("%s did not print %q", name, shows)
		}
		s.name, failures = name, errors.Join(failures, err)
		results.add(s)
		return strings.TrimSpace(string(out))
	}
	// Like the page, it gets no files but those given: a core's folder holds no system.
	files = append([]string{"--sysroot", filepath.Dir(files[0])}, files...)
	measure("terminal", f.shows, files...)
	if f.interactive {
		link := measure("terminal, make a link", "#", append([]string{"--link", "https://example.org/"}, files...)...)
		measure("terminal, open a link", f.shows, link)
	}
	return failures
}

// interaction is a script that starts something, and a condition that holds once it is over.
type interaction struct{ name, start, over string }

func interactions() []interaction {
	return []interaction{
		{
			"page, unfold a frame",
			`window.fold = [...document.querySelectorAll("#report .frame:not([open])")].find(f => f.checkVisibility()); fold.querySelector("summary").click()`,
			`fold.open && !fold.querySelector(":scope > div[data-part]")`,
		},
		{
			"page, search",
			`const box = document.getElementById("search"); box.value = "right"; box.dispatchEvent(new Event("input", {bubbles: true}))`,
			`document.querySelector("#report mark")`,
		},
		{
			"page, clear the search",
			`const box = document.getElementById("search"); box.value = ""; box.dispatchEvent(new Event("input", {bubbles: true}))`,
			`!document.querySelector("#report mark")`,
		},
		{"page, make a link", `document.querySelector("[data-share]").click()`, `document.getElementById("share-link").value`},
	}
}

// time runs until the browser has drawn the outcome.
func (i interaction) time(page *browsertest.Page) (sample, error) {
	elapsed, err := browsertest.Eval[float64](page, `(async () => {
		const began = performance.now();
		`+i.start+`;
		do await new Promise(requestAnimationFrame); while (!(`+i.over+`));
		await new Promise(resolve => setTimeout(resolve));
		return performance.now() - began;
	})()`)
	if err != nil {
		err = fmt.Errorf("%s: %w", i.name, err)
	}
	return sample{name: i.name, elapsed: milliseconds(elapsed)}, err
}

func (f feature) inPage(browser *browsertest.Browser, page *browsertest.Page, files []string, results *table) error {
	_, done, err := drop(page, files)
	if err != nil {
		return err
	}
	results.add(sample{name: "page", elapsed: done})
	if err := page.Until(fmt.Sprintf(`document.getElementById("report").textContent.includes(%q)`, f.shows)); err != nil || !f.interactive {
		return err
	}
	for _, i := range interactions() {
		s, err := i.time(page)
		if err != nil {
			return err
		}
		results.add(s)
	}
	link, err := browsertest.Eval[string](page, `document.getElementById("share-link").value`)
	if err != nil {
		return err
	}
	start := time.Now()
	opened, err := browser.OpenFresh(link, "done")
	if err != nil {
		return err
	}
	defer opened.Close()
	results.add(sample{name: "page, open a link in a new profile", elapsed: time.Since(start)})
	return nil
}
