package v8

import (
	"slices"
	"strings"

	"github.com/btfull/btfull/unwind/cpu"
)

// Kind says in fixed words what runs in a frame.
type Kind string

// The kinds of frame.
const (
	JavaScript  Kind = "JavaScript" // how it runs is not known
	Interpreted Kind = "JavaScript, interpreted"
	Baseline    Kind = "JavaScript, baseline"
	Optimised   Kind = "JavaScript, optimised"
	BuiltinCall Kind = "JavaScript, builtin"
	WebAssembly Kind = "WebAssembly"
	RegExp      Kind = "regular expression"
	Accessor    Kind = "V8 accessor"
	Construct   Kind = "V8 construct"
	Entry       Kind = "V8 entry"
	Exit        Kind = "V8 exit"
	Stub        Kind = "V8 stub"
	Internal    Kind = "V8 internal"
)

// IsPlumbing reports whether a frame only joins others.
func (k Kind) IsPlumbing() bool { return strings.HasPrefix(string(k), "V8 ") }

// Call is a frame, or a call that was inlined into one.
type Call struct {
	Kind Kind
	// Function is "" where no JavaScript function is known, and Anonymous where it has no name.
	Function string
	// Script is the name that the program gave, which may be any text, or else Anonymous. A builtin has none.
	Script string
	// Line and Column count from 1, and are 0 where they are not known.
	Line, Column int

	script *script
	offset int // in the script, or -1
}

// Anonymous stands for the name of a function or script that has none.
const Anonymous = "<anonymous>"

// callKey is all that the calls of a JavaScript frame depend on.
type callKey struct {
	cpu.Site
	shared, bytecode tagged
	offset           int
}

// place is a position in a function's script, or -1.
type place struct {
	shared tagged
	offset int
}

// Calls returns what runs in a frame, innermost first, or nil if the frame is not V8's.
// The caller must not change them.
func (p *Process) Calls(state *cpu.State) []Call {
	f, ok := p.frame(state)
	switch {
	case !ok:
		return nil
	case f.bare:
		return []Call{{Kind: Stub}}
	case f.typeName != "":
		if callee := p.nativeCallee(f); callee != "" {
			return []Call{{Kind: BuiltinCall, Function: callee}}
		}
		return []Call{{Kind: kindOfType(f.typeName)}}
	case !p.isFunction(f.function):
		return []Call{{Kind: JavaScript}}
	}
	key := callKey{Site: state.Site, shared: p.field(f.function, "JSFunction__shared")}
	if bytecode := p.word(f.fp, p.constants["off_fp_bytecode_array"]); p.is(bytecode, "BytecodeArray") {
		key.bytecode, key.offset = bytecode, p.bytecodeOffset(state, f, bytecode)
	}
	if p.calls[key] == nil {
		kind, places := p.places(key, f.origin)
		for _, at := range places {
			p.calls[key] = append(p.calls[key], p.call(kind, at))
		}
	}
	return p.calls[key]
}

// noOffset is before a function's entry, which is at -1.
const noOffset = -2

// bytecodeOffset returns where the interpreter stands.
func (p *Process) bytecodeOffset(state *cpu.State, f frame, bytecode tagged) int {
	offset := p.word(f.fp, p.constants["off_fp_bytecode_offset"]).int()
	if state.Exact {
		// The frame's copy is only written before a call.
		array, _ := state.Regs.Get(p.memory.Named("r12"))
		live, ok := state.Regs.Get(p.memory.Named("r9"))
		offset = int(live)
		if !ok || tagged(array) != bytecode {
			return noOffset
		}
	}
	// It counts from the tagged pointer.
	offset -= p.constants["BytecodeArray__data"] - 1
	if offset < -1 || offset >= p.at(bytecode, wordSize).int() {
		return noOffset
	}
	return offset
}

func (p *Process) places(key callKey, origin Origin) (Kind, []place) {
	var code compiled
	if origin == Generated {
		code = p.codeAt(key.Site)
	}
	switch tier := code.kind - p.constants["CodeKindBaseline"]; {
	case tier > 0:
		return Optimised, p.optimisedPlaces(code, key.shared)
	case tier == 0:
		return Baseline, []place{p.inBytecode(key.shared, key.bytecode, p.baselineOffset(code, key.bytecode))}
	case !p.is(p.field(key.shared, "SharedFunctionInfo__script"), "Script") && key.bytecode == 0:
		return BuiltinCall, []place{{key.shared, -1}}
	case key.bytecode == 0 || origin == Generated && code.object == 0:
		return JavaScript, []place{{key.shared, -1}}
	default:
		return Interpreted, []place{p.inBytecode(key.shared, key.bytecode, key.offset)}
	}
}

func (p *Process) call(kind Kind, at place) Call {
	call := Call{Kind: kind, Function: p.functionName(at.shared), script: p.scriptOf(at.shared), offset: at.offset}
	if call.script != nil {
		call.Script = call.script.name
		call.Line, call.Column = p.locate(call.script, at.offset)
	}
	return call
}

// nativeCallee names the function whose C++ an exit frame has entered, or returns "".
func (p *Process) nativeCallee(f frame) string {
	slot := 3
	switch {
	case f.typeName == "BuiltinExit":
	case f.typeName != "ApiCallbackExit":
		return ""
	case p.Version == "12.4":
		slot = 2
	default:
		slot = 6
	}
	if target := p.word(f.fp, slot*wordSize); p.isFunction(target) {
		return p.functionName(p.field(target, "JSFunction__shared"))
	}
	return ""
}

// maxInlineLocals is how many variables a scope has before one table replaces their names.
const maxInlineLocals = 75

// scopeSlot reads a word of a ScopeInfo.
func (h *heap) scopeSlot(scope tagged, index int) tagged { return h.at(scope, (1+index)*wordSize) }

// afterLocals returns the slot of a function's scope that holds its name. The
// name's index, the inferred name, and in some versions the position follow.
func (h *heap) afterLocals(scope tagged) int {
	locals := h.scopeSlot(scope, h.constants["scopeinfo_idx_ncontextlocals"]).int()
	if locals >= maxInlineLocals {
		return h.constants["scopeinfo_idx_first_vars"] + 1 + locals
	}
	return h.constants["scopeinfo_idx_first_vars"] + 2*locals
}

func (h *heap) functionName(shared tagged) string {
	names := []tagged{h.field(shared, "SharedFunctionInfo__name_or_scope_info")}
	if scope := names[0]; h.is(scope, "ScopeInfo") {
		slot := h.afterLocals(scope)
		names = []tagged{h.scopeSlot(scope, slot), h.scopeSlot(scope, slot+2)}
	}
	if i := slices.IndexFunc(names, func(name tagged) bool { return h.length(name) > 0 }); i >= 0 {
		return h.text(names[i], 0, maxName)
	}
	return Anonymous
}
