package insn

import (
	"debug/elf"
	"encoding/binary"
	"iter"
	mathbits "math/bits"

	"github.com/btfull/btfull/unwind/cpu"
)

// StubSlot returns the address of the word that a PLT stub at addr jumps
// through, or 0 if the code there is no stub. got is the module's DT_PLTGOT.
func (d Decoder) StubSlot(addr cpu.Addr, thumb bool, got cpu.Addr) cpu.Addr {
	in := Insn{Addr: addr}
	switch d.code.Machine {
	case elf.EM_AARCH64:
		return d.arm64Slot(&in)
	case elf.EM_ARM:
		if thumb && d.word(&in, 4)&0xffff != 0x4778 { // bx pc
			return 0
		}
		return d.armSlot(&in)
	}
	in = d.At(addr, false)
	if in.Flow == Next && in.Len == 4 && len(in.Ops) == 0 { // endbr
		in = d.At(in.End(), false)
	}
	if in.Flow != Jump {
		return 0
	}
	if raw, err := d.code.Peek(in.Addr, 6); err == nil && d.code.WordSize == 4 && raw[0] == 0xff && raw[1] == 0xa3 {
		return cpu.Addr(uint32(got) + binary.LittleEndian.Uint32(raw[2:])) // jmp *offset(%ebx)
	}
	return in.Slot
}

func (d Decoder) arm64Slot(in *Insn) cpu.Addr {
	page := d.word(in, 4)
	if page == 0xd503245f { // bti c
		page = d.word(in, 4)
	}
	base := (in.End() - 4) &^ 0xfff
	load := d.word(in, 4)
	if page&0x9f00001f != 0x90000010 || load&0xffc003ff != 0xf9400211 { // adrp x16; ldr x17, [x16, #offset]
		return 0
	}
	return base + cpu.Addr(signed(bits(page, 5, 19)<<2|bits(page, 29, 2), 21)<<12) + cpu.Addr(8*bits(load, 10, 12))
}

func (d Decoder) armSlot(in *Insn) cpu.Addr {
	slot := uint32(in.End()) + 8
	for i := range 4 {
		switch word := d.word(in, 4); {
		case i == 0 && word>>12 == 0xe28fc, i > 0 && word>>12 == 0xe28cc: // add ip, pc or ip, #constant
			slot += mathbits.RotateLeft32(word&0xff, -2*int(bits(word, 8, 4)))
		case i > 0 && word>>12 == 0xe5bcf: // ldr pc, [ip, #offset]!
			return cpu.Addr(slot + word&0xfff)
		default:
			return 0
		}
	}
	return 0
}

// CallTargets yields the target of everything in code, which lies at addr, that
// looks like a direct call. It does not tell code from data.
func CallTargets(machine elf.Machine, addr cpu.Addr, code []byte) iter.Seq[cpu.Addr] {
	return func(yield func(cpu.Addr) bool) {
		step := map[elf.Machine]int{elf.EM_AARCH64: 4, elf.EM_ARM: 2}[machine]
		for i := 0; i+5 <= len(code); i += max(step, 1) {
			word := binary.LittleEndian.Uint32(code[i:])
			in := Insn{Addr: addr + cpu.Addr(i)}
			switch {
			case step == 0 && code[i] == 0xe8:
				in.leadTo(Call, 5+int64(int32(binary.LittleEndian.Uint32(code[i+1:]))))
			case step == 4 && word>>26 == 0x25:
				decodeARM64(&in, word)
			case step == 2 && word&0xc000f800 == 0xc000f000:
				decodeThumbBranch(&in, mathbits.RotateLeft32(word, 16))
			case step == 2 && i%4 == 0 && (word>>24 == 0xeb || word>>25 == 0x7d):
				decodeARM(&in, word)
			}
			if in.Flow == Call && !yield(in.Target) {
				return
			}
		}
	}
}
