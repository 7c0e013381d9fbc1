package trace

import (
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// maxAppleSection is above the lines of memory regions, registers and summaries between a report's parts.
const maxAppleSection = 200

// cutAppleThread reads "Thread 1:", "Thread 1 Crashed:" or "Thread 1 name:", and returns what follows the number.
func cutAppleThread(line string) (number int, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(line, "Thread "); !ok {
		return 0, line, false
	}
	number, rest, ok = cutNumber(rest)
	return number, rest, ok && hasPrefix(rest, ":", " Crashed:", " name:")
}

// cutAppleFrame splits "3  Module Name  0x0000004f rest".
func cutAppleFrame(line string) (module string, pc report.Addr, rest string, ok bool) {
	if _, rest, ok = cutNumber(line); !ok || !hasPrefix(rest, " ", "\t") {
		return "", 0, line, false
	}
	at := strings.Index(rest, "0x")
	for at > 0 && rest[at-1] != ' ' && rest[at-1] != '\t' { // within the name
		next := strings.Index(rest[at+1:], "0x")
		at += 1 + next
		if next < 0 {
			at = -1
		}
	}
	if at < 0 {
		return "", 0, line, false
	}
	module = strings.TrimSpace(rest[:at])
	pc, rest, ok = cutAddress(rest[at:])
	return module, pc, rest, ok && module != ""
}

func startsApple(line string) bool {
	if _, _, ok := cutAppleThread(line); ok || hasPrefix(line, "Incident Identifier:", "Exception Type:", "Last Exception Backtrace:") {
		return true
	}
	_, _, rest, ok := cutAppleFrame(line)
	return ok && strings.Contains(rest, " + ") || strings.HasPrefix(line, "Process:") && strings.HasSuffix(line, "]")
}

func parseApple(c *cursor, t *Trace) {
	var images []report.Module
	name := ""
	c.scan(maxAppleSection, func(line string) bool {
		field, value, _ := strings.Cut(line, ":")
		number, rest, isThread := cutAppleThread(line)
		_, _, _, isFrame := cutAppleFrame(line)
		switch {
		case isAppleImage(line):
			addAppleImage(&images, c.takeWrapped(isAppleImage, func(text string) bool {
				return !strings.Contains(text, "> ") || !strings.HasSuffix(text, ".dylib") && strings.Contains(c.peek(), "/")
			}))
			return true
		case field == "Binary Images":
		case len(images) > 0:
			// The report may go on to repeat itself as JSON.
			return startsIPS(line) && readIPS(c, &ips{})
		case isThread && strings.HasPrefix(rest, " name:"):
			name = trimLeft(value)
		case isThread:
			t.thread(report.Thread{
				Label: "thread " + strconv.Itoa(number), Name: name + strings.TrimLeft(value, ": \t"), Crashed: strings.HasPrefix(rest, " Crashed"),
			})
			name = ""
		case hasPrefix(line, "Last Exception Backtrace", "Application Specific Backtrace"):
			t.thread(report.Thread{Label: "exception thrown"})
		case isFrame:
			t.appleFrame(c.takeWrapped(startsApple, func(text string) bool { return !strings.Contains(text, " + ") || c.peek() == "[inlined]" }))
			return true
		case len(t.Threads) > 0:
			return false
		case field == "Process":
			t.Program, _, _ = cutLast(trimLeft(value), " [")
			t.PID = numberAfter(value, "[")
		case field == "Exception Type":
			t.Fault = faultIn(value)
		case field == "Exception Codes", field == "Exception Subtype":
			t.appleCode(c.takeWrapped(startsApple, nil))
			return true
		case strings.HasPrefix(line, "*** Terminating app"):
			t.find("uncaught Objective-C exception", line)
		case field != "Incident Identifier":
			return false
		}
		c.take()
		return true
	})
	t.place(images)
}

// appleCode reads "KERN_INVALID_ADDRESS at 0x8".
func (t *Trace) appleCode(text string) {
	if code := faultCode(text); code != "" && t.Fault != nil {
		t.Fault.Code, t.Fault.Address = code, addressAfter(text, " at ")
	}
}

// appleFrame reads a frame that ends "name + 12 (file:1) [inlined]" or "0xbase + 12".
func (t *Trace) appleFrame(line string) {
	var f report.Frame
	module, pc, text, _ := cutAppleFrame(line)
	text, f.Inline = strings.CutSuffix(text, " [inlined]")
	if before, source, _ := cutGroup(text); setSource(&f, source) {
		text = before
	}
	f.PC = pc
	if module != "???" {
		f.Module = t.module(module).Name
	}
	name := withoutDistance(text, " + ")
	if base, _, ok := cutAddress(name); ok {
		if base != 0 && base <= pc {
			f.Offset = pc - base
		}
	} else if name != "???" {
		f.Function = name
	}
	t.add(f)
	number, _, _ := cutNumber(line)
	t.numbered(number)
}

func isAppleImage(line string) bool {
	_, rest, ok := cutAddress(line)
	return ok && strings.HasPrefix(rest, "-")
}

// addAppleImage reads "0xfirst - 0xlast name … <uuid> path" into the images.
func addAppleImage(images *[]report.Module, line string) {
	start, rest, _ := cutAddress(line)
	last, rest, ok := cutAddress(trimLeft(strings.TrimPrefix(rest, "-")))
	if _, file, _ := strings.Cut(rest, "> "); ok && start != 0 && file != "" {
		*images = append(*images, appleImage(trimLeft(file), between(rest, "<", ">"), start, last+1))
	}
}

func appleImage(file, uuid string, start, end report.Addr) report.Module {
	return report.Module{Path: file, BuildID: strings.ToLower(strings.ReplaceAll(uuid, "-", "")), Start: start, End: end}
}
