package report

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// stackOf makes a frame of each letter; equal letters are the same call.
func stackOf(calls string) []Frame {
	frames := make([]Frame, len(calls))
	for i, call := range []byte(calls) {
		frames[i] = Frame{PC: Addr(call), Function: string(call)}
	}
	return frames
}

func TestGroups(t *testing.T) {
	withArgs, guessed := stackOf("wm"), stackOf("wm")
	withArgs[0].Args = []Value{{Name: "x", Text: "1"}}
	guessed[1].Trust = TrustScan
	r := Report{Threads: []Thread{
		{Number: 3, Crashed: true, Frames: stackOf("cm")},
		{Number: 1, Frames: stackOf("wm")},
		{Number: 2, Frames: stackOf("wm"), End: EndNoMemory},
		{Number: 4, Frames: withArgs},
		{Number: 5, Frames: guessed},
		{Number: 6, Frames: stackOf("cm")},
	}}
	var got [][]int
	for _, group := range r.Groups() {
		var numbers []int
		for _, thread := range group {
			numbers = append(numbers, thread.Number)
		}
		got = append(got, numbers)
	}
	if diff := cmp.Diff([][]int{{3, 6}, {1, 4}, {2}, {5}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFrameIDsOutlastInlining(t *testing.T) {
	before := Thread{Frames: stackOf("abbm")}
	after := Thread{Frames: stackOf("aabbbbm")}
	for _, i := range []int{0, 2, 4} {
		after.Frames[i].Inline = true
	}
	ids := after.FrameIDs()
	if diff := cmp.Diff(before.FrameIDs(), []FrameID{ids[1], ids[3], ids[5], ids[6]}); diff != "" {
		t.Error(diff)
	}
	for i, id := range ids {
		if slices.Index(ids, id) != i {
			t.Errorf("frame %d repeats the id %v", i, id)
		}
	}
}
