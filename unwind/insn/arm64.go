package insn

import "github.com/btfull/btfull/unwind/cpu"

const (
	arm64LR = 30
	arm64SP = 31
	arm64PC = 32
)

func decodeARM64(in *Insn, word uint32) {
	rd, rn := cpu.Reg(bits(word, 0, 5)), cpu.Reg(bits(word, 5, 5))
	switch {
	case word>>16 == 0 || word&0xffe0001f == 0xd4200000: // udf, brk
		in.Flow = Stop
	case word&0x7c000000 == 0x14000000: // b, bl
		in.leadTo(Jump, 4*signed(word, 26))
		if isSet(word, 31) {
			in.Flow = Call
		}
	case word&0xff000000 == 0x54000000 || word&0x7e000000 == 0x34000000: // b.cond, cbz
		in.leadTo(Branch, 4*signed(word>>5, 19))
	case word&0x7e000000 == 0x36000000: // tbz
		in.leadTo(Branch, 4*signed(word>>5, 14))
	case word&0xfe9f0000 == 0xd61f0000: // br, blr, ret, and their signed forms
		if in.Flow = [...]Flow{Jump, Call, Return, Stop}[bits(word, 21, 2)]; in.Flow == Return {
			in.op(Add, arm64PC, arm64LR, 0)
		}
	case word&0xbf800000 == 0x91000000: // add or sub of a constant
		in.op(Add, rd, rn, directed(bits(word, 10, 12)<<(12*bits(word, 22, 1)), !isSet(word, 30)))
	case rd == arm64SP && (word&0xbfe00000 == 0x8b200000 || word&0x9f800000 == 0x92000000 && bits(word, 29, 2) != 3):
		in.op(Lose, rd, cpu.NoReg, 0) // add or sub of a register; and
	default:
		decodeARM64Transfer(in, word, rn)
	}
}

func decodeARM64Transfer(in *Insn, word uint32, base cpu.Reg) {
	isFloat, load := isSet(word, 26), isSet(word, 22)
	operand := func(low int, size int64) cpu.Reg {
		switch n := cpu.Reg(bits(word, low, 5)); {
		case size != 8 || n == 31:
			return cpu.NoReg
		case !isFloat:
			return n
		case n >= 8 && n < 16:
			return cpu.FirstSavedFloat + n - 8
		default:
			return cpu.NoReg
		}
	}
	switch size := int64(1) << (word >> 30); {
	case word&0x3a000000 == 0x28000000: // ldp, stp
		size = 4 << (word >> 31)
		if isFloat {
			size = 4 << (word >> 30)
		}
		mode := bits(word, 23, 2)
		in.transfer(load, []cpu.Reg{operand(0, size), operand(10, size)}, size, base, size*signed(word>>15, 7), mode != 1, mode&1 != 0)
	case word&0x3b200400 == 0x38000400: // ldr, str, with write-back
		in.transfer(load, []cpu.Reg{operand(0, size)}, size, base, signed(word>>12, 9), isSet(word, 11), true)
	case word&0xfb800000 == 0xf9000000: // ldr, str
		in.transfer(load, []cpu.Reg{operand(0, size)}, size, base, size*int64(bits(word, 10, 12)), true, false)
	}
}
