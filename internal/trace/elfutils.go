package trace

import (
	"path"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// systemd-coredump and eu-stack both unwind with elfutils, and print frames alike.

func isCoredumpMessage(line string) bool {
	return hasPrefix(line, "Process ", "Message: Process ") && strings.Contains(line, ") of user ")
}

func isCoredumpModule(line string) bool {
	return hasPrefix(line, "Module ", "Found module ") && (strings.Contains(line, " build-id") || strings.Contains(line, " from "))
}

// isElfutilsFrame matches a number and an address that lack gdb's "in".
func isElfutilsFrame(line string) bool {
	_, rest, numbered := cutFrameNumber(line)
	_, rest, addressed := cutAddress(rest)
	word, _ := cutWord(rest)
	return numbered && addressed && word != "in"
}

func startsSystemd(line string) bool {
	return strings.HasPrefix(line, "Stack trace of thread ") || isCoredumpMessage(line) || isCoredumpModule(line) ||
		strings.HasPrefix(line, "PID: ") && strings.HasSuffix(line, ")") || isElfutilsFrame(line) && strings.Contains(line, " + 0x")
}

func parseSystemd(c *cursor, t *Trace) {
	ids := map[string]string{}
	c.scan(maxSection, func(line string) bool {
		field, value, _ := strings.Cut(line, ": ")
		switch {
		case strings.HasPrefix(line, "Stack trace of thread"):
			// The kernel puts the thread that took the signal first.
			t.thread(report.Thread{ID: numberAfter(line, "thread"), Crashed: len(t.Threads) == 0})
		case isElfutilsFrame(line):
			t.systemdFrame(c.takeFrame(isNumbered, func(text string) bool { return strings.HasSuffix(text, ")") }), ids)
			return true
		case t.frames > 0:
			return false
		case field == "PID", isCoredumpMessage(line):
			t.PID, t.Program = max(numberAfter(line, "PID:"), numberAfter(line, "Process")), between(line, "(", ")")
			if _, signal, ok := strings.Cut(line, " with signal "); ok { // "11/SEGV"
				t.Fault = faultIn(strings.Replace(signal, "/", "SIG", 1))
			}
		case field == "Signal":
			t.Fault = faultIn("SIG" + between(value, "(", ")"))
		case field == "Command Line":
			t.Command = value
		case isCoredumpModule(line):
			name, _ := cutWord(line[strings.Index(line, "odule ")+len("odule "):])
			if _, id, ok := strings.Cut(line, " with build-id"); ok {
				ids[path.Base(name)] = strings.TrimLeft(id, ": ")
			}
		default:
			return false
		}
		c.take()
		return true
	})
	t.needFrames()
}

// systemdFrame reads "#0 0x4f name (module + 0x4f)".
func (t *Trace) systemdFrame(line string, ids map[string]string) {
	var f report.Frame
	number, text, _ := cutFrameNumber(line)
	f.PC, text, _ = cutAddress(text)
	name, where, _ := cutGroup(text)
	if file, offset, _ := cutOffset(where); file != "n/a" && file != "" {
		m := t.module(file)
		m.BuildID, f.Module, f.Offset = ids[path.Base(file)], m.Name, offset
	}
	if name != "n/a" {
		f.Function = name
	}
	t.add(f)
	t.numbered(number)
}

func isEUThread(line string) bool {
	return strings.HasPrefix(line, "TID ") && strings.HasSuffix(line, ":")
}

func startsEUStack(line string) bool {
	return isEUThread(line) || strings.HasPrefix(line, "PID ") && strings.Contains(line, " - ") ||
		isElfutilsFrame(line) && len(strings.Fields(line)) > 2
}

func parseEUStack(c *cursor, t *Trace) {
	core := false
	if strings.HasPrefix(c.peek(), "PID ") {
		t.PID, core = numberAfter(c.peek(), "PID"), strings.HasSuffix(c.peek(), " core")
		c.take()
	}
	c.scan(maxGap, func(line string) bool {
		switch {
		case isEUThread(line):
			t.thread(report.Thread{ID: numberAfter(c.take(), "TID"), Crashed: core && len(t.Threads) == 0})
		case isElfutilsFrame(line):
			number, _, _ := cutFrameNumber(line)
			t.euStackFrame(c)
			t.numbered(number)
		default:
			return false
		}
		return true
	})
}

// euStackFrame reads "#0 0x4f - 1 name - module", then "[id]@0xstart+0x4e" and "file:1:2" on lines of their own.
func (t *Trace) euStackFrame(c *cursor) {
	var f report.Frame
	_, text, _ := cutFrameNumber(c.takeWrapped(isNumbered, func(text string) bool {
		return strings.HasSuffix(text, " -") || strings.HasPrefix(c.peek(), "- ")
	}))
	f.PC, text, _ = cutAddress(text)
	name, file, _ := cutLast(" "+strings.TrimPrefix(text, "- 1 "), " - ")
	if before, inside, ok := cutGroup(name); ok && file == "" && (strings.Contains(inside, ".so") || strings.HasSuffix(name, " ("+inside+")")) {
		name, file = before, inside // older systemd
	}
	if name = strings.TrimSpace(name); name != "n/a" {
		f.Function = name
	}
	var m *report.Module
	if file != "" {
		m = t.module(file)
		f.Module = m.Name
	}
	if start := addressAfter(c.peek(), "]@"); start != nil {
		if id := between(c.take(), "[", "]"); m != nil && *start <= f.PC {
			m.BuildID, f.Offset = id, f.PC-*start
		}
	}
	if !isNumbered(c.peek()) && !strings.Contains(c.peek(), ": ") && setSource(&f, c.peek()) {
		c.take()
	}
	t.addSharing(f)
}
