package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// cutLLDB reads the start of "* thread #1" or "frame #0", whose star is optional.
func cutLLDB(line, word string) (number int, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(strings.TrimPrefix(line, "* "), word); !ok {
		return 0, line, false
	}
	return cutNumber(rest)
}

func startsLLDB(line string) bool {
	return hasPrefix(strings.TrimPrefix(line, "* "), "thread #", "frame #")
}

func parseLLDB(c *cursor, t *Trace) {
	next := 0 // the least number that the next frame can have
	c.scan(maxSection, func(line string) bool {
		if number, _, ok := cutLLDB(line, "thread #"); ok {
			if len(t.Threads) > 0 && number <= t.current().Number {
				if len(t.Threads[0].Frames) > 1 || len(t.current().Frames) > 1 {
					return false
				}
				// A stop shows one frame of each stopped thread, and a backtrace then starts again.
				t.Threads, t.Fault = nil, nil
			}
			next = 0
			t.lldbThread(number, c.takeWrapped(startsLLDB, func(string) bool { return strings.Contains(c.peek(), "= ") || strings.Contains(c.peek(), "address") }))
			return true
		}
		number, _, ok := cutLLDB(line, "frame #")
		if !ok {
			return false
		}
		if number < next && startsLLDB(c.ahead(1)) {
			if next > 1 {
				return false
			}
			t.current().Frames, next = nil, 0
		}
		_, text, _ := cutLLDB(c.takeWrapped(startsLLDB, func(text string) bool {
			return hasPrefix(c.peek(), "at ", "[opt]", "[inlined]") || c.peek() == "at" ||
				!strings.Contains(text, "`") && strings.Contains(c.peek(), "`") ||
				strings.HasSuffix(text, "[inlined]") && !strings.Contains(text, " at ")
		}), "frame #")
		if number >= next { // else it is shown again, with its source or disassembly
			next = number + 1
			t.lldbFrame(c.withValues(trimLeft(strings.TrimPrefix(text, ":")), strings.Count(text, ",")))
			t.numbered(number)
		}
		return true
	})
}

func (t *Trace) lldbThread(number int, line string) {
	thread := report.Thread{Number: number, Name: between(line, "name = '", "'"), ID: numberAfter(line, "tid = ")}
	if id := addressAfter(line, "tid = 0x"); id != nil {
		thread.ID = int64(*id)
	}
	_, reason, _ := strings.Cut(line, "stop reason = ")
	if fault := faultIn(reason); fault != nil && t.Fault == nil {
		if fault.Address = addressAfter(reason, "fault address:"); fault.Address == nil {
			fault.Address = addressAfter(strings.Replace(reason, "EXC_I386_GPFLT, address=", "", 1), "address=")
		}
		t.Fault, thread.Crashed = fault, true
	}
	t.thread(thread)
}

// lldbFrame reads "0x4f module`outer [inlined] name(a=1) + 12 at file:1:2 [opt]".
func (t *Trace) lldbFrame(text string) {
	var f report.Frame
	f.PC, text, _ = cutAddress(text)
	if file, rest, named := strings.Cut(text, "`"); named {
		f.Module, text = t.module(file).Name, rest
	}
	for _, mark := range []string{" [artificial]", " [inlined]", " [opt]", " [inlined]"} {
		var marked bool
		text, marked = strings.CutSuffix(text, mark)
		f.Inline = f.Inline || marked && mark == " [inlined]"
	}
	if before, source, ok := cutLast(text, " at "); ok && !strings.Contains(source, `"`) && setSource(&f, source) {
		text = before
	}
	text = withoutDistance(text, " + ")
	// The arguments are sought from the left, because their values may hold anything.
	for i := range len(text) {
		if text[i] == '(' && lldbArgumentName(text[i+1:]) != "" {
			text, f.Args = text[:i], lldbArguments(strings.TrimSuffix(text[i+1:], ")"))
			break
		}
	}
	if _, inner, ok := cutLast(text, " [inlined] "); ok {
		text, f.Inline = inner, true
	}
	if !strings.HasPrefix(text, "___lldb_unnamed_symbol") {
		f.Function = text
	}
	t.add(f)
}

// lldbArgumentName returns the name if text starts with "name=".
func lldbArgumentName(text string) string {
	n := span(text, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' || b == '$' || b == '.' })
	if hasPrefix(text, "=", "(null)=") {
		return "?"
	}
	if strings.HasPrefix(text[n:], "=") {
		return text[:n]
	}
	return ""
}

func lldbArguments(text string) (args []report.Value) {
	start, depth, quoted := 0, 0, false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text), !quoted && depth == 0 && strings.HasPrefix(text[i:], ", ") && lldbArgumentName(text[i+2:]) != "":
			name, value, _ := strings.Cut(text[start:i], "=")
			args, start = append(args, report.Value{Name: name, Text: value}), i+2
		case text[i] == '\\' && i+1 < len(text):
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && text[i] == '(':
			depth++
		case !quoted && text[i] == ')':
			depth--
		}
	}
	return args
}
