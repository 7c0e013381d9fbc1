// Package cpu describes processors as tables, and owns what every part of an
// unwinder shares: addresses, registers, memory and the result of one step.
package cpu

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// Addr is an address in a running process.
type Addr uint64

// Arch is all that the walker knows about an architecture.
type Arch struct {
	Name     string
	Machine  elf.Machine
	WordSize int
	Order    binary.ByteOrder

	// Names names the general registers, which are numbered as in DWARF.
	Names []string
	// FP is the frame pointer. LR is the link register, or NoReg where calls
	// push their return address.
	PC, SP, FP, LR Reg
	// Preserved are the registers that a function restores before it returns.
	Preserved RegSet
	// SavedFloat is the DWARF number of the first of eight preserved
	// floating-point registers, or 0.
	SavedFloat uint64
	// Status holds the Thumb bit on ARM, and is NoReg elsewhere.
	Status Reg

	// CodeMask keeps the bits of a code pointer that are an address, and drops
	// signatures and the Thumb bit. DataMask drops a data pointer's tag.
	CodeMask, DataMask uint64

	// ThreadState is the order of registers in Linux's elf_gregset_t.
	ThreadState []Reg
	// FrameRecords are the ways that compilers chain frame pointers.
	FrameRecords []FrameRecord
	// SignalFrames are the frames that Linux puts below a signal handler.
	SignalFrames []SignalFrame
}

// FrameRecord places a caller's registers in words from the frame pointer.
type FrameRecord struct {
	Pointer         Reg
	SavedFP, Return int
	// CallerSP is 0 where the record need not be at the top of its frame.
	CallerSP int
}

// SignalFrame is one layout of the frame that a signal handler returns into.
type SignalFrame struct {
	// Trampolines are the known spellings of the code that calls sigreturn.
	Trampolines []string
	// Context is the offset of the saved registers from the trampoline's SP.
	Context uint64
	// Registers is their order.
	Registers []Reg
	// Zero, unless it is 0, is the offset of a word that the kernel always clears.
	Zero uint64
	// Marks tell the frame from other data when the trampoline's code is not at hand.
	Marks []Mark
}

// Mark is a constant in a signal frame, at an offset from its saved registers.
type Mark struct {
	Offset int64
	Size   int
	Value  uint64
}

// ForMachine returns the table for a kind of ELF file, or nil.
func ForMachine(machine elf.Machine, wordSize int, order binary.ByteOrder) *Arch {
	for _, table := range []func() *Arch{AMD64, I386, ARM64, ARM} {
		if a := table(); a.Machine == machine && a.WordSize == wordSize {
			a.Order = order
			return a
		}
	}
	return nil
}

// FromDWARF returns the register with a DWARF number, if it is one that Regs holds.
func (a *Arch) FromDWARF(n uint64) (Reg, bool) {
	if a.SavedFloat != 0 && n-a.SavedFloat < savedFloats {
		return FirstSavedFloat + Reg(n-a.SavedFloat), true
	}
	return Reg(n), n < uint64(len(a.Names)) && Reg(n) != a.Status
}

// ToDWARF returns a register's DWARF number.
func (a *Arch) ToDWARF(reg Reg) uint64 {
	if reg >= FirstSavedFloat {
		return a.SavedFloat + uint64(reg-FirstSavedFloat)
	}
	return uint64(reg)
}

// Named returns the register with a name such as "rbp", or NoReg.
func (a *Arch) Named(name string) Reg {
	if i := slices.Index(a.Names, name); i >= 0 {
		return Reg(i)
	}
	return NoReg
}

// Wrap cuts the result of address arithmetic to the word size.
func (a *Arch) Wrap(v uint64) uint64 {
	if a.WordSize == 4 {
		return uint64(uint32(v))
	}
	return v
}

// Words returns the size of n words, for adding to an address. n may be negative.
func (a *Arch) Words(n int) Addr { return Addr(n * a.WordSize) }
