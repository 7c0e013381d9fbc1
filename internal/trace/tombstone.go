package trace

import (
	"fmt"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/dump/tombstone"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	tombstoneStars  = "*** *** ***"
	tombstoneDashes = "--- --- ---"
	abortHeading    = "Abort message: '"
	// maxAbortMessage is far above a sanitizer's report, in bytes.
	maxAbortMessage = 1 << 20
)

func isThreadLine(line string) bool {
	return strings.HasPrefix(line, "pid: ") && strings.Contains(line, " tid:")
}

func isSignalLine(line string) bool {
	_, ok := cutShape(line, "signal 9 (")
	return ok
}

// isTombstoneLog reports whether a line is the heading of the log in a tombstone.
func isTombstoneLog(line string) bool {
	return hasPrefix(line, "--------- log ", "--------- tail end of log ")
}

func startsTombstone(line string) bool {
	return hasPrefix(line, tombstoneStars, "Build fingerprint: '", "ABI: '", "Cmdline: ", abortHeading) || line == "backtrace:" ||
		isThreadLine(line) || isSignalLine(line) || isNativeFrame(line)
}

// tombstoneText reads the text form of a tombstone, or any part of one.
type tombstoneText struct {
	*cursor
	tombstone.Tombstone
	start int
	// thread is the latest thread, and promised the number of frames that it is said to have.
	thread   report.Thread
	promised int
	// previous is the number of the latest frame, or -1 where a stack is about to start.
	previous int
	buildIDs map[string]string
}

func parseTombstone(c *cursor, t *Trace) {
	p := &tombstoneText{cursor: c, start: c.at, previous: -1, buildIDs: map[string]string{}}
	c.scan(maxSection, p.read)
	p.checkLength()
	calls := 0
	for _, s := range p.Stacks {
		calls += len(s.Calls)
		for i := range s.Calls {
			if id, ok := p.buildIDs[s.Calls[i].Mapping]; ok {
				s.Calls[i].BuildID = id
			}
		}
	}
	if calls > 0 || p.Signal != nil {
		t.setTombstone(&p.Tombstone)
	}
}

func (p *tombstoneText) read(line string) bool {
	switch {
	case isNativeFrame(line):
		number, _, _ := cutFrameNumber(strings.TrimPrefix(line, "native: "))
		// Play Console has been known to number every frame 0.
		if len(p.Stacks) == 0 || number == 0 && p.previous > 0 {
			p.begin(tombstone.Stack{})
		}
		p.previous = number
		p.takeCall(&p.Tombstone, p.isFresh)
	case isAndroidFrame(line) && len(p.Stacks) > 0 && p.followsOwnLine():
		p.takeCall(&p.Tombstone, p.isFresh)
	case isThreadLine(line):
		return p.threadLine()
	case len(p.Stacks) == 0 && p.at-p.start > maxSection:
		return false
	case hasPrefix(line, tombstoneStars, "Build fingerprint: '", "Tombstone maker: "):
		if len(p.Stacks) > 0 || p.at > p.start && line[0] == '*' {
			return false
		}
		p.take()
		if line[0] != '*' {
			p.Printf(tombstone.Device, "%s", line)
		}
	case isSignalLine(line):
		return p.signalLine()
	case strings.HasPrefix(line, abortHeading):
		return p.abortMessage()
	case strings.HasPrefix(line, "Cause: "):
		p.Causes = append(p.Causes, p.take()[len("Cause: "):])
	case hasPrefix(line, "allocated by thread ", "deallocated by thread ") && len(p.Stacks) > 0:
		p.begin(tombstone.HeapStack(line[0] == 'd', numberAfter(p.take(), "thread ")))
	case strings.HasPrefix(line, "Guest thread information") && len(p.Stacks) > 0:
		p.begin(tombstone.Stack{Thread: report.Thread{ID: numberAfter(p.take(), "tid:"), Label: "translated code"}})
	case line == "java stacktrace:" && len(p.Stacks) > 0:
		p.take()
		if len(p.Stacks[len(p.Stacks)-1].Calls) > 0 {
			p.begin(tombstone.Stack{Thread: report.Thread{Label: fmt.Sprintf("Java frames of thread %d", p.Stacks[0].ID)}})
		}
	case p.ahead(-1) == "java stacktrace:" && p.followsOwnLine():
		p.Causes = append(p.Causes, p.take()) // the exception
	case strings.HasSuffix(line, " total frames") && isDigit(line[0]):
		p.promised, _, _ = cutNumber(p.take())
	case line == "backtrace:", hasPrefix(line, tombstoneDashes, "+++ +++ +++"):
		p.take()
	case isRegisterRow(line):
		p.registers()
	case isTombstoneField(line):
		p.field(p.take())
	default:
		return len(p.Stacks) > 0 && p.section(line)
	}
	return true
}

// isFresh reports whether a line cannot be the rest of the one before.
func (p *tombstoneText) isFresh(line string) bool {
	_, _, isSection := tombstoneSection(line)
	return isSection || startsTombstone(line) || isRegisterRow(line) || hasPrefix(line, tombstoneDashes, "Cause: ", "uid: ", "allocated by", "deallocated by")
}

// begin starts a stack. The first is the one that crashed.
func (p *tombstoneText) begin(s tombstone.Stack) {
	p.checkLength()
	s.Crashed, p.previous = len(p.Stacks) == 0, -1
	p.Stacks = append(p.Stacks, s)
}

func (p *tombstoneText) checkLength() {
	if len(p.Stacks) == 0 {
		return
	}
	if s := &p.Stacks[len(p.Stacks)-1]; len(s.Calls) < p.promised {
		s.End = report.EndNoMemory
		p.Problems = append(p.Problems, fmt.Sprintf("the text has only %d of the %d frames of thread %d", len(s.Calls), p.promised, s.ID))
	}
	p.promised = 0
}

// threadLine reads "pid: 1, tid: 2, name: worker  >>> process <<<". Only after dashes is it more of the same tombstone.
func (p *tombstoneText) threadLine() bool {
	if len(p.Stacks) > 0 {
		n := -1
		for n > -maxGap && (p.ahead(n) == "" || isTombstoneField(p.ahead(n))) {
			n--
		}
		if !strings.HasPrefix(p.ahead(n), tombstoneDashes) {
			return false
		}
	}
	line := p.takeWrapped(p.isFresh, func(text string) bool { return !strings.HasSuffix(text, "<<<") && strings.HasSuffix(p.peek(), "<<<") })
	before, process, _ := cutLast(line, ">>> ")
	_, name, _ := strings.Cut(before, "name: ")
	if len(p.Stacks) == 0 {
		p.PID, p.Process = numberAfter(line, "pid:"), strings.TrimSuffix(process, " <<<")
	}
	p.thread = report.Thread{ID: numberAfter(line, "tid:"), Name: strings.TrimSpace(name)}
	p.begin(tombstone.Stack{Thread: p.thread})
	return true
}

// signalLine reads "signal 6 (SIGABRT), code -6 (SI_TKILL from pid 1, uid 0), fault addr --------".
func (p *tombstoneText) signalLine() bool {
	if p.Signal != nil || p.previous >= 0 {
		return false
	}
	line := p.takeWrapped(p.isFresh, func(text string) bool { return hasPrefix(p.peek(), "addr ") || strings.HasSuffix(text, " addr") })
	p.Signal = &dump.Signal{Number: int(numberAfter(line, "signal ")), HasInfo: strings.Contains(line, "code ")}
	p.Signal.SenderPID, p.Signal.HasSender = numberAfter(line, "from pid "), strings.Contains(line, "from pid ")
	p.Signal.Code = int(numberAfter(line, "code ") - numberAfter(line, "code -"))
	// Where the text ends here, it may have been cut within the address.
	if addr := addressAfter(line, "fault addr "); addr != nil && !p.done() {
		p.Signal.Address, p.HasAddress = cpu.Addr(*addr), true
	}
	if len(p.Stacks) == 0 {
		p.begin(tombstone.Stack{})
	}
	return true
}

// abortMessage reads up to the closing quote that the next part of the tombstone follows.
func (p *tombstoneText) abortMessage() bool {
	if p.AbortMessage != "" || p.previous >= 0 {
		return false
	}
	lines := []string{p.take()[len(abortHeading):]}
	for !p.done() && !p.writerChanges() {
		next := p.peek()
		closed := strings.HasSuffix(lines[len(lines)-1], "'")
		if closed && (next == "" || isTombstoneField(next) || p.isFresh(next)) || next == "backtrace:" || hasPrefix(next, abortHeading, tombstoneStars) {
			break
		}
		lines = append(lines, p.take())
	}
	p.AbortMessage = strings.TrimSuffix(strings.Join(lines, "\n"), "'")
	return true
}

func isRegisterRow(line string) bool {
	name, rest := cutWord(line)
	value, _ := cutWord(rest)
	return name != "" && len(name) <= 3 && name[0] >= 'a' && isHexWord(value)
}

func (p *tombstoneText) registers() {
	p.Printf(tombstone.Registers, "\nthread %d (%s)", p.thread.ID, p.thread.Name)
	for isRegisterRow(p.peek()) {
		p.Printf(tombstone.Registers, "  %s", p.take())
	}
}

// isTombstoneField reports whether a line is one of the facts and notes around a tombstone's threads.
func isTombstoneField(line string) bool {
	key, value, ok := strings.Cut(line, ": ")
	return ok && (len(key) < 32 && strings.HasPrefix(value, "'") && !strings.HasPrefix(line, abortHeading) ||
		hasPrefix(line, "Cmdline: ", "Timestamp: ", "Process uptime: ", "Executable: ", "Page size: ", "Has been in ", "uid: ", "esr: ", "tagged_addr_ctrl: ",
			"pac_enabled_keys: ", "NOTE: ", "Note: ", "Extra crash detail: ", "Learn more about ", "total threads ", "dumped threads: "))
}

func (p *tombstoneText) field(line string) {
	if command, ok := strings.CutPrefix(line, "Cmdline: "); ok {
		if p.Command == "" {
			p.Command = command
		}
		return
	}
	if strings.HasPrefix(line, "ABI: '") {
		p.ABI = between(line, "'", "'")
	}
	if len(p.Stacks) <= 1 || !hasPrefix(line, "uid: ", "tagged_addr_ctrl: ", "pac_enabled_keys: ", "esr: ") {
		p.Printf(tombstone.Device, "%s", line)
	}
}

// tombstoneSection tells which section a heading starts, and whether blank lines may lie within it.
func tombstoneSection(line string) (s tombstone.Section, hasBlanks, ok bool) {
	switch {
	case line == "stack:", hasPrefix(line, "memory near ", "code around ", "Memory tags around "):
		return tombstone.Memory, false, true
	case hasPrefix(line, "memory map:", "memory map ("), line == "build id:":
		return tombstone.Maps, false, true
	case line == "open files:":
		return tombstone.OpenFiles, false, true
	case line == "logcat:", isTombstoneLog(line):
		return tombstone.Log, true, true
	default:
		return tombstone.MemoryUse, true, line == "memory info:"
	}
}

// section copies a part that is only shown, if one starts here.
func (p *tombstoneText) section(heading string) bool {
	s, hasBlanks, ok := tombstoneSection(heading)
	if !ok {
		return false
	}
	p.take()
	if s == tombstone.Memory {
		heading = fmt.Sprintf("thread %d, %s", p.thread.ID, heading)
	}
	p.Printf(s, "\n%s", heading)
	for !p.done() {
		line := p.peek()
		_, _, isNext := tombstoneSection(line)
		if isNext || p.writerChanges() && s != tombstone.Log || line == "" && !hasBlanks || hasPrefix(line, tombstoneDashes, tombstoneStars, "java stacktrace:") {
			break
		}
		// xCrash lists build ids apart from the frames.
		if file, rest, ok := strings.Cut(line, " (BuildId: "); ok && heading == "build id:" {
			p.buildIDs[file] = rest[:span(rest, isHex)]
		}
		indent := p.indent()
		p.Printf(s, "%s%s", strings.Repeat(" ", indent), p.take())
	}
	return true
}
