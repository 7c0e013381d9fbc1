package insn

import (
	mathbits "math/bits"

	"github.com/btfull/btfull/unwind/cpu"
)

// decodeThumb takes an IT instruction and those that it governs as one.
func (d Decoder) decodeThumb(in *Insn) {
	first := d.decodeOneThumb(in)
	if first&0xff00 != 0xbf00 || first&0xf == 0 {
		return
	}
	for range 4 - mathbits.TrailingZeros32(first) {
		governed := Insn{Addr: in.End()}
		d.decodeOneThumb(&governed)
		governed.makeConditional()
		governed.Addr, governed.Len = in.Addr, in.Len+governed.Len
		*in = governed
	}
}

func (d Decoder) decodeOneThumb(in *Insn) (first uint32) {
	in.TargetThumb = true
	if first = d.word(in, 2); first >= 0xe800 {
		decodeWideThumb(in, first<<16|d.word(in, 2))
	} else if in.Flow != Stop {
		decodeNarrowThumb(in, first)
	}
	in.flowFromPC()
	return first
}

func decodeNarrowThumb(in *Insn, half uint32) {
	low, high := cpu.Reg(bits(half, 8, 3)), cpu.Reg(bits(half, 7, 1)<<3|half&7)
	switch {
	case half&0xfe00 == 0xb400: // push
		in.multiple(false, half&0xff|bits(half, 8, 1)<<armLR, armSP, false, true)
	case half&0xfe00 == 0xbc00: // pop
		in.multiple(true, half&0xff|bits(half, 8, 1)<<armPC, armSP, true, true)
	case half&0xff00 == 0xb000: // add or sub sp
		in.op(Add, armSP, armSP, directed(4*(half&0x7f), !isSet(half, 7)))
	case half&0xf800 == 0xa800: // add from sp
		in.op(Add, low, armSP, int64(4*(half&0xff)))
	case half&0xf000 == 0x3000: // adds, subs
		in.op(Add, low, low, directed(half&0xff, !isSet(half, 11)))
	case half&0xf000 == 0x9000: // ldr, str from sp
		in.transfer(isSet(half, 11), []cpu.Reg{low}, 4, armSP, int64(4*(half&0xff)), true, false)
	case half&0xff00 == 0x4600: // mov
		in.op(Add, high, field(half, 3), 0)
	case half&0xff00 == 0x4400: // add
		in.op(Lose, high, cpu.NoReg, 0)
	case half&0xff00 == 0x4700:
		in.exchange(field(half, 3), isSet(half, 7))
	case half&0xf500 == 0xb100: // cbz, cbnz
		in.leadTo(Branch, 4+2*int64(bits(half, 9, 1)<<5|bits(half, 3, 5)))
	case half&0xff00 == 0xde00 || half&0xff00 == 0xbe00: // udf, bkpt
		in.Flow = Stop
	case half&0xf000 == 0xd000 && half < 0xde00:
		in.leadTo(Branch, 4+2*signed(half, 8))
	case half&0xf800 == 0xe000:
		in.leadTo(Jump, 4+2*signed(half, 11))
	}
}

func decodeWideThumb(in *Insn, word uint32) {
	rn, rt, rd := field(word, 16), field(word, 12), field(word, 8)
	pre, up, writeBack, load := isSet(word, 24), isSet(word, 23), isSet(word, 21), isSet(word, 20)
	constant := bits(word, 26, 1)<<11 | bits(word, 12, 3)<<8 | word&0xff
	switch {
	case word&0xf8008000 == 0xf0008000:
		decodeThumbBranch(in, word)
	case word&0xfff0ffe0 == 0xe8d0f000 || word&0xfff0ffc0 == 0xf850f000: // tbb, tbh; ldr pc with an index
		in.Flow = Jump
	case word&0xfe400000 == 0xe8000000 && pre != up: // push, pop
		in.multiple(load, word&0xffff, rn, up, writeBack)
	case word&0xfe400000 == 0xe8400000 && (pre || writeBack): // ldrd, strd
		in.transfer(load, []cpu.Reg{rt, rd}, 4, rn, directed(4*(word&0xff), up), pre, writeBack)
	case word&0xffe00000 == 0xf8c00000: // ldr, str
		in.transfer(load, []cpu.Reg{rt}, 4, rn, int64(word&0xfff), true, false)
	case word&0xffe00800 == 0xf8400800: // ldr, str, indexed
		in.transfer(load, []cpu.Reg{rt}, 4, rn, directed(word&0xff, isSet(word, 9)), isSet(word, 10), isSet(word, 8))
	case rd == armPC && word&0xfe000000 != 0xec000000: // a comparison
	case word&0xfbe08000 == 0xf1000000 || word&0xfbe08000 == 0xf1a00000: // add.w, sub.w
		in.op(Add, rd, rn, directed(expandThumbConstant(constant), !up))
	case word&0xfbf08000 == 0xf2000000 || word&0xfbf08000 == 0xf2a00000: // addw, subw
		in.op(Add, rd, rn, directed(constant, !up))
	case rd == armSP && (word&0xfe000000 == 0xea000000 || word&0xf8008000 == 0xf0000000):
		in.op(Lose, rd, cpu.NoReg, 0)
	case word>>28 == 0xe:
		in.floatStack(word)
	}
}

func expandThumbConstant(constant uint32) uint32 {
	if constant>>10 != 0 {
		return mathbits.RotateLeft32(0x80|constant&0x7f, -int(constant>>7))
	}
	return constant & 0xff * [...]uint32{1, 0x00010001, 0x01000100, 0x01010101}[constant>>8]
}

func decodeThumbBranch(in *Insn, word uint32) {
	sign, j1, j2 := bits(word, 26, 1), bits(word, 13, 1), bits(word, 11, 1)
	far := 4 + 2*signed(sign<<23|(j1^sign^1)<<22|(j2^sign^1)<<21|bits(word, 16, 10)<<11|word&0x7ff, 24)
	switch word & 0x5000 {
	case 0x5000:
		in.leadTo(Call, far)
	case 0x4000:
		in.leadTo(Call, far-int64(in.Addr&3))
		in.TargetThumb = false
	case 0x1000:
		in.leadTo(Jump, far)
	default:
		if bits(word, 23, 3) != 7 {
			in.leadTo(Branch, 4+2*signed(sign<<19|j2<<18|j1<<17|bits(word, 16, 6)<<11|word&0x7ff, 20))
		}
	}
}
