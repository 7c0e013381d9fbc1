package web_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/btfull/btfull/internal/browsertest"
	"github.com/btfull/btfull/internal/crashtest"
)

// archivesAndLargeFolders has archives large enough for the browser's own gzip, which refuses a cut one.
func archivesAndLargeFolders(p tab) {
	crashtest.Need(p.t, "zstd")
	dir := p.t.TempDir()
	p.must(exec.CommandContext(p.t.Context(), "sh", "-ec", `mkdir "$1/many"; zstd -dc "$2" >"$1/core"; cp "$3" "$1/many/renamed"; cd "$1"
		seq 1000 | split -l1 -a3 - many/f; head -c 3000000 /dev/urandom >noise; tar czf whole.tgz noise core
		tar czf cut.tgz core noise; truncate -s -1000 cut.tgz`, "sh", dir, sampleCore, sampleProgram).Run())
	p.load("done", filepath.Join(dir, "whole.tgz"))
	p.load("done", filepath.Join(dir, "many"))
	p.shows(".frame", "shop::serve (orders=")
	messages, err := p.Texts("#messages")
	p.must(err)
	if strings.Contains(strings.Join(messages, ""), "many/") {
		p.t.Errorf("files of no use are named: %.200s", messages)
	}
	p.load("done", filepath.Join(dir, "cut.tgz"))
	p.shows("#messages", "cut.tgz", "cut off")
}

// largeFolderIsOpenedLazily has the browser refuse one file, as it does a link that leads nowhere.
func largeFolderIsOpenedLazily(p tab) {
	dir := p.t.TempDir()
	p.must(exec.CommandContext(p.t.Context(), "sh", "-ec", `cp "$2" "$1/core"; cp "$3" "$1/renamed"; cd "$1"; echo >refused
		mkdir .git; seq 100 | split -l1 - .git/; for ending in c o txt; do seq 100 | split -l1 --additional-suffix=.$ending; done`,
		"sh", dir, sampleCore, sampleProgram).Run())
	_, err := browsertest.Eval[bool](p.Page, `window.opened = [], addEventListener("drop", ({ dataTransfer }) => {
		dataTransfer.items[0].webkitGetAsEntry().getFile("core", {}, (entry) => {
			const entries = Object.getPrototypeOf(entry), open = entries.file;
			entries.file = function (resolve, reject) {
				opened.push(this.name);
				this.name === "refused" ? reject(new Error()) : open.call(this, resolve, reject);
			};
		});
	}, true), true`)
	p.must(err)
	p.load("done", dir)
	p.shows(".frame", "shop::serve (orders=")
	p.holds(`opened.sort().join() === "core,refused,renamed"`)
	p.shows("#alert", "could not read 1 of the files", "/refused")
}

// changedFile touches a program after it was added, as a build does. The browser then refuses to read it.
func changedFile(p tab) {
	crashtest.Need(p.t, "zstd")
	program := filepath.Join(p.t.TempDir(), "orders")
	p.must(exec.CommandContext(p.t.Context(), "zstd", "-qd", sampleProgram, "-o", program).Run())
	p.load("ready", program)
	p.must(os.Chtimes(program, time.Time{}, time.Unix(1e9, 0)))
	p.load("done", sampleCore)
	p.shows("#alert", "could not read 1 of the files (orders)")
	p.load("done", program)
	p.shows(".frame", "shop::serve (orders=", ") at orders.cc:75")
	p.holds(`document.getElementById("alert").hidden`)

	// A further file leaves alone what is being typed.
	p.run(`const box = document.querySelector(".ask input"); box.focus(); box.value = "shop::cat"; box.setSelectionRange(4, 4)`)
	p.load("done", "sample/orders.cc.zst")
	p.shows(".here", "int apply(int cents)")
	p.holds(`document.activeElement.value === "shop::cat" && document.activeElement.selectionStart === 4`)
}
