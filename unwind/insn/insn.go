// Package insn decodes just what unwinding needs from machine code: where an
// instruction leads, and what it does to the stack.
package insn

import (
	"debug/elf"

	"github.com/btfull/btfull/unwind/cpu"
)

// Flow is where control goes after an instruction.
type Flow uint8

// The kinds of flow.
const (
	Next   Flow = iota
	Call        // to Target, then on to the next instruction
	Branch      // to Target or the next instruction
	Jump        // to Target
	Return      // to what Ops leave in the PC
	Stop        // nowhere: a trap, or bytes that are no instruction
)

// OpKind is a kind of effect on a register.
type OpKind uint8

// The kinds of effect.
const (
	Add   OpKind = iota // Reg = Base + Offset
	Load                // Reg = the word at Base + Offset
	Store               // the word at Base + Offset = Reg
	Lose                // Reg = something unknown
)

// Op is one effect. Every write to SP has one. Other registers have them only
// for the instructions that prologues and epilogues use.
type Op struct {
	Kind      OpKind
	Reg, Base cpu.Reg
	Offset    int64
}

// Insn is a decoded instruction.
type Insn struct {
	Addr cpu.Addr
	Len  int
	Flow Flow
	// Target is 0 when it comes from a register or from memory.
	Target cpu.Addr
	// TargetThumb says that Target is Thumb code.
	TargetThumb bool
	// Slot is the address of the word that holds the target, where the instruction states it.
	Slot cpu.Addr
	Ops  []Op
}

// End returns the address of the next instruction.
func (i *Insn) End() cpu.Addr { return i.Addr + cpu.Addr(i.Len) }

func (i *Insn) op(kind OpKind, reg, base cpu.Reg, offset int64) {
	i.Ops = append(i.Ops, Op{kind, reg, base, offset})
}

// leadTo sets a flow to a target relative to the instruction.
func (i *Insn) leadTo(flow Flow, offset int64) { i.Flow, i.Target = flow, i.Addr+cpu.Addr(offset) }

// transfer loads or stores registers that lie side by side, with ARM's forms of indexing.
func (i *Insn) transfer(load bool, regs []cpu.Reg, size int64, base cpu.Reg, offset int64, pre, writeBack bool) {
	kind, at := Store, int64(0)
	if load {
		kind = Load
	}
	if pre {
		at = offset
	}
	for n, reg := range regs {
		i.op(kind, reg, base, at+int64(n)*size)
	}
	if writeBack {
		i.op(Add, base, base, offset)
	}
}

// Decoder reads instructions from a process's memory.
type Decoder struct{ code *cpu.Reader }

// NewDecoder returns a decoder. It is not safe for concurrent use.
func NewDecoder(arch *cpu.Arch, memory cpu.Memory) Decoder {
	return Decoder{cpu.NewReader(arch, memory)}
}

// At decodes the instruction at addr. Unreadable code is a Stop.
func (d Decoder) At(addr cpu.Addr, thumb bool) Insn {
	in := Insn{Addr: addr}
	switch d.code.Machine {
	case elf.EM_AARCH64:
		decodeARM64(&in, d.word(&in, 4))
	case elf.EM_ARM:
		if thumb {
			d.decodeThumb(&in)
		} else {
			decodeARM(&in, d.word(&in, 4))
		}
	default:
		d.decodeX86(&in)
	}
	in.Target = cpu.Addr(d.code.Wrap(uint64(in.Target)))
	return in
}

// word adds size bytes to the instruction. Code is little-endian even where data is not.
func (d Decoder) word(in *Insn, size int) uint32 {
	raw, err := d.code.Peek(in.End(), size)
	in.Len += size
	if err != nil {
		in.Flow = Stop
		return 0
	}
	var word uint32
	for i, b := range raw {
		word |= uint32(b) << (8 * i)
	}
	return word
}

// CallsBefore returns the calls that could have ret, with its Thumb bit, as
// their return address. On x86 the same bytes can end several.
func (d Decoder) CallsBefore(ret uint64) []Insn {
	addr, thumb := cpu.Addr(ret&d.code.CodeMask), d.code.Machine == elf.EM_ARM && ret&1 != 0
	lengths := []int{5, 6, 2, 3, 7, 4}
	switch {
	case thumb:
		lengths = []int{4, 2}
	case d.code.LR != cpu.NoReg && addr%4 != 0:
		return nil
	case d.code.LR != cpu.NoReg:
		lengths = []int{4}
	}
	var calls []Insn
	for _, length := range lengths {
		if in := d.At(addr-cpu.Addr(length), thumb); in.Flow == Call && in.Len == length {
			calls = append(calls, in)
		}
	}
	return calls
}

// bits returns width bits of word from the low one up.
func bits(word uint32, low, width int) uint32 { return word >> low & (1<<width - 1) }

// signed returns the low width bits of value as a signed number.
func signed(value uint32, width int) int64 { return int64(int32(value<<(32-width)) >> (32 - width)) }

func isSet(word uint32, bit int) bool { return word>>bit&1 != 0 }

// directed returns offset if up is set, and else its negative.
func directed(offset uint32, up bool) int64 {
	if up {
		return int64(offset)
	}
	return -int64(offset)
}
