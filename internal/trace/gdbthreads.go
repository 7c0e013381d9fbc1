package trace

import (
	"slices"
	"sort"

	"github.com/btfull/btfull/internal/report"
)

// settle turns the stacks that gdb printed, some of them twice, into threads.
func (s *gdbSession) settle() {
	var threads, loose []report.Thread
	byNumber, highest := map[int]int{}, 0
	for i, t := range s.Threads {
		earlier, again := byNumber[t.Number]
		switch {
		case !s.headed[i]:
			loose = append(loose, t)
		case again && threads[earlier].ID == t.ID && merge(&threads[earlier], &t):
		default:
			byNumber[t.Number], threads, highest = len(threads), append(threads, t), max(highest, t.Number)
		}
	}
	sort.SliceStable(threads, func(i, j int) bool { return threads[i].Number < threads[j].Number })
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
			if _, taken := byNumber[t.Number]; taken || stopped >= 0 {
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
