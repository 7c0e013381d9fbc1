package report

import "encoding/binary"

// Group is the threads that have one and the same stack, in the report's order.
type Group []*Thread

// Groups sorts the threads by stack. Groups are in the order of their first
// threads, so the crashed thread's is first. Values do not count as differences.
func (r *Report) Groups() []Group {
	var groups []Group
	var sites siteNumbers
	byStack := map[string]int{}
	var key []byte
	for i := range r.Threads {
		thread := &r.Threads[i]
		key = append(append(key[:0], thread.End...), 0)
		// "freed by thread T1" and "allocated by thread T1" stay apart; "goroutine 7" and "goroutine 8" do not.
		for _, b := range []byte(thread.Label) {
			if b < '0' || b > '9' {
				key = append(key, b)
			}
		}
		key = append(key, 0)
		for j := range thread.Frames {
			key = binary.AppendUvarint(key, uint64(sites.of(&thread.Frames[j])))
		}
		index, seen := byStack[string(key)]
		if !seen {
			index = len(groups)
			byStack[string(key)] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], thread)
	}
	return groups
}

// site is what makes two frames the same call.
type site struct {
	pc                     Addr
	function, file, module string
	line, skipped          int
	guessed                bool
}

// siteNumbers gives equal frames equal numbers, which are cheaper to compare.
type siteNumbers struct {
	numbers map[site]int
	// last spares a deep recursion the hashing of its names.
	last       site
	lastNumber int
}

func (s *siteNumbers) of(f *Frame) int {
	key := site{pc: f.PC, function: f.Function, file: f.File, module: f.Module, line: f.Line, skipped: f.Skipped, guessed: f.Trust.Guessed()}
	if s.numbers == nil {
		s.numbers = map[site]int{}
	} else if key == s.last {
		return s.lastNumber
	}
	number, seen := s.numbers[key]
	if !seen {
		number = len(s.numbers)
		s.numbers[key] = number
	}
	s.last, s.lastNumber = key, number
	return number
}
