package web_test

import (
	"os"
	"strconv"
	"strings"
)

func pastedTrace(p tab) {
	submit := func(text, state string) {
		p.run(`document.getElementById("paste-text").value = ` + strconv.Quote(text))
		p.must(p.Click("#paste button"))
		p.must(p.Wait(state))
	}
	submit("It crashed.", "error")
	p.shows("#messages", "no backtrace was found", "gdb", "lldb")

	gdb, err := os.ReadFile("../internal/trace/testdata/gdb.txt")
	p.must(err)
	submit(markup+"\n"+string(gdb)+strings.Repeat("log\n", 1500), "done")
	p.shows("h1", "shop", "SIGSEGV", "price", "shop.cc:12")
	p.holds(`document.querySelector("[data-frame='1'] .address").textContent === ""`)
	p.holds(`!document.querySelector(".text-lines")`)
	p.must(p.Click(".attachment summary"))
	p.must(p.Until(`document.querySelectorAll(".text-lines > div").length === 1000`))
	p.shows(".unread[data-line='1']", markup)
	p.holds(`!window.injected && !document.querySelector(".unread[data-line='2']")`)
	p.must(p.Click(".attachment .more"))
	p.must(p.Until(`document.querySelector("[data-line='1500']")`))

	// A paste anywhere takes the place of the report.
	p.run(`{
		const clipboardData = new DataTransfer();
		clipboardData.setData("text/plain", "goroutine 7 [chan receive]:\nmain.wait()\n\t/src/a.go:3 +0x1\n");
		document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
	}`)
	p.must(p.Until(`document.querySelector("h1 .function")?.textContent === "main.wait"`))
	p.shows(".group > summary", "goroutine 7", "chan receive")
	p.holds(`!document.querySelector(".group > summary").textContent.includes("LWP")`)
}
