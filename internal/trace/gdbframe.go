package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	signalFrame = report.SignalFrameName
	// maxGroupsInName is how many parentheses within a name are tried as the start of the arguments.
	maxGroupsInName = 256
)

// gdbLine is a frame's line taken apart: #1 0x10 in name (arguments) at file:line.
type gdbLine struct {
	number                         int
	pc                             report.Addr
	hasPC                          bool
	name, arguments, place, marked string
	// whole is set when nothing is missing from the line.
	whole bool
}

func isNumbered(text string) bool {
	_, _, ok := cutFrameNumber(text)
	return ok
}

func splitGDBLine(text string) (l gdbLine) {
	l.number, text, _ = cutFrameNumber(text)
	if pc, rest, ok := cutAddress(text); ok {
		if text, l.hasPC = strings.CutPrefix(rest+" ", "in "); !l.hasPC {
			return l
		}
		if l.pc, text = pc, strings.TrimSpace(text); strings.HasPrefix(text, "()") { // A frame filter leaves "??" out.
			text = "?? " + text
		}
	}
	if open, closed := strings.CutSuffix(text, "]"); closed {
		if before, mark, ok := cutLast(open, " ["); ok && !strings.ContainsAny(mark, `"()`) {
			text, l.marked = before, mark
		}
	}
	if text == signalFrame || text == "<function called from gdb>" {
		l.name, l.whole = text, true
		return l
	}
	for from, tries := 0, 0; ; tries++ {
		i := strings.Index(text[from:], " (")
		if i < 0 || tries > maxGroupsInName {
			// Of a line that was cut, keep no more than can be a name.
			l.name = text[:span(text, func(b byte) bool { return b != '"' && b != '=' && b != ' ' })]
			return l
		}
		from += i + len(" (")
		inside := trimLeft(text[from:])
		if !hasPrefix(inside, ")", "...)", "<error ") && argumentName(inside) == "" {
			continue
		}
		end := closingParenthesis(inside)
		l.name, l.arguments, l.place = strings.TrimSpace(text[:from-len(" (")]), inside[:end], trimLeft(inside[min(end+1, len(inside)):])
		if l.place == "" || hasPrefix(l.place+" ", "at ", "from ") || argumentName(inside) != "" {
			l.place = usualPlace(l.place)
			l.whole = end < len(inside) && (l.place == "" || strings.HasPrefix(l.place, "from ") || endsInSource(l.place))
			return l
		}
		l.arguments, l.place = "", "" // a function type within the name
	}
}

// usualPlace drops someone's remark after "at file:line", and spells "at library",
// which gdb prints once a Python frame filter is loaded, as "from library".
func usualPlace(place string) string {
	where, ok := strings.CutPrefix(place, "at ")
	if !ok || endsInSource(where) {
		return place
	}
	word, _ := cutWord(trimLeft(where))
	switch {
	case endsInSource(word):
		return "at " + word
	case phrase(where+" ", ".so |.so.|.dll |.dylib |.node ") != "":
		return "from " + where
	default:
		return place
	}
}

// closingParenthesis returns the index of the one that closes a list, or the length of text.
func closingParenthesis(text string) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"', '\'':
			i += max(literalLength(text[i:])-1, 0)
		case '(':
			depth++
		case ')':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return len(text)
}

// frame makes a frame of the line, adding its module to the trace.
func (l *gdbLine) frame(t *Trace) report.Frame {
	f := report.Frame{PC: l.pc, HideAddress: !l.hasPC && l.name != signalFrame, Function: l.name, Signal: l.name == signalFrame}
	if trust := report.Trust(l.marked); trust.Guessed() {
		f.Trust = trust
	}
	f.Args = parseArguments(l.arguments)
	if source, ok := strings.CutPrefix(l.place, "at "); ok {
		setSource(&f, trimLeft(source))
	}
	library, inLibrary := strings.CutPrefix(l.place, "from ")
	if name, offset, ok := cutOffset(l.name); ok { // btfull's own line for a file that it lacks
		f.Function, f.Offset = "", offset
		if !inLibrary {
			library, inLibrary = name, true
		}
	}
	if i := strings.LastIndex(library, ".so"); inLibrary && i >= 0 && !strings.Contains(library[i:], "/") {
		end, _ := cutWord(library[i:]) // What follows is someone's remark.
		library = library[:i] + end
	}
	if inLibrary {
		f.Module = t.module(strings.TrimPrefix(trimLeft(library), "target:")).Name
	}
	if f.Function == "??" {
		f.Function = ""
	}
	if f.File != "" || len(f.Args) > 0 {
		f.Function, f.Signature = cutSignature(f.Function)
	}
	return f
}

// cutSignature splits "f(int) const [clone .cold]" after the name.
func cutSignature(function string) (name, signature string) {
	name, _, _ = strings.Cut(function, " [clone ")
	name = strings.TrimSuffix(strings.TrimRight(name, " &"), " const")
	name, _, ok := cutGroup(name)
	if !ok || name == "" || strings.HasSuffix(name, "operator") || !strings.HasPrefix(function, name) {
		return function, ""
	}
	return name, function[len(name):]
}

// nesting follows brackets and strings from one line to the next.
type nesting struct {
	depth, commas int
	inString      bool
}

func (n *nesting) open() bool { return n.depth > 0 || n.inString }

func (n *nesting) read(text string) {
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			n.inString = !n.inString
		case n.inString:
			if b == '\\' {
				i++
			}
		case b == '\'':
			i += max(literalLength(text[i:])-1, 0)
		case b == ',':
			n.commas++
		case b == '(' || b == '{':
			n.depth++
		case b == ')' || b == '}':
			n.depth--
		}
	}
}

// takeBalanced takes a line, and as many more as it takes to close its brackets and strings.
func takeBalanced(c *cursor) string {
	var n nesting
	piece := c.take()
	n.read(piece)
	if !n.open() {
		return c.withValues(piece, n.commas)
	}
	var b strings.Builder
	for b.WriteString(piece); n.open(); n.read(piece) {
		if c.peek() == "" && c.ahead(1) != "" && !endsGDBEntry(c.ahead(1)) && strings.HasSuffix(piece, ",") {
			c.skip()
		}
		next := c.peek()
		// A value that was cut off ends where the next variable starts.
		wasCut := !n.inString && localName(next) != "" && !strings.ContainsAny(piece[len(piece)-1:], ",{(=:") && !strings.HasSuffix(piece, "static")
		if next == "" || endsGDBEntry(next) || wasCut {
			break
		}
		if n.inString || !strings.ContainsAny(piece[len(piece)-1:], "({") && next[0] != '}' {
			b.WriteByte(' ')
		}
		piece = c.take()
		b.WriteString(piece)
	}
	return c.withValues(b.String(), n.commas)
}

func endsGDBEntry(text string) bool {
	return isNumbered(text) || isGDBThread(text) || hasPrefix(text, "(gdb)", "No locals.", "No symbol table", "Backtrace stopped")
}

// localName returns the name in a line such as "count = 3", or "".
func localName(text string) string {
	n := span(text, isNameByte)
	if rest := text[n:]; n == 0 || isDigit(text[0]) || rest != " =" && !strings.HasPrefix(rest, " = ") {
		return ""
	}
	return text[:n]
}

// takeGDBLine takes a frame's line with those it was wrapped onto. Lines are
// joined on only if they complete it, so that no prose ends up in a name or path.
func takeGDBLine(c *cursor) gdbLine {
	text := takeBalanced(c)
	best, end := splitGDBLine(text), c.at
	for l, pieces := best, 0; pieces < maxPieces && len(text) < maxJoined; pieces++ {
		next := c.peek()
		if next == "" || endsGDBEntry(next) || localName(next) != "" {
			break
		}
		// A name may end in "()" too, as if it were the arguments.
		if l.whole && (l.place != "" || !hasPrefix(next+" ", "at ", "from ", "() ")) && !isMark(next) {
			break
		}
		text += " " + takeBalanced(c)
		l = splitGDBLine(text)
		if l.whole && !strings.Contains(l.name, `"`) && !strings.Contains(l.place, ", ") &&
			(!strings.HasPrefix(l.place, "from ") || strings.ContainsAny(l.place, "/\\") || strings.Contains(l.place, ".so")) {
			best, end = l, c.at
		}
	}
	c.rewind(end)
	return best
}

func isMark(text string) bool { return report.Trust(strings.Trim(text, "[]")).Guessed() }

// takeLocal takes a variable of "bt full" with the lines that its value runs on to.
func takeLocal(c *cursor) report.Value {
	text := takeBalanced(c)
	for range maxPieces {
		next := c.peek()
		if next == "" || endsGDBEntry(next) || localName(next) != "" || isWrappedLocal(c) {
			break
		}
		unfinished := strings.ContainsAny(text[len(text)-1:], ",=:") || strings.LastIndexByte(text, '<') > strings.LastIndexByte(text, '>')
		if !unfinished && !strings.ContainsAny(next[:1], `"'<{=`) && !strings.Contains(next, "= {") && localName(c.ahead(1)) == "" && !isNumbered(c.ahead(1)) {
			break
		}
		text += " " + takeBalanced(c)
	}
	name, value, _ := strings.Cut(text, " =")
	return parseValue(name, trimLeft(value))
}

// isWrappedLocal reports whether the line is a variable's name, with the equals sign on the next.
func isWrappedLocal(c *cursor) bool {
	text := c.peek()
	return text != "" && !isDigit(text[0]) && span(text, isNameByte) == len(text) && strings.HasPrefix(c.ahead(1), "= ")
}
