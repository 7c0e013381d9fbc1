package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

func isRustPanic(line string) bool {
	return strings.HasPrefix(line, "thread '") && (strings.Contains(line, " panicked") || strings.Contains(line, " has overflowed its stack"))
}

func isRustBacktrace(line string) bool { return strings.EqualFold(line, "stack backtrace:") }

func startsRust(line string) bool {
	return isRustPanic(line) || isRustBacktrace(line) ||
		strings.HasPrefix(line, "0: ") && (strings.Contains(line, "::") || strings.HasSuffix(line, "rust_begin_unwind"))
}

func parseRust(c *cursor, t *Trace) {
	var where report.Frame
	if isRustPanic(c.peek()) {
		where = t.rustPanic(c)
	}
	previous := -1
	c.scan(maxGap, func(line string) bool {
		number, _, numbered := cutOrdinal(line)
		switch {
		case t.frames == 0 && isRustBacktrace(line), hasPrefix(line, "note: Some details", "note: run with `RUST_BACKTRACE"):
			c.take()
		case t.frames == 0 && c.ahead(-1) == "Caused by:": // An error's causes are numbered too.
			return false
		case numbered && number > previous && (number == previous+1 || t.frames > 0 && strings.Contains(line, "::")):
			previous = number
			t.rustFrame(c)
			t.numbered(number)
		case t.last() == nil || !c.lines[c.at-1].understood:
			return false
		case isRustSource(line):
			setSource(t.last(), trimLeft(c.takeWrapped(isRustLine, nil)[len("at"):]))
		case !numbered && (isRustSource(c.ahead(1)) || strings.Contains(line, "::") && !strings.Contains(line, ": ")):
			t.last().Inline = true // the rest of one physical frame has no numbers
			t.rustFrame(c)
		default:
			return false
		}
		return true
	})
	if t.frames == 0 && where.File != "" {
		t.add(where)
	}
}

func isRustSource(line string) bool { return line == "at" || strings.HasPrefix(line, "at ") }

func isRustLine(line string) bool {
	_, _, numbered := cutOrdinal(line)
	return numbered || isRustSource(line) || startsRust(line) || strings.HasPrefix(line, "note: ")
}

// rustPanic reads "thread 'main' panicked at a.rs:1:2:" with the message below it,
// or the older "thread 'main' panicked at 'message', a.rs:1:2". It returns the place.
func (t *Trace) rustPanic(c *cursor) (where report.Frame) {
	line := c.takeWrapped(isRustLine, func(text string) bool { return strings.HasSuffix(text, "panicked") })
	t.thread(report.Thread{Crashed: true, Name: between(line, "'", "'"), ID: numberAfter(line, "' (")})
	_, message, panicked := strings.Cut(line, " panicked at ")
	if !panicked {
		if strings.Contains(line, "overflowed") {
			t.find(report.StackOverflow, "A stack overflow: "+line)
		} else {
			t.find(report.RustPanic, "A Rust panic: "+line)
		}
		return where
	}
	// A message has several lines only if what Rust prints after it shows where it ends.
	lines := 0
	for lines < maxHeading && c.ahead(lines) != "" && !isRustLine(c.ahead(lines)) {
		lines++
	}
	old := strings.HasPrefix(message, "'")
	if !isRustLine(c.ahead(lines)) {
		lines = min(lines, 1)
		if old {
			lines = 0
		}
	}
	if !old {
		setSource(&where, strings.TrimSuffix(message, ":"))
		message = ""
	}
	for range lines {
		message += " " + c.take()
	}
	if text, source, ok := cutLast(message, "', "); old && ok && setSource(&where, source) {
		message = strings.TrimPrefix(text, "'")
	}
	t.find(report.RustPanic, "A Rust panic: "+trimLeft(message))
	return where
}

// rustFrame reads "12: 0x4f - name", where only the name is always there.
func (t *Trace) rustFrame(c *cursor) {
	_, text, _ := cutOrdinal(c.takeWrapped(isRustLine, func(text string) bool {
		return strings.HasSuffix(text, "-") || strings.HasSuffix(text, ":") || strings.HasPrefix(c.peek(), "- ") && !strings.Contains(text, " - ") ||
			strings.Count(text, "<") > strings.Count(text, ">")-strings.Count(text, "->")
	}))
	var f report.Frame
	f.PC, text, _ = cutAddress(text)
	if last := t.last(); last != nil && last.Inline && f.PC == 0 {
		f.PC = last.PC
	}
	if text = strings.TrimPrefix(text, "- "); text != "<unknown>" {
		f.Function = withoutCrateHashes(text)
	}
	t.addSharing(f)
}

// withoutCrateHashes turns "std[e28293b1aa0f68bd]::rt" into "std::rt".
func withoutCrateHashes(name string) string {
	parts := strings.Split(name, "[")
	for i := 1; i < len(parts); i++ {
		if n := span(parts[i], isHex); n > 8 && strings.HasPrefix(parts[i][n:], "]::") {
			parts[i] = parts[i][n+1:]
		} else {
			parts[i] = "[" + parts[i]
		}
	}
	return strings.Join(parts, "")
}
