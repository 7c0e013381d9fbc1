package value

import (
	stddwarf "debug/dwarf"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/elf/dwarf/expr"
	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cpu"
)

// attrGNUCallSiteValue is gcc's DW_AT_call_value from before DWARF 5.
const attrGNUCallSiteValue stddwarf.Attr = 0x2111

// Operations (DW_OP_) that say where an argument is passed.
const (
	opReg0       = 0x50
	opBreg0      = 0x70
	opRegx       = 0x90
	opFbreg      = 0x91
	opRegvalType = 0xa5
	opGNURegval  = 0xf5
)

// slot is a register, or a place on the stack by its distance from the caller's SP.
type slot struct {
	onStack bool
	number  int64
}

// slotOf reads an expression that is nothing but one register or stack slot.
func (f *Frame) slotOf(code []byte) (slot, bool) {
	arch := f.Process.Memory.Arch
	c := cursor.New("location", code, 0, arch.Order)
	var s slot
	switch op := c.U8(); {
	case op >= opReg0 && op < opBreg0:
		s.number = int64(op - opReg0)
	case op == opRegx:
		s.number = int64(c.ULEB())
	case op == opRegvalType || op == opGNURegval:
		s.number = int64(c.ULEB())
		c.ULEB()
	case op == opFbreg || op == opBreg0+uint8(arch.SP):
		s = slot{true, c.SLEB()}
	default:
		return s, false
	}
	return s, c.Err() == nil && c.Len() == 0
}

// onEntry returns the value that the caller passed for an argument.
func (f *Frame) onEntry(v variable) (Value, bool) {
	if len(v.passedIn) == 0 || v.typ.Kind == Reference || v.typ.Size() > 16 {
		return Value{}, false
	}
	n, err := f.entryValue(v.passedIn)
	if err != nil || v.typ.Size() > int64(max(n.Type.Size, f.Process.Memory.WordSize)) {
		return Value{}, false
	}
	return v.typ.Holding(n.Bytes(int(v.typ.Size()), f.Process.Memory.Order)), true
}

// entryValue returns what a register or stack slot held when the function was entered.
func (f *Frame) entryValue(code []byte) (expr.Number, error) {
	wanted, ok := f.slotOf(code)
	if !ok {
		return expr.Number{}, ErrOptimizedOut
	}
	return f.passed(func(parameter dwarf.Entry) bool {
		at, ok := f.slotOf(parameter.Own(stddwarf.AttrLocation).Bytes())
		return ok && at == wanted
	})
}

// passedFor returns what the caller would have passed for a parameter that was optimised away.
func (f *Frame) passedFor(formal dwarf.Entry) (expr.Number, error) {
	return f.passed(func(parameter dwarf.Entry) bool {
		return formal.Valid() && (parameter.Own(stddwarf.AttrCallParameter).Entry() == formal || parameter.Origin() == formal)
	})
}

// passed evaluates a parameter of the call that made this frame, in the caller's frame.
func (f *Frame) passed(matches func(parameter dwarf.Entry) bool) (expr.Number, error) {
	if f.Caller == nil || f.Function == nil || !f.Process.nest() {
		return expr.Number{}, ErrOptimizedOut
	}
	defer f.Process.unnest()
	caller := f.Caller()
	if caller == nil || caller.Exact || caller.Function == nil {
		return expr.Number{}, ErrOptimizedOut
	}
	call := f.Process.callInto(f, caller)
	if call.target != nil {
		target, err := expr.Value(call.target, caller.env(call.site))
		if err != nil || cpu.Addr(target&f.Process.Memory.CodeMask) != f.Module.Addr(f.Function.Start) {
			return expr.Number{}, ErrOptimizedOut
		}
	}
	for parameter := range call.site.Children() {
		if !matches(parameter) {
			continue
		}
		for _, attr := range []stddwarf.Attr{stddwarf.AttrCallValue, attrGNUCallSiteValue} {
			if code := parameter.Own(attr).Bytes(); len(code) > 0 {
				return expr.TypedValue(code, caller.env(parameter))
			}
		}
	}
	return expr.Number{}, ErrOptimizedOut
}

// call is a call site whose parameters are those of a given callee, provided
// that target, if there is one, gives that callee. The zero call has none.
type call struct {
	site   dwarf.Entry
	target []byte
}

func (p *Process) callInto(callee, caller *Frame) call {
	start := callee.Module.Addr(callee.Function.Start)
	key := [2]cpu.Addr{caller.PC, start}
	found, seen := p.calls[key]
	if !seen {
		site, ok := caller.Module.DWARF().CallSite(p.ctx, caller.Module.FileAddr(caller.PC))
		// A function that may have tail-called itself could have been entered with other values.
		if ok && (site.TargetExpr != nil || p.Modules.Calls(caller.Module, site, start)) && !p.Modules.MayTailCallItself(p.ctx, start) {
			found = call{site.Entry, site.TargetExpr}
		}
		if p.ctx.Err() == nil { // else the search may have been cut short
			p.calls[key] = found
		}
	}
	return found
}
