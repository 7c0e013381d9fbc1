//go:build js && wasm

package main

import _ "unsafe" // for go:linkname

// The demangler recurses as deep as a name nests, and a browser's stack holds a
// few thousand calls. Go keeps its own stack in memory, and empties the browser's
// whenever a goroutine is preempted, so the demangler is preempted now and then.

// callsPerPreemption is thus the most of the demangler's calls that the browser's stack holds.
const callsPerPreemption = 512

var demanglerCalls uint

var _ = beforeDemanglerCall // No Go code calls it.

// beforeDemanglerCall starts each function of the demangler: internal/site names it to the compiler.
//
//go:nosplit
func beforeDemanglerCall() {
	demanglerCalls++
	if demanglerCalls%callsPerPreemption == 0 {
		preemptAtNextCall()
	}
}

//go:linkname preemptAtNextCall runtime.mayMoreStackPreempt
func preemptAtNextCall()
