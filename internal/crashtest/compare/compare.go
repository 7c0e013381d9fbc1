// Package compare measures how far btfull's stacks agree with gdb's. Its tests
// run the terminal program on real crashes.
package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// Required is the share of frames that must be the same as gdb's.
const Required = 0.99

const (
	// lookAhead is how many frames are searched for the next pair that agrees.
	lookAhead = 24
	// maxDiffLines keeps a diff readable when a deep stack is wrong throughout.
	maxDiffLines = 40
)

// Result counts frames.
type Result struct {
	Same, Different int
	// Accepted counts, by reason, the frames on which gdb is no oracle.
	Accepted map[string]int
	// Diff shows the different frames: gdb's after "-", btfull's after "+".
	Diff []string
}

// Agreement returns the share of frames that are the same, leaving out the
// accepted ones. It is zero when nothing was compared.
func (r *Result) Agreement() float64 {
	return float64(r.Same) / float64(max(r.Same+r.Different, 1))
}

// Add adds another result, whose diff goes under a title.
func (r *Result) Add(title string, other Result) {
	r.Same += other.Same
	r.Different += other.Different
	for reason, n := range other.Accepted {
		r.accept(reason, n)
	}
	if len(other.Diff) == 0 {
		return
	}
	r.Diff = append(r.Diff, title)
	r.Diff = append(r.Diff, other.Diff[:min(len(other.Diff), maxDiffLines)]...)
	if len(other.Diff) > maxDiffLines {
		r.Diff = append(r.Diff, fmt.Sprintf("  and %d more lines", len(other.Diff)-maxDiffLines))
	}
}

func (r *Result) accept(reason string, n int) {
	if n == 0 {
		return
	}
	if r.Accepted == nil {
		r.Accepted = map[string]int{}
	}
	r.Accepted[reason] += n
}

// Summary returns the counts, with a line for each accepted reason.
func (r *Result) Summary() string {
	lines := []string{fmt.Sprintf("%d of %d frames are gdb's (%.2f%%)", r.Same, r.Same+r.Different, 100*r.Agreement())}
	for _, reason := range slices.Sorted(maps.Keys(r.Accepted)) {
		lines = append(lines, fmt.Sprintf("%d not compared: %s", r.Accepted[reason], reason))
	}
	return strings.Join(lines, "\n")
}

func (r *Result) String() string {
	return strings.Join(append([]string{r.Summary()}, r.Diff...), "\n")
}

// Threads compares the stacks of threads with the same id. Every frame of a
// thread that one side lacks is different.
func Threads(gdb, ours []report.Thread) Result {
	unmatched := map[int64][]report.Frame{}
	for _, thread := range ours {
		unmatched[thread.ID] = append(unmatched[thread.ID], thread.Frames...)
	}
	var result Result
	for _, thread := range gdb {
		result.Add(fmt.Sprintf(" thread %d (LWP %d)", thread.Number, thread.ID), stacks(thread, unmatched[thread.ID]))
		delete(unmatched, thread.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(unmatched)) {
		result.Add(fmt.Sprintf(" LWP %d, which gdb lacks", id), stacks(report.Thread{}, unmatched[id]))
	}
	return result
}

// stacks pairs frames up, so that one missing frame counts once and does not
// shift all that follow.
func stacks(gdb report.Thread, ours []report.Frame) Result {
	var r Result
	sound, reason := soundPart(gdb)
	i, j := 0, 0
	for i < len(sound) || j < len(ours) && reason == "" {
		skipGDB, skipOurs := nextAgreement(sound[i:], ours[j:], reason != "")
		if skipGDB+skipOurs == 0 {
			r.Same++
			i, j = i+1, j+1
			continue
		}
		if skipGDB == 0 && skipOurs == 1 && missedByGDB(ours[j]) {
			r.accept(reasonTailCall, 1)
			j++
			continue
		}
		r.Different += max(skipGDB, skipOurs)
		for end := i + skipGDB; i < end; i++ {
			r.Diff = append(r.Diff, fmt.Sprintf("  - #%d %s", i, describe(sound[i])))
		}
		for end := j + skipOurs; j < end; j++ {
			r.Diff = append(r.Diff, fmt.Sprintf("  + #%d %s [%s]", j, describe(ours[j]), ours[j].Trust))
		}
	}
	r.accept(reason, max(len(gdb.Frames)-i, len(ours)-j))
	return r
}

// nextAgreement returns the fewest frames to skip for two to be the same, or
// else a few of each. With openEnded, ours may go on where gdb's stop.
func nextAgreement(gdb, ours []report.Frame, openEnded bool) (skipGDB, skipOurs int) {
	for distance := range lookAhead {
		for i := range min(distance+1, len(gdb)) {
			if j := distance - i; j < len(ours) && same(gdb[i], ours[j]) {
				return i, j
			}
		}
	}
	skipGDB, skipOurs = min(len(gdb), lookAhead/2), min(len(ours), lookAhead/2)
	if openEnded {
		skipOurs = min(skipOurs, skipGDB)
	}
	return skipGDB, skipOurs
}

func same(a, b report.Frame) bool {
	if a.Signal || b.Signal {
		return a.Signal == b.Signal
	}
	return a.PC == b.PC && a.Function+a.Signature == b.Function+b.Signature && a.File == b.File && a.Line == b.Line
}

func describe(f report.Frame) string {
	if f.Signal {
		return "<signal handler called>"
	}
	return fmt.Sprintf("%v %q at %s:%d", f.PC, f.Function+f.Signature, f.File, f.Line)
}
