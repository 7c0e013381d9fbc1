package trace

import (
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const sanitizerStacks = "Direct leak=direct leak|Indirect leak=indirect leak|freed by=freed|previously allocated|allocated by=allocated|" +
	"Previous write=previous write|Previous read=previous read|Previous atomic write=previous atomic write|Previous atomic read=previous atomic read|" +
	"Atomic write=atomic write|Atomic read=atomic read|WRITE=write|READ=read|Write of=write|Read of=read|" +
	"heap block=allocated|file descriptor=file descriptor created|previously acquired=mutex previously acquired|acquired here=mutex acquired|" +
	"Mutex=mutex created|synchronized via sleep|in frame=frame that holds the address|stored to memory=value stored|" +
	"value was created=value created|created by=created"

// sanitizerError splits "==12==ERROR: AddressSanitizer: SEGV on…", and UBSan's "a.c:1:2: runtime error: …".
func sanitizerError(line string) (tool, message string) {
	if strings.HasPrefix(line, "==") {
		line = strings.TrimLeft(line, "=0123456789 ")
	}
	if hasPrefix(line, "ERROR: ", "WARNING: ") {
		_, line = cutWord(line)
		tool, message = cutWord(line)
		tool = strings.TrimSuffix(tool, ":")
		if strings.HasSuffix(tool, "Sanitizer") || tool == "libFuzzer" {
			return tool, message
		}
	} else if where, _, ok := strings.Cut(line, ": runtime error:"); ok && endsInSource(where) && !strings.Contains(where, " ") {
		return "UndefinedBehaviorSanitizer", line
	}
	return "", ""
}

func startsSanitizer(line string) bool {
	if _, rest, ok := cutFrameNumber(line); ok {
		// gdb puts "at" before a file, and systemd puts spaces around "+".
		rest, _ = cutBuildID(rest)
		before, _, _ := cutLast(rest, " ")
		return endsSanitizerFrame(rest) && !dangles(rest) && !dangles(before) && !strings.Contains(rest, " + 0x") &&
			!strings.Contains(rest, "=") && !strings.HasPrefix(rest, "pc ")
	}
	tool, _ := sanitizerError(line)
	return tool != "" || hasPrefix(line, "Direct leak of ", "Indirect leak of ")
}

func isSanitizerLine(line string) bool { return isNumbered(line) || hasPrefix(line, "SUMMARY: ", "==") }

func endsSanitizerFrame(text string) bool {
	text, _ = cutBuildID(text)
	_, inside, _ := cutGroup(text)
	_, _, ok := cutOffset(inside)
	return ok || inside == "<unknown module>" || endsInSource(text)
}

func parseSanitizer(c *cursor, t *Trace) {
	tool, message := sanitizerError(c.peek())
	if tool != "" {
		first := c.takeWrapped(isSanitizerLine, func(text string) bool { return strings.HasSuffix(text, ":") || strings.HasSuffix(text, " address") })
		_, message = sanitizerError(first)
		t.Tool, t.PID = tool, max(numberAfter(first, "=="), numberAfter(first, "(pid="))
		t.sanitizerFinding(message)
	}
	ended, previous := false, 0
	c.scan(maxSection, func(line string) bool {
		number, _, isFrame := cutFrameNumber(line)
		switch {
		case ended:
			return false
		case strings.HasPrefix(line, "SUMMARY: "):
			ended = true
			c.take()
			if strings.Contains(line, " leaked in ") && len(t.Findings) > 0 {
				t.Findings[0].Text += ": " + line[strings.LastIndex(line, ": ")+len(": "):]
			}
		case isFrame:
			if t.frames == 0 || number <= previous {
				t.sanitizerStack(c)
			}
			previous = number
			t.sanitizerFrame(c.takeFrame(isSanitizerLine, endsSanitizerFrame))
			t.numbered(number)
		default:
			// The heading of a leak starts a trace only where there is none.
			if !hasPrefix(line, "Direct leak of ", "Indirect leak of ") {
				return false
			}
			c.skip()
		}
		return true
	})
	if where, _, ok := strings.Cut(message, ": runtime error:"); ok && t.frames == 0 {
		var f report.Frame
		setSource(&f, where)
		t.thread(report.Thread{Crashed: true})
		t.add(f)
	}
}

func (t *Trace) sanitizerFinding(message string) {
	name, _ := cutWord(message)
	if t.Fault = faultIn("SIG" + name); t.Fault != nil {
		t.Fault.Address = addressAfter(message, "unknown address")
		return
	}
	kind := phrase(message, "runtime error=undefined behavior|heap-use-after-free|heap-buffer-overflow|stack-buffer-overflow|"+
		"stack-buffer-underflow|global-buffer-overflow|container-overflow|stack-use-after-return|stack-use-after-scope|use-after-poison|"+
		"stack-overflow="+report.StackOverflow+"|double-free="+report.DoubleFree+
		"|attempting free=invalid free|alloc-dealloc-mismatch|new-delete-type-mismatch|"+
		"param-overlap|negative-size-param|odr-violation|initialization-order-fiasco|use-of-uninitialized-value|tag-mismatch|"+
		"memory leaks=memory leak|data race|lock-order-inversion=potential deadlock|thread leak|signal-unsafe call|mutex=misused mutex|"+
		"out of memory|out-of-memory=out of memory|allocation size=allocation too large|deadly signal|timeout|=sanitizer error")
	if kind == report.StackOverflow {
		message = "stack overflow: " + message
	}
	t.find(kind, t.Tool+": "+message)
}

// sanitizerStack starts a stack, labelled by the lines before its first frame.
func (t *Trace) sanitizerStack(c *cursor) {
	heading, lines := c.heading(t.Line)
	thread := report.Thread{Crashed: t.frames == 0, Label: phrase(heading, sanitizerStacks), Name: between(heading, " '", "' (")}
	if thread.Label != "" {
		understand(lines)
	}
	if thread.Label == "created" {
		thread.Label = "thread T" + strconv.FormatInt(numberAfter(heading, "Thread T"), 10) + " created"
		_, heading, _ = strings.Cut(strings.Replace(heading, "created by T", "created by thread T", 1), "created by")
	}
	switch {
	case thread.Label == "":
	case strings.Contains(heading, "main thread"):
		thread.Label += " by main thread"
	case strings.Contains(heading, "thread T") && !strings.Contains(heading, "in frame"):
		thread.Label += " by thread T" + strconv.FormatInt(numberAfter(heading, "thread T"), 10)
	}
	if len(lines) > 0 && len(t.Findings) > 0 && strings.Contains(lines[0].text, " is located ") {
		t.find("where the address lies", lines[0].text)
	}
	t.thread(thread)
}

// sanitizerFrame reads "#1 0x4f in name file:1:2 (module+0x4f) (BuildId: 1f)", of which any part may be missing.
func (t *Trace) sanitizerFrame(line string) {
	var f report.Frame
	_, text, _ := cutFrameNumber(line)
	f.PC, text, _ = cutAddress(text)
	text, _ = t.cutModule(&f, strings.TrimSuffix(text, "(<unknown module>)"))
	text = strings.TrimPrefix(strings.TrimSpace(text), "in ")
	cut := strings.LastIndexByte(text, ' ')
	// A path may hold spaces.
	if path := strings.Index(text, " /"); path >= 0 {
		cut = path
	} else if drive := strings.Index(text, `:\`) - len(" C"); drive >= 0 && text[drive] == ' ' {
		cut = drive
	}
	switch source := text[cut+1:]; {
	case setSource(&f, source), hasPrefix(source, "<null>", "??"):
		text = text[:max(cut, 0)]
	case cut > 0 && strings.Contains(source, ".") && !strings.ContainsAny(source, "()<>[]"):
		f.File, text = source, text[:cut]
	}
	if strings.HasPrefix(f.File, "<null>") {
		f.File = ""
	}
	if text != "<null>" {
		f.Function = text
	}
	t.addSharing(f)
}
