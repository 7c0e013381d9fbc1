package trace

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxMended is the longest text that is read twice, to see whether a terminal broke its lines.
	maxMended = 1 << 20
	// narrowestTerminal is in columns, as is wordLength, the most that a break at a space usually falls short by.
	narrowestTerminal, wordLength = 40, 8
	// convincingBreaks is how many lines of one width need no other evidence.
	convincingBreaks = 2
)

// terminalBreaks returns the offsets after the newlines that a terminal may have put in
// at its edge: those of the widest lines that go on in the next.
func terminalBreaks(text string) map[int]bool {
	if len(text) > maxMended {
		return nil
	}
	table, ends, edge, width, at := formats(), map[int][]int{}, 0, 0, 0
	prefix, lines := "", map[int]int{}
	for raw := range strings.Lines(text) {
		line := strings.TrimRight(raw, "\r\n")
		if width >= narrowestTerminal && trimLeft(line) != "" && !hasPrefix(line, prefix, "  ", "\t", "```") && !endsGDBEntry(line) &&
			!slices.ContainsFunc(table, func(f format) bool { return f.starts(trimLeft(line)) }) {
			ends[width] = append(ends[width], at)
			// Prose may be wider than the terminal, but seldom has several lines of one width.
			if n, most := len(ends[width]), len(ends[edge]); n > most || n == most && width > edge {
				edge = width
			}
		}
		const tabStop = 8
		prefix = line[:min(len(line), 2)] // Lines that start alike are a log's or a quotation's.
		width, at = utf8.RuneCountInString(line)+(tabStop-1)*(len(line)-len(strings.TrimLeft(line, "\t"))), at+len(raw)
		lines[width]++
	}
	// A terminal leaves no line wider, and lines that were wrapped at spaces have all the widths near the edge.
	against := 0
	for width, count := range lines {
		if width > edge {
			against += count
		} else if edge-wordLength <= width && width < edge-1 {
			against += len(ends[width])
		}
	}
	if len(ends[edge]) <= against {
		return nil
	}
	breaks := map[int]bool{}
	for _, end := range ends[edge] {
		breaks[end] = true
	}
	return breaks
}

// yield measures how much was read from a text. A word that was broken leaves a space behind.
func (r *Result) yield() (n int) {
	for _, t := range r.Traces {
		for _, thread := range t.Threads {
			for i := range thread.Frames {
				f := &thread.Frames[i]
				n += 1 + 6*min(f.Line, 1) + min(len(f.Function), 1) + 2*int(min(f.Offset, 1)) + len(f.Locals) - min(strings.Count(f.File+f.Module, " "), 1)
			}
		}
	}
	return n
}
