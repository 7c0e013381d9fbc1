package diagnose_test

import (
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/diagnose"
	"github.com/btfull/btfull/internal/report"
)

func TestFromReportAlone(t *testing.T) {
	call := func(function, argument, text string) report.Frame {
		return report.Frame{Function: function, Args: []report.Value{{Name: argument, Text: text}}}
	}
	segv := func(addr report.Addr) *report.Fault { return &report.Fault{Name: "SIGSEGV", Address: &addr} }
	caller := report.Frame{PC: 0x401000, Function: "pay", File: "pay.c", Line: 9}
	for _, test := range []struct {
		expectation
		fault *report.Fault
		frame report.Frame
	}{
		{expectation{"heap", report.HeapError, `: free\(\): invalid pointer$`}, nil, call("malloc_printerr", "str=str@entry", `0xf6cef93c "free(): invalid pointer"`)},
		{expectation{"no argument", report.HeapError, `malloc_printerr`}, nil, call("malloc_printerr", "str", "<optimized out>")},
		{expectation{"assert", report.Assertion, `in pay at pay.c:9: s != "x"$`}, nil, call("__GI___assert_fail", "assertion", `0x4020 "s != \"x\""`)},
		{expectation{"guessed", "", ""}, nil, report.Frame{Function: "__assert_fail", Trust: report.TrustScan}},
		{expectation{"null", report.NullPointer, `offset of 16 `}, segv(16), caller},
		{expectation{"null call", report.NullCall, `in pay`}, segv(0), report.Frame{}},
		{expectation{"no PC", report.NullPointer, ""}, segv(0), report.Frame{Module: "app", HideAddress: true}},
		{expectation{"no code", "", ""}, segv(0x7f0000000000), caller},
		{expectation{"no address", "", ""}, &report.Fault{Name: "SIGSEGV"}, caller},
	} {
		t.Run(test.scenario, func(t *testing.T) {
			threads := []report.Thread{{Crashed: true, Frames: []report.Frame{test.frame, caller}}}
			test.check(t, diagnose.FromReport(&report.Report{Fault: test.fault, Threads: threads}))
		})
	}
}

func TestMessagesAreNotJudgedByAProgramsWords(t *testing.T) {
	for message, want := range map[string]string{
		"terminating due to uncaught exception of type E: assertion of a corrupted size": report.Uncaught,
		"the index is corrupted somehow":                                                 report.AbortMessage,
		"corrupted size vs. prev_size":                                                   report.HeapError,
	} {
		if got := diagnose.FromMessage(message)[0].Kind; got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func TestCrashesOfOtherPrograms(t *testing.T) {
	for build, wants := range map[string][]expectation{
		"gcc-O2":  {{"abort", "", ""}, {"segfault", report.NullPointer, ""}, {"deep-overflow", report.StackOverflow, ""}},
		"static":  {{"assert", report.Assertion, "count <= item->count"}},
		"g++-O2":  {{"throw", report.Uncaught, `std::invalid_argument, what\(\): a parcel has no address`}, {"threads", report.NullPointer, ""}},
		"rust-O2": {{"panic", report.RustPanic, "index out of bounds: the len is 2 but the index is 7"}},
		"go":      {{"segfault", report.GoPanic, "nil pointer dereference"}},
	} {
		for _, want := range wants {
			t.Run(build+"/"+want.scenario, func(t *testing.T) {
				t.Parallel()
				want.check(t, findingsOf(t, crashtest.Get(t, build, want.scenario), true, analysis.Names))
			})
		}
	}
}
