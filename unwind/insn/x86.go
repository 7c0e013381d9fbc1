package insn

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/btfull/btfull/unwind/cpu"
)

const maxX86Length = 15

func (d Decoder) decodeX86(in *Insn) {
	raw, err := d.code.Peek(in.Addr, maxX86Length)
	if err != nil {
		const pageSize = 4096
		raw, err = d.code.Peek(in.Addr, min(maxX86Length, int(pageSize-in.Addr%pageSize)))
	}
	if err == nil && len(raw) >= 3 {
		switch string(raw[:3]) {
		case "\xf3\x0f\x1e": // endbr
			in.Len = 4
			return
		case "\xc5\xf8\x77", "\xc5\xfc\x77": // vzeroupper and vzeroall, in which x86asm takes the next byte for an operand
			in.Len = 3
			return
		}
	}
	x, decodeErr := x86asm.Decode(raw, 8*d.code.WordSize)
	in.Len = max(x.Len, 1)
	if err != nil || decodeErr != nil || x.Op == 0 {
		in.Flow = Stop
		return
	}
	if !d.x86Flow(in, &x) {
		d.x86Stack(in, &x)
	}
}

func (d Decoder) x86Flow(in *Insn, x *x86asm.Inst) bool {
	arch := d.code.Arch
	rel, isDirect := x.Args[0].(x86asm.Rel)
	switch {
	case x.Op == x86asm.CALL && isDirect && rel == 0: // only pushes the PC
		in.op(Add, arch.SP, arch.SP, -int64(arch.WordSize))
		return true
	case x.Op == x86asm.CALL:
		in.Flow = Call
	case x.Op == x86asm.JMP:
		in.Flow = Jump
	case x.Op == x86asm.RET:
		in.Flow = Return
		in.transfer(true, []cpu.Reg{arch.PC}, 0, arch.SP, int64(arch.WordSize), false, true)
	case x.Op == x86asm.HLT || x.Op == x86asm.UD2 || x.Op == x86asm.INT && x.Args[0] == x86asm.Imm(3):
		in.Flow = Stop
	case isDirect:
		in.Flow = Branch
	default:
		return false
	}
	if isDirect {
		in.Target = in.End() + cpu.Addr(rel)
	}
	if mem, ok := x.Args[0].(x86asm.Mem); ok && mem.Index == 0 && mem.Segment == 0 {
		switch mem.Base {
		case x86asm.RIP:
			in.Slot = in.End() + cpu.Addr(int32(mem.Disp))
		case 0:
			in.Slot = cpu.Addr(uint32(mem.Disp))
		}
	}
	return true
}

func (d Decoder) x86Stack(in *Insn, x *x86asm.Inst) {
	arch, word := d.code.Arch, int64(d.code.WordSize)
	to, from := d.x86Register(x.Args[0]), d.x86Register(x.Args[1])
	amount, isImmediate := x.Args[1].(x86asm.Imm)
	fromBase, fromOffset := d.x86Address(x.Args[1])
	toBase, toOffset := d.x86Address(x.Args[0])
	switch op := x.Op; {
	case op == x86asm.PUSH || op == x86asm.PUSHF || op == x86asm.PUSHFD || op == x86asm.PUSHFQ:
		in.transfer(false, []cpu.Reg{to}, 0, arch.SP, -word, true, true)
	case op == x86asm.POP || op == x86asm.POPF || op == x86asm.POPFD || op == x86asm.POPFQ:
		in.transfer(true, []cpu.Reg{to}, 0, arch.SP, word, false, true)
	case op == x86asm.LEAVE:
		in.op(Add, arch.SP, arch.FP, 0)
		in.transfer(true, []cpu.Reg{arch.FP}, 0, arch.SP, word, false, true)
	case op == x86asm.MOV && toBase != cpu.NoReg && from != cpu.NoReg:
		in.op(Store, from, toBase, toOffset)
	case to == cpu.NoReg || op == x86asm.CMP || op == x86asm.TEST:
	case op == x86asm.MOV && from != cpu.NoReg:
		in.op(Add, to, from, 0)
	case op == x86asm.MOV && fromBase != cpu.NoReg:
		in.op(Load, to, fromBase, fromOffset)
	case op == x86asm.LEA && fromBase != cpu.NoReg:
		in.op(Add, to, fromBase, fromOffset)
	case (op == x86asm.ADD || op == x86asm.SUB) && isImmediate:
		if op == x86asm.SUB {
			amount = -amount
		}
		in.op(Add, to, to, int64(int32(amount)))
	default:
		in.op(Lose, to, cpu.NoReg, 0)
	}
}

// x86Register returns the number of a whole general register, or NoReg.
func (d Decoder) x86Register(arg x86asm.Arg) cpu.Reg {
	reg, _ := arg.(x86asm.Reg)
	switch {
	case d.code.WordSize == 4 && reg >= x86asm.EAX && reg <= x86asm.EDI:
		return cpu.Reg(reg - x86asm.EAX)
	case reg >= x86asm.RAX && reg <= x86asm.RDI:
		return [...]cpu.Reg{0, 2, 1, 3, 7, 6, 4, 5}[reg-x86asm.RAX]
	case reg >= x86asm.R8 && reg <= x86asm.R15:
		return 8 + cpu.Reg(reg-x86asm.R8)
	default:
		return cpu.NoReg
	}
}

// x86Address returns the parts of an operand of the form offset(base), or NoReg.
func (d Decoder) x86Address(arg x86asm.Arg) (base cpu.Reg, offset int64) {
	mem, ok := arg.(x86asm.Mem)
	if !ok || mem.Index != 0 || mem.Segment != 0 {
		return cpu.NoReg, 0
	}
	return d.x86Register(mem.Base), int64(int32(mem.Disp))
}
