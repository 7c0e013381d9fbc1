package trace

import (
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	// maxPieces is the most lines that one wrapped line is put together from.
	maxPieces = 64
	// maxGap is the most foreign lines that may interrupt a trace.
	maxGap = 8
	// linesPerPause is how often the host gets a turn.
	linesPerPause = 4096
)

// line is a line as its tool printed it, without white space at either end.
type line struct {
	text string
	// number is the line of the original text that it starts on, from 1.
	number int32
	// source tells apart the processes that wrote to one log.
	source     uint16
	indent     uint8
	understood bool
}

// cursor moves through cleaned lines, and keeps track of those that were understood.
type cursor struct {
	lines []line
	at    int
	ticks int
	// values is about how many arguments, locals and members have been read.
	values int
	pause  func() error
	err    error
	// barren is how far each format has read without finding a trace. Trying again short of that would take quadratic time.
	barren []int
}

// tick counts a step of work, and reports whether to go on.
func (c *cursor) tick() bool {
	c.ticks++
	if c.ticks%linesPerPause == 0 && c.err == nil {
		c.err = c.pause()
	}
	return c.err == nil
}

// withValues counts the values in a text before they are read, and returns the text. Past the limit it returns "".
func (c *cursor) withValues(text string, commas int) string {
	c.values += 1 + commas
	if c.values > maxValues {
		c.err = errPastLimit(maxValues, "values")
		return ""
	}
	return text
}

func (c *cursor) done() bool { return c.at >= len(c.lines) || c.err != nil }

// peek returns the current line, or "" at the end.
func (c *cursor) peek() string { return c.ahead(0) }

// ahead returns the line n after the current one (before it, if n is negative), or "".
func (c *cursor) ahead(n int) string {
	if i := c.at + n; i >= 0 && i < len(c.lines) && c.err == nil {
		return c.lines[i].text
	}
	return ""
}

// indent returns the current line's indent. Pastes lose indents, so it is only a hint.
func (c *cursor) indent() int {
	if c.done() {
		return 0
	}
	return int(c.lines[c.at].indent)
}

// take returns the current line, marks it as understood and moves on.
func (c *cursor) take() string {
	text := c.peek()
	if !c.done() {
		c.lines[c.at].understood = true
		c.skip()
	}
	return text
}

// skip moves on from a line that was not understood.
func (c *cursor) skip() {
	c.tick()
	c.at = min(c.at+1, len(c.lines))
}

// rewind goes back to an earlier value of c.at.
func (c *cursor) rewind(to int) {
	for ; c.at > to; c.at-- {
		c.lines[c.at-1].understood = false
	}
}

// seek moves to the next line that is wanted, over blank lines and at most
// maxGap others. If there is none, it stays and returns false.
func (c *cursor) seek(wanted func(line string) bool) bool {
	for n, foreign := 0, 0; foreign <= maxGap && n <= maxPieces; n++ {
		switch text := c.ahead(n); {
		case text == "":
		case wanted(text):
			c.at += n
			return true
		default:
			foreign++
		}
	}
	return false
}

// takeWrapped is take for a line that may have been wrapped at spaces. It joins
// the next line on while a bracket is open, while the text ends or the next line
// starts as only a part of a frame can, or while short (which may be nil) says
// that the text lacks something. A blank line, or one that fresh accepts, is never joined.
func (c *cursor) takeWrapped(fresh, short func(string) bool) string {
	text := c.take()
	for range maxPieces {
		next := c.peek()
		if next == "" || c.writerChanges() || fresh(next) || len(text) > maxJoined || !dangles(text) && !continues(next) && (short == nil || !short(text)) {
			break
		}
		text += " " + c.take()
	}
	return text
}

// writerChanges reports whether the current line is the first of another writer to the log.
func (c *cursor) writerChanges() bool {
	return c.at > 0 && !c.done() && c.lines[c.at].source != c.lines[c.at-1].source && c.lines[c.at].source != 0 && c.lines[c.at-1].source != 0
}

// maxJoined is the length past which a line is taken not to have been wrapped.
const maxJoined = 16 << 10

// dangles reports whether a frame's line cannot end as text does.
func dangles(text string) bool {
	switch text[strings.LastIndexByte(text, ' ')+1:] {
	case "in", "at", "from", "+", "by":
		return true
	}
	return strings.HasSuffix(text, ",") || strings.Count(text, "(") > strings.Count(text, ")") ||
		strings.Count(text, "[") > strings.Count(text, "]")
}

// continues reports whether a line can only be the rest of a frame's line.
func continues(text string) bool {
	return text[0] == '(' && !hasPrefix(text, "(gdb)", "(lldb)") || hasPrefix(text, "[0x", "+ ", "+0x")
}

// unread returns the runs of original lines that hold something not understood.
func (c *cursor) unread() []report.Lines {
	var numbers []int
	for i := range c.lines {
		if l := &c.lines[i]; !l.understood && l.text != "" {
			numbers = append(numbers, int(l.number))
		}
	}
	slices.Sort(numbers)
	var runs []report.Lines
	for _, number := range numbers {
		if n := len(runs) - 1; n >= 0 && number <= runs[n].Last+1 {
			runs[n].Last = number
		} else {
			runs = append(runs, report.Lines{First: number, Last: number})
		}
	}
	return runs
}
