package trace

import (
	"fmt"
	"slices"
	"sort"

	"github.com/btfull/btfull/internal/report"
)

// settle turns the stacks that gdb printed, some of them twice, into threads.
func (s *gdbSession) settle() {
	threads, loose := s.headedThreads()
	taken, highest := map[int]bool{}, 0
	for i := range threads {
		taken[threads[i].Number], highest = true, max(highest, threads[i].Number)
	}
	stopped := slices.IndexFunc(threads, func(t report.Thread) bool {
		return s.currentID != 0 && t.ID == int64(s.currentID) || s.currentID == 0 && t.Number == s.currentNumber
	})
	for n := range loose {
		t, same := &loose[n], -1
		if stopped >= 0 && merge(&threads[stopped], t) {
			continue
		}
		for i := 0; n < maxRepeats && i < len(threads) && same < 0; i++ {
			if merge(&threads[i], t) {
				same = i
			}
		}
		if same < 0 {
			if stopped < 0 {
				t.Number, t.ID, t.Name = max(s.currentNumber, 1), int64(s.currentID), s.stoppedName
			}
			if taken[t.Number] || stopped >= 0 {
				t.Number = highest + 1
			}
			highest = max(highest, t.Number)
			same, threads = len(threads), append(threads, *t)
		}
		if stopped < 0 {
			stopped = same
		}
	}
	s.Threads = threads
	s.markCrashed(stopped)
	if s.Fault != nil && s.Fault.Name != "SIGABRT" {
		s.AbortMessage = ""
	}
}

// headedThreads returns the threads that have headings, and the stacks that have none. A thread
// whose stack has changed, as in repeated runs of pstack, comes again after all the others.
func (s *gdbSession) headedThreads() (threads, loose []report.Thread) {
	type identity struct {
		id     int64
		number int // some systems give every thread the id of the process
	}
	type history struct {
		latest  *report.Thread
		samples int
	}
	var first, later []*report.Thread
	seen, highest := map[identity]history{}, 0
	for i := range s.Threads {
		t := &s.Threads[i]
		if !s.headed[i] {
			loose = append(loose, *t)
			continue
		}
		key := identity{t.ID, t.Number}
		h := seen[key]
		h.samples++
		switch {
		case h.latest == nil:
			h.latest, first, highest = t, append(first, t), max(highest, t.Number)
		case !merge(h.latest, t):
			t.Label = fmt.Sprintf("sample %d of thread %d", h.samples, t.Number)
			h.latest, later = t, append(later, t)
		}
		seen[key] = h
	}
	sort.SliceStable(first, func(i, j int) bool { return first[i].Number < first[j].Number })
	for i, t := range later {
		t.Number = highest + 1 + i
	}
	for _, t := range slices.Concat(first, later) {
		threads = append(threads, *t)
	}
	return threads, loose
}

// merge reports whether two stacks are the same as far as both go, and if so leaves the fuller in kept.
func merge(kept, other *report.Thread) bool {
	n := min(len(kept.Frames), len(other.Frames))
	if n == 0 || !slices.EqualFunc(kept.Frames[:n], other.Frames[:n], func(a, b report.Frame) bool {
		return a.PC == b.PC && a.Function == b.Function && a.Line == b.Line
	}) {
		return false
	}
	if len(other.Frames) > n || len(kept.Frames) == n && kept.End == "" {
		kept.End = other.End
	}
	kept.Frames = append(kept.Frames, other.Frames[n:]...)
	for i := range n {
		if f := &other.Frames[i]; len(f.Locals) > len(kept.Frames[i].Locals) {
			kept.Frames[i] = *f
		}
	}
	return true
}

// markCrashed goes by what gdb said, or else by the stacks. A process that merely hangs has no crashed thread.
func (s *gdbSession) markCrashed(stopped int) {
	crashed := slices.IndexFunc(s.Threads, func(t report.Thread) bool { return t.Crashed })
	if crashed < 0 && s.Fault != nil {
		crashed = stopped
	}
	if crashed < 0 {
		crashed = slices.IndexFunc(s.Threads, func(t report.Thread) bool {
			return slices.ContainsFunc(t.Frames, func(f report.Frame) bool {
				return f.Signal && s.Fault == nil || f.Function == "abort" || f.Function == "__GI_abort"
			})
		})
	}
	if crashed < 0 && s.Fault != nil {
		crashed = slices.IndexFunc(s.Threads, func(t report.Thread) bool { return t.Number == 1 })
	}
	for i := range s.Threads {
		s.Threads[i].Crashed = i == crashed
	}
}
