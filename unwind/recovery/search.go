package recovery

import (
	"slices"

	"github.com/btfull/btfull/unwind/cpu"
)

// A callback's frames look the same after it has returned, so no candidate can
// be judged alone. A reading of the stack is scored as a whole: each run of
// frames earns a reward, and each gap costs by how little ties its two ends
// together. Remains split a well-tied gap into two loose ones, and so lose.
const (
	reward = 3

	costTied       = 0 // the gap starts inside the function that was called
	costLikely     = 2 // in the same module, and that function left a return address
	costPlausible  = 4 // one of those two
	costUnknown    = 6 // the call was through a pointer
	costUnlikely   = 8
	costImpossible = 1000

	// longRun is more frames than remains have room for in a library's buffer, as a rule.
	longRun = 16

	maxCandidates = 24 // for one gap
	maxGaps       = 64 // for one search
)

// search compares the readings of a stack above one gap.
type search struct {
	*Stepper
	readings map[gapKey]reading
	tried    map[cpu.Addr]*candidate // by slot
}

type gapKey struct{ pc, sp cpu.Addr }

// reading is the best account of the stack from a gap on.
type reading struct {
	score int
	// first is nil when nothing above the gap is worth believing.
	first *candidate
}

func (s *search) best(gap *cpu.State) reading {
	sp, _ := gap.Regs.Get(s.stack.SP)
	key := gapKey{gap.PC, cpu.Addr(sp)}
	best, seen := s.readings[key]
	if seen || len(s.readings) >= maxGaps {
		return best
	}
	s.readings[key] = best
	candidates := s.candidates(gap)
	if !s.afterCallback(gap) {
		best.score = -costUnlikely // few threads run none of the program's code
	} else if len(candidates) > 0 {
		best.score = -costPlausible // remains lie below live frames, so the top ones are seldom remains
	}
	s.countSpans(gap, candidates)
	costs := make([]int, len(candidates))
	for i, c := range candidates {
		// What lies inside the frames of a candidate that is no worse is their remains.
		costs[i] = s.cost(gap, c, candidates)
		if s.isCovered(candidates[:i], costs, c, costs[i]) {
			continue
		}
		score := reward - costs[i]
		if c.reach == nil && c.interruptsProgram {
			score += reward
		}
		if c.chain.links >= longRun {
			score += costPlausible
		}
		if next := c.chain.next; next == nil {
			score += 2 * costUnlikely
		} else if score > -costImpossible/2 {
			s.crossed = append(s.crossed, crossing{gap.Regs, c.slot})
			score += s.best(next).score
			s.crossed = s.crossed[:len(s.crossed)-1]
		}
		if score > best.score {
			best = reading{score, c}
		}
	}
	s.readings[key] = best
	return best
}

func (s *search) isCovered(lower []*candidate, costs []int, c *candidate, cost int) bool {
	for i, other := range lower {
		if other.chain.next != nil && costs[i] <= cost {
			if end, _ := other.chain.next.Regs.Get(s.stack.SP); c.slot < cpu.Addr(end) {
				return true
			}
		}
	}
	return false
}

// frameSizes counts the distances from one PC's frames to a call of its function.
// A function's frames have one size, so that is the distance that keeps recurring.
type frameSizes struct {
	count map[cpu.Addr]int
	most  int
	seen  map[cpu.Addr]bool // by SP
}

func (s *search) countSpans(gap *cpu.State, candidates []*candidate) {
	spans := s.spans[gap.PC]
	if spans == nil {
		spans = &frameSizes{count: map[cpu.Addr]int{}, seen: map[cpu.Addr]bool{}}
		s.spans[gap.PC] = spans
	}
	sp, _ := gap.Regs.Get(s.stack.SP)
	for _, c := range candidates {
		if s.isTied(gap, c) && !spans.seen[cpu.Addr(sp)] {
			spans.count[s.span(gap, c)]++
			spans.most = max(spans.most, spans.count[s.span(gap, c)])
		}
	}
	spans.seen[cpu.Addr(sp)] = true
}

func (s *search) span(gap *cpu.State, c *candidate) cpu.Addr {
	sp, _ := gap.Regs.Get(s.stack.SP)
	return c.slot - cpu.Addr(sp)
}

func (s *search) isTied(gap *cpu.State, c *candidate) bool {
	return c.reach != nil && slices.ContainsFunc(c.reach.imports, func(i Import) bool { return i.Holds(gap.LookupPC()) })
}

// startsIn reports whether the gap's first frame, or one of the next few, is in
// the function that a candidate called.
func (s *search) startsIn(gap *cpu.State, c *candidate) bool {
	const nearWords, nearReturns = 48, 3
	if c.reach == nil || len(c.reach.imports) != 1 {
		return false
	}
	called := c.reach.imports[0]
	link, _ := gap.Regs.Get(s.stack.LR)
	if called.Holds(gap.LookupPC()) || called.Holds(cpu.Addr(link&s.stack.CodeMask)) {
		return true
	}
	sp, _ := gap.Regs.Get(s.stack.SP)
	returns := 0
	for at := cpu.Addr(sp); at < min(c.slot, cpu.Addr(sp)+s.stack.Words(nearWords)) && returns < nearReturns; at += s.stack.Words(1) {
		word, _ := s.stack.Word(at)
		switch pc := cpu.Addr(word&s.stack.CodeMask) - 1; {
		case s.process.ModuleAt(pc) != nil:
			return false
		case called.Holds(pc):
			return true
		case s.process.IsCode(pc):
			returns++
		}
	}
	return false
}

// candidates returns those above a gap, up to the first that cannot be left over.
func (s *search) candidates(gap *cpu.State) (all []*candidate) {
	defer func(crossed []crossing) { s.crossed = crossed }(s.crossed)
	s.crossed = append(slices.Clip(s.crossed), crossing{regs: gap.Regs})
	// The link register is right if the gap is one function that has saved nothing yet.
	if link, ok := gap.Regs.Get(s.stack.LR); ok {
		if c := s.try(gap, link, 0); c != nil {
			all = append(all, c)
		}
	}
	sp, _ := gap.Regs.Get(s.stack.SP)
	start, end := s.process.Stack(cpu.Addr(sp))
	start, end = start&^(s.stack.Words(1)-1), min(end, start+maxScan)
	for at := start; at < end && len(all) < maxCandidates; at += s.stack.Words(1) {
		word, err := s.stack.Word(at)
		if err != nil || !s.spend(1) {
			break
		}
		s.crossed[len(s.crossed)-1].end = at
		c := s.tried[at]
		if c == nil {
			if c = s.try(gap, word, at); c == nil && at > start {
				c = s.trySignalFrame(gap, at)
			}
		}
		if c == nil {
			continue
		}
		s.tried[at], all = c, append(all, c)
		if c.chain.next == nil {
			if fatal := s.fatalCallAbove(gap, at); fatal != nil {
				all[len(all)-1] = fatal
			}
			break
		}
	}
	return all
}

// fatalCallAbove finds a call that never returns, and so is never left over, just above a slot.
// Remains in its callee's frame can pass for a whole chain by joining the live one at a call through a pointer.
func (s *search) fatalCallAbove(gap *cpu.State, slot cpu.Addr) *candidate {
	const nearWords = 64
	for i := 1; i <= nearWords; i++ {
		at := slot + s.stack.Words(i)
		word, _ := s.stack.Word(at)
		if called, ok := s.Called(cpu.Addr(word & s.stack.CodeMask)); ok && (called.Name == "abort" || called.Name == "__assert_fail") {
			if c := s.try(gap, word, at); c != nil && c.chain.next == nil {
				return c
			}
		}
	}
	return nil
}

// cost says how hard it is to believe that a candidate's call led to the gap.
func (s *search) cost(gap *cpu.State, c *candidate, rivals []*candidate) int {
	if c.reach == nil {
		return costUnknown - 1
	}
	cost := costUnlikely
	if c.reach.anywhere {
		cost = costUnknown
	} else if len(c.reach.imports) == 0 {
		cost = costTied // the callee's own code proves it
	}
	for _, called := range c.reach.imports {
		cost = min(cost, s.costOfImport(gap, c, called))
	}
	if s.afterCallback(gap) && !c.reach.anywhere && len(c.reach.imports) == 1 && neverCallsBack(c.reach.imports[0].Name) {
		return costImpossible
	}
	startsIn := func(c *candidate) bool { return s.startsIn(gap, c) }
	if startsIn(c) {
		cost = min(cost, costTied+1)
	} else if slices.ContainsFunc(rivals, startsIn) {
		cost += costUnknown
	}
	if spans := s.spans[gap.PC]; s.isTied(gap, c) && 2*spans.count[s.span(gap, c)] <= spans.most {
		cost += costUnlikely
	}
	switch linked := func(c *candidate) bool { return s.isLinked(gap, c) }; {
	case linked(c):
		return min(cost, costTied)
	case slices.ContainsFunc(rivals, linked) && (s.keepsFramePointer(c) || s.stack.LR != cpu.NoReg && s.stack.WordSize == 8) && c.slot != 0:
		return cost + costUnlikely
	default:
		return cost
	}
}

func (s *search) costOfImport(gap *cpu.State, c *candidate, called Import) int {
	sameModule, leftTrace := s.process.SameModule(called.Addr, gap.LookupPC()), s.traceOf(called, gap, c.slot) != 0
	switch {
	case called.Holds(gap.LookupPC()):
		return costTied
	case sameModule && leftTrace || neverCallsBack(called.Name):
		return costLikely
	case sameModule || leftTrace:
		return costPlausible
	default:
		return costUnlikely
	}
}

// afterCallback reports whether the gap has called back into the code at hand.
func (s *search) afterCallback(gap *cpu.State) bool {
	m := s.process.ModuleAt(gap.Callee)
	return !gap.Exact && m != nil && m != s.process.ModuleAt(gap.LookupPC()) && !s.process.IsKernel(gap.Callee)
}

// isLinked reports whether the gap's frame pointer leads to a candidate, or is the candidate's own.
func (s *search) isLinked(gap *cpu.State, c *candidate) bool {
	if _, linked := s.framePointersTo(gap, c.slot); linked && c.reach != nil && (!c.reach.anywhere || s.stack.LR != cpu.NoReg) {
		return true
	}
	return slices.ContainsFunc(s.stack.FrameRecords, func(record cpu.FrameRecord) bool {
		passed, known := gap.Regs.Get(record.Pointer)
		own, hasOwn := c.regs.Get(record.Pointer)
		return known && hasOwn && passed == own && s.keepsFramePointer(c)
	})
}

func (s *search) keepsFramePointer(c *candidate) bool {
	state, _ := s.stack.StateOf(&c.regs, false)
	l := s.layoutAt(&state)
	return l != nil && l.base != s.stack.SP
}

// traceOf returns the highest return address into a function that lies between a gap's start and end, or 0.
func (s *Stepper) traceOf(called Import, gap *cpu.State, end cpu.Addr) uint64 {
	const maxFrame = 64 << 10
	sp, _ := gap.Regs.Get(s.stack.SP)
	for at := end + s.stack.Words(-1); end != 0 && at >= cpu.Addr(sp) && end-at < maxFrame; at += s.stack.Words(-1) {
		if word, _ := s.stack.Word(at); called.Holds(cpu.Addr(word&s.stack.CodeMask) - 1) {
			return word
		}
	}
	return 0
}
