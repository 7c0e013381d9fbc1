package diagnose

import (
	stdelf "debug/elf"
	"slices"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
)

// Values of si_code.
const (
	codeUser     = 0
	codeQueue    = -1
	codeUnmapped = 1
	codeAccess   = 2
	codeLast     = 10
)

const (
	// probeReach is how far below SP code touches the stack, in probes and pushes.
	probeReach = 128 << 10
	// maxFrameSize is how far one frame may take SP past the end of its stack.
	maxFrameSize = 1 << 30
	// sigstop is how a debugger halts a process for a snapshot.
	sigstop = 19
)

func (p *process) sender() []report.Finding {
	s := p.Signal
	switch {
	case !s.HasSender || s.Code != codeUser && s.Code != codeQueue || s.SenderPID == p.PID || s.Number == sigstop:
		return nil
	case s.SenderPID == 0:
		return found(report.SentSignal, "%s was sent by another process, from outside this one's PID namespace.", s.Fault().Name)
	default:
		return found(report.SentSignal, "%s was sent by another process, PID %d.", s.Fault().Name, s.SenderPID)
	}
}

// fault explains the first fault of the crashed thread, which a handler may have caught.
func (p *process) fault() []report.Finding {
	if p.sender() != nil {
		return nil
	}
	var caught []report.Finding
	for i := len(p.top) - 2; i >= 0 && caught == nil; i-- {
		if !p.top[i].Signal {
			continue
		}
		signal, ok := p.savedSignal(&p.top[i])
		if !ok {
			// Without SA_SIGINFO nothing is saved, but the instruction may speak for itself.
			signal = dump.Signal{Number: dump.SIGSEGV}
		}
		if ok || p.Signal.Number == dump.SIGSEGV || p.Signal.Number == dump.SIGABRT {
			caught = p.explain(signal, p.top[i+1:])
		}
		if caught != nil {
			caught[0].Text += " A signal handler was dealing with that when the process ended."
		}
	}
	return append(caught, p.explain(*p.Signal, p.top)...)
}

// savedSignal reads the siginfo_t in a signal frame, if it describes a fault.
func (p *process) savedSignal(frame *unwind.Frame) (dump.Signal, bool) {
	info := p.sp(frame)
	switch p.Arch.Machine {
	case stdelf.EM_X86_64:
		info += 304 // the kernel's ucontext
	case stdelf.EM_386:
		if p.word(info, 1) != info+12 {
			return dump.Signal{}, false
		}
		info += 12 // the handler's arguments
	default: // it comes first
	}
	s := dump.Signal{
		Number: int(p.int32(info)), Code: int(p.int32(info + 8)), HasInfo: true,
		Address: p.word(info+8, 1),
	}
	isFault := slices.Contains([]int{dump.SIGSEGV, dump.SIGBUS, dump.SIGFPE}, s.Number)
	return s, isFault && p.int32(info+4) == 0 && (s.Code > 0 && s.Code <= codeLast || s.Code == dump.CodeKernel)
}

// explain says why the first of the frames took a signal.
func (p *process) explain(s dump.Signal, frames []unwind.Frame) []report.Finding {
	var named []report.Frame
	if i := slices.IndexFunc(p.named, func(f report.Frame) bool { return f.PC == report.Addr(frames[0].PC) }); i >= 0 {
		named = p.named[i:]
	}
	if s.HasInfo && s.Code <= 0 {
		// A handler that raises its own, blocked, signal gets it back at the faulting instruction.
		s = dump.Signal{Number: s.Number}
	}
	// x86-64 faults on the ret itself when it would go to a non-canonical address.
	const ret = 0xc3
	if op, _ := p.reader.Uint(frames[0].PC, 1); p.Arch.Machine == stdelf.EM_X86_64 && op == ret && s.Number == dump.SIGSEGV {
		if to := p.word(p.sp(&frames[0]), 0); !p.canonical(to) {
			return found(report.StackSmashing, "Stack smashing%s: its return address was overwritten with %v.", in(named), report.Addr(to))
		}
	}
	if !s.HasAddress() && (s.Number == dump.SIGSEGV || s.Number == dump.SIGBUS) {
		addr, stores, ok := p.usedAddress(&frames[0])
		switch {
		case !ok:
			return p.overflow(p.sp(&frames[0]), frames, named)
		case !p.canonical(addr):
			s.Address = addr
		case s.HasInfo || s.Number == dump.SIGBUS:
			return p.overflow(p.sp(&frames[0]), frames, named)
		case p.Memory.Partial && addr >= nullLimit:
			return p.overflow(addr, frames, named) // what the dump lacks may well have been mapped
		case p.Memory.Region(addr) == nil && p.modules.At(addr) == nil:
			s.HasInfo, s.Code, s.Address = true, codeUnmapped, addr
		case addr == frames[0].PC || !p.writable(addr) && (stores || p.protected(addr)):
			s.HasInfo, s.Code, s.Address = true, codeAccess, addr
		default:
			return nil
		}
	}
	addr := report.Addr(s.Address)
	switch {
	case !p.canonical(s.Address):
		return found(report.NonCanonical, "A pointer used%s held the non-canonical address %v, which no memory can have: it was overwritten or never set.", in(named), addr)
	case s.Number != dump.SIGSEGV || !s.HasAddress() || s.Address == frames[0].PC:
		return fromFault(s.Fault(), named)
	}
	if findings := p.overflow(s.Address, frames, named); findings != nil {
		return findings
	}
	if s.Code == codeAccess {
		switch {
		case p.readOnly(s.Address):
			return found(report.ReadOnly, "A write%s went to read-only memory at %v%s.", in(named), addr, p.owner(s.Address))
		case p.protected(s.Address):
			return found(report.Protected, "An access%s went to %v, in memory that may be neither read nor written, such as a guard page.", in(named), addr)
		}
	}
	return fromFault(s.Fault(), named)
}

// canonical is false for the 64-bit addresses whose top bits are not all the same.
func (p *process) canonical(addr cpu.Addr) bool {
	top := int64(addr) >> 47
	if p.Arch.Machine == stdelf.EM_AARCH64 {
		top = int64(addr) << 8 >> 56 // the top byte is a tag
	}
	return top == 0 || top == -1 || p.Memory.Region(addr) != nil
}

func (p *process) readOnly(addr cpu.Addr) bool {
	if region := p.Memory.Region(addr); region != nil && region.AccessKnown {
		return region.Access&(stdelf.PF_R|stdelf.PF_W) == stdelf.PF_R
	}
	m := p.modules.At(addr)
	if m == nil || m.Code == nil {
		return false
	}
	segment := m.Code.File.SegmentAt(m.FileAddr(addr))
	return segment != nil && segment.Flags&stdelf.PF_W == 0
}

func (p *process) protected(addr cpu.Addr) bool {
	region := p.Memory.Region(addr)
	return region != nil && region.AccessKnown && region.Access == 0
}

func (p *process) owner(addr cpu.Addr) string {
	if m := p.modules.At(addr); m != nil {
		return ", which is part of " + m.Name
	}
	return ""
}

// overflow recognises an access that is near SP and just past the end of the stack.
func (p *process) overflow(addr cpu.Addr, frames []unwind.Frame, named []report.Frame) []report.Finding {
	sp := p.sp(&frames[0])
	if addr < nullLimit || sp < nullLimit || addr+probeReach < sp || p.writable(addr) {
		return nil
	}
	// A large frame can leap over other mappings, so the callers say best which is the stack.
	inside := sp
	for i := 1; i < len(frames) && !p.writable(inside); i++ {
		inside = p.sp(&frames[i])
	}
	if !p.writable(inside) {
		above := p.Memory.From(sp)
		i := slices.IndexFunc(above, func(r dump.Region) bool { return r.Access&stdelf.PF_W != 0 })
		if i < 0 || above[i].Start-sp > probeReach {
			return nil
		}
		inside = above[i].Start
	}
	stack := p.Memory.Region(inside)
	if addr >= stack.Start || stack.Start-addr > maxFrameSize {
		return nil
	}
	if p.Kind == report.KindMinidump { // The region is only the part of the stack that was saved.
		return found(report.StackOverflow, "A stack overflow%s: the thread reached %v, which is past the end of its stack.", in(named), report.Addr(addr))
	}
	return found(report.StackOverflow, "A stack overflow%s: the thread reached %v, which is %d bytes past the end of its stack of %d KiB.",
		in(named), report.Addr(addr), uint64(stack.Start-addr), uint64(stack.End-stack.Start)>>10)
}
