// Package diagnose says what went wrong, in sentences that hold their evidence.
//
// [FromReport] and [FromMessage] need nothing but a report or a message, so
// they serve pasted text too. [FromProcess] also reads registers and memory.
package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	// nullLimit ends the addresses that Linux keeps unmapped (vm.mmap_min_addr).
	nullLimit = 64 << 10
	// TopFrames is how far down a stack the cause of a crash is sought.
	TopFrames = 64
)

// found returns one finding. Every rule returns a list, which is empty without evidence.
func found(kind, format string, args ...any) []report.Finding {
	return []report.Finding{{Kind: kind, Text: fmt.Sprintf(format, args...)}}
}

// FromReport draws findings from a report's fault, and from the functions and
// arguments of its crashed thread.
func FromReport(r *report.Report) []report.Finding {
	frames := crashedFrames(r)
	return append(fromFault(r.Fault, frames), fromCalls(frames)...)
}

func crashedFrames(r *report.Report) []report.Frame {
	for i := range r.Threads {
		if t := &r.Threads[i]; t.Crashed {
			return t.Frames[:min(len(t.Frames), TopFrames)]
		}
	}
	return nil
}

// fromFault explains a fault that the first of the frames took.
func fromFault(fault *report.Fault, frames []report.Frame) []report.Finding {
	if fault == nil {
		return nil
	}
	switch fault.Code {
	case "FPE_INTDIV":
		return found(report.DivisionByZero, "An integer division by zero%s raised SIGFPE (dividing the lowest integer by -1 does so too).", in(frames))
	case "FPE_FLTDIV":
		return found(report.DivisionByZero, "A floating-point division by zero%s raised SIGFPE.", in(frames))
	}
	switch fault.Name {
	case "EXCEPTION_INT_DIVIDE_BY_ZERO":
		return found(report.DivisionByZero, "An integer division by zero%s raised an exception.", in(frames))
	case "EXCEPTION_STACK_OVERFLOW":
		return found(report.StackOverflow, "A stack overflow%s reached the guard page of the thread's stack.", in(frames))
	}
	if fault.Address == nil {
		return nil
	}
	addr := *fault.Address
	// A text shows no address for some frames, which leaves their PC 0.
	fetch := len(frames) > 0 && frames[0].PC == addr && frames[0].Function == "" && !frames[0].HideAddress
	switch {
	case fault.Code == "BUS_ADRERR":
		return found(report.Unbacked, "Address %v, used%s, is mapped but has nothing behind it, as when a mapped file is cut short or its disk is full.", addr, in(frames))
	case fault.Name != "SIGSEGV" && fault.Name != "EXC_BAD_ACCESS" && !strings.HasPrefix(fault.Name, "EXCEPTION_ACCESS_VIOLATION"):
		return nil
	case fetch && addr == 0:
		return found(report.NullCall, "A call through a null pointer%s jumped to address 0x0.", in(frames[1:]))
	case fetch:
		return found(report.WildJump, "The program jumped to %v, which is not executable memory.", addr)
	case addr == 0:
		return found(report.NullPointer, "A null pointer was dereferenced%s: the access was to address 0x0.", in(frames))
	case addr < nullLimit:
		return found(report.NullPointer, "A null pointer was dereferenced%s: the access was to address %v, an offset of %d from null.", in(frames), addr, uint64(addr))
	case fault.Code == "SEGV_MAPERR" || fault.Code == "KERN_INVALID_ADDRESS":
		return found(report.Unmapped, "An access%s went to the unmapped address %v.", in(frames), addr)
	default:
		return nil
	}
}

// in names the first frame's function, where that is more than a guess.
func in(frames []report.Frame) string {
	if len(frames) == 0 || frames[0].Function == "" || frames[0].Signal || frames[0].Trust.Guessed() {
		return ""
	}
	return " in " + frames[0].Function
}

// FromMessage explains the message that a C library leaves before it aborts.
func FromMessage(message string) []report.Finding {
	message = oneLine(message)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
	}
	switch {
	case message == "":
		return nil
	case has("terminate called after throwing", "terminating with uncaught exception", "terminating due to uncaught exception"):
		return found(report.Uncaught, "An uncaught C++ exception led to std::terminate: %s", message)
	case has("Assertion", "assertion"):
		return found(report.Assertion, "An assertion failed: %s", message)
	case has("stack smashing"):
		return found(report.StackSmashing, "A function's stack canary was overwritten: %s", message)
	case has("buffer overflow"):
		return found(report.BufferOverflow, "A checked library call would have overrun its buffer: %s", message)
	case has("double free"):
		return found(report.DoubleFree, "The allocator found a double free or a damaged heap: %s", message)
	case has("free()", "alloc()", "malloc_", "munmap_chunk", "mremap_chunk", "corrupted size", "corrupted double-linked", "corrupted chunk", "tcache", "fastbin"):
		return found(report.HeapError, "The allocator found heap corruption or a bad pointer: %s", message)
	default:
		return found(report.AbortMessage, "The process aborted with the message: %s", message)
	}
}

func oneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }
