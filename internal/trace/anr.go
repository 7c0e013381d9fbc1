package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/dump/tombstone"
	"github.com/btfull/btfull/internal/report"
)

const (
	anrHeading = "----- pid "
	// maxStatistics is above the lines on heaps and class loaders that ART prints before the threads.
	maxStatistics = 2000
	// artStates are the states of a thread. Of the many kinds of waiting, only the usual are told apart.
	artStates = "Runnable|RUNNABLE=Runnable|Blocked|MONITOR=Blocked|Native|NATIVE=Native|Sleeping|TimedWaiting|TIMED_WAIT=TimedWaiting|" +
		"WaitingPerformingGc|WaitingForGcToComplete|WaitingForTaskProcessor|Waiting|WAIT=Waiting|Suspended|SUSPENDED=Suspended|Starting|Terminated"
)

// cutARTThread splits `"main" prio=5 tid=1 Native` or `"worker" sysTid=12`. HotSpot's tid is a hex address.
func cutARTThread(line string) (name, facts string, ok bool) {
	if !strings.HasPrefix(line, `"`) {
		return "", "", false
	}
	name, facts, _ = cutLast(line[1:], `" `)
	return name, facts, hasPrefix(strings.TrimPrefix(facts, "daemon "), "prio=", "tid=", "sysTid=") && !strings.Contains(facts, "=0x")
}

func startsANR(line string) bool {
	_, _, ok := cutARTThread(line)
	return ok || strings.HasPrefix(line, anrHeading)
}

// anr reads the stacks that Android writes when an app does not respond.
type anr struct {
	*cursor
	tombstone.Tombstone
	start int
	ended bool
	// byNumber finds a stack by ART's number for its thread, and holders gives
	// the number of the thread whose lock a stack waits for.
	byNumber map[int64]int
	holders  map[int]int64
}

func parseANR(c *cursor, t *Trace) {
	p := &anr{cursor: c, start: c.at, byNumber: map[int64]int{}, holders: map[int]int64{}}
	var subject string
	for n := -1; n >= -maxSection && subject == "" && !strings.HasPrefix(c.ahead(n), "----- end "); n-- {
		if reason, ok := strings.CutPrefix(c.ahead(n), "Subject: "); ok && strings.HasPrefix(c.peek(), anrHeading) {
			subject = reason
		}
	}
	c.scan(maxStatistics, p.read)
	if !slices.ContainsFunc(p.Stacks, func(s tombstone.Stack) bool { return len(s.Calls) > 0 }) {
		return
	}
	if subject != "" {
		t.find("app not responding", "The app did not respond: "+subject)
	}
	if main, ok := p.byNumber[1]; ok {
		p.explainWait(t, main)
		first := p.Stacks[main]
		p.Stacks = slices.Insert(slices.Delete(p.Stacks, main, main+1), 0, first)
	}
	if p.PID != 0 && !p.ended {
		p.Problems = append(p.Problems, fmt.Sprintf("the trace of process %d is cut off, and may lack threads", p.PID))
	}
	t.setTombstone(&p.Tombstone)
}

func (p *anr) read(line string) bool {
	name, facts, isThread := cutARTThread(line)
	latest := len(p.Stacks) - 1
	switch {
	case p.ended, strings.HasPrefix(line, anrHeading) && p.at > p.start:
		return false
	case strings.HasPrefix(line, anrHeading):
		p.PID = numberAfter(line, anrHeading)
	case strings.HasPrefix(line, "----- end "):
		p.ended = true
	case strings.HasPrefix(line, "Cmd line: "):
		p.Command = line[len("Cmd line: "):]
	case isTombstoneField(line):
		p.Printf(tombstone.Device, "%s", line)
		if strings.HasPrefix(line, "ABI: '") {
			p.ABI = between(line, "'", "'")
		}
	case isThread:
		p.byNumber[numberAfter(" "+facts, " tid=")] = latest + 1
		p.Stacks = append(p.Stacks, tombstone.Stack{Thread: report.Thread{Name: name, ID: numberAfter(facts, "sysTid="), State: phrase(facts, artStates)}})
	case latest < 0:
		return false
	case isNativeFrame(line), isAndroidFrame(line) && p.followsOwnLine():
		p.takeCall(&p.Tombstone, func(next string) bool { return startsANR(next) || hasPrefix(next, "- ", "-----", "(no managed") })
		return true
	case hasPrefix(line, "- locked ", "- waiting ", "- sleeping "):
		p.lock(latest, line[len("- "):])
	case hasPrefix(strings.TrimPrefix(line, "| "), "sysTid="):
		p.Stacks[latest].ID = numberAfter(line, "sysTid=")
	case line[0] != '|' && !hasPrefix(line, "group=", "state=", "stack=", "held mutexes=", "kernel: ", "(no managed", "DumpLatencyMs"):
		return false
	}
	p.take()
	return true
}

// lock shows "waiting to lock <0x1f> (a a.B) held by thread 7" among the locals of the frame above it.
func (p *anr) lock(stack int, text string) {
	if calls := p.Stacks[stack].Calls; len(calls) > 0 && calls[len(calls)-1].Java != nil {
		f := calls[len(calls)-1].Java
		f.Scoped, f.Locals = true, append(f.Locals, report.Value{Name: "monitor", Text: text})
	}
	if holder := numberAfter(text, "held by thread "); holder != 0 && strings.HasPrefix(text, "waiting to lock") {
		p.holders[stack] = holder
	}
}

// explainWait follows the locks from the main thread on.
func (p *anr) explainWait(t *Trace, stack int) {
	var names []string
	for seen := map[int]bool{stack: true}; ; {
		holder, known := p.byNumber[p.holders[stack]]
		if !known || p.holders[stack] == 0 {
			break
		}
		names = append(names, fmt.Sprintf("%q", p.Stacks[holder].Name))
		if seen[holder] {
			t.find(report.Deadlock, "A deadlock: the main thread waits for a lock held by "+strings.Join(names, ", which waits for one held by ")+".")
			return
		}
		seen[holder], stack = true, holder
	}
	if len(names) > 0 {
		t.find("waiting for a lock", "The main thread waits for a lock held by "+strings.Join(names, ", which waits for one held by ")+".")
	}
}
