package recovery

import (
	stdelf "debug/elf"
	"errors"
	"slices"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// enoughLinks is a chain of calls too long to be left over by chance.
	enoughLinks = 256
	// maxPointerSearch bounds each range in which a callback's address is sought.
	maxPointerSearch = 16 << 20
)

// chain is the outcome of unwinding on from a candidate.
type chain struct {
	holds bool
	// next is where the stack goes on in missing code. It is nil for a chain
	// that cannot be left over, such as one that ends with main.
	next *cpu.State
	// links counts the calls that were checked on the way to next.
	links int
	// noRule is set where the chain fails only because no stepper knows the frame at next.
	noRule bool
}

// verify unwinds on from a frame. Each return address must follow a call that
// can reach the frame below it, until the chain ends or leaves the code at hand.
func (s *Stepper) verify(state cpu.State) chain {
	for links := range enoughLinks {
		if caller, ok := s.stepGenerated(&state); ok {
			// A whole run of such frames, back to the code that entered it, is proof enough.
			if _, more := s.stepGenerated(&caller); !more && s.process.ModuleAt(caller.LookupPC()) != nil {
				return chain{holds: true}
			}
			state = caller
			continue
		}
		pc := state.LookupPC()
		m := s.process.ModuleAt(pc)
		if m == nil {
			return chain{holds: true, next: &state, links: links}
		}
		s.Complete(&state)
		next, ret, err := s.stepKnown(&state)
		sp, _ := next.Regs.Get(s.stack.SP)
		var step cpu.Step
		switch _, toGenerated := s.stepGenerated(&next); {
		case errors.Is(err, cpu.ErrOutermost) || m.isEntry(pc):
			return chain{holds: true}
		case errors.Is(err, cpu.ErrNoRule):
			return chain{next: &state, links: links, noRule: true}
		case err != nil || !s.process.IsCode(next.LookupPC()) && !s.process.IsCode(next.PC):
			return chain{}
		case toGenerated && (s.process.ModuleAt(next.LookupPC()) == nil || s.reachOf(ret) == nil): // else the call is checked as any other
		case s.stepSignalFrame(cpu.Addr(sp), &step):
			next, _ = s.stack.StateOf(&step.Caller, true)
		case s.process.ModuleAt(next.LookupPC()) == nil:
			f := m.functionAt(pc)
			if f.name == "main" || f.name == "main.cold" {
				return chain{holds: true}
			}
			return chain{holds: s.process.IsKernel(pc) || s.mayBeCallback(m, f, &next), next: &next, links: links}
		default:
			if r := s.reachOf(ret); r == nil || !s.leadsInto(r, pc) {
				return chain{}
			}
		}
		state = next
	}
	return chain{holds: true}
}

func (s *Stepper) stepGenerated(state *cpu.State) (cpu.State, bool) {
	var step cpu.Step
	if s.Generated == nil || s.Generated.Step(state, &step) != nil {
		return cpu.State{}, false
	}
	return s.stack.StateOf(&step.Caller, false)
}

// stepKnown steps by the steppers that need the code. ret is the caller's PC as it was stored.
func (s *Stepper) stepKnown(state *cpu.State) (next cpu.State, ret uint64, err error) {
	if !s.spend(stepEffort) {
		return next, 0, cpu.ErrNoRule
	}
	for _, stepper := range s.known {
		var step cpu.Step
		if err = stepper.Step(state, &step); errors.Is(err, cpu.ErrOutermost) {
			break
		}
		if err == nil {
			next, _ = s.stack.StateOf(&step.Caller, step.Exact())
			next.Callee = state.LookupPC()
			ret, _ = step.Caller.Get(s.stack.PC)
			break
		}
	}
	return next, ret, err
}

// mayBeCallback reports whether another module could have called a function. A
// dead frame's return address is often overwritten by a library's, and only this tells.
func (s *Stepper) mayBeCallback(m *Module, f function, caller *cpu.State) bool {
	if f.start == 0 {
		return true
	}
	may, seen := s.callbacks[f.start]
	if seen {
		return may
	}
	sp, _ := caller.Regs.Get(s.stack.SP)
	start, end := s.process.Stack(cpu.Addr(sp))
	inSegments := func(flags stdelf.ProgFlag) bool {
		return slices.ContainsFunc(m.File.Segments, func(segment elf.Segment) bool {
			start := cpu.Addr(segment.Addr) + m.Bias
			return segment.Type == stdelf.PT_LOAD && segment.Flags == flags &&
				holdsPointer(s.stack, start, start+cpu.Addr(min(segment.MemSize, maxPointerSearch)), f.start)
		})
	}
	// Cheapest first. A program at a fixed address has its virtual tables among its constants.
	may = holdsPointer(s.stack, start, min(end, start+maxScan), f.start) || inSegments(stdelf.PF_R|stdelf.PF_W) ||
		f.name != "" && m.File.Exports(f.name) || !m.callsDirectly(f.start) ||
		m.File.Type == stdelf.ET_EXEC && strings.HasPrefix(f.name, "_Z") && (inSegments(stdelf.PF_R) || inSegments(stdelf.PF_R|stdelf.PF_X))
	s.callbacks[f.start] = may
	return may
}
