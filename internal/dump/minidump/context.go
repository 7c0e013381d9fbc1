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
	// integerIsAll says that Breakpad means both groups by hasInteger.
	integerIsAll bool
}

func layoutOf(a *cpu.Arch) contextLayout {
	switch a.Machine {
	case stdelf.EM_386:
		return contextLayout{0, 156, a.List("edi esi ebx edx ecx eax ebp eip - - esp"), a.List("ebp eip esp"), false}
	case stdelf.EM_X86_64:
		return contextLayout{48, 120, a.List("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rip"), a.List("rsp rip"), false}
	case stdelf.EM_AARCH64:
		return contextLayout{0, 8, a.ThreadState, a.List("x29 x30 sp pc"), true}
	default:
		return contextLayout{0, 4, a.ThreadState, a.List("sp lr pc cpsr"), true}
	}
}

// readContext reads a CONTEXT, if it is whole and says where the thread was.
func (r *reader) readContext(t *dump.Thread, where location) {
	where.size = min(where.size, maxContext)
	c, layout := r.at("threads' registers", where), layoutOf(r.Arch)
	c.Skip(layout.flagsAt)
	groups := c.U32() & (hasControl | hasInteger)
	c.Skip(layout.registersAt - layout.flagsAt - 4)
	regs, err := r.Arch.Decode(c.Rest(), layout.order)
	// Some writers set no flags, so an empty context is told by its stack pointer.
	sp, _ := regs.Get(r.Arch.SP)
	if err != nil || groups == 0 && sp == 0 || groups == hasInteger && !layout.integerIsAll {
		return
	}
	if groups == hasControl {
		regs.Keep(cpu.SetOf(layout.control...))
	}
	t.Regs = regs
}
