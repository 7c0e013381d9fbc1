package cpu

import "errors"

// Method says how a frame was found.
type Method string

// The methods of this module's steppers. Others may add their own.
const (
	ByContext      Method = "context"
	BySignal       Method = "signal"
	ByCFI          Method = "cfi"
	ByEHABI        Method = "ehabi"
	ByCall         Method = "call"
	ByPrologue     Method = "prologue"
	ByFramePointer Method = "frame-pointer"
	ByScan         Method = "scan"
)

// Site is a place in the code where a frame stands.
type Site struct {
	PC Addr
	// Exact is set when PC is the instruction that was about to run, and clear
	// when it is a return address.
	Exact bool
}

// LookupPC returns the address to look the site up by. A return address may
// belong to the next line or function, but the byte before it is in the call.
func (s Site) LookupPC() Addr {
	if s.Exact {
		return s.PC
	}
	return s.PC - 1
}

// State is a frame that a stepper is asked to find the caller of.
type State struct {
	Site
	Regs Regs
	// Callee is the LookupPC of the frame that this one called, or 0.
	Callee Addr
	// Thumb is set on ARM when the frame runs Thumb code.
	Thumb bool
}

// Step is what a stepper found.
type Step struct {
	// Caller holds the caller's registers. Its PC may still carry a signature or Thumb bit.
	Caller Regs
	// CFA is the canonical frame address of the frame stepped from, or 0 if unknown.
	CFA    Addr
	Method Method
	// Interrupted means that the frame stepped from is the kernel's signal
	// frame, so the caller stands at an exact PC.
	Interrupted bool
	// Injected means that no call was made: a runtime stopped the caller at an
	// instruction, and made that the frame's return address.
	Injected bool
}

// Exact reports whether the caller's PC is the instruction that was about to run.
func (s *Step) Exact() bool { return s.Interrupted || s.Injected }

// What a stepper may say in place of a step.
var (
	// ErrNoRule passes the frame on to the next stepper.
	ErrNoRule = errors.New("no rule for this frame")
	// ErrOutermost ends the stack: the frame has no caller.
	ErrOutermost = errors.New("outermost frame")
)

// Stepper finds callers in one way.
type Stepper interface {
	// Step fills in step, which starts out empty.
	Step(frame *State, step *Step) error
}

// Inherit starts a caller's registers from those that the frame must preserve.
func (a *Arch) Inherit(frame *State) Regs {
	regs := frame.Regs
	regs.Keep(a.Preserved)
	return regs
}

// StateOf returns the frame that a set of registers stands for, and false if its PC is unknown.
func (a *Arch) StateOf(regs *Regs, exact bool) (State, bool) {
	const thumbBit = 1 << 5
	pc, ok := regs.Get(a.PC)
	state := State{Site: Site{Addr(pc & a.CodeMask), exact}, Regs: *regs}
	if a.Status != NoReg {
		status, _ := regs.Get(a.Status)
		state.Thumb = pc&1 != 0 || status&thumbBit != 0
	}
	state.Regs.Set(a.PC, uint64(state.PC))
	return state, ok
}
