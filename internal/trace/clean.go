package trace

import (
	"encoding/binary"
	"io"
	"mime/quotedprintable"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// cleaner turns the lines of a paste back into those that a tool printed.
type cleaner struct {
	*cursor
	// sources numbers the tags of a log's writers, from 1.
	sources map[string]uint16
}

// clean makes a few passes over the lines, and copies only those that it must rewrite.
// It returns a cursor at the first line.
func clean(text string, breaks map[int]bool, pause func() error) *cursor {
	c := &cleaner{cursor: &cursor{pause: pause}, sources: map[string]uint16{}}
	count := 0
	for at := 0; at < len(text) && count < maxLines; at = lineEnd(text, at) {
		count++
	}
	c.lines = make([]line, 0, count)
	c.split(text, breaks)
	c.stripKnownPrefixes()
	c.stripLearnedPrefixes()
	c.tidy()
	c.regroup()
	return c.cursor
}

// split undoes what hides the ends of lines.
func (c *cleaner) split(text string, breaks map[int]bool) {
	mail, number, size := isQuotedPrintable(text), int32(0), len(text)
	for text != "" && c.tick() {
		number++
		first, end := number, lineEnd(text, 0)
		for mail && end < len(text) && strings.HasSuffix(strings.TrimRight(text[max(end-3, 0):end], "\r\n"), "=") {
			number, end = number+1, lineEnd(text, end)
		}
		raw := text[:end]
		for !mail && breaks[size-len(text)+end] && len(raw) < maxJoined {
			next := lineEnd(text, end)
			raw, number, end = strings.TrimRight(raw, "\r\n")+text[end:next], number+1, next
		}
		text = text[end:]
		if mail && strings.Contains(raw, "=") {
			if decoded, err := io.ReadAll(quotedprintable.NewReader(strings.NewReader(raw))); err == nil {
				raw = string(decoded)
			}
		}
		raw = c.unescape(strings.TrimRight(raw, "\r\n"))
		if isPlain(raw) {
			c.add(raw, first)
			continue
		}
		for part := range strings.SplitSeq(withoutControls(raw), "\n") {
			c.add(part, first)
		}
	}
}

func (c *cleaner) add(text string, number int32) {
	if len(c.lines) < maxLines {
		c.lines = append(c.lines, line{text: text, number: number})
	} else if c.err == nil {
		c.err = errPastLimit(maxLines, "lines")
	}
}

func lineEnd(text string, from int) int {
	if i := strings.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i + 1
	}
	return len(text)
}

// isQuotedPrintable reports whether most equals signs are a mail's escapes.
// A mail escapes spaces only at the end of a line, so the one in "(size=20)" is none.
func isQuotedPrintable(text string) bool {
	const sample, shortestBroken = 1 << 20, 70
	balance := 0
	for raw := range strings.Lines(text[:min(len(text), sample)]) {
		raw = strings.TrimRight(raw, "\r\n")
		escapes := strings.Count(raw, "=3D") + strings.Count(raw, "=20=") + strings.Count(raw, "=09")
		if strings.HasSuffix(raw, "=20") || len(raw) >= shortestBroken && strings.HasSuffix(raw, "=") && !strings.HasSuffix(raw, "==") {
			escapes++
		}
		balance += 2*escapes - strings.Count(raw, "=")
	}
	return balance > 0
}

// unescape restores the newlines of a trace that a logger wrote as one line.
func (c *cleaner) unescape(raw string) string {
	if strings.IndexByte(raw, '#') >= 0 && (strings.Contains(raw, "#012") || strings.Contains(raw, "#011") || strings.Contains(raw, "#033[")) {
		for _, pair := range [][2]string{{"#012", "\n"}, {"#011", "\t"}, {"#015", ""}, {"#033", "\x1b"}} {
			raw = strings.ReplaceAll(raw, pair[0], pair[1])
		}
		return raw
	}
	if strings.IndexByte(raw, '\\') < 0 {
		return raw
	}
	if body, isDocker := strings.CutPrefix(raw, `{"log":"`); isDocker {
		return strings.TrimRight(unquote(body, true), "\r\n")
	}
	const fewestNewlines = 2
	head, _, _ := strings.Cut(raw, `\n`)
	if strings.Count(raw, `\n`) < fewestNewlines || hasDriveLetter(raw) {
		return raw
	}
	if (strings.Count(head, `"`)-strings.Count(head, `\"`))%2 == 0 {
		return unquote(raw, false)
	}
	open := len(head) - 1
	for head[open] != '"' || open > 0 && head[open-1] == '\\' {
		open--
	}
	if c.isDebuggersString(head[:open]) {
		return raw
	}
	return unquote(raw[open+1:], true)
}

// hasDriveLetter reports whether text holds a Windows path whose backslashes are not escaped.
func hasDriveLetter(text string) bool {
	before, after, found := strings.Cut(text, `:\`)
	n := len(before) - 1
	return found && n >= 0 && isLetter(before[n]) && (n == 0 || strings.IndexByte(` ("'=`, before[n-1]) >= 0) && !strings.HasPrefix(after, `\`)
}

// isDebuggersString reports whether a string that opens after this text is a variable's value.
func (c *cleaner) isDebuggersString(before string) bool {
	if strings.Contains(before, " = ") || strings.Contains(before, "0x") || strings.Contains(before, "<repeats ") {
		return true
	}
	if n := len(c.lines); n > 0 && strings.Trim(before, "> \t") == "" {
		previous := strings.TrimSpace(c.lines[n-1].text)
		return strings.HasSuffix(previous, ",") || strings.HasSuffix(previous, "=") || strings.Contains(previous, "0x")
	}
	return false
}

// unquote undoes backslash escapes, up to the closing quote if there is to be one.
func unquote(text string, quoted bool) string {
	var b strings.Builder
	for text != "" && (!quoted || text[0] != '"') {
		if text[0] == '\\' && !strings.HasPrefix(text, `\0`) {
			if r, _, rest, err := strconv.UnquoteChar(text, '"'); err == nil {
				b.WriteRune(r)
				text = rest
				continue
			}
		}
		b.WriteByte(text[0])
		text = text[1:]
	}
	return b.String()
}

// isPlain reports whether text is printable ASCII and tabs. It sees every
// byte, and a turn of a loop is dear in WebAssembly, so it takes eight at a time.
func isPlain(text string) bool {
	const spaces, tops = 0x2020202020202020, 0x8080808080808080
	for text = trimLeft(text); len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64([]byte(text[:8]))
		if (word|(word-spaces))&tops != 0 {
			break
		}
	}
	for i := range len(text) {
		if b := text[i]; b < ' ' && b != '\t' || b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// withoutControls drops colour and other terminal sequences, and a web page's no-break spaces and curly quotes.
func withoutControls(text string) string {
	if !strings.ContainsAny(text, `"'`) { // else the curly ones are the program's own
		text = strings.ReplaceAll(strings.ReplaceAll(text, "‘", "'"), "’", "'")
		text = strings.ReplaceAll(strings.ReplaceAll(text, "“", `"`), "”", `"`)
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\u00a0", " "), "\r\n", "\n")
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case strings.HasPrefix(text[i:], "\x1b["):
			i += 2 + span(text[i+2:], func(b byte) bool { return ' ' <= b && b < '@' })
		case strings.HasPrefix(text[i:], "\x1b("):
			i += 2
		case b == '\r':
			out = append(out, '\n')
		case b >= ' ' || b == '\t' || b == '\n':
			out = append(out, b)
		}
	}
	return string(out)
}

// tidy trims each line, and undoes what pagers, Markdown and people did to single lines.
func (c *cleaner) tidy() {
	kept := c.lines[:0]
	for _, l := range c.lines {
		c.tick()
		text, paged := l.text, false
		if strings.IndexByte(text, '<') >= 0 {
			text, paged = withoutPager(withoutArrow(text))
		}
		body := trimLeft(text)
		l.indent, l.text = uint8(min(len(text)-len(body), 255)), withoutMarkup(strings.TrimSpace(body))
		if !paged || l.text != "" {
			kept = append(kept, l)
		}
	}
	c.lines = kept
}

// withoutArrow drops a remark such as "<-- here" from the end of a frame.
func withoutArrow(text string) string {
	frame, remark, _ := cutLast(text, " <")
	frame = strings.TrimRight(frame, " \t")
	if hasPrefix(strings.TrimLeft(remark, "<"), "- ", "--", "==") && !strings.Contains(remark, `"`) && (strings.HasSuffix(frame, ")") || endsInSource(frame)) {
		return frame
	}
	return text
}

func withoutPager(text string) (rest string, found bool) {
	if !strings.Contains(text, "-Type <") {
		return text, false
	}
	for _, prompt := range [...]string{
		"---Type <return> to continue, or q <return> to quit---",
		"--Type <RET> for more, q to quit, c to continue without paging--",
	} {
		if before, after, ok := strings.Cut(text, prompt); ok {
			if key := strings.TrimSpace(after); key == "c" || key == "q" {
				after = ""
			}
			return before + after, true
		}
	}
	return text, false
}

func withoutMarkup(text string) string {
	if text == "" {
		return ""
	}
	switch text[0] {
	case '`', '~':
		if hasPrefix(text, "```", "~~~") && !strings.Contains(text, " ") {
			return ""
		}
		text = strings.Trim(text, "`")
	case '{':
		if hasPrefix(text, "{code", "{noformat") && strings.HasSuffix(text, "}") && !strings.Contains(text, " ") {
			return ""
		}
	case '.', '[', '<', "…"[0]:
		if slices.Contains([]string{"...", "....", "…", "[...]", "[…]", "<snip>", "[snip]"}, text) {
			return ""
		}
	case '\\':
		if strings.HasPrefix(text, `\#`) {
			return text[1:]
		}
	}
	text = strings.TrimSuffix(text, "```")
	// GitHub turns #1 into owner/repo#1 when an issue is moved.
	if i := strings.IndexByte(text, '#'); i > 0 {
		start := strings.LastIndexByte(text[:i], ' ') + 1
		_, _, numbered := cutFrameNumber(strings.Replace(text[i:min(i+12, len(text))], ":", " ", 1))
		if numbered && strings.Count(text[start:i], "/") == 1 && (start == 0 || strings.HasSuffix(text[:start], "frame ")) {
			return text[:start] + text[i:]
		}
	}
	return text
}

// regroup brings together the lines of each writer to a log, in their order.
func (c *cleaner) regroup() {
	if len(c.sources) < 2 {
		return
	}
	starts, source := make([]int, len(c.sources)+2), uint16(0)
	for i := range c.lines {
		if l := &c.lines[i]; l.source == 0 {
			l.source = source
		} else {
			source = l.source
		}
		starts[int(source)+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	grouped := make([]line, len(c.lines))
	for _, l := range c.lines {
		grouped[starts[l.source]] = l
		starts[l.source]++
	}
	c.lines = grouped
}
