package trace

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	// maxSection is the most lines of registers, fields or description that lie between the parts of a trace.
	maxSection = 64
	// maxHeading is the most lines that introduce a stack.
	maxHeading = 8
	// maxInlined is the longest chain of inlined calls that is told from a recursion.
	maxInlined = 64
)

// scan offers each line to read, which takes the ones that it knows and says whether
// it did. The trace ends with the last of those before more than gap others, or
// before one that could start a trace. So no line is scanned by many parsers.
func (c *cursor) scan(gap int, read func(line string) bool) {
	var table []format
	end := c.at
	for foreign := 0; foreign <= gap && !c.done(); {
		line := c.peek()
		if line != "" {
			if read(line) {
				end, foreign = c.at, 0
				continue
			}
			if table == nil {
				table = formats()
			}
			if slices.ContainsFunc(table, func(f format) bool { return f.starts(line) }) {
				break
			}
			foreign++
		}
		c.skip()
	}
	c.rewind(end)
}

// takeFrame is takeWrapped for a frame whose end can be told. One that was cut short
// is left so, or the log lines after it would become part of a function's name.
func (c *cursor) takeFrame(fresh, ends func(string) bool) string {
	start := c.at
	if text := c.takeWrapped(fresh, func(text string) bool { return !ends(text) }); ends(text) {
		return text
	}
	c.rewind(start)
	return c.take()
}

// heading returns the lines that were passed over just before this one, from line number first on.
func (c *cursor) heading(first int) (text string, lines []line) {
	from := c.at
	for from > 0 && c.at-from < maxHeading {
		l := &c.lines[from-1]
		if l.understood || l.text == "" || int(l.number) < first {
			break
		}
		text, from = l.text+" "+text, from-1
	}
	return strings.TrimSpace(text), c.lines[from:c.at]
}

func understand(lines []line) {
	for i := range lines {
		lines[i].understood = true
	}
}

// phrase returns the first of the phrases, which "|" separates, that text holds. A phrase
// written "found=meant" gives what is meant. Labels made so cannot carry a process's words.
func phrase(text, phrases string) string {
	for p := range strings.SplitSeq(phrases, "|") {
		found, meant, differs := strings.Cut(p, "=")
		if !differs {
			meant = found
		}
		if strings.Contains(text, found) {
			return meant
		}
	}
	return ""
}

// numberAfter returns the decimal number after the first marker, or 0.
func numberAfter(text, marker string) int64 {
	_, rest, _ := strings.Cut(text, marker)
	number, _, _ := cutNumber(trimLeft(rest))
	return int64(number)
}

// addressAfter returns the hex number that is the word after the first marker, or nil.
func addressAfter(text, marker string) *report.Addr {
	_, rest, _ := strings.Cut(text, marker)
	if addr, rest, ok := cutHex(trimLeft(rest)); ok && (rest == "" || !isLetter(rest[0])) {
		return &addr
	}
	return nil
}

// faultIn returns the signal or Mach exception that text names, or nil.
func faultIn(text string) *report.Fault {
	name := phrase(text, "SIGSEGV|SIGABRT|SIGBUS|SIGILL|SIGFPE|SIGTRAP|SIGQUIT|SIGKILL|SIGTERM|SIGSYS|SIGPIPE|SIGXCPU|"+
		"EXC_BAD_ACCESS|EXC_BAD_INSTRUCTION|EXC_ARITHMETIC|EXC_BREAKPOINT|EXC_CRASH|EXC_GUARD|EXC_RESOURCE|"+
		"EXCEPTION_ACCESS_VIOLATION|EXCEPTION_STACK_OVERFLOW|EXCEPTION_ILLEGAL_INSTRUCTION")
	if name == "" {
		return nil
	}
	return &report.Fault{Name: name, Code: faultCode(text), Description: phrase(name,
		"SIGSEGV=Segmentation fault|SIGABRT=Aborted|SIGBUS=Bus error|SIGILL=Illegal instruction|SIGFPE=Arithmetic exception")}
}

func faultCode(text string) string {
	return phrase(text, "SEGV_MAPERR|SEGV_ACCERR|BUS_ADRALN|BUS_ADRERR|FPE_INTDIV|FPE_FLTDIV|SI_KERNEL|KERN_INVALID_ADDRESS|KERN_PROTECTION_FAILURE")
}

// find records a finding. Only its text may quote the process.
func (t *Trace) find(kind, text string) {
	t.Findings = append(t.Findings, report.Finding{Kind: kind, Text: text})
}

// needFrames disowns a trace whose heading, which any program might print, led to no stack.
func (t *Trace) needFrames() {
	if t.frames == 0 {
		t.Findings, t.Fault = nil, nil
	}
}

// addSharing is add for tools that show an inlined call only by repeating its
// address. A recursion repeats it too, but comes back to the same function and line.
func (t *Trace) addSharing(f report.Frame) {
	t.add(f)
	frames := t.current().Frames
	n := len(frames) - 1
	if n < 1 || f.PC|f.Offset == 0 || frames[n-1].PC != f.PC || frames[n-1].Offset != f.Offset {
		return
	}
	first := n - 1
	for first > 0 && n-first < maxInlined && frames[first-1].Inline {
		first--
	}
	frames[n-1].Inline = frames[first].Function != frames[n].Function || frames[first].Line != f.Line
}

// place gives each frame the range, path and build id of the image that holds its address.
func (t *Trace) place(images []report.Module) {
	sort.SliceStable(images, func(i, j int) bool { return images[i].Start < images[j].Start })
	index := map[string]int{}
	for i := range t.Modules {
		index[t.Modules[i].Name] = i
	}
	for _, thread := range t.Threads {
		for i := range thread.Frames {
			f := &thread.Frames[i]
			after, _ := slices.BinarySearchFunc(images, f.PC+1, compareAddr)
			if after == 0 || f.PC >= images[after-1].End {
				continue
			}
			image := &images[after-1]
			var m *report.Module
			if known, ok := index[f.Module]; ok {
				m = &t.Modules[known]
			} else {
				m = t.module(image.Path)
			}
			if m.End == 0 || m.Start == image.Start {
				m.Path, m.Start, m.End, m.BuildID = image.Path, image.Start, image.End, image.BuildID
			}
			f.Module, f.Offset = m.Name, f.PC-image.Start
		}
	}
}

func compareAddr(m report.Module, addr report.Addr) int { return cmp.Compare(m.Start, addr) }

// cutOrdinal reads "12:" and the spaces after it.
func cutOrdinal(text string) (number int, rest string, ok bool) {
	number, rest, ok = cutNumber(text)
	if !ok || rest != ":" && !hasPrefix(rest, ": ", ":\t") {
		return 0, text, false
	}
	return number, trimLeft(rest[1:]), true
}

// endsInSource reports whether text ends with "file:line".
func endsInSource(text string) bool {
	_, _, ok := cutTrailingNumber(text)
	return ok
}
