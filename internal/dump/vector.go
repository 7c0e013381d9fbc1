package dump

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/btfull/btfull/unwind/cpu"
)

// Vectors holds a thread's floating-point and vector registers as the processor
// saved them: on x86 an FSAVE, FXSAVE or XSAVE area, on AArch64 v0 to v31, on ARM d0 to d31.
type Vectors []byte

// Sizes of x86's save areas and offsets in them.
const (
	fsaveX87   = 28
	fxsaveX87  = 32
	fxsaveXMM  = 160
	fxsaveSize = 512
	xsaveYMM   = 576
	// AMD leaves no room for MPX, so AVX-512's parts come sooner and the area is smaller.
	intelMasks, amdMasks = 1088, 832
	// From the mask registers: the upper halves of zmm0 to zmm15, then zmm16 to zmm31.
	toUpperZMM, toHighZMM, avx512Size = 64, 576, 1600
)

// Bits of XSAVE's set of components.
const (
	componentX87      = 0
	componentSSE      = 1
	componentAVX      = 2
	componentMasks    = 5
	componentUpperZMM = 6
	componentHighZMM  = 7
)

// Register returns the register with a DWARF number, or nil if it was not saved.
// An x87 register has ten bytes.
func (v Vectors) Register(arch *cpu.Arch, n uint64) []byte {
	switch {
	case arch.Machine == elf.EM_AARCH64 && n-64 < 32:
		return v.part(16*(n-64), 16)
	case arch.Machine == elf.EM_ARM && n-256 < 32:
		return v.part(8*(n-256), 8)
	case arch.Machine == elf.EM_ARM && n-64 < 32 && arch.Order == binary.LittleEndian:
		return v.part(4*(n-64), 4)
	case arch.Machine == elf.EM_386 && n-11 < 8:
		return v.x87(n - 11)
	case arch.Machine == elf.EM_386 && n-21 < 8:
		return v.xmm(n - 21)
	case arch.Machine == elf.EM_386 && n-93 < 8:
		return v.avx512(componentMasks, 8*(n-93), 8)
	case arch.Machine != elf.EM_X86_64:
		return nil
	case n-17 < 16:
		return v.xmm(n - 17)
	case n-33 < 8:
		return v.x87(n - 33)
	case n-67 < 16:
		return v.avx512(componentHighZMM, toHighZMM+64*(n-67), 64)
	case n-118 < 8:
		return v.avx512(componentMasks, 8*(n-118), 8)
	default:
		return nil
	}
}

// CopyPreserved sets the floating-point registers that an unwinder follows through calls.
func (v Vectors) CopyPreserved(arch *cpu.Arch, regs *cpu.Regs) {
	for reg := range arch.Preserved.All {
		if data := v.Register(arch, arch.ToDWARF(reg)); len(data) >= 8 && arch.Order == binary.LittleEndian {
			regs.Set(reg, arch.Order.Uint64(data))
		}
	}
}

func (v Vectors) part(offset, size uint64) []byte {
	if offset+size > uint64(len(v)) {
		return nil
	}
	return v[offset : offset+size]
}

// component is part for XSAVE, which does not write a component that is all zeros.
func (v Vectors) component(bit int, offset, size uint64) []byte {
	data := v.part(offset, size)
	if data != nil && len(v) > fxsaveSize && v[fxsaveSize]>>bit&1 == 0 {
		return make([]byte, size)
	}
	return data
}

func (v Vectors) x87(n uint64) []byte {
	if len(v) < fxsaveSize {
		return v.part(fsaveX87+10*n, 10)
	}
	return v.component(componentX87, fxsaveX87+16*n, 10)
}

// xmm returns a vector register as wide as the processor has it.
func (v Vectors) xmm(n uint64) []byte {
	return slices.Concat(v.component(componentSSE, fxsaveXMM+16*n, 16), v.component(componentAVX, xsaveYMM+16*n, 16),
		v.avx512(componentUpperZMM, toUpperZMM+32*n, 32))
}

func (v Vectors) avx512(bit int, offset, size uint64) []byte {
	switch {
	case len(v) >= intelMasks+avx512Size:
		return v.component(bit, intelMasks+offset, size)
	case len(v) >= amdMasks+avx512Size:
		return v.component(bit, amdMasks+offset, size)
	default:
		return nil
	}
}

// maxVectorsSize is as much of a save area as holds registers that variables can be in.
const maxVectorsSize = intelMasks + avx512Size

// NewVectors copies what matters of a save area.
func NewVectors(saved []byte) Vectors { return slices.Clone(saved[:min(len(saved), maxVectorsSize)]) }

// InterruptedVectors returns the registers that Linux saved in the signal frame
// at sp for the code at pc, or nil.
func InterruptedVectors(memory *cpu.Reader, sp, pc cpu.Addr) Vectors {
	const x86Pointer, i386Pointer, i386Legacy = 23, 19, 112
	word := func(addr cpu.Addr) cpu.Addr {
		content, _ := memory.Word(addr)
		return cpu.Addr(content)
	}
	for _, layout := range memory.SignalFrames {
		context := sp + cpu.Addr(layout.Context)
		if word(context+memory.Words(slices.Index(layout.Registers, memory.PC))) != pc {
			continue
		}
		switch memory.Machine {
		case elf.EM_X86_64:
			return signalXSAVE(memory, word(context+memory.Words(x86Pointer)))
		case elf.EM_386:
			return signalXSAVE(memory, word(context+memory.Words(i386Pointer))+i386Legacy)
		case elf.EM_AARCH64: // struct fpsimd_context
			return signalRecord(memory, context+280, 0x46508001, 16, 32*16)
		default: // struct vfp_sigframe
			return signalRecord(memory, context+200, 0x56465001, 8, 32*8)
		}
	}
	return nil
}

func signalXSAVE(memory *cpu.Reader, area cpu.Addr) Vectors {
	const magicAt, magic, sizeAt = 464, 0x46505853, 480
	size := uint64(fxsaveSize)
	if found, _ := memory.Uint(area+magicAt, 4); found == magic {
		size, _ = memory.Uint(area+sizeAt, 4)
	}
	return readVectors(memory, area, min(size, maxVectorsSize))
}

func signalRecord(memory *cpu.Reader, record cpu.Addr, magic uint64, header cpu.Addr, size uint64) Vectors {
	if found, _ := memory.Uint(record, 4); found != magic {
		return nil
	}
	return readVectors(memory, record+header, size)
}

func readVectors(memory *cpu.Reader, addr cpu.Addr, size uint64) Vectors {
	saved := make(Vectors, size)
	if memory.Read(addr, saved) != nil {
		return nil
	}
	return saved
}
