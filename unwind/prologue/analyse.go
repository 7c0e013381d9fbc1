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
}

// explore yields each instruction that can be reached from start, with the
// state before it. A call may never return, so what follows one is tried last.
func (a Analyser) explore(start cpu.Addr, thumb bool, budget int) iter.Seq2[*machine, *insn.Insn] {
	return func(yield func(*machine, *insn.Insn) bool) {
		seen := map[cpu.Addr]bool{}
		branches, afterCalls := []machine{newMachine(start)}, []machine(nil)
		for len(branches)+len(afterCalls) > 0 {
			if len(branches) == 0 {
				branches, afterCalls = afterCalls, nil
			}
			m := branches[0]
			for branches = branches[1:]; !seen[m.pc]; {
				seen[m.pc] = true
				in := a.Decoder.At(m.pc, thumb)
				if len(seen) > budget || !yield(&m, &in) {
					return
				}
				m.run(a.Arch, &in)
				if (in.Flow == insn.Branch || in.Flow == insn.Jump) && in.Target != 0 && !seen[in.Target] {
					m.pc = in.Target
					branches = append(branches, m)
				}
				if m.pc = in.End(); in.Flow == insn.Call {
					afterCalls = append(afterCalls, m)
				}
				if in.Flow != insn.Next && in.Flow != insn.Branch {
					break
				}
			}
		}
	}
}

// FromEntry returns the rules at a site in the function that starts at entry,
// or nil. The CFA is given by SP wherever the frame has a fixed size.
func (a Analyser) FromEntry(entry cpu.Addr, site cpu.Site, thumb bool) *cfi.Row {
	// Code that only a jump table or an exception leads to runs in the full frame.
	var deepest *machine
	for m, in := range a.explore(entry, thumb, maxFromEntry) {
		if pc := site.LookupPC(); pc >= in.Addr && pc < in.End() {
			return a.rowAfterEntry(m)
		}
		if deepest == nil && (in.Flow == insn.Call || in.Flow == insn.Jump && in.Target == 0) && m.get(a.Arch.SP) != (value{base: a.Arch.SP}) {
			deepest = new(*m)
		}
	}
	if deepest == nil {
		return nil
	}
	return a.rowAfterEntry(deepest)
}

// rowAfterEntry turns a state in terms of the function's entry into rules.
func (a Analyser) rowAfterEntry(m *machine) *cfi.Row {
	arch := a.Arch
	row := &cfi.Row{ReturnColumn: arch.ToDWARF(arch.LR)}
	var pushed int64 // from the entry's SP up to the CFA
	if arch.LR == cpu.NoReg {
		pushed, row.ReturnColumn = int64(arch.WordSize), uint64(arch.PC)
		row.Rules = append(row.Rules, cfi.Rule{Column: row.ReturnColumn, Kind: cfi.Offset, Offset: -pushed})
	}
	for _, s := range m.slots {
		row.Rules = append(row.Rules, cfi.Rule{Column: arch.ToDWARF(s.content.base), Kind: cfi.Offset, Offset: s.addr.offset - pushed})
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
func (a Analyser) ToReturn(site cpu.Site, thumb bool) iter.Seq[*cfi.Row] {
	return func(yield func(*cfi.Row) bool) {
		for m, in := range a.explore(site.PC, thumb, maxToReturn) {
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
func (a Analyser) rowBeforeReturn(m *machine, site cpu.Site) *cfi.Row {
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
