package web_test

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func (p tab) written(name, text string) string {
	path := filepath.Join(p.t.TempDir(), name)
	p.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func outOfMemory(p tab) {
	p.load("done", sampleCore, sampleProgram)
	// Go knows nothing of these pages, so its next request for more fails as it would at 4 GiB.
	_, err := p.InEngine(`{
		const resume = Go.prototype._resume;
		Go.prototype._resume = function () { this.mem = new DataView(engineMemory.buffer); resume.call(this) };
		engineMemory.grow(65536 - engineMemory.buffer.byteLength / 65536);
	}`)
	p.must(err)
	p.load("error", p.written("large.json", `{"format":1,"threads":[{"frames":[{}`+strings.Repeat(",{}", 1<<20)+`]}]}`))
	p.shows("#alert", "it ran out of memory.", "set aside")
	p.must(p.Click("#resume"))
	p.must(p.Wait("done"))
	p.shows(".frame", "shop::serve (orders=", ") at orders.cc:75")
}

// limitsInWasm goes far deeper than any limit, on a browser's small stack.
func limitsInWasm(p tab) {
	const depth = 100_000
	for name, frame := range map[string]string{
		"value":    "f (a=" + strings.Repeat("{b = ", depth) + "1" + strings.Repeat("}", depth) + ")",
		"template": "f" + strings.Repeat("<a", depth) + strings.Repeat(">", depth) + " ()",
		"mangled":  "_Z1f" + strings.Repeat("P", depth) + "i ()",
		"rust":     "_RINvC1a1f" + strings.Repeat("S", depth) + "uE ()",
	} {
		p.load("done", p.written(name, "#0  "+name+" () at a.c:1\n#1  0x1 in "+frame+" at a.c:2\n#2  0x2 in main () at a.c:3\n"))
		p.shows(".frame", "#0 "+name)
	}
}

func namesStayText(p tab) {
	p.load("done", p.written(crashtest.Hostile, crashtest.HostileReport(p.t, report.KindCore)), p.written(crashtest.Hostile, ""))
	p.run(`document.querySelectorAll("details").forEach(d => d.open = true)`)
	p.shows(".frame", "<img src=x", `\342\200\256`)
	p.shows("#messages", "<img src=x")
	p.holds(`!document.querySelector("[onerror], img[src=x]") && !/[\x1b\x9b\u202e]/.test(document.body.innerText)`)
}
