package dump

import (
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Linux's numbers for the signals that a fault raises.
const (
	SIGILL  = 4
	SIGTRAP = 5
	SIGABRT = 6
	SIGBUS  = 7
	SIGFPE  = 8
	SIGSEGV = 11
)

// CodeKernel is the si_code of a signal that the kernel sent without an address.
const CodeKernel = 0x80

// Signal is a Linux signal.
type Signal struct {
	Number int
	// HasInfo says whether the fields below are known.
	HasInfo bool
	Code    int
	// Address is where a fault was, if HasAddress.
	Address cpu.Addr
	// SenderPID is who sent the signal, if HasSender. It is 0 for a sender in another PID namespace.
	SenderPID int64
	HasSender bool
}

// HasAddress reports whether the signal is a fault at a known address.
func (s *Signal) HasAddress() bool {
	return s.HasInfo && s.Code > 0 && s.Code != CodeKernel && faultCodes(s.Number) != ""
}

// signalNames has each signal's name and gdb's description of it, from number 1.
const signalNames = `HUP Hangup
INT Interrupt
QUIT Quit
ILL Illegal instruction
TRAP Trace/breakpoint trap
ABRT Aborted
BUS Bus error
FPE Arithmetic exception
KILL Killed
USR1 User defined signal 1
SEGV Segmentation fault
USR2 User defined signal 2
PIPE Broken pipe
ALRM Alarm clock
TERM Terminated
STKFLT Stack fault
CHLD Child status changed
CONT Continued
STOP Stopped (signal)
TSTP Stopped (user)
TTIN Stopped (tty input)
TTOU Stopped (tty output)
URG Urgent I/O condition
XCPU CPU time limit exceeded
XFSZ File size limit exceeded
VTALRM Virtual timer expired
PROF Profiling timer expired
WINCH Window size changed
IO I/O possible
PWR Power fail/restart
SYS Bad system call`

// faultCodes returns the names of a signal's si_code values, from 1.
func faultCodes(number int) string {
	switch number {
	case SIGILL:
		return "ILL_ILLOPC ILL_ILLOPN ILL_ILLADR ILL_ILLTRP ILL_PRVOPC ILL_PRVREG ILL_COPROC ILL_BADSTK"
	case SIGTRAP:
		return "TRAP_BRKPT TRAP_TRACE TRAP_BRANCH TRAP_HWBKPT"
	case SIGBUS:
		return "BUS_ADRALN BUS_ADRERR BUS_OBJERR BUS_MCEERR_AR BUS_MCEERR_AO"
	case SIGFPE:
		return "FPE_INTDIV FPE_INTOVF FPE_FLTDIV FPE_FLTOVF FPE_FLTUND FPE_FLTRES FPE_FLTINV FPE_FLTSUB"
	case SIGSEGV:
		return "SEGV_MAPERR SEGV_ACCERR SEGV_BNDERR SEGV_PKUERR SEGV_ACCADI SEGV_ADIDERR SEGV_ADIPERR SEGV_MTEAERR SEGV_MTESERR SEGV_CPERR"
	default:
		return ""
	}
}

func nth(items []string, i int) string {
	if i < 0 || i >= len(items) {
		return ""
	}
	return items[i]
}

// Fault describes the signal for a report.
func (s *Signal) Fault() *report.Fault {
	fault := &report.Fault{Name: "SIG" + strconv.Itoa(s.Number)}
	if name, description, ok := strings.Cut(nth(strings.Split(signalNames, "\n"), s.Number-1), " "); ok {
		fault.Name, fault.Description = "SIG"+name, description
	}
	switch {
	case !s.HasInfo:
	case s.Code == CodeKernel:
		fault.Code = "SI_KERNEL"
	case s.Code <= 0:
		fault.Code = nth(strings.Fields("SI_USER SI_QUEUE SI_TIMER SI_MESGQ SI_ASYNCIO SI_SIGIO SI_TKILL"), -s.Code)
	default:
		fault.Code = nth(strings.Fields(faultCodes(s.Number)), s.Code-1)
	}
	if s.HasAddress() {
		fault.Address = new(report.Addr(s.Address))
	}
	return fault
}
