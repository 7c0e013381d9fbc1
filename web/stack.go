package web

import (
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/btfull/btfull/internal/report"
)

const (
	// tailRows is how many of its outermost rows even the longest stack shows.
	tailRows = 12
	// keptFrames is how many frames at least stay in sight at each end of a recursion.
	keptFrames = 2
	// pinnedContext is how many rows come with a pinned one on each side.
	pinnedContext = 3
)

// stack is one group's frames, laid out in rows.
type stack struct {
	*report.Thread
	page  *page
	group report.Group
	layout
	firstOwn int
	// index is that of the group.
	index int
}

// layout is the part of a stack that no choice of the reader changes.
type layout struct {
	ids  []report.FrameID
	rows []row
}

// row is one frame, or a fold that starts at that frame: the middle of a
// recursion, or a run of a runtime's internal frames, as a recursion of one turn.
type row struct {
	frame  int
	folded int
	run    report.Recursion
}

func (p *page) stack(group int) *stack {
	thread := p.shownThread(p.groups[group])
	return &stack{
		Thread: thread, page: p, group: p.groups[group], layout: p.layouts[thread](),
		firstOwn: p.own.First(thread.Frames), index: group,
	}
}

func layOut(frames []report.Frame) []row {
	var rows []row
	next := 0
	plainUpTo := func(end int) {
		for next < end {
			internal := 0
			for next+internal < end && frames[next+internal].Internal && internal < savedTurnFrames {
				internal++
			}
			r := row{frame: next}
			if internal > 1 { // a fold for one frame would save no room
				r.folded, r.run = internal, report.Recursion{Start: next, Period: internal, Turns: 1}
			}
			rows = append(rows, r)
			next += max(internal, 1)
		}
	}
	for _, run := range report.Recursions(frames) {
		kept := max(run.Period, keptFrames)
		plainUpTo(run.Start + kept)
		rows = append(rows, row{frame: next, folded: run.End() - kept - next, run: run})
		next = run.End() - kept
	}
	plainUpTo(len(frames))
	return rows
}

func threadRoute(t *report.Thread, part string) string {
	return fmt.Sprintf("/view/thread/%d/%s?", t.Number, part)
}

func (s *stack) frameRoute(part string, frame int) string {
	return fmt.Sprintf("%sframe=%d&", threadRoute(s.Thread, part), frame)
}

// headRows is how many rows come in portions; the others are always shown.
func (s *stack) headRows() int { return max(len(s.rows)-tailRows, 0) }

func (s *stack) rowPortion(from int) portion {
	part := s.page.portion(fmt.Sprintf("t%d-rows", s.Number), threadRoute(s.Thread, "rows"), from, s.headRows())
	pinned := s.page.pinnedIn(s.index)
	if s.index == 0 {
		// The headline links to it.
		landmark, _ := s.page.landmark(s.Frames)
		pinned = append(pinned, landmark)
	}
	for _, frame := range pinned {
		part.pin(sort.Search(len(s.rows), func(i int) bool { return s.rows[i].frame > frame })-1, pinnedContext)
	}
	return part
}

func (s *stack) recursionID(r row) string { return s.ids[r.frame].String() + "-run" }

func (s *stack) foldedPortion(r row, from int) portion {
	part := s.page.portion(s.recursionID(r), s.frameRoute("recursion", r.frame), from, r.folded)
	for _, frame := range s.page.pinnedIn(s.index) {
		part.pin(frame-r.frame, pinnedContext)
	}
	return part
}

// recursionFold is closed even by "unfold all", since its frames only repeat those around it.
func (s *stack) recursionFold(r row) fold {
	inside := func(frame int) bool { return frame >= r.frame && frame < r.frame+r.folded }
	return s.page.fold(s.recursionID(r), slices.ContainsFunc(s.page.pinnedIn(s.index), inside))
}

func (s *stack) frameFold(i int) fold {
	first := s.index == 0 && i == s.firstOwn
	f := s.page.fold(s.ids[i].String(), s.page.unfolded(first))
	// After "unfold all", the shell fetches variables as their frames near the window.
	f.filled = f.filled && (first || s.page.view.Folds[f.id] || !s.costly(i))
	return f
}

func (s *stack) highlighted(i int) bool {
	return s.page.highlightThread == s.Thread && s.page.highlight.frame == i
}

// frameClass says how a frame stands out, if it does.
func (s *stack) frameClass(i int) string {
	class, matches := "frame", s.page.search.hits(&s.Frames[i])
	if matches {
		class += " match"
	}
	if at := s.page.current; at != nil && *at == (spot{s.index, i}) {
		class += " current"
	}
	if s.highlighted(i) {
		class += " highlighted"
	} else if !matches && s.dimmed(&s.Frames[i]) {
		class += " dim"
	}
	return class
}

// dimmed reports whether a frame is background. A stack with no own code
// would be all background, so there only the runtime is.
func (s *stack) dimmed(f *report.Frame) bool {
	if s.firstOwn < 0 {
		return f.IsRuntime() || f.Function == ""
	}
	return !s.page.own.Frame(f)
}

// endText says why the stack is incomplete and, where a file would help, which.
func (s *stack) endText() string {
	text := s.End.Explain()
	if text == "" {
		return ""
	}
	text = "The stack stops here: " + text + "."
	if last := len(s.Frames) - 1; s.End == report.EndNoModule && last >= 0 && s.Frames[last].Module != "" && s.page.LeftOut == nil {
		text += " Add " + report.Printable(s.Frames[last].Module) + " to go on."
	}
	return text
}

// lacksAddresses tells a stack, such as a pasted goroutine's, that would leave the address column blank.
func (s *stack) lacksAddresses() bool {
	for i := range s.Frames {
		if s.Frames[i].Inline || s.Frames[i].HasAddress() {
			return false
		}
	}
	return true
}

// digitsClass makes room for the last frame's number, which in a pasted trace can be far above the count.
func (s *stack) digitsClass() string {
	if len(s.Frames) == 0 {
		return ""
	}
	const widest = 10 // of the classes in shell/stack.css
	return "digits-" + strconv.Itoa(min(len(frameNumber(s.Thread, len(s.Frames)-1))-len("#"), widest))
}

func frameNumber(t *report.Thread, i int) string { return "#" + strconv.Itoa(i+t.Frames[i].Skipped) }
