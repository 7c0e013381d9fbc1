package minidump

import (
	stdelf "debug/elf"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// maxContext is more than the part of any processor's context that is read.
const maxContext = 1024

// A context's flags say which groups of its registers were filled in.
const (
	hasControl = 1 << iota
	hasInteger
)

// contextLayout is where a processor's CONTEXT has its flags and its registers.
type contextLayout struct {
	flagsAt, registersAt uint64
	order                []cpu.Reg
	// control is the group of hasControl. All other registers are that of hasInteger.
	control []cpu.Reg
}

func layoutOf(a *cpu.Arch) contextLayout {
	switch a.Machine {
	case stdelf.EM_386:
		return contextLayout{0, 156, a.List("edi esi ebx edx ecx eax ebp eip - - esp"), a.List("ebp eip esp")}
	case stdelf.EM_X86_64:
		return contextLayout{48, 120, a.List("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rip"), a.List("rsp rip")}
	case stdelf.EM_AARCH64:
		return contextLayout{0, 8, a.ThreadState, a.List("x29 x30 sp pc")}
	default:
		return contextLayout{0, 4, a.ThreadState, a.List("sp lr pc cpsr")}
	}
}

// readContext reads a CONTEXT, if it is whole and says where the thread was.
func (r *reader) readContext(t *dump.Thread, where location) {
	where.size = min(where.size, maxContext)
	c, layout := r.at("threads' registers", where), layoutOf(r.Arch)
	c.Skip(layout.flagsAt)
	flags := c.U32()
	c.Skip(layout.registersAt - layout.flagsAt - 4)
	regs, err := r.Arch.Decode(c.Rest(), layout.order)
	// Some writers set no flags, so an empty context is told by its stack pointer.
	if sp, _ := regs.Get(r.Arch.SP); err != nil || sp == 0 && flags&(hasControl|hasInteger) == 0 {
		return
	}
	switch flags & (hasControl | hasInteger) {
	case hasControl:
		regs.Keep(cpu.SetOf(layout.control...))
	case hasInteger:
		// On ARM and AArch64, Breakpad means both groups by it.
		if r.Arch.Machine == stdelf.EM_386 || r.Arch.Machine == stdelf.EM_X86_64 {
			return
		}
	}
	t.Regs = regs
}
