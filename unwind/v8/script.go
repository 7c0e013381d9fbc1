package v8

import (
	"cmp"
	"sort"
	"strings"
)

const (
	// scanChunk is how many characters are searched for line ends at a time.
	scanChunk = 32 << 10
	// maxLines bounds the index of one script.
	maxLines = 1 << 22
	// maxLineLength is how much is shown of a line, which in minified code may be megabytes.
	maxLineLength = 240
)

// script is a script's source, with the lines that have been counted so far.
type script struct {
	name   string
	source tagged
	// A script may be a part of a file, and begin at another line and column.
	firstLine, firstColumn int
	starts                 []int
	scanned, length        int
}

func (p *Process) scriptOf(shared tagged) *script {
	object := p.field(shared, "SharedFunctionInfo__script")
	if p.is(object, "DebugInfo") { // under the inspector, in V8 11
		object = p.at(object, 3*wordSize)
	}
	if p.scripts[object] == nil && p.is(object, "Script") {
		source := p.field(object, "Script__source")
		p.scripts[object] = &script{
			name: cmp.Or(p.text(p.field(object, "Script__name"), 0, maxName), Anonymous), source: source, length: p.length(source),
			firstLine: 1 + p.at(object, scriptLineOffset).int(), firstColumn: p.at(object, scriptFirstColumn).int(), starts: []int{0},
		}
	}
	return p.scripts[object]
}

// scan counts the lines of one more chunk, if there is one. V8's own index is seldom there.
func (h *heap) scan(s *script) bool {
	// One more unit shows whether a carriage return stands alone.
	units := h.units(s.source, s.scanned, min(s.scanned+scanChunk+1, s.length))
	if len(units) == 0 || len(s.starts) > maxLines {
		return false
	}
	count := min(len(units), scanChunk)
	for i, unit := range units[:count] {
		if unit == '\n' || unit == '\u2028' || unit == '\u2029' || unit == '\r' && (i+1 == len(units) || units[i+1] != '\n') {
			s.starts = append(s.starts, s.scanned+i+1)
		}
	}
	s.scanned += count
	return true
}

// lineOf returns the index of the line that holds an offset, or -1.
func (h *heap) lineOf(s *script, offset int) int {
	for s.scanned < offset {
		if !h.scan(s) {
			return -1
		}
	}
	return sort.SearchInts(s.starts, offset+1) - 1
}

func (h *heap) locate(s *script, offset int) (line, column int) {
	switch index := h.lineOf(s, offset); index {
	case -1:
		return 0, 0
	case 0:
		return s.firstLine, s.firstColumn + offset + 1
	default:
		return s.firstLine + index, offset - s.starts[index] + 1
	}
}

// Source returns a call's line with some more on each side, and the number of the first. Long lines are cut.
func (p *Process) Source(call Call, context int) (first int, lines []string) {
	s := call.script
	if call.Line == 0 || s == nil {
		return 0, nil
	}
	index := p.lineOf(s, call.offset)
	for more := true; more && len(s.starts) <= index+context+1; {
		more = p.scan(s)
	}
	top := max(index-context, 0)
	for i := top; i <= index+context && i < len(s.starts) && s.starts[i] < s.scanned; i++ {
		from, end, before, after := s.starts[i], s.scanned, "", ""
		if i+1 < len(s.starts) {
			end = s.starts[i+1]
		}
		if i == index && call.offset-from > maxLineLength*3/4 {
			from, before = call.offset-maxLineLength/4, "…"
		}
		if end-from > maxLineLength {
			end, after = from+maxLineLength, "…"
		}
		lines = append(lines, before+strings.TrimRight(p.text(s.source, from, end), "\r\n\u2028\u2029")+after)
	}
	return s.firstLine + top, lines
}
