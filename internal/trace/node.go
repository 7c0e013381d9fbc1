package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const javaScript = "JavaScript"

// isJSError matches "TypeError: message" and "Error [CODE]: message".
func isJSError(line string) bool {
	line = strings.TrimPrefix(strings.TrimPrefix(line, "Uncaught "), "[cause]: ")
	n := span(line, isLetter)
	return (strings.HasSuffix(line[:n], "Error") || strings.HasSuffix(line[:n], "Exception")) && (n == len(line) || hasPrefix(line[n:], ":", " ["))
}

func isNodeHeading(line string) bool {
	return hasPrefix(line, "----- Native stack trace", "----- JavaScript stack trace", "==== JS stack trace", "<--- JS stacktrace", "FATAL ERROR: ")
}

func startsNode(line string) bool {
	if rest, ok := strings.CutPrefix(line, "at "); ok {
		f, _ := jsFrame(rest)
		return f.Column > 0 && !strings.HasSuffix(f.File, ".rs")
	}
	return isNodeHeading(line) || isJSError(line) || hasPrefix(line, "1: 0x", "1: node::", "1: 0000")
}

func isNodeLine(line string) bool {
	_, _, numbered := cutOrdinal(line)
	return numbered || line == "at" || strings.HasPrefix(line, "at ") || startsNode(line)
}

func parseNode(c *cursor, t *Trace) {
	thrown := isJSError(c.peek())
	if thrown {
		line := c.take()
		t.find(phrase(line, "Maximum call stack="+report.StackOverflow+"|=JavaScript exception"), line)
	}
	listed := false // numbered lines are frames only below a heading or a first frame that is plainly one
	c.scan(maxGap, func(line string) bool {
		_, _, numbered := cutOrdinal(line)
		switch {
		case isNodeHeading(line):
			if thrown || t.hasStack("native") && !strings.Contains(line, " JavaScript stack") {
				return false
			}
			listed = true
			if strings.HasPrefix(c.take(), "FATAL") {
				t.find(phrase(line, "out of memory|=Node.js fatal error"), line)
			}
			return true
		case numbered && !thrown && (listed || startsNode(line)):
			listed = true
			return t.nodeFrame(c)
		case !listed && (line == "at" || strings.HasPrefix(line, "at ")):
			start := c.at
			f, ok := jsFrame(trimLeft(c.takeWrapped(isNodeLine, func(text string) bool {
				_, whole := jsFrame(text)
				return !whole
			})[len("at"):]))
			if !ok {
				c.rewind(start)
				return false
			}
			t.addToStack(javaScript, f)
			return true
		default:
			return false
		}
	})
	for i := range t.Threads {
		t.Threads[i].Crashed = t.Threads[i].Label == "native" || len(t.Threads) == 1
	}
	t.needFrames()
}

func (t *Trace) hasStack(label string) bool { return len(t.Threads) > 0 && t.current().Label == label }

func (t *Trace) addToStack(label string, f report.Frame) {
	if !t.hasStack(label) {
		t.thread(report.Thread{Label: label})
	}
	t.add(f)
}

// jsFrame reads "name (file:1:2)" or "file:1:2".
func jsFrame(text string) (f report.Frame, ok bool) {
	text = strings.TrimPrefix(strings.TrimSuffix(text, " {"), "async ")
	f.Kind = javaScript
	name, where, named := cutGroup(text)
	if !named {
		return f, setSource(&f, text) && f.Column > 0 && !isDigit(text[0]) // not a time of day
	}
	f.Function = name
	if strings.HasPrefix(where, "eval at ") {
		_, where, _ = cutLast(where, ", ")
	}
	return f, setSource(&f, where) && f.Column > 0 || hasPrefix(where, "<anonymous>", "native", "index ", "wasm:", "node:")
}

// nodeFrame reads a numbered frame: native, as "1: 0x4f name [module]", or JavaScript.
func (t *Trace) nodeFrame(c *cursor) bool {
	start := c.at
	number, text, _ := cutOrdinal(c.takeWrapped(isNodeLine, func(text string) bool {
		return strings.HasSuffix(text, ":") || !strings.HasSuffix(text, "]") && (strings.HasSuffix(c.peek(), "]") || strings.Contains(c.peek(), "::"))
	}))
	if f, ok := jsFrame(text); ok {
		t.addToStack(javaScript, f)
		return true
	}
	var f report.Frame
	if call, _, ok := strings.Cut(text, "(this="); ok { // V8's own dump, whose arguments are values
		f.Kind = javaScript
		f.Function, _, _ = strings.Cut(call, " [")
		for part := range strings.SplitSeq(call, "[") {
			where, _, _ := strings.Cut(part, "]")
			setSource(&f, strings.Replace(where, ":~", ":", 1))
		}
		t.addToStack(javaScript, f)
		return true
	}
	if hasPrefix(text, "0x", "0000") {
		f.PC, text, _ = cutHex(text)
	}
	name, title, titled := cutLast(" "+text, " [")
	if f.PC == 0 && (!titled || strings.Contains(title, "pc: ")) || number == 1 && t.hasStack("native") {
		c.rewind(start)
		return false
	}
	if titled {
		file, _ := cutWord(strings.TrimSuffix(title, "]")) // a process's title goes on with its arguments
		f.Module = t.module(file).Name
	}
	f.Function = withoutDistance(strings.TrimSpace(name), "+")
	t.addToStack("native", f)
	t.numbered(number - 1)
	return true
}

// withoutDistance takes the decimal distance from a symbol, as in "name + 12", off its end.
func withoutDistance(text, plus string) string {
	if name, digits, _ := cutLast(text, plus); digits != "" && span(digits, isDigit) == len(digits) {
		return name
	}
	return text
}
