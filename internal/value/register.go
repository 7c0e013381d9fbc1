package value

import (
	stddwarf "debug/dwarf"
	stdelf "debug/elf"
	"encoding/binary"
	"strings"

	"github.com/btfull/btfull/elf/dwarf/expr"
	"github.com/btfull/btfull/unwind/cpu"
)

// register returns a word. Compilers also park integers in vector registers.
func (f *Frame) register(n uint64) (uint64, error) {
	memory := f.Process.Memory
	if reg, tracked := memory.FromDWARF(n); tracked {
		if value, known := f.Regs.Get(reg); known {
			return memory.Wrap(value), nil
		}
	}
	data, err := f.registerBytes(n)
	switch {
	case len(data) >= 8 && memory.Order == binary.LittleEndian:
		return memory.Wrap(memory.Order.Uint64(data)), nil
	case len(data) == 4:
		return uint64(memory.Order.Uint32(data)), nil
	case err == nil:
		err = ErrOptimizedOut
	}
	return 0, err
}

func (f *Frame) registerBytes(n uint64) ([]byte, error) {
	arch := f.Process.Memory.Arch
	if data := f.Vectors.Register(arch, n); len(data) > 0 {
		return data, nil
	}
	// ARM's s registers are halves of its d registers.
	const s0, d0 = 64, 256
	if arch.Machine == stdelf.EM_ARM && arch.Order == binary.LittleEndian && n-s0 < 32 {
		double, err := f.registerBytes(d0 + (n-s0)/2)
		if err != nil {
			return nil, err
		}
		return double[n%2*4:][:4], nil
	}
	reg, tracked := arch.FromDWARF(n)
	if value, known := f.Regs.Get(reg); tracked && known {
		size := arch.WordSize
		if reg >= cpu.FirstSavedFloat {
			size = 8
		}
		return expr.Number{Low: value}.Bytes(size, arch.Order), nil
	}
	if (!tracked || !arch.Preserved.Has(reg) && reg != arch.LR) && f.Interrupted != nil && f.tracksClobbers() {
		if inner := f.Interrupted(); inner != nil {
			return inner.registerBytes(n)
		}
	}
	return nil, ErrOptimizedOut
}

// tracksClobbers reports whether the function's compiler names a caller-saved
// register during a call only when it knows that the callee leaves it alone.
// gcc does; clang's locations run on through the call that destroys them.
func (f *Frame) tracksClobbers() bool {
	return f.Function != nil && strings.HasPrefix(f.Function.Entry.Root().Own(stddwarf.AttrProducer).Text(), "GNU ")
}
