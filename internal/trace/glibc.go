package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// glibcFrame is the parts of "file(symbol+0x1f) [0x4f]", "file(+0x1f)[0x4f]" or "file[0x4f]".
type glibcFrame struct {
	file, symbol string
	offset, pc   report.Addr
}

func cutGlibcFrame(line string) (f glibcFrame, ok bool) {
	if !strings.HasSuffix(line, "]") {
		return f, false
	}
	text, address, _ := cutLast(line, "[")
	if f.pc, address, ok = cutAddress(address); !ok || address != "]" {
		return f, false
	}
	file, inside, grouped := cutGroup(strings.TrimSpace(text))
	if f.symbol, f.offset, ok = cutOffset(inside); !ok && inside != "" {
		return f, false
	}
	f.file = file
	if !hasPrefix(file, "/", "./") { // what stands before a file is the program's own numbering
		f.file = file[strings.LastIndexByte(file, ' ')+1:]
	}
	return f, grouped || !strings.Contains(text, " ") || hasPrefix(f.file, "/", "./")
}

// isGlibcHalf matches a frame whose address was wrapped onto the next line.
func isGlibcHalf(line string) bool {
	return hasPrefix(line, "/", "./") && strings.HasSuffix(line, ")") && strings.Contains(line, "+0x")
}

func isGlibcMessage(line string) bool {
	return hasPrefix(line, "*** Error in ", "*** glibc detected ", "*** stack smashing ", "*** buffer overflow ")
}

func startsGlibc(line string) bool {
	_, ok := cutGlibcFrame(line)
	return ok || isGlibcMessage(line) || isGlibcHalf(line) || strings.HasPrefix(line, "======= Backtrace:")
}

func parseGlibc(c *cursor, t *Trace) {
	if isGlibcMessage(c.peek()) {
		t.AbortMessage = strings.Trim(c.take(), "* ")
	}
	var images []report.Module
	mapped := false
	c.scan(maxGap, func(line string) bool {
		if t.frames > 0 && takeMapping(c, &images) {
			mapped = true
			return true
		}
		if strings.HasPrefix(line, "======= Memory map:") || t.frames == 0 && strings.HasPrefix(line, "======= Backtrace:") {
			c.take()
			return true
		}
		start := c.at
		if last := t.last(); mapped || last != nil && (last.Function == "_start" || c.ahead(-1) != "" && !c.lines[start-1].understood) {
			return false
		}
		c.take()
		if strings.HasPrefix(c.peek(), "[0x") && !strings.HasSuffix(line, "]") {
			line += c.take()
		}
		parts, ok := cutGlibcFrame(line)
		if !ok {
			c.rewind(start)
			return false
		}
		f := report.Frame{PC: parts.pc, Function: parts.symbol}
		if parts.file != "" {
			f.Module = t.module(parts.file).Name
		}
		if parts.symbol == "" {
			f.Offset = parts.offset
		}
		t.add(f)
		t.current().Crashed = true
		return true
	})
	t.place(images)
}

// takeMapping reads a line of /proc/PID/maps into the images, and reports whether it was one.
func takeMapping(c *cursor, images *[]report.Module) bool {
	start, rest, _ := cutHex(c.peek())
	rest, dashed := strings.CutPrefix(rest, "-")
	end, rest, ok := cutHex(rest)
	access, rest := cutWord(trimLeft(rest))
	if !dashed || !ok || len(access) != len("r-xp") {
		return false
	}
	offset, rest, _ := cutHex(rest)
	_, rest = cutWord(trimLeft(rest)) // device
	_, file := cutWord(rest)          // inode
	c.take()
	if file == "" && hasPrefix(c.peek(), "/", "[") && !startsGlibc(c.peek()) {
		file = c.take()
	}
	if n := len(*images) - 1; n >= 0 && (*images)[n].Path == file {
		(*images)[n].End = end
	} else if offset == 0 && strings.HasPrefix(file, "/") {
		*images = append(*images, report.Module{Path: file, Start: start, End: end})
	}
	return true
}
