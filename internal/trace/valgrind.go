package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// valgrindError returns the kind of error that a line announces, or "".
func valgrindError(line string) string {
	if !hasPrefix(line, "Invalid ", "Mismatched free", "Conditional jump", "Use of uninit", "Syscall param", "Source and dest",
		"Jump to the invalid", "Possible data race", "Process terminating") && (!strings.Contains(line, " blocks are ") || !isDigit(line[0])) {
		return ""
	}
	return phrase(line, "Invalid read=invalid read|Invalid write=invalid write|Invalid free=invalid free|Mismatched free=mismatched free|"+
		"Conditional jump=uninitialised value|uninitialised=uninitialised value|Syscall param=bad argument to a system call|"+
		"Source and dest=overlapping copy|Jump to=jump to an address that is not code|data race|Process terminating=fatal signal|"+
		" lost=memory leak|still reachable")
}

func isValgrindFrame(line string) bool {
	if !hasPrefix(line, "at 0x", "by 0x") {
		return false
	}
	_, rest, _ := cutHex(line[len("at "):])
	return strings.HasPrefix(rest, ":")
}

func endsValgrindFrame(text string) bool {
	_, where, _ := cutGroup(text)
	return endsInSource(where) || strings.HasPrefix(where, "in ") || strings.HasSuffix(text, "???")
}

func startsValgrind(line string) bool { return isValgrindFrame(line) || valgrindError(line) != "" }

// parseValgrind reads one error with its stacks.
func parseValgrind(c *cursor, t *Trace) {
	kind := valgrindError(c.peek())
	if kind != "" {
		first := c.takeWrapped(startsValgrind, func(text string) bool { return kind == "fatal signal" && !strings.Contains(text, "(SIG") })
		if t.Fault = faultIn(first); t.Fault == nil {
			t.find(kind, "Valgrind: "+first)
		}
	}
	c.scan(maxGap, func(line string) bool {
		switch {
		case t.Fault != nil && t.frames == 0 && strings.Contains(line, " at address 0x"):
			t.Fault.Address = addressAfter(c.take(), " at address ")
		case strings.HasPrefix(line, "Address 0x") && strings.Contains(line, " is not stack'd"):
			t.find("where the address lies", c.take())
		case isValgrindFrame(line):
			if t.frames == 0 {
				t.thread(report.Thread{Crashed: true, Label: kind})
			} else if line[0] == 'a' && !t.valgrindStack(c) {
				return false
			}
			t.valgrindFrame(c.takeFrame(startsValgrind, endsValgrindFrame))
		default:
			return false
		}
		return true
	})
	t.needFrames()
}

// valgrindStack starts a further stack of the same error, if the lines before it announce one.
func (t *Trace) valgrindStack(c *cursor) bool {
	heading, lines := c.heading(t.Line)
	label := phrase(heading, "free'd=freed|alloc'd=allocated|value was created=value created|conflicts with=conflicting access")
	if label == "" {
		return false
	}
	understand(lines)
	if strings.HasPrefix(heading, "Address 0x") {
		t.find("where the address lies", heading)
	}
	t.thread(report.Thread{Label: label})
	return true
}

// valgrindFrame reads "by 0x4F: name (file:1)" or "by 0x4F: name (in module)".
func (t *Trace) valgrindFrame(line string) {
	var f report.Frame
	f.PC, line, _ = cutHex(line[len("at "):])
	name, where, _ := cutGroup(line)
	if file, ok := strings.CutPrefix(where, "in "); ok {
		f.Module = t.module(file).Name
	} else if !setSource(&f, where) {
		name = line
	}
	if name = trimLeft(strings.TrimPrefix(name, ":")); name != "???" {
		f.Function = name
	}
	t.addSharing(f)
}
