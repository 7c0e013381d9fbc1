// Package prologue works out the unwinding rules of code that has no tables, by
// following its instructions.
package prologue

import (
	"iter"

	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
)

const (
	// maxFromEntry covers the largest functions, such as an interpreter's loop.
	maxFromEntry = 1 << 16
	maxToReturn  = 1 << 11
)

// Analyser follows code. It is not safe for concurrent use.
type Analyser struct {
	Arch    *cpu.Arch
	Decoder insn.Decoder
	// Proceed, if set, is asked before each instruction, and ends the analysis when it says no.
	Proceed func() bool
}

// explore yields each instruction that can be reached from start, with the
// state before it. A call may never return, so what follows one is tried late.
// Last, with cases set, comes the code that only a jump table can lead to.
func (a *Analyser) explore(start cpu.Addr, thumb bool, budget int, cases bool) iter.Seq2[*machine, *insn.Insn] {
	return func(yield func(*machine, *insn.Insn) bool) {
		seen := map[cpu.Addr]bool{}
		p := paths{branches: []machine{newMachine(start)}}
		for m, ok := p.next(); ok; m, ok = p.next() {
			for !seen[m.pc] {
				seen[m.pc] = true
				in := a.Decoder.At(m.pc, thumb)
				if len(seen) > budget || a.Proceed != nil && !a.Proceed() || !yield(&m, &in) {
					return
				}
				m.run(a.Arch, &in)
				if cases && in.Flow == insn.Jump && in.Target == 0 && m.get(a.Arch.SP) != (value{base: a.Arch.SP}) {
					p.atTable = new(m)
				}
				if !p.fork(&m, &in) {
					break
				}
			}
		}
	}
}

// paths is the code that is yet to be explored, in order of trust.
type paths struct {
	branches, afterCalls []machine
	// afterJumps has addresses that nothing falls into, to be run in the state atTable.
	afterJumps []cpu.Addr
	atTable    *machine
}

// fork notes where an instruction leads, and reports whether m goes straight on.
func (p *paths) fork(m *machine, in *insn.Insn) bool {
	if (in.Flow == insn.Branch || in.Flow == insn.Jump) && in.Target != 0 {
		m.pc = in.Target
		p.branches = append(p.branches, *m)
	}
	m.pc = in.End()
	switch in.Flow {
	case insn.Next, insn.Branch:
		return true
	case insn.Call:
		p.afterCalls = append(p.afterCalls, *m)
	default:
		p.afterJumps = append(p.afterJumps, m.pc)
	}
	return false
}

func (p *paths) next() (m machine, ok bool) {
	if len(p.branches) == 0 {
		p.branches, p.afterCalls = p.afterCalls, nil
	}
	switch {
	case len(p.branches) > 0:
		m, p.branches = p.branches[0], p.branches[1:]
	case len(p.afterJumps) > 0 && p.atTable != nil:
		m = *p.atTable
		m.pc, p.afterJumps = p.afterJumps[0], p.afterJumps[1:]
	default:
		return m, false
	}
	return m, true
}

// FromEntry returns the rules at a site in the function that starts at entry,
// or nil. The CFA is given by SP wherever the frame has a fixed size.
func (a *Analyser) FromEntry(entry cpu.Addr, site cpu.Site, thumb bool) *cfi.Row {
	row, _ := a.AtSite(entry, site, thumb)
	return row
}

// AtSite is FromEntry, and also says whether the code was followed all the way to the site.
func (a *Analyser) AtSite(entry cpu.Addr, site cpu.Site, thumb bool) (row *cfi.Row, reached bool) {
	// Code that only an exception leads to runs in the full frame.
	var deepest *machine
	for m, in := range a.explore(entry, thumb, maxFromEntry, true) {
		if holds(in, site) {
			return a.rowAfterEntry(m), true
		}
		if deepest == nil && (in.Flow == insn.Call || in.Flow == insn.Jump && in.Target == 0) && m.get(a.Arch.SP) != (value{base: a.Arch.SP}) {
			deepest = new(*m)
		}
	}
	if deepest == nil {
		return nil, false
	}
	return a.rowAfterEntry(deepest), false
}

// rowAfterEntry turns a state in terms of the function's entry into rules.
func (a *Analyser) rowAfterEntry(m *machine) *cfi.Row {
	arch := a.Arch
	row := &cfi.Row{ReturnColumn: arch.ToDWARF(arch.LR)}
	var pushed int64 // from the entry's SP up to the CFA
	if arch.LR == cpu.NoReg {
		pushed, row.ReturnColumn = int64(arch.WordSize), uint64(arch.PC)
		row.Rules = append(row.Rules, cfi.Rule{Column: row.ReturnColumn, Kind: cfi.Offset, Offset: -pushed})
	}
	unsaved := arch.Preserved
	for _, s := range m.slots {
		unsaved &^= cpu.SetOf(s.content.base)
		row.Rules = append(row.Rules, cfi.Rule{Column: arch.ToDWARF(s.content.base), Kind: cfi.Offset, Offset: s.addr.offset - pushed})
	}
	// gcc saves few registers in a function that never returns.
	for reg := range cpu.RegCount {
		if unsaved.Has(reg) && m.get(reg) != (value{base: reg}) {
			row.Rules = append(row.Rules, cfi.Rule{Column: arch.ToDWARF(reg), Kind: cfi.Undefined})
		}
	}
	bases := []cpu.Reg{arch.SP}
	for _, record := range arch.FrameRecords {
		bases = append(bases, record.Pointer)
	}
	for _, reg := range bases {
		if v := m.get(reg); v.isSum() && v.base == arch.SP {
			row.CFA = cfi.Rule{Kind: cfi.Register, Register: uint64(reg), Offset: pushed - v.offset}
			return row
		}
	}
	return nil
}

// ToReturn yields the rules at a site that each way to a return implies. It
// needs no symbol, but finds nothing in a function that never returns.
func (a *Analyser) ToReturn(site cpu.Site, thumb bool) iter.Seq[*cfi.Row] {
	return func(yield func(*cfi.Row) bool) {
		for m, in := range a.explore(site.PC, thumb, maxToReturn, false) {
			if in.Flow != insn.Return {
				continue
			}
			after := *m
			after.run(a.Arch, in)
			if row := a.rowBeforeReturn(&after, site); row != nil && !yield(row) {
				return
			}
		}
	}
}

// rowBeforeReturn turns a caller's state in terms of a site into rules.
func (a *Analyser) rowBeforeReturn(m *machine, site cpu.Site) *cfi.Row {
	arch, sp := a.Arch, m.get(a.Arch.SP)
	// A frame of no size after a call is the next function's: the call never returns.
	if !sp.isSum() || sp.base == arch.SP && !site.Exact && sp.offset <= int64(arch.WordSize) {
		return nil
	}
	row := &cfi.Row{ReturnColumn: uint64(arch.PC), CFA: cfi.Rule{Kind: cfi.Register, Register: uint64(sp.base), Offset: sp.offset}}
	for reg := range (arch.Preserved | cpu.SetOf(arch.PC)).All {
		rule := cfi.Rule{Column: arch.ToDWARF(reg)}
		switch v := m.get(reg); {
		case v.isSum():
			rule.Kind, rule.Register, rule.Offset = cfi.Register, arch.ToDWARF(v.base), v.offset
		case v.base == sp.base:
			rule.Kind, rule.Offset = cfi.Offset, v.offset-sp.offset
		case reg == arch.PC:
			return nil
		}
		row.Rules = append(row.Rules, rule)
	}
	return row
}

// mayLeadTo reports whether a call could have made the frame that stands at a site.
func (a *Analyser) mayLeadTo(call *insn.Insn, site cpu.Site) bool {
	if call.Target == 0 {
		return true
	}
	count := 0
	for _, in := range a.explore(call.Target, call.TargetThumb, maxFromEntry, false) {
		if holds(in, site) || in.Flow == insn.Jump && in.Target == 0 {
			return true
		}
		count++
	}
	return count == maxFromEntry
}

func holds(in *insn.Insn, site cpu.Site) bool {
	return site.LookupPC() >= in.Addr && site.LookupPC() < in.End()
}

// Jumps returns the jumps and branches that can be reached from a function's
// entry. Of those through a register it has only the possible tail calls.
func (a *Analyser) Jumps(entry cpu.Addr, thumb bool) []insn.Insn {
	var jumps []insn.Insn
	for m, in := range a.explore(entry, thumb, maxFromEntry, false) {
		if (in.Flow == insn.Jump || in.Flow == insn.Branch) && (in.Target != 0 || m.get(a.Arch.SP) == value{base: a.Arch.SP}) {
			jumps = append(jumps, *in)
		}
	}
	return jumps
}
