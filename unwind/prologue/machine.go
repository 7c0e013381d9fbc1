package prologue

import (
	"slices"

	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
)

// maxSlots is more words than a prologue saves.
const maxSlots = 48

// value is what a register holds, in terms of the registers where the run began.
type value struct {
	// base is NoReg for an unknown value.
	base   cpu.Reg
	offset int64
	// loaded means the word at base+offset, not that sum.
	loaded bool
}

func unknown() value { return value{base: cpu.NoReg} }

func (v value) isSum() bool { return v.base != cpu.NoReg && !v.loaded }

func (v value) plus(offset int64) value {
	if !v.isSum() && offset != 0 {
		return unknown()
	}
	v.offset += offset
	return v
}

// slot is a word of stack that a run has written.
type slot struct{ addr, content value }

// machine is the state along one path through the code.
type machine struct {
	pc    cpu.Addr
	regs  [cpu.RegCount]value
	slots []slot // shared between paths, so never changed in place
}

func newMachine(pc cpu.Addr) machine {
	m := machine{pc: pc}
	for reg := range m.regs {
		m.regs[reg].base = cpu.Reg(reg)
	}
	return m
}

func (m *machine) get(reg cpu.Reg) value {
	if reg >= cpu.RegCount {
		return unknown()
	}
	return m.regs[reg]
}

func (m *machine) set(reg cpu.Reg, v value) {
	if reg < cpu.RegCount {
		m.regs[reg] = v
	}
}

func (m *machine) run(arch *cpu.Arch, in *insn.Insn) {
	for _, op := range in.Ops {
		sum := m.get(op.Base).plus(op.Offset)
		switch op.Kind {
		case insn.Add:
			m.set(op.Reg, sum)
		case insn.Load:
			m.set(op.Reg, m.load(sum))
		case insn.Store:
			if sum.isSum() && sum.base == arch.SP {
				m.store(arch, sum, m.get(op.Reg))
			}
		case insn.Lose:
			m.set(op.Reg, unknown())
		}
	}
	if in.Flow == insn.Call {
		for reg := range cpu.RegCount {
			if !arch.Preserved.Has(reg) && reg != arch.SP {
				m.set(reg, unknown())
			}
		}
	}
}

func (m *machine) load(addr value) value {
	if !addr.isSum() {
		return unknown()
	}
	for _, s := range m.slots {
		if s.addr == addr {
			return s.content
		}
	}
	addr.loaded = true
	return addr
}

// store notes the first save of each register that a caller can get back.
func (m *machine) store(arch *cpu.Arch, addr, content value) {
	if !content.isSum() || content.offset != 0 || !arch.Preserved.Has(content.base) && content.base != arch.LR {
		return
	}
	if len(m.slots) < maxSlots && !slices.ContainsFunc(m.slots, func(s slot) bool { return s.content == content || s.addr == addr }) {
		m.slots = append(slices.Clip(m.slots), slot{addr, content})
	}
}
