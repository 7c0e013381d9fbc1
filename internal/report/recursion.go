package report

const (
	// maxPeriod is the most frames that one turn of a recursion may have.
	maxPeriod = 128
	// A shorter run than this is easier to read as it is.
	minTurns     = 4
	minRunFrames = 8
)

// Recursion is a run of frames that repeats a cycle of Period frames, Turns times.
type Recursion struct{ Start, Period, Turns int }

// End returns the index just past the run.
func (r Recursion) End() int { return r.Start + r.Period*r.Turns }

// Recursions finds the runs in a stack. They are in order and do not overlap.
// It makes at most maxPeriod comparisons a frame.
func Recursions(frames []Frame) []Recursion {
	if len(frames) < minRunFrames {
		return nil
	}
	var sites siteNumbers
	calls := make([]int, len(frames))
	for i := range frames {
		calls[i] = sites.of(&frames[i])
	}
	var runs []Recursion
	// Up to matched[p], each frame from start on equals the one p below it.
	// Since that only ever advances, no comparison that held is made twice.
	var matched [maxPeriod + 1]int
	for start := 0; start < len(calls); {
		best := Recursion{Start: start}
		for period := 1; period <= maxPeriod && start+period*minTurns <= len(calls); period++ {
			if best.Period > 0 && period%best.Period == 0 && period+best.Period <= best.End()-start {
				continue // It would only find the same run again.
			}
			end := max(matched[period], start)
			for end+period < len(calls) && calls[end] == calls[end+period] {
				end++
			}
			matched[period] = end
			if end-start < period*(minTurns-1) {
				continue
			}
			if run := (Recursion{start, period, (end-start)/period + 1}); run.End() > best.End() {
				best = run
			}
		}
		if best.End()-start < minRunFrames {
			start++
			continue
		}
		runs = append(runs, best)
		start = best.End()
	}
	return runs
}
