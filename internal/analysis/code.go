package analysis

import (
	"context"
	stdelf "debug/elf"
	"slices"
	"strings"

	"github.com/btfull/btfull/elf/gotab"
	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/ehabi"
	"github.com/btfull/btfull/unwind/insn"
	"github.com/btfull/btfull/unwind/recovery"
	"github.com/btfull/btfull/unwind/sigframe"
)

// code answers the steppers' questions about a process's code.
type code struct {
	*module.Set
	arch    *cpu.Arch
	decoder insn.Decoder
	signals *sigframe.Stepper
	memory  *dump.Memory
	atHand  map[*module.Module]*recovery.Module
}

func (c code) frameTables(pc cpu.Addr) ([]*cfi.Table, cpu.Addr) {
	if m := c.At(pc); m != nil {
		return m.FrameTables(), m.Bias
	}
	return nil, 0
}

func (c code) goTable(pc cpu.Addr) (*gotab.Table, cpu.Addr) {
	if m := c.At(pc); m != nil {
		return m.GoTable(), m.Bias
	}
	return nil, 0
}

// symbolFiles indexes each file when a stack first needs it.
func (c code) symbolFiles(ctx context.Context) breakpad.Finder {
	return func(pc cpu.Addr) (*breakpad.File, cpu.Addr) {
		if m := c.At(pc); m != nil && m.Breakpad != nil && m.Breakpad.Index(ctx) == nil {
			return m.Breakpad, m.Start
		}
		return nil, 0
	}
}

// worthAGuess returns the test for addresses that a plain search of the stack may
// return to, or nil where it would be of no use. Other systems' own libraries
// seldom come with symbols; on Linux only a symbol file makes a guess worth showing.
func (c code) worthAGuess(p *dump.Process) func(cpu.Addr) bool {
	if !p.Foreign && !slices.ContainsFunc(c.Modules, func(m *module.Module) bool { return m.Breakpad != nil }) {
		return nil
	}
	return func(pc cpu.Addr) bool {
		m := c.At(pc)
		return m != nil && m.Code == nil && c.IsCode(pc) && (p.Foreign || m.Breakpad != nil)
	}
}

func (c code) exceptionTable(pc cpu.Addr) (*ehabi.Table, cpu.Addr) {
	if m := c.At(pc); m != nil && m.Code != nil {
		return ehabi.Open(m.Code.File), m.Bias
	}
	return nil, 0
}

// FunctionAt implements [prologue.Code].
func (c code) FunctionAt(pc cpu.Addr) (entry cpu.Addr, compiled bool) {
	m := c.At(pc)
	if m == nil || m.Code == nil {
		return 0, false
	}
	// A function's cold part is entered with the frame already built.
	if symbol, ok := m.SymbolAt(pc); ok && symbol.Type == stdelf.STT_FUNC && symbol.Size > 0 && !strings.Contains(symbol.Name, ".cold") {
		return m.Addr(symbol.Addr), true
	}
	return 0, true
}

// IsReturn reports whether a value could be a return address. Where the code
// of a compiled module is at hand, a call must come before it.
func (c code) IsReturn(value uint64) bool {
	addr := cpu.Addr(value & c.arch.CodeMask)
	if m := c.At(addr); m == nil || m.Code == nil {
		return c.IsCode(addr-1) || c.signals.IsTrampoline(addr)
	}
	return c.IsCode(addr) && c.signals.IsTrampoline(addr) || c.IsCode(addr-1) && len(c.decoder.CallsBefore(value)) > 0
}

// ModuleAt implements [recovery.Process].
func (c code) ModuleAt(pc cpu.Addr) *recovery.Module {
	m := c.At(pc)
	if m == nil || m.Code == nil {
		return nil
	}
	if c.atHand[m] == nil {
		c.atHand[m] = &recovery.Module{File: m.Code.File, Bias: m.Bias, Tables: m.FrameTables(), Symbols: m.Symbols()}
	}
	return c.atHand[m]
}

// SameModule implements [recovery.Process].
func (c code) SameModule(a, b cpu.Addr) bool { return c.At(a) == c.At(b) }

// IsKernel implements [recovery.Process].
func (c code) IsKernel(pc cpu.Addr) bool { return c.At(pc) != nil && c.At(pc).Role == dump.VDSO }

// Stack implements [recovery.Process]. After an overflow, SP is below the stack.
func (c code) Stack(sp cpu.Addr) (start, end cpu.Addr) {
	const maxOverflow = 1 << 20
	for _, region := range c.memory.From(sp) {
		if region.Start > sp+maxOverflow {
			break
		}
		if region.Dumped > 0 && region.Access&stdelf.PF_W != 0 {
			return max(sp, region.Start), region.End
		}
	}
	return 0, 0
}

// onlyIf applies a stepper to some frames alone.
type onlyIf struct {
	applies func(*cpu.State) bool
	cpu.Stepper
}

func (o onlyIf) Step(frame *cpu.State, step *cpu.Step) error {
	if !o.applies(frame) {
		return cpu.ErrNoRule
	}
	return o.Stepper.Step(frame, step)
}
