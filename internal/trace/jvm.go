package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// maxJVMSection is above the lines of registers and memory that older JVMs print before the stack.
const maxJVMSection = 1000

func withoutHash(line string) string { return trimLeft(strings.TrimPrefix(line, "#")) }

func isJVMSignal(line string) bool {
	return hasPrefix(line, "SIG", "EXCEPTION_") && strings.Contains(line, ") at pc=")
}

func startsJVM(line string) bool {
	line = withoutHash(line)
	return hasPrefix(line, "A fatal error has been detected by the Java", "Problematic frame:", "Current thread (0x", "Native frames:", "Java frames:") ||
		isJVMSignal(line)
}

func isJVMFrame(line string) bool {
	return len(line) > 2 && (line[1] == ' ' || line[1] == '\t') &&
		(strings.IndexByte("CVJjv", line[0]) >= 0 || line[0] == 'A' && isDigit(line[2])) // not a sentence
}

func parseJVM(c *cursor, t *Trace) {
	t.thread(report.Thread{Crashed: true})
	start, listEnd, native := c.at, -1, false
	var pc *report.Addr
	c.scan(maxJVMSection, func(raw string) bool {
		line := withoutHash(raw)
		switch {
		case strings.HasPrefix(line, "A fatal error has"):
			if c.at > start {
				return false
			}
		case isJVMSignal(line) && t.frames == 0:
			t.Fault, t.PID, pc = faultIn(line), numberAfter(line, "pid="), addressAfter(line, "pc=")
		case hasPrefix(line, "Internal Error (", "fatal error: ", "assert(", "guarantee(") && t.frames == 0:
			t.find("JVM internal error", line)
		case strings.HasPrefix(line, "siginfo:") && t.Fault != nil:
			line = c.takeWrapped(startsJVM, func(text string) bool { return strings.HasSuffix(text, ":") })
			if t.Fault.Code = faultCode(line); t.Fault.Code != "" && t.Fault.Code != "SI_KERNEL" {
				t.Fault.Address = addressAfter(strings.Replace(line, "si_addr=", "si_addr:", 1), "si_addr:")
			}
			return true
		case strings.HasPrefix(line, "Current thread (") && !native:
			t.current().Name, t.current().ID = between(line, `"`, `"`), numberAfter(line, "id=")
		case strings.HasPrefix(line, "Problematic frame:") && t.frames == 0:
			listEnd = c.at + 1
		case strings.HasPrefix(line, "Native frames:") && !native, strings.HasPrefix(line, "Java frames:"):
			c.takeWrapped(isJVMFrame, nil)
			listEnd = c.at
			native = true
			if !isJVMFrame(c.peek()) {
				return true
			}
			if line[0] == 'N' {
				t.current().Frames = nil // it starts with the problematic frame
			} else {
				t.thread(report.Thread{Label: "Java frames"})
			}
			return true
		case isJVMFrame(line) && c.at-listEnd <= 1:
			t.jvmFrame(withoutHash(c.takeWrapped(
				func(next string) bool { return next[0] == '#' || isJVMFrame(next) || startsJVM(next) },
				func(string) bool {
					return native && !strings.Contains(c.peek(), ": ") && !hasPrefix(c.peek(), "...", "[error")
				})))
			listEnd = c.at
			return true
		default:
			return false
		}
		c.take()
		return true
	})
	if first := t.Threads[0].Frames; pc != nil && len(first) > 0 && first[0].Module != "" {
		first[0].PC, first[0].HideAddress = *pc, false
	}
}

// jvmFrame reads "V [module+0x4f] name+0x1 (file:1)", "j a.B.name(I)V+0" or "J 12 c2 a.B.name(I)V (9 bytes) @ 0x4f […]".
func (t *Trace) jvmFrame(line string) {
	var f report.Frame
	kind, text := cutWord(line)
	switch kind {
	case "j", "J", "A":
		f.Kind = phrase(kind, "j=Java, interpreted|J=Java, compiled|A=Java, compiled ahead of time")
		name, _, _ := strings.Cut(text, "(")
		f.Function = name[strings.LastIndexByte(name, ' ')+1:]
		if pc := addressAfter(text, " @ "); pc != nil {
			f.PC = *pc
		}
	case "v":
		f.Function, _ = cutWord(strings.TrimPrefix(text, "~"))
		f.Internal = true
	default:
		f.PC, text, _ = cutAddress(text)
		where, rest, _ := strings.Cut(text, "]")
		if file, offset, ok := cutOffset(strings.TrimPrefix(where, "[")); ok {
			f.Module, f.Offset = t.module(file).Name, offset
		}
		if before, source, _ := cutGroup(rest); setSource(&f, source) {
			rest = before
		}
		if name, _, ok := cutLast(rest, "+0x"); ok {
			f.Function = strings.TrimSpace(name)
		}
	}
	t.add(f)
}
