// Package value reads typed values out of a dead process and spells them as gdb does.
//
// A [Value] is a type and a place, and reads nothing until asked. A [Loader]
// turns one into the report's tree, within limits.
package value

import (
	"context"
	stdelf "debug/elf"
	"fmt"
	"strings"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/unwind/cpu"
)

// Process is where values are read from. It is not safe for concurrent use.
type Process struct {
	Modules *module.Set
	Memory  *cpu.Reader

	// ctx ends the searches of debug information that reading a value can start.
	ctx       context.Context
	types     map[typeKey]*Type
	typeDepth int // of the types being classified
	scopes    map[*dwarf.Frame][]variable
	symbols   map[cpu.Addr]string
	calls     map[[2]cpu.Addr]call // by return address and callee

	runtimeSymbols map[string]cpu.Addr
	depth, nested  int
}

// NewProcess returns a reader of the values in a process.
func NewProcess(arch *cpu.Arch, modules *module.Set) *Process {
	return &Process{
		Modules: modules, Memory: cpu.NewReader(arch, modules), ctx: context.Background(),
		types: map[typeKey]*Type{}, scopes: map[*dwarf.Frame][]variable{}, symbols: map[cpu.Addr]string{},
		calls: map[[2]cpu.Addr]call{}, runtimeSymbols: map[string]cpu.Addr{},
	}
}

// During sets the context of the reads that follow. Call it at the start of each request.
func (p *Process) During(ctx context.Context) *Process {
	p.ctx = ctx
	return p
}

// searchOrder returns the modules that have debug information, with first, if given, first.
func (p *Process) searchOrder(first *module.Module) []*module.Module {
	var order []*module.Module
	for _, m := range p.Modules.Modules {
		if m.HasDWARF() && m == first {
			order = append([]*module.Module{m}, order...)
		} else if m.HasDWARF() {
			order = append(order, m)
		}
	}
	return order
}

// FindType returns the type with a qualified name, or nil. It looks in near's
// module, which may be nil, first.
func (p *Process) FindType(name string, near *module.Module) *Type {
	for _, m := range p.searchOrder(near) {
		if e := m.DWARF().FindType(p.ctx, name); e.Valid() {
			return p.TypeOf(e, m, e.Language())
		}
	}
	return nil
}

// Global returns the variable with a qualified name, as the thread of a frame
// sees it. The frame may be nil. It looks in the frame's module first.
func (p *Process) Global(name string, frame *Frame) (Value, bool) {
	var near *module.Module
	if frame != nil {
		near = frame.Module
	}
	for _, m := range p.searchOrder(near) {
		if e := m.DWARF().FindVariable(p.ctx, name); e.Valid() {
			return p.static(e, m, frame), true
		}
	}
	return Value{}, false
}

// static returns a variable whose place depends on no frame but for its thread.
func (p *Process) static(e dwarf.Entry, m *module.Module, frame *Frame) Value {
	outside := Frame{Process: p, Module: m}
	if frame != nil {
		outside.Thread = frame.Thread
	}
	return outside.read(outside.variable(e, e.Language()))
}

// SymbolAt names an address as gdb does after a pointer, such as "main+4", or returns "".
func (p *Process) SymbolAt(addr cpu.Addr) string {
	m := p.Modules.At(addr)
	if m == nil {
		return ""
	}
	name, seen := p.symbols[addr]
	if !seen {
		name = p.symbolAt(m, addr)
		p.symbols[addr] = name
	}
	return name
}

func (p *Process) symbolAt(m *module.Module, addr cpu.Addr) string {
	symbol, ok := m.SymbolAt(addr)
	if !ok || symbol.Size == 0 && symbol.Type != stdelf.STT_FUNC {
		return ""
	}
	name, _, _ := strings.Cut(symbol.Name, "@")
	// gcc numbers the static variables of functions: buffer.0. gdb drops the number
	// from the names that could be Ada's.
	if base, number, ok := strings.Cut(name, "."); ok && symbol.Type == stdelf.STT_OBJECT && strings.Trim(number, "0123456789") == "" &&
		base == strings.ToLower(base) && !strings.HasPrefix(base, "_") {
		name = base
	}
	// C++ leaves one function's name unmangled.
	if name == "main" && m.HasDWARF() {
		if calls, _ := m.DWARF().Lookup(p.ctx, symbol.Addr); len(calls) > 0 && calls[len(calls)-1].Language.IsCPlusPlus() {
			name += calls[len(calls)-1].Parameters()
		}
	}
	name = mangle.Demangle(name)
	offset := addr - m.Addr(symbol.Addr)
	if symbol.Thumb {
		offset &^= 1
	}
	if offset != 0 {
		return fmt.Sprintf("%s+%d", name, offset)
	}
	return name
}
