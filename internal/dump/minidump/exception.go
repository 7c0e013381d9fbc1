package minidump

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

type exception struct {
	code, flags uint32
	address     cpu.Addr
	parameters  []uint64
}

// describe puts an exception in its own platform's words.
func (r *reader) describe(e exception) {
	const breakpadRequest, crashpadRequestOnApple, crashpadRequestOnWindows = 0xffffffff, 0x43507378, 0x0517a7ed
	switch {
	case e.code == breakpadRequest || e.code == crashpadRequestOnApple || e.code == crashpadRequestOnWindows:
		r.Fault = &report.Fault{Name: "DUMP_REQUESTED", Description: "The program asked for this dump"}
	case r.system.isLinux():
		// lldb records no si_code, and puts the PC where the address belongs.
		r.Signal = &dump.Signal{Number: int(e.code), Code: int(int32(e.flags)), Address: e.address, HasInfo: e.flags != 0}
	case r.system.isApple():
		r.Fault = appleFault(e)
	case r.system.isWindows():
		r.Fault = windowsFault(e)
	default:
		r.Fault = &report.Fault{Name: fmt.Sprintf("exception %#x", e.code)}
	}
}

func word(list string, i uint32) string {
	if words := strings.Fields(list); i >= 1 && i <= uint32(len(words)) {
		return words[i-1]
	}
	return ""
}

func appleFault(e exception) *report.Fault {
	const badAccess, software, generalProtection = 1, 5, 13
	const names = "BAD_ACCESS BAD_INSTRUCTION ARITHMETIC EMULATION SOFTWARE BREAKPOINT SYSCALL MACH_SYSCALL RPC_ALERT CRASH RESOURCE GUARD CORPSE_NOTIFY"
	fault := &report.Fault{Name: "EXC_" + cmp.Or(word(names, e.code), fmt.Sprintf("%#x", e.code))}
	switch {
	case e.code == badAccess && e.flags == generalProtection:
		fault.Code = "EXC_I386_GPFLT"
	case e.code == badAccess:
		fault.Code = map[uint32]string{1: "KERN_INVALID_ADDRESS", 2: "KERN_PROTECTION_FAILURE", 10: "KERN_MEMORY_ERROR", 50: "KERN_CODESIGN_ERROR"}[e.flags]
		fault.Address = new(report.Addr(e.address))
	case e.code == software && e.flags == 0x10002:
		fault.Code = "SIGABRT"
	}
	return fault
}

func windowsFault(e exception) *report.Fault {
	const accessViolation, inPageError, fastFail = 0xc0000005, 0xc0000006, 0xc0000409
	name := map[uint32]string{
		0x40000015: "STATUS_FATAL_APP_EXIT", 0x40010005: "DBG_CONTROL_C", 0x80000001: "EXCEPTION_GUARD_PAGE",
		0x80000002: "EXCEPTION_DATATYPE_MISALIGNMENT", 0x80000003: "EXCEPTION_BREAKPOINT", 0x80000004: "EXCEPTION_SINGLE_STEP",
		accessViolation: "EXCEPTION_ACCESS_VIOLATION", inPageError: "EXCEPTION_IN_PAGE_ERROR", 0xc0000008: "EXCEPTION_INVALID_HANDLE",
		0xc000000d: "STATUS_INVALID_PARAMETER", 0xc0000017: "STATUS_NO_MEMORY", 0xc000001d: "EXCEPTION_ILLEGAL_INSTRUCTION",
		0xc0000025: "EXCEPTION_NONCONTINUABLE_EXCEPTION", 0xc000008c: "EXCEPTION_ARRAY_BOUNDS_EXCEEDED",
		0xc000008e: "EXCEPTION_FLT_DIVIDE_BY_ZERO", 0xc0000090: "EXCEPTION_FLT_INVALID_OPERATION", 0xc0000091: "EXCEPTION_FLT_OVERFLOW",
		0xc0000094: "EXCEPTION_INT_DIVIDE_BY_ZERO", 0xc0000095: "EXCEPTION_INT_OVERFLOW", 0xc0000096: "EXCEPTION_PRIV_INSTRUCTION",
		0xc00000fd: "EXCEPTION_STACK_OVERFLOW", 0xc0000194: "EXCEPTION_POSSIBLE_DEADLOCK", 0xc0000374: "STATUS_HEAP_CORRUPTION",
		fastFail: "STATUS_STACK_BUFFER_OVERRUN", 0xc0000420: "STATUS_ASSERTION_FAILURE", 0xc0000602: "STATUS_FAIL_FAST_EXCEPTION",
		0xe0000008: "OUT_OF_MEMORY", 0xe0434352: "CLR_EXCEPTION", 0xe06d7363: "UNHANDLED_CPP_EXCEPTION",
	}[e.code]
	fault := &report.Fault{Name: cmp.Or(name, fmt.Sprintf("exception %#08x", e.code))}
	switch {
	case (e.code == accessViolation || e.code == inPageError) && len(e.parameters) >= 2:
		fault.Name += map[uint64]string{0: "_READ", 1: "_WRITE", 8: "_EXEC"}[e.parameters[0]]
		fault.Address = new(report.Addr(e.parameters[1]))
	case e.code == fastFail && len(e.parameters) > 0:
		fault.Code = map[uint64]string{2: "FAST_FAIL_STACK_COOKIE_CHECK_FAILURE", 3: "FAST_FAIL_CORRUPT_LIST_ENTRY", 5: "FAST_FAIL_INVALID_ARG", 7: "FAST_FAIL_FATAL_APP_EXIT"}[e.parameters[0]]
	}
	return fault
}
