package trace

import (
	"math"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
)

// ancestor labels the stacks that GODEBUG=tracebackancestors adds.
const ancestor = "ancestor goroutine "

func isGoroutine(line string) bool {
	rest, ok := strings.CutPrefix(line, "goroutine ")
	return ok && rest != "" && isDigit(rest[0]) && (strings.Contains(rest, " [") || strings.Contains(rest, " gp="))
}

func isGoFailure(line string) bool {
	return hasPrefix(line, "panic: ", "fatal error: ", "SIGQUIT: ", "SIGSEGV: ", "SIGABRT: ", "SIGBUS: ", "SIGILL: ", "SIGTRAP: ")
}

func startsGo(line string) bool { return isGoroutine(line) || isGoFailure(line) }

func parseGo(c *cursor, t *Trace) {
	seen, failed := map[int]bool{}, false
	c.scan(maxSection, func(line string) bool {
		switch {
		case isGoroutine(line):
			id, _, _ := cutNumber(line[len("goroutine "):])
			if id != 0 && seen[id] { // the next dump
				return false
			}
			seen[id] = true
			// Goroutine 0 is a thread's own stack, which works for the next one listed.
			t.goroutine(c, id, failed && id != 0)
			failed = failed && id == 0
		case line == "runtime stack:":
			c.take()
			t.thread(report.Thread{Label: "runtime stack"})
		case strings.HasPrefix(line, "[originating from goroutine "):
			t.thread(report.Thread{Label: ancestor + strconv.FormatInt(numberAfter(c.take(), "goroutine "), 10)})
		case len(t.Threads) > 0:
			return t.goFrame(c, line)
		case isGoFailure(line):
			failed = true
			t.goFailure(c.take())
		case hasPrefix(line, "[signal ", "PC=0x"):
			line = c.takeWrapped(startsGo, nil)
			if fault := faultIn(line); fault != nil {
				t.Fault = fault
			}
			if t.Fault != nil && isFaultCode(line) {
				t.Fault.Address = addressAfter(line, "addr=")
			}
		default:
			return false
		}
		return true
	})
	t.needFrames()
}

// isFaultCode reports whether a signal's code says that it has an address. Go prints one in any case.
func isFaultCode(line string) bool {
	_, digits, _ := strings.Cut(line, "code=")
	digits, _ = cutWord(digits)
	code, _ := strconv.ParseUint(digits, 0, 64)
	return 0 < code && code < dump.CodeKernel
}

func (t *Trace) goFailure(line string) {
	switch before, message, _ := strings.Cut(line, ": "); before {
	case "panic":
		t.find(report.GoPanic, "A Go panic: "+message)
	case "fatal error":
		kind := phrase(message, "deadlock="+report.Deadlock+"|stack overflow="+report.StackOverflow+"|="+report.GoFatal)
		t.find(kind, "The Go runtime stopped with a fatal error: "+message)
	default:
		t.Fault = faultIn(before)
	}
}

// goroutine reads "goroutine 7 [chan receive, 2 minutes]:".
func (t *Trace) goroutine(c *cursor, id int, crashed bool) {
	line := c.takeWrapped(isGoroutine, func(text string) bool { return !strings.Contains(text, "[") && strings.Contains(c.peek(), "[") })
	label := len("goroutine ")
	label += span(line[label:], isDigit)
	state, _, _ := strings.Cut(between(line, "[", "]"), " labels:") // the program's own words
	t.thread(report.Thread{ID: int64(id), Label: line[:label], State: state, Crashed: crashed})
}

// isGoSource reports whether a line is the second of a frame, even if its end was cut off.
func isGoSource(line string) bool {
	if hasPrefix(line, "/", "./", "pc=0x") {
		return true
	}
	word, rest := cutWord(line)
	return endsInSource(word) && !isDigit(word[0]) && (rest == "" || hasPrefix(rest, "+", "fp=", "pc="))
}

// cutGoCall splits "pkg.(*T).name(0x1, {0x2})", whose end may be cut off.
func cutGoCall(line string) (name, args string, ok bool) {
	open := strings.LastIndexByte(line, '(')
	if open < 1 || line[open-1] == '.' || strings.IndexByte(line[:open], ' ') >= 0 {
		return line, "", false
	}
	args = strings.TrimSuffix(line[open+1:], ")")
	return line[:open], args, args == "" || hasPrefix(args, "0", "{", ".", "_")
}

// goFrame reads a call and the line below it, and reports whether they were there.
func (t *Trace) goFrame(c *cursor, line string) bool {
	var f report.Frame
	name, args, isCall := cutGoCall(line)
	switch {
	case isCall && strings.HasSuffix(line, ")"):
		c.take()
	case isCall:
		name, args, _ = cutGoCall(c.takeWrapped(func(next string) bool { return !hasPrefix(next, "0x", "{", "...", "_") }, nil))
	case strings.HasPrefix(line, "created by"):
		line = c.takeWrapped(isGoSource, func(string) bool { return hasPrefix(c.peek(), "in ", "goroutine") && !isGoroutine(c.peek()) })
		name, _ = cutWord(trimLeft(line[len("created by"):]))
		f.Kind = "started this goroutine"
	case strings.HasPrefix(line, "...") && strings.HasSuffix(line, " frames elided..."):
		thread := t.current()
		if count, _, ok := cutNumber(line[len("..."):]); ok {
			thread.State += ", " + strconv.Itoa(count) + " frames elided"
			t.skipped += min(count, math.MaxInt32)
		} else {
			thread.End = report.EndFrameLimit
		}
		c.take()
		return true
	case line == "non-Go function":
		name = ""
		c.take()
	case !strings.Contains(line, " ") && !isGoSource(line) && isGoSource(c.ahead(1)) && c.lines[c.at-1].understood: // C, or cut short
		name, args = c.take(), ""
	default:
		return false
	}
	// An ancestor's calls all lack their arguments, as inlined ones do.
	f.Function, f.Inline = name, args == "..." && !strings.HasPrefix(t.current().Label, ancestor)
	if args != "" && args != "..." {
		f.Args = []report.Value{{Name: "words", Text: args}}
	}
	if c.peek() == "" && isGoSource(c.ahead(1)) { // a paste with doubled line ends
		c.skip()
	}
	if source := c.peek(); isGoSource(source) || strings.Contains(source, ".go:") && strings.Contains(source, " +0x") {
		goSource(c, &f)
	}
	t.add(f)
	return true
}

// goSource reads "file.go:12 +0x1f fp=0x1 sp=0x2 pc=0x3".
func goSource(c *cursor, f *report.Frame) {
	text := c.take()
	for n := 0; n < maxHeading && hasPrefix(c.peek(), "+0x", "fp=0x", "sp=0x", "pc=0x"); n++ {
		text += " " + c.take()
	}
	colon := strings.LastIndexByte(text, ':')
	rest, pc, _ := strings.Cut(text[colon+1:], "pc=")
	f.PC, _, _ = cutHex(pc)
	if colon > 0 {
		f.File = text[:colon]
		f.Line, _, _ = cutNumber(rest)
	} else {
		f.File = strings.TrimSpace(rest)
	}
}
