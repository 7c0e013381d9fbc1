package report

import (
	"fmt"
	"strconv"
	"strings"
)

// View is what a reader has chosen about a report. It holds only departures
// from the defaults, so its zero value is the report as it first appears.
type View struct {
	// Thread is the Number of the thread that stands for its group, or 0.
	Thread int `json:"thread,omitempty"`
	// Folds says, by a fold's id, whether it is open. See [Thread.FrameIDs].
	Folds map[string]bool `json:"folds,omitempty"`
	// Shown says, by a long list's id, how many of its items are shown.
	Shown map[string]int `json:"shown,omitempty"`
	// Own says, by name, whether a module is the program's own code.
	Own map[string]bool `json:"own,omitempty"`
	// Filter is the text that was searched for.
	Filter string `json:"filter,omitempty"`
	// Highlight is the id of the frame that the reader is pointed to.
	Highlight string `json:"highlight,omitempty"`
	// Match says which match of Filter the reader is at, from 1.
	Match int `json:"match,omitempty"`
	// Unfold is the state of the stacks and frames that Folds does not name.
	Unfold Unfold `json:"unfold,omitempty"`
	// Branch is the id of a frame. Only the threads that made the same calls
	// as its thread, from the outermost down to that frame, are shown.
	Branch string `json:"branch,omitempty"`
}

// Unfold is a choice about all folds at once. Any other value leaves the defaults.
type Unfold string

// The choices about all folds.
const (
	UnfoldAll  Unfold = "all"
	UnfoldNone Unfold = "none"
)

// FrameID names a frame in a way that outlasts the arrival of more files,
// which renumbers frames by adding inlined and recovered ones.
type FrameID struct {
	Thread int
	PC     Addr
	// Turn counts the calls further in that have the same PC.
	Turn int
	// Depth is 0 for a real frame, 1 for a call inlined into it, and so on.
	Depth int
}

func (id FrameID) String() string {
	return fmt.Sprintf("t%d-%x-%d-%d", id.Thread, uint64(id.PC), id.Turn, id.Depth)
}

// ParseFrameID is the inverse of [FrameID.String].
func ParseFrameID(text string) (id FrameID, ok bool) {
	parts := strings.Split(strings.TrimPrefix(text, "t"), "-")
	if len(parts) != 4 {
		return id, false
	}
	// A part that is not a number fails the comparison below.
	pc, _ := strconv.ParseUint(parts[1], 16, 64)
	id.PC = Addr(pc)
	id.Thread, _ = strconv.Atoi(parts[0])
	id.Turn, _ = strconv.Atoi(parts[2])
	id.Depth, _ = strconv.Atoi(parts[3])
	return id, id.String() == text
}

// FrameIDs returns an id for each frame.
func (t *Thread) FrameIDs() []FrameID {
	ids := make([]FrameID, len(t.Frames))
	turns := map[Addr]int{}
	innermost := 0
	for i := range t.Frames {
		if t.Frames[i].Inline && i < len(ids)-1 {
			continue
		}
		pc := t.Frames[i].PC
		for j := innermost; j <= i; j++ {
			ids[j] = FrameID{Thread: t.Number, PC: pc, Turn: turns[pc], Depth: i - j}
		}
		turns[pc]++
		innermost = i + 1
	}
	return ids
}
