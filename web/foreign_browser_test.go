package web_test

import "github.com/btfull/btfull/internal/crashtest"

func haskellThreads(p tab) {
	p.load("done", crashtest.GetHaskell(p.t, "-g", "deep").Files()...)
	p.shows("body", "Haskell thread 3", "blocked on STM", "awaitOrder", "descend", "Depot.hs:30", "20,000", "hs_main")
}

func gpuCode(p tab) {
	program, _ := crashtest.GetHIP(p.t)
	p.load("ready", program)
	p.must(p.Until(`document.getElementById("gpu-target")`))
	p.shows(".binary", "gfx906, gfx90a:xnack+", "scale(float*, float const*)")
	p.run(`document.getElementById("addresses").value = "0x1718"
		document.getElementById("gpu-target").value = "gfx906"
		document.getElementById("gpu-target").dispatchEvent(new Event("change", {bubbles: true}))`)
	p.must(p.Until(`document.querySelector(".lookups")`))
	p.shows(".binary", "GPU code object", "inlined into scale")
	p.load("done", "../internal/trace/testdata/rocm.txt")
	p.shows("body", "Memory access fault by GPU", "wave 2", "MEMORY_VIOLATION")
}
