package v8

import (
	"strings"

	"github.com/btfull/btfull/unwind/cpu"
)

// ByFrame is the method of a caller that was found through one of V8's frames.
const ByFrame cpu.Method = "v8"

// Origin says who made the code at an address.
type Origin int

// The origins of code.
const (
	Native    Origin = iota // a C++ compiler, or it is not code
	Builtin                 // V8's build: in its binary, or in a second mapping of that
	Generated               // the process: it is in no file
)

// Code is the look-ups that a [Process] needs.
type Code interface {
	Origin(pc cpu.Addr) Origin
	// IsReturn reports whether a value could be a return address.
	IsReturn(value uint64) bool
}

// Process reads the V8 frames of one process. It is not safe for concurrent use.
type Process struct {
	heap
	code    Code
	calls   map[callKey][]Call
	scripts map[tagged]*script
}

// New returns a reader of the frames that a build of V8 left in memory.
func New(layout *Layout, memory cpu.Memory, code Code) *Process {
	return &Process{heap{Layout: layout, memory: cpu.NewReader(cpu.AMD64(), memory)}, code, map[callKey][]Call{}, map[tagged]*script{}}
}

// frame is what the words below a frame pointer say.
type frame struct {
	fp, sp cpu.Addr
	origin Origin
	// bare is set for code that has pushed nothing yet: fp is its caller's.
	bare bool
	// A frame has a type, or else a function.
	typeName string
	function tagged
}

func (p *Process) frame(state *cpu.State) (f frame, ok bool) {
	if f.origin = p.code.Origin(state.LookupPC()); f.origin == Native {
		return f, false
	}
	fp, hasFP := state.Regs.Get(p.memory.FP)
	sp, hasSP := state.Regs.Get(p.memory.SP)
	f.fp, f.sp = cpu.Addr(fp), cpu.Addr(sp)
	if !hasFP || !hasSP || fp < sp || fp%wordSize != 0 {
		return f, false
	}
	marker := p.word(f.fp, p.constants["off_fp_context_or_frame_type"])
	if marker.isObject() {
		f.function = p.word(f.fp, p.constants["off_fp_function"])
	} else if marker&1 == 0 && p.memory.Read(f.fp-wordSize, make([]byte, wordSize)) == nil {
		f.typeName = p.frameTypes[uint64(marker)/2]
	}
	f.bare = state.Exact && p.isBare(state.PC, f)
	// A builtin's frame is sure to be one, even if the heap is not in the dump.
	return f, f.bare || f.typeName != "" || p.isFunction(f.function) || f.origin == Builtin && f.function.isObject()
}

// isBare recognises a thread that was stopped with a return address on top of its stack.
func (p *Process) isBare(pc cpu.Addr, f frame) bool {
	const pushFP, ret, retAndPop = 0x55, 0xc3, 0xc2
	top := uint64(p.word(f.sp, 0))
	if p.code.Origin(cpu.Addr(top-1)) == Native || !p.code.IsReturn(top) {
		return false
	}
	next, _ := p.memory.Uint(pc, 1)
	return f.origin == Builtin || next == pushFP || next == ret || next == retAndPop
}

// Step implements [cpu.Stepper].
func (p *Process) Step(state *cpu.State, step *cpu.Step) error {
	f, ok := p.frame(state)
	if !ok {
		return cpu.ErrNoRule
	}
	arch := p.memory.Arch
	saved := map[cpu.Reg]cpu.Addr{arch.FP: f.fp, arch.PC: f.fp + wordSize}
	switch {
	case f.bare:
		saved = map[cpu.Reg]cpu.Addr{arch.PC: f.sp}
		step.Caller.Set(arch.FP, uint64(f.fp))
	case f.typeName == "Entry" || f.typeName == "ConstructEntry":
		// Only the way in from C++ preserves registers.
		for i, reg := range arch.List("r12 r13 r14 r15 rbx") {
			saved[reg] = f.fp - cpu.Addr(3+i)*wordSize
		}
	}
	for reg, addr := range saved {
		value, err := p.memory.Word(addr)
		if err != nil {
			return err
		}
		step.Caller.Set(reg, value)
	}
	step.CFA, step.Method = saved[arch.PC]+wordSize, ByFrame
	step.Caller.Set(arch.SP, uint64(step.CFA))
	return nil
}

// kindOfType sorts V8's many types of frame into a few.
func kindOfType(name string) Kind {
	for _, kind := range []struct {
		part string
		Kind
	}{
		{"Wasm", WebAssembly}, {"Irregexp", RegExp}, {"Accessor", Accessor}, {"Exit", Exit}, {"Entry", Entry},
		{"Construct", Construct}, {"Stub", Stub},
	} {
		if strings.Contains(name, kind.part) {
			return kind.Kind
		}
	}
	return Internal
}
