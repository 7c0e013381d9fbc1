package cpu

import (
	"math/bits"

	"github.com/btfull/btfull/internal/cursor"
)

// Reg is a register. General registers have their DWARF numbers.
type Reg uint8

const (
	// NoReg is no register. It is never valid, and setting it does nothing.
	NoReg Reg = 0xff
	// FirstSavedFloat is d8 on ARM and AArch64; d9 to d15 follow it.
	FirstSavedFloat Reg = 33
	// RegCount is one more than the highest register.
	RegCount = FirstSavedFloat + savedFloats

	savedFloats = 8
)

// RegSet is a set of registers.
type RegSet uint64

// SetOf returns the set of the given registers.
func SetOf(regs ...Reg) RegSet {
	var set RegSet
	for _, r := range regs {
		set |= 1 << r
	}
	return set
}

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s>>r&1 != 0 }

// All yields the registers in rising order.
func (s RegSet) All(yield func(Reg) bool) {
	for s != 0 && yield(Reg(bits.TrailingZeros64(uint64(s)))) {
		s &= s - 1
	}
}

// Regs is a set of registers, each either valid or unknown.
type Regs struct {
	valid  RegSet
	values [RegCount]uint64
}

// Get returns a register's value, and whether it is known.
func (r *Regs) Get(reg Reg) (uint64, bool) {
	if !r.valid.Has(reg) {
		return 0, false
	}
	return r.values[reg], true
}

// Set makes a register known.
func (r *Regs) Set(reg Reg, value uint64) {
	if reg < RegCount {
		r.values[reg] = value
		r.valid |= 1 << reg
	}
}

// Forget makes a register unknown.
func (r *Regs) Forget(reg Reg) { r.valid &^= 1 << reg }

// Keep makes every register outside set unknown.
func (r *Regs) Keep(set RegSet) { r.valid &= set }

// Decode reads registers that are stored one word each, in the given order.
func (a *Arch) Decode(data []byte, order []Reg) (Regs, error) {
	var regs Regs
	c := cursor.New("registers", data, 0, a.Order)
	for _, reg := range order {
		regs.Set(reg, c.Uint(a.WordSize))
	}
	return regs, c.Err()
}

// Packed is Regs in a form that is cheap to keep for every frame of a deep stack.
type Packed struct {
	valid  RegSet
	values []uint64
}

// Pack copies the valid registers.
func (r *Regs) Pack() Packed {
	p := Packed{r.valid, make([]uint64, 0, bits.OnesCount64(uint64(r.valid)))}
	for reg := range r.valid.All {
		p.values = append(p.values, r.values[reg])
	}
	return p
}

// Unpack returns the registers that were packed.
func (p Packed) Unpack() Regs {
	var regs Regs
	next := 0
	for reg := range p.valid.All {
		regs.Set(reg, p.values[next])
		next++
	}
	return regs
}
