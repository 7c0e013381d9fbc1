// Package recovery gets across code that is missing, such as a C library that
// stayed on the machine that crashed.
//
// It searches up the stack for a return address into code that is at hand, after
// a call that can leave that code. Stacks are full of such addresses from calls
// long finished, so one is accepted only if unwinding on from it holds up, and
// if it fits the rest of the stack better than the others do.
package recovery

import (
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
	"github.com/btfull/btfull/unwind/prologue"
)

const (
	// maxScan is the most stack that one gap may cover: all of a default one.
	maxScan = 8 << 20
	// maxFrameSize is the largest frame of varying size whose frame pointer is sought.
	maxFrameSize = 1 << 20
	// maxFunctionSize is how far past a function's start an address is taken to be inside it.
	maxFunctionSize = 2048
	// maxGapFrames bounds a chain of frame pointers through a gap.
	maxGapFrames = 1 << 18
)

// Process is what recovery needs to know.
type Process interface {
	// ModuleAt returns the module that holds pc, or nil if its code is not at hand.
	ModuleAt(pc cpu.Addr) *Module
	// IsCode reports whether an address may be executable.
	IsCode(addr cpu.Addr) bool
	// SameModule reports whether two addresses lie in one module, at hand or not.
	SameModule(a, b cpu.Addr) bool
	// IsKernel reports whether pc is in the vDSO.
	IsKernel(pc cpu.Addr) bool
	// Stack returns the readable memory from sp, or from just above it, to the end of its mapping.
	Stack(sp cpu.Addr) (start, end cpu.Addr)
}

// Stepper steps from a frame that nothing describes to the next one that can be justified.
type Stepper struct {
	// Generated, if set, steps through a compiler's frames that prove themselves, whose calls cannot be followed.
	Generated cpu.Stepper
	// Interrupt, if set, is called often, and its error ends this search and all later ones.
	Interrupt func() error

	process  Process
	stack    *cpu.Reader
	analyser prologue.Analyser
	known    []cpu.Stepper

	reaches   map[uint64]*reach
	layouts   map[cpu.Site]*layout
	callbacks map[cpu.Addr]bool
	spans     map[cpu.Addr]*frameSizes

	nesting int // of searches for a frame pointer
	effort  int

	// crossed has the latest gaps of the stack being walked.
	crossed []crossing
	// plan has the steps that remain from the frame at planned to the end of the gap.
	plan    []cpu.Step
	planned cpu.Regs
}

// crossing is a gap, by the registers at its start and the address of its end.
type crossing struct {
	regs cpu.Regs
	end  cpu.Addr
}

// NewStepper returns a stepper that checks its guesses with the known steppers.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, process Process, known ...cpu.Stepper) *Stepper {
	s := &Stepper{
		process: process, stack: cpu.NewReader(arch, memory), known: known,
		analyser: prologue.Analyser{Arch: arch, Decoder: insn.NewDecoder(arch, memory)},
		reaches:  map[uint64]*reach{}, layouts: map[cpu.Site]*layout{}, callbacks: map[cpu.Addr]bool{},
		spans: map[cpu.Addr]*frameSizes{},
	}
	s.analyser.Proceed = func() bool { return s.spend(stepEffort) }
	return s
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	if len(s.plan) == 0 || frame.Regs != s.planned {
		sp, ok := frame.Regs.Get(s.stack.SP)
		if !ok {
			return cpu.ErrNoRule
		}
		if !frame.Exact && s.stepSignalFrame(cpu.Addr(sp), step) {
			return nil
		}
		if m := s.process.ModuleAt(frame.LookupPC()); m != nil && !frame.Exact && m.isEntry(frame.LookupPC()) {
			return cpu.ErrOutermost // ARM's and musl's have no table that says so
		}
		if frame.Exact || len(s.crossed) == maxGaps {
			s.crossed = nil
		}
		found := (&search{Stepper: s, readings: map[gapKey]reading{}, tried: map[cpu.Addr]*candidate{}}).best(frame).first
		// The best of half a search may be remains.
		if found == nil || !s.spend(0) {
			return cpu.ErrNoRule
		}
		s.plan, s.crossed = s.stepsTo(frame, found), append(s.crossed, crossing{frame.Regs, found.slot})
	}
	*step, s.plan = s.plan[0], s.plan[1:]
	next, _ := s.stack.StateOf(&step.Caller, false)
	s.planned = next.Regs
	return nil
}

// stepsTo returns the steps to a candidate, through those frames of the gap that can be justified.
func (s *Stepper) stepsTo(frame *cpu.State, found *candidate) []cpu.Step {
	inside, _ := s.framePointersTo(frame, found.slot)
	if r := found.reach; len(inside) == 0 && r != nil && len(r.imports) == 1 && !r.imports[0].Holds(frame.PC) {
		if ret := s.traceOf(r.imports[0], frame, found.slot); ret != 0 {
			inside = []cpu.Step{{Method: cpu.ByScan}}
			inside[0].Caller.Set(s.stack.PC, ret)
		}
	}
	return append(inside, cpu.Step{Caller: found.regs, Method: cpu.ByScan})
}

// framePointersTo returns the frames that frame pointers give, if they lead exactly to slot.
func (s *Stepper) framePointersTo(frame *cpu.State, slot cpu.Addr) (steps []cpu.Step, linked bool) {
	arch, record := s.stack.Arch, s.stack.FrameRecords[0]
	pointer, ok := frame.Regs.Get(record.Pointer)
	for ok && len(steps) < maxGapFrames {
		at := cpu.Addr(pointer) + arch.Words(record.Return)
		if at == slot {
			return steps, true
		}
		ret, retErr := s.stack.Word(at)
		saved, savedErr := s.stack.Word(cpu.Addr(pointer) + arch.Words(record.SavedFP))
		pc := cpu.Addr(ret & arch.CodeMask)
		ok = at < slot && retErr == nil && savedErr == nil && saved > pointer && s.process.IsCode(pc-1) && s.process.ModuleAt(pc-1) == nil
		step := cpu.Step{Method: cpu.ByFramePointer}
		step.Caller.Set(arch.PC, ret)
		step.Caller.Set(record.Pointer, saved)
		steps, pointer = append(steps, step), saved
	}
	return nil, false
}
