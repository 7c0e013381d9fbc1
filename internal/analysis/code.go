package analysis

import (
	stdelf "debug/elf"
	"strings"

	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/ehabi"
	"github.com/btfull/btfull/unwind/insn"
	"github.com/btfull/btfull/unwind/sigframe"
)

// code answers the steppers' questions about a process's code.
type code struct {
	*module.Set
	arch    *cpu.Arch
	decoder insn.Decoder
	signals *sigframe.Stepper
}

func (c code) frameTables(pc cpu.Addr) ([]*cfi.Table, cpu.Addr) {
	if m := c.At(pc); m != nil {
		return m.FrameTables(), m.Bias
	}
	return nil, 0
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

// whenInterrupted applies a stepper only to frames that stand at an exact PC.
type whenInterrupted struct{ cpu.Stepper }

func (w whenInterrupted) Step(frame *cpu.State, step *cpu.Step) error {
	if !frame.Exact {
		return cpu.ErrNoRule
	}
	return w.Stepper.Step(frame, step)
}
