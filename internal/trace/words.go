package trace

import (
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// hasPrefix is asked about every line of a log, so it settles most by their first byte, without a call.
func hasPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if prefix == "" || len(text) >= len(prefix) && text[0] == prefix[0] && text[:len(prefix)] == prefix {
			return true
		}
	}
	return false
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isHex(b byte) bool    { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'f' }

// isHexWord reports whether text spells all the digits of a 32-bit or 64-bit word.
func isHexWord(text string) bool {
	return (len(text) == 8 || len(text) == 16) && span(text, isHex) == len(text)
}

// span returns the length of the run of wanted bytes that text starts with.
func span(text string, wanted func(byte) bool) int {
	n := 0
	for n < len(text) && wanted(text[n]) {
		n++
	}
	return n
}

func trimLeft(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// cutWord splits text at its first run of white space.
func cutWord(text string) (word, rest string) {
	n := 0
	for n < len(text) && text[n] != ' ' && text[n] != '\t' {
		n++
	}
	return text[:n], trimLeft(text[n:])
}

// cutLast is [strings.Cut] at the last separator.
func cutLast(text, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(text, separator); i >= 0 {
		return text[:i], text[i+len(separator):], true
	}
	return text, "", false
}

// between returns what stands between the first open and the next end after it, or "".
func between(text, open, end string) string {
	_, rest, _ := strings.Cut(text, open)
	if inside, _, closed := strings.Cut(rest, end); closed {
		return inside
	}
	return ""
}

// cutNumber reads the decimal number that text starts with. The rest keeps its spaces.
func cutNumber(text string) (number int, rest string, ok bool) {
	n := span(text, isDigit)
	if n == 0 {
		return 0, text, false
	}
	number, err := strconv.Atoi(text[:n])
	if err != nil {
		return 0, text, false
	}
	return number, text[n:], true
}

// cutHex reads the hex number, with or without 0x, that text starts with. The rest keeps its spaces.
func cutHex(text string) (value report.Addr, rest string, ok bool) {
	digits := strings.TrimPrefix(text, "0x")
	n := span(digits, isHex)
	if n == 0 {
		return 0, text, false
	}
	v, err := strconv.ParseUint(digits[:n], 16, 64)
	if err != nil {
		return 0, text, false
	}
	return report.Addr(v), digits[n:], true
}

// cutAddress reads a word such as 0x7f12 and the spaces after it.
func cutAddress(text string) (addr report.Addr, rest string, ok bool) {
	if !strings.HasPrefix(text, "0x") {
		return 0, text, false
	}
	addr, rest, ok = cutHex(text)
	return addr, trimLeft(rest), ok
}

// cutFrameNumber reads "#12" and the spaces after it.
func cutFrameNumber(text string) (number int, rest string, ok bool) {
	if text == "" || text[0] != '#' {
		return 0, text, false
	}
	number, rest, ok = cutNumber(text[1:])
	if !ok || rest != "" && rest[0] != ' ' && rest[0] != '\t' {
		return 0, text, false
	}
	return number, trimLeft(rest), true
}

// setSource reads "file:line" or "file:line:column" into f. It leaves f alone if text is neither.
func setSource(f *report.Frame, text string) bool {
	file, last, ok := cutTrailingNumber(text)
	if !ok {
		return false
	}
	f.File, f.Line = file, last
	if file, number, ok := cutTrailingNumber(file); ok {
		f.File, f.Line, f.Column = file, number, last
	}
	return true
}

func cutTrailingNumber(text string) (before string, number int, ok bool) {
	before, digits, _ := cutLast(text, ":")
	number, rest, ok := cutNumber(digits)
	return before, number, ok && rest == "" && before != ""
}

// cutOffset splits "name+0x1f" or "name + 0x1f".
func cutOffset(text string) (name string, offset report.Addr, ok bool) {
	name, digits, _ := cutLast(text, "+")
	offset, rest, ok := cutAddress(trimLeft(digits))
	if !ok || rest != "" {
		return text, 0, false
	}
	return strings.TrimSpace(name), offset, true
}

// cutGroup splits "text (inside)" at the parenthesis that matches the last one.
func cutGroup(text string) (before, inside string, ok bool) {
	if !strings.HasSuffix(text, ")") {
		return text, "", false
	}
	for i, depth := len(text)-1, 0; i >= 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth == 0 {
				return strings.TrimSpace(text[:i]), text[i+1 : len(text)-1], true
			}
		}
	}
	return text, "", false
}

// cutBuildID takes "(BuildId: 1f2e)" off the end of text.
func cutBuildID(text string) (before, id string) {
	before, inside, _ := cutGroup(text)
	id, ok := strings.CutPrefix(inside, "BuildId: ")
	if !ok || span(id, isHex) != len(id) {
		return text, ""
	}
	return before, strings.ToLower(id)
}

// cutModule takes "(module+0x1f)" and any build id after it off the end of text, and puts them into f.
func (t *Trace) cutModule(f *report.Frame, text string) (before string, ok bool) {
	text, id := cutBuildID(text)
	before, inside, _ := cutGroup(text)
	file, offset, ok := cutOffset(inside)
	if !ok || file == "" {
		return text, false
	}
	m := t.module(file)
	if id != "" {
		m.BuildID = id
	}
	f.Module, f.Offset = m.Name, offset
	return before, true
}
