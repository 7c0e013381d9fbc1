package trace

import (
	"math"
	"slices"
	"strings"
)

const (
	// maxPrefixes is how many prefixes may be stacked on a line, and maxPrefix how long one may be.
	maxPrefixes = 16
	maxPrefix   = 200
)

// neighbours are the lines around one, as they were pasted. They tell a prefix from what only looks like one.
type neighbours [4]string

func (n *neighbours) any(test func(string) bool) bool { return slices.ContainsFunc(n[:], test) }

// stripKnownPrefixes takes off mail's quoting and the prefixes of common loggers, however they are stacked.
func (c *cleaner) stripKnownPrefixes() {
	var near neighbours
	inLog := false
	for i := 0; i < len(c.lines) && c.tick(); i++ {
		l := &c.lines[i]
		for n := range 2 {
			near[2+n] = ""
			if i+1+n < len(c.lines) {
				near[2+n] = c.lines[i+1+n].text
			}
		}
		// The log within a tombstone is part of it, prefixes and all.
		inLog = isTombstoneLog(l.text) || inLog && l.text != "" && !hasPrefix(l.text, tombstoneDashes, tombstoneStars)
		if inLog {
			continue
		}
		raw, writer := l.text, ""
		l.text = unquoteMail(raw, &near)
		for range maxPrefixes {
			text := trimLeft(l.text)
			rest, tag, ok := cutPrefix(text, len(raw)-len(text), &near)
			if !ok {
				break
			}
			l.text = strings.TrimPrefix(rest, " ")
			if tag != "" {
				writer = tag
			}
		}
		l.source = c.source(writer)
		near[0], near[1] = near[1], raw
	}
}

func (c *cleaner) source(tag string) uint16 {
	if tag == "" {
		return 0
	}
	number, known := c.sources[tag]
	if !known && len(c.sources) < math.MaxUint16 {
		number = uint16(len(c.sources) + 1)
		c.sources[tag] = number
	}
	return number
}

func quoteDepth(text string) int {
	return strings.Count(text[:span(text, func(b byte) bool { return b == '>' || b == ' ' })], ">")
}

// unquoteMail takes off no more marks than the lines nearby have: a wrapped C++ name can start with one.
func unquoteMail(text string, near *neighbours) string {
	depth := quoteDepth(text)
	if depth == 0 {
		return text
	}
	if _, _, isFrame := cutFrameNumber(strings.TrimLeft(text, "> ")); !isFrame {
		depth = min(depth, max(quoteDepth(near[0]), quoteDepth(near[1]), quoteDepth(near[2]), quoteDepth(near[3])))
	}
	for range depth {
		text = text[strings.IndexByte(text, '>')+1:]
	}
	return text
}

// cutPrefix takes off one prefix, which starts at a column of the pasted line. The tag names the writer, if it does.
func cutPrefix(text string, column int, near *neighbours) (rest, tag string, ok bool) {
	if text == "" {
		return "", "", false
	}
	repeated := func(prefix string) bool {
		return near.any(func(other string) bool { return strings.HasPrefix(other[min(column, len(other)):], prefix) })
	}
	switch first := text[0]; {
	case first == '>':
		return text[1:], "", column > 0 && repeated(">")
	case first == '[':
		return cutBracket(text, near)
	case first == '=' || first == '-': // Valgrind
		if rest, ok := cutShape(text, "==9== ", "--9-- ", "==9:9:9:9.9 9== "); ok {
			return rest, "", true
		}
	case first == '<': // the kernel's log level
		rest, ok := cutShape(text, "<9>")
		return rest, "", ok
	case isDigit(first):
		if rest, ok := cutTime(text); ok {
			rest, tag = cutWriter(rest)
			return rest, tag, true
		}
		if _, ok := cutShape(text, "9: "); ok { // CTest
			prefix := text[:span(text, isDigit)+1]
			return text[len(prefix):], prefix, repeated(prefix)
		}
	case len(text) > 2 && text[1] == '/' && isLogLevel(text[:1]): // logcat's brief style
		if tag, rest, ok := cutColon(text[2:]); ok {
			return rest, tag, true
		}
	case len(text) > 3 && text[3] == ' ' && 'A' <= first && first <= 'S': // syslog
		if rest, ok := cutShape(text, "@ 9 9:9:9 ", "@ 9 9:9:9.9 "); ok {
			rest, tag = cutWriter(rest)
			return rest, tag, true
		}
	}
	// Docker Compose
	if strings.IndexByte(text, '|') < 0 {
		return "", "", false
	}
	name := text[:span(text, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' || b == '-' || b == '.' })]
	if rest, ok := strings.CutPrefix(trimLeft(text[len(name):]), "|"); ok && (rest == "" || rest[0] == ' ') {
		return rest, name, near.any(func(other string) bool { return strings.Contains(other, name+" ") && strings.Contains(other, "|") })
	}
	return "", "", false
}

// cutShape takes off the first of the shapes that fits. In a shape, 9 is a
// number, @ is a word, and a space is white space or the end of the line.
func cutShape(text string, shapes ...string) (rest string, ok bool) {
next:
	for _, shape := range shapes {
		rest = text
		for i := range len(shape) {
			n := 0
			switch want := shape[i]; {
			case want == '9':
				n = span(rest, isDigit)
			case want == '@':
				n = span(rest, isLetter)
			case want == ' ' && i == len(shape)-1 && (rest == "" || rest[0] == ' ' || rest[0] == '\t'):
				return rest, true
			case want == ' ':
				n = len(rest) - len(trimLeft(rest))
			case rest != "" && rest[0] == want:
				n = 1
			}
			if n == 0 {
				continue next
			}
			rest = rest[n:]
		}
		return rest, true
	}
	return text, false
}

func cutTime(text string) (rest string, ok bool) {
	rest, ok = cutShape(text, "9-9-9T9:9:9", "9-9-9 9:9:9", "9/9/9 9:9:9", "9-9 9:9:9", "9:9:9")
	if !ok {
		return text, false
	}
	rest, _ = cutShape(rest, ".9", ",9")
	rest, _ = cutShape(rest, "Z", "+9:9", "-9:9", "+9", "-9", " +9 ", " UTC ")
	rest = strings.TrimPrefix(rest, ":")
	return rest, rest == "" || rest[0] == ' ' || rest[0] == '\t'
}

func isLogLevel(word string) bool { return len(word) == 1 && strings.ContainsAny(word, "VDIWEFA") }

func cutColon(text string) (tag, rest string, ok bool) {
	tag, rest, ok = strings.Cut(text, ":")
	return tag, rest, ok && len(tag) < maxPrefix && (rest == "" || rest[0] == ' ' || rest[0] == '\t')
}

// cutWriter takes off what logcat, syslog and container runtimes put after the time.
func cutWriter(text string) (rest, tag string) {
	if rest, ok := cutShape(text, " stdout F ", " stderr F "); ok {
		return rest, ""
	}
	first, afterFirst := cutWord(trimLeft(text))
	second, afterSecond := cutWord(afterFirst)
	if _, isStudio := cutShape(first, "9-9"); isStudio {
		if strings.Contains(first, "/") { // pid-tid/package L/tag:
			return afterFirst, ""
		}
		_, afterPackage := cutWord(afterSecond) // pid-tid tag package L
		if level, _ := cutWord(afterPackage); isLogLevel(level) {
			return afterPackage[1:], second
		}
	}
	for _, ids := range [...]string{trimLeft(text), afterFirst} { // [uid] pid tid L tag:
		rest, ok := cutShape(ids, "9 9 ")
		if level, tagged := cutWord(trimLeft(rest)); ok && isLogLevel(level) {
			if tag, rest, ok := cutColon(tagged); ok && !strings.Contains(tag, "\t") {
				return rest, tag
			}
			tag, rest := cutWord(tagged)
			return rest, tag
		}
	}
	if second == "kernel:" || strings.HasSuffix(second, "]:") && second[0] != '[' && first != "goroutine" { // host program[pid]:
		return afterFirst[len(second):], second
	}
	return text, ""
}

// cutBracket takes off a time, level or tag in square brackets.
func cutBracket(text string, near *neighbours) (rest, tag string, ok bool) {
	end := strings.IndexByte(text[:min(len(text), maxPrefix)], ']')
	if end < 0 {
		return "", "", false
	}
	inside, rest := trimLeft(text[1:end]), text[end+1:]
	if strings.HasPrefix(rest, " = ") || rest == " =" { // an entry of a map
		return "", "", false
	}
	if _, isTime := cutShape(inside, "9.9", "9:9:9", "9-9-9", "9/9/9", "@ @ 9 9:9:9"); isTime {
		return rest, "", true
	}
	rest = strings.TrimPrefix(rest, ":")
	if _, isCaller := cutShape(inside+" ", "T9 ", "C9 "); isCaller || slices.Contains([]string{"INFO", "WARN", "WARNING", "ERROR", "DEBUG", "FATAL"}, inside) {
		return rest, "", true
	}
	isTag := inside != "" && isLetter(inside[0]) && !strings.Contains(inside, " ") && (rest == "" || rest[0] == ' ' || rest[0] == '\t')
	// PowerPC's kernel starts its frames with addresses in brackets.
	return rest, inside, isTag && near.any(func(other string) bool {
		return strings.Contains(other, text[:end+1]+" ") || rest != "" && strings.HasPrefix(other, "[") && !isHexWord(inside)
	})
}

// stripLearnedPrefixes handles any other logger. What stands before the start
// of a stack is a prefix if the next line has the like, and comes off the lines around too.
func (c *cleaner) stripLearnedPrefixes() {
	for i, floor := 0, 0; i+1 < len(c.lines) && c.tick(); i++ {
		prefix := beforeStack(c.lines[i].text)
		if prefix == "" {
			continue
		}
		if _, _, ok := cutLike(c.lines[i+1].text, prefix); !ok {
			continue
		}
		c.stripRun(prefix, i-1, -1, floor-1)
		i = c.stripRun(prefix, i, 1, len(c.lines))
		floor = i + 1
	}
}

// stripRun strips lines in one direction until the prefix stays away, and returns the last of them.
func (c *cleaner) stripRun(prefix string, from, step, end int) (last int) {
	last = from
	for i := from; i != end && (i-last)*step <= maxGap && c.tick(); i += step {
		if rest, tag, ok := cutLike(c.lines[i].text, prefix); ok {
			last, c.lines[i].text = i, rest
			if tag != "" {
				c.lines[i].source = c.source(tag)
			}
		}
	}
	return last
}

// beforeStack returns what stands on a line before the usual start of a stack, or "".
func beforeStack(text string) string {
	marks := []string{"#0 ", "#00 "}
	if strings.HasSuffix(text, ":") {
		marks = []string{"goroutine ", "Call Trace:", "Call trace:", "stack backtrace:", "Stack trace of thread "}
	} else if strings.IndexByte(text, '#') < 0 {
		return ""
	}
	for _, mark := range marks {
		prefix, _, found := strings.Cut(text[:min(len(text), maxPrefix)], mark)
		if !found || strings.Contains(prefix, `"`) || strings.Contains(prefix, "-Type <") {
			continue
		}
		prefix = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(prefix), "frame"), "native:")
		prefix = strings.TrimRight(prefix, "* \t")
		if strings.ContainsAny(prefix, " \t:]|)>") {
			return prefix
		}
	}
	return ""
}

// cutLike takes off a prefix that differs from the model at most in its numbers,
// spacing and what is in square brackets. The last such name is the tag.
func cutLike(text, model string) (rest, tag string, ok bool) {
	for text = trimLeft(text); model != ""; {
		m, n := 1, 0
		switch end := strings.IndexByte(model, ']'); {
		case isDigit(model[0]):
			m, n = span(model, isDigit), span(text, isDigit)
		case model[0] == ' ' || model[0] == '\t':
			m, n = len(model)-len(trimLeft(model)), len(text)-len(trimLeft(text))
		case model[0] == '[' && end > 0 && strings.HasPrefix(text, "["):
			m, n = end+1, strings.IndexByte(text, ']')+1
			if n > 2 && 'a' <= text[1] && text[1] <= 'z' {
				tag = text[:n]
			}
		case text != "" && text[0] == model[0]:
			n = 1
		}
		if n == 0 {
			return "", "", false
		}
		text, model = text[n:], model[m:]
	}
	return text, tag, true
}
