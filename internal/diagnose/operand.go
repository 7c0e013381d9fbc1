package diagnose

import (
	stdelf "debug/elf"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
)

const longestInstruction = 16

// operand works out the address that one instruction uses, for the dumps that
// do not record it. It knows the common loads and stores, and no others.
type operand struct {
	regs cpu.Regs
	// unknown is set once the result cannot be trusted.
	unknown bool
	// stores is set for an instruction that is known to write.
	stores bool
}

// usedAddress returns the address that an interrupted frame was about to use.
func (p *process) usedAddress(frame *unwind.Frame) (_ cpu.Addr, stores, ok bool) {
	if region := p.Memory.Region(frame.PC); !p.modules.IsCode(frame.PC) && (region == nil || region.AccessKnown) {
		return frame.PC, false, true
	}
	code := make([]byte, 2*longestInstruction) // with room to read operands past the end
	if p.modules.Read(frame.PC, code[:longestInstruction]) != nil {
		return 0, false, false
	}
	o := operand{regs: frame.Regs.Unpack()}
	state, _ := p.Arch.StateOf(&o.regs, true)
	addr := p.Arch.Wrap(o.decode(p.Arch, state.Thumb, code))
	return cpu.Addr(addr), o.stores, !o.unknown
}

func (o *operand) decode(arch *cpu.Arch, thumb bool, code []byte) uint64 {
	first := binary.LittleEndian.Uint32(code)
	switch {
	case arch.Machine == stdelf.EM_AARCH64:
		return o.arm64(first) & arch.DataMask
	case thumb:
		return o.thumb(first&0xffff, first>>16)
	case arch.Machine == stdelf.EM_ARM:
		return o.arm(first)
	default:
		return o.x86(code, arch.WordSize == 8)
	}
}

func (o *operand) reg(n uint32) uint64 {
	value, ok := o.regs.Get(cpu.Reg(n))
	o.unknown = o.unknown || !ok
	return value
}

func (o *operand) giveUp() uint64 {
	o.unknown = true
	return 0
}

func signExtend(field uint32, width int) uint64 {
	return uint64(int64(int32(field<<(32-width)) >> (32 - width)))
}

func (o *operand) arm64(i uint32) uint64 {
	base, scale, vector := o.reg(i>>5&31), i>>30, i>>26&1 == 1
	if vector && i>>23&1 == 1 {
		scale = 4
	}
	o.stores = i>>22&1 == 0 && (vector || i>>23&1 == 0)
	switch {
	case i&0x3b000000 == 0x39000000: // unsigned offset
		return base + uint64(i>>10&0xfff)<<scale
	case i&0x3b200c00 == 0x38000400, i&0x3b200c00 == 0x38200000, i&0x3f000000 == 0x08000000,
		i&0x3b800000 == 0x28800000, i&0xbe000000 == 0x0c000000: // post-index, atomic, exclusive, vector structure
		return base
	case i&0x3b200000 == 0x38000000: // unscaled, pre-index
		return base + signExtend(i>>12, 9)
	case i&0x3b200c00 == 0x38200800 && i>>16&31 != 31: // register offset
		index := o.reg(i >> 16 & 31)
		switch i >> 13 & 7 {
		case 2:
			index = uint64(uint32(index))
		case 6:
			index = signExtend(uint32(index), 32)
		}
		return base + index<<(scale*(i>>12&1))
	case i&0x3a000000 == 0x28000000 && vector: // pair
		return base + signExtend(i>>15, 7)<<(2+i>>30)
	case i&0x3a000000 == 0x28000000:
		return base + signExtend(i>>15, 7)<<(2+i>>31)
	default:
		return o.giveUp()
	}
}

// indexed applies an offset by the P and U bits of an ARM instruction.
func indexed(base, offset uint64, before, up uint32) uint64 {
	switch {
	case before&1 == 0:
		return base
	case up&1 == 0:
		return base - offset
	default:
		return base + offset
	}
}

func (o *operand) arm(i uint32) uint64 {
	var offset uint64
	o.stores = i>>20&1 == 0 && i&0x0e0000f0 != 0xd0 // LDRD is spelled as a store
	switch {
	case i>>28 == 15 || i>>16&15 == 15: // unconditional, or relative to the PC
		return o.giveUp()
	case i&0x0e000000 == 0x04000000: // word or byte
		offset = uint64(i & 0xfff)
	case i&0x0e000070 == 0x06000000: // register, shifted left
		offset = o.reg(i&15) << (i >> 7 & 31)
	case i&0x0e400090 == 0x00400090 && i&0x60 != 0: // half or double word
		offset = uint64(i>>4&0xf0 | i&15)
	case i&0x0f800000 == 0x09000000: // push
		offset = 4 * uint64(bits.OnesCount16(uint16(i)))
	case i&0x0f000e00 == 0x0d000a00: // floating point
		offset = uint64(i&0xff) * 4
	default:
		return o.giveUp()
	}
	return indexed(o.reg(i>>16&15), offset, i>>24, i>>23)
}

func (o *operand) thumb(i, second uint32) uint64 {
	const sp = 13
	low, immediate, wide := o.reg(i>>3&7), uint64(i>>6&31), i&15
	o.stores = i < 0xe800 && i>>11&1 == 0 || i >= 0xe800 && i>>4&1 == 0
	switch {
	case i>>12 == 5:
		o.stores = i>>9&7 < 3
		return low + o.reg(i>>6&7)
	case i>>12 == 6:
		return low + immediate*4
	case i>>12 == 7:
		return low + immediate
	case i>>12 == 8:
		return low + immediate*2
	case i>>12 == 9:
		return o.reg(sp) + uint64(i&0xff)*4
	case i>>9 == 0x5a: // push
		return o.reg(sp) - 4*uint64(bits.OnesCount32(i&0x1ff))
	case wide == 15: // relative to the PC
		return o.giveUp()
	case i&0xffc0 == 0xe900: // push.w
		return o.reg(wide) - 4*uint64(bits.OnesCount32(second))
	case i&0xff40 == 0xe940, i&0xff00 == 0xed00: // double word, floating point
		return indexed(o.reg(wide), uint64(second&0xff)*4, 1, i>>7)
	case i&0xfe00 != 0xf800 || i&0x110 == 0x100: // no single load or store
		return o.giveUp()
	case i&0x80 != 0:
		return o.reg(wide) + uint64(second&0xfff)
	case second&0x800 != 0:
		return indexed(o.reg(wide), uint64(second&0xff), second>>10, second>>9)
	default:
		return o.reg(wide) + o.reg(second&15)<<(second>>4&3)
	}
}

func (o *operand) x86(code []byte, long bool) uint64 {
	const maxPrefixes = 4
	for n := 0; n < maxPrefixes && strings.IndexByte("\x66\xf0\xf2\xf3\x3e", code[0]) >= 0; n++ {
		code = code[1:]
	}
	var rex byte
	if long && code[0]>>4 == 4 {
		rex, code = code[0], code[1:]
	}
	reg := func(n, high byte) uint64 {
		n = n&7 | high&1<<3
		if long && n < 8 {
			n = "\x00\x02\x01\x03\x07\x06\x04\x05"[n] // DWARF's order
		}
		return o.reg(uint32(n))
	}
	op := code[0]
	o.stores = op < 0x38 && op&6 == 0 || op&^1 == 0x88 || op&^1 == 0xc6 || op == 0x0f && strings.IndexByte("\x11\x29\x7f", code[1]) >= 0
	switch next := code[1]; {
	case op == 0x0f && (next>>4 == 1 && next < 0x18 || next >= 0x28 && next < 0x30 || next >= 0x40 && next < 0x77 ||
		next == 0x7e || next == 0x7f || next == 0xaf || next>>4 == 0xb || next == 0xc1 || next == 0xd6):
		code = code[2:]
	case op < 0x40 && op&4 == 0, op >= 0x80 && op <= 0x8b, strings.IndexByte("\x63\x69\x6b\xc6\xc7\xf6\xf7\xfe\xff", op) >= 0:
		code = code[1:]
	default:
		return o.giveUp()
	}
	mode, base := code[0]>>6, code[0]&7
	if mode == 3 && op == 0xff && (code[0]>>3&7 == 2 || code[0]>>3&7 == 4) { // call or jump
		return reg(base, rex)
	}
	if mode == 3 || long && mode == 0 && base == 5 { // a register, or relative to the PC
		return o.giveUp()
	}
	var addr uint64
	code = code[1:]
	if base == 4 {
		if index := code[0] >> 3 & 7; index != 4 || rex&2 != 0 {
			addr = reg(index, rex>>1) << (code[0] >> 6)
		}
		base, code = code[0]&7, code[1:]
	}
	switch far := signExtend(binary.LittleEndian.Uint32(code), 32); {
	case mode == 1:
		return addr + reg(base, rex) + signExtend(uint32(code[0]), 8)
	case mode == 2:
		return addr + reg(base, rex) + far
	case base == 5:
		return addr + far
	default:
		return addr + reg(base, rex)
	}
}
