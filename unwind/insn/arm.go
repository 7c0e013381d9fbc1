package insn

import (
	mathbits "math/bits"
	"slices"

	"github.com/btfull/btfull/unwind/cpu"
)

const (
	armSP     = 13
	armLR     = 14
	armPC     = 15
	armAlways = 14
)

func field(word uint32, low int) cpu.Reg { return cpu.Reg(bits(word, low, 4)) }

func decodeARM(in *Insn, word uint32) {
	condition, rn, rd := word>>28, field(word, 16), field(word, 12)
	pre, up, writeBack, load := isSet(word, 24), isSet(word, 23), isSet(word, 21), isSet(word, 20)
	switch {
	case in.Flow == Stop || word&0x0ff000f0 == 0x07f000f0: // udf
		in.Flow = Stop
	case word&0xfe000000 == 0xfa000000: // blx to Thumb
		in.leadTo(Call, 8+4*signed(word, 24)+2*int64(bits(word, 24, 1)))
		in.TargetThumb = true
	case condition == 15:
	case word&0x0e000000 == 0x0a000000: // b, bl
		in.leadTo(Jump, 8+4*signed(word, 24))
		if pre {
			in.Flow = Call
		}
	case word&0x0fffffd0 == 0x012fff10:
		in.exchange(field(word, 0), isSet(word, 5))
	case word&0x0e000000 == 0x08000000 && pre != up: // push, pop
		in.multiple(load, word&0xffff, rn, up, writeBack)
	case word&0x0e400000 == 0x04000000: // ldr, str
		in.transfer(load, []cpu.Reg{rd}, 4, rn, directed(word&0xfff, up), pre, writeBack || !pre)
	case word&0x0e5000d0 == 0x004000d0: // ldrd, strd
		in.transfer(!isSet(word, 5), []cpu.Reg{rd, rd + 1}, 4, rn, directed(word>>4&0xf0|word&0xf, up), pre, writeBack || !pre)
	case word&0x0fe00000 == 0x02800000 || word&0x0fe00000 == 0x02400000: // add or sub of a constant
		in.op(Add, rd, rn, directed(mathbits.RotateLeft32(word&0xff, -2*int(bits(word, 8, 4))), up))
	case word&0x0fef0ff0 == 0x01a00000: // mov
		in.op(Add, rd, field(word, 0), 0)
	case word&0x0c000000 == 0 && bits(word, 23, 2) != 2 && (isSet(word, 25) || word&0x90 != 0x90) && (rd == armSP || rd == armPC),
		word&0x0e500010 == 0x06100000 && rd == armPC: // other arithmetic; ldr with an index
		in.op(Lose, rd, cpu.NoReg, 0)
	default:
		in.floatStack(word)
	}
	in.flowFromPC()
	if condition < armAlways {
		in.makeConditional()
	}
}

// exchange decodes bx and blx of a register.
func (i *Insn) exchange(reg cpu.Reg, link bool) {
	if link {
		i.Flow = Call
	} else {
		i.op(Add, armPC, reg, 0)
	}
}

// multiple decodes ldmia and stmia when up is set, and else ldmdb and stmdb.
func (i *Insn) multiple(load bool, mask uint32, base cpu.Reg, up, writeBack bool) {
	regs := slices.Collect(cpu.RegSet(mask).All)
	i.transfer(load, regs, 4, base, directed(4*uint32(len(regs)), up), !up, writeBack)
}

// floatStack decodes vpush and vpop, which are the same in both instruction sets.
func (i *Insn) floatStack(word uint32) {
	isPop := word&0x0fbf0e00 == 0x0cbd0a00
	if !isPop && word&0x0fbf0e00 != 0x0d2d0a00 {
		return
	}
	var regs []cpu.Reg
	first := bits(word, 22, 1)<<4 | bits(word, 12, 4)
	for d := first; isSet(word, 8) && d >= 8 && d < min(16, first+word&0xff/2); d++ {
		regs = append(regs, cpu.FirstSavedFloat+cpu.Reg(d-8))
	}
	i.transfer(isPop, regs, 8, armSP, directed(4*(word&0xff), isPop), !isPop, true)
}

// flowFromPC makes a write to the PC a return if it comes from the link
// register or the stack, and else a jump.
func (i *Insn) flowFromPC() {
	for _, op := range i.Ops {
		if op.Reg != armPC || op.Kind == Store {
			continue
		}
		i.Flow = Jump
		if op.Kind == Add && op.Base == armLR || op.Kind == Load && op.Base == armSP {
			i.Flow = Return
		}
	}
}

// makeConditional keeps the path on which the instruction does nothing, and a branch's target.
func (i *Insn) makeConditional() {
	i.Ops = nil
	switch {
	case i.Flow == Jump:
		i.Flow = Branch
	case i.Flow != Call:
		i.Flow = Next
	}
}
