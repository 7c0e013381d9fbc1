package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// maxValueDepth is well past the 20 levels that gdb prints by default. Deeper values stay text.
const maxValueDepth = 48

// literalLength returns the length of the string or character literal that text starts with, or 0.
// A string that is never closed takes the rest of the text.
func literalLength(text string) int {
	const longestCharacter = len(`'\x0010ffff'`)
	quote := text[0]
	if quote != '"' && quote != '\'' {
		return 0
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == quote:
			return i + 1
		case quote == '\'' && (i >= longestCharacter || i > 1 && text[1] < 0x80 && text[1] != '\\'):
			return 0
		case text[i] == '\\':
			i++
		}
	}
	if quote == '\'' {
		return 0
	}
	return len(text)
}

// valueReader reads values in gdb's spelling. It keeps as text whatever it cannot take apart.
type valueReader struct {
	rest string
}

// parseValue reads all of text as one value.
func parseValue(name, text string) report.Value {
	r := valueReader{text}
	v := r.value(0, true)
	v.Name = name
	if r.rest != "" {
		return report.Value{Name: name, Text: text}
	}
	return v
}

// parseArguments reads what stands between the parentheses of a frame's line.
func parseArguments(text string) []report.Value {
	var args []report.Value
	for r := (valueReader{strings.TrimSpace(text)}); r.rest != ""; {
		name := argumentName(r.rest)
		if name == "" { // the comma was a part of the last value
			if n := len(args) - 1; n >= 0 {
				args[n] = report.Value{Name: args[n].Name, Text: args[n].String() + ", " + r.rest}
			}
			break
		}
		r.rest = trimLeft(r.rest[len(name)+1:])
		v := r.value(0, true)
		v.Name = name
		if v.Text == "..." {
			v.Summary = v.Text
		}
		args, r.rest = append(args, v), trimLeft(strings.TrimPrefix(r.rest, ","))
	}
	return args
}

func isNameByte(b byte) bool {
	return isLetter(b) || isDigit(b) || b >= 0x80 || strings.IndexByte("_$.#~&@", b) >= 0
}

// argumentName returns the x, x@entry or x=x@entry that text starts with, if an equals sign follows.
func argumentName(text string) string {
	n := span(text, isNameByte)
	if n == 0 || !strings.HasPrefix(text[n:], "=") {
		return ""
	}
	if rest, same := strings.CutPrefix(text[n+1:], text[:n]); same && strings.HasPrefix(rest, "@entry=") {
		n += 1 + n + len("@entry")
	}
	return text[:n]
}

// value reads up to the comma or brace that ends a value.
func (r *valueReader) value(depth int, named bool) (v report.Value) {
	whole := r.rest
	n := textLength(whole, named, depth < maxValueDepth)
	v.Text, r.rest = whole[:n], whole[n:]
	if strings.HasPrefix(r.rest, "{") {
		r.children(&v, depth+1)
		if r.rest == "" || hasPrefix(r.rest, ",", "}", "...", " }") {
			return v
		}
		if count, rest, ok := cutNumber(strings.TrimPrefix(r.rest, " <repeats ")); ok && strings.HasPrefix(rest, " times>") {
			v.Repeats, r.rest = count, rest[len(" times>"):]
			return v
		}
		// The braces held a function's type: {int (void)} 0x401000 <main>.
		r.rest = r.rest[textLength(r.rest, named, false):]
		v = report.Value{Text: whole[:len(whole)-len(r.rest)]}
	}
	v.Text = strings.TrimSpace(v.Text)
	if named {
		return v
	}
	if text, more := strings.CutSuffix(v.Text, "..."); more && text != "" && !strings.HasSuffix(text, `"`) && strings.HasPrefix(r.rest, "}") {
		v.Text, r.rest = text, whole[len(text):]
	}
	// A run at the end of a string is the string's, not the array's.
	if text, tail, ok := cutLast(v.Text, " <repeats "); ok && !strings.HasSuffix(text, "'") || ok && isDigit(v.Text[0]) && !strings.Contains(text, `"`) {
		if count, rest, ok := cutNumber(tail); ok && rest == " times>" {
			v.Text, v.Repeats = text, count
		}
	}
	return v
}

// children reads from an opening brace to its closing one, or to the end of a value that was cut off.
func (r *valueReader) children(v *report.Value, depth int) {
	for r.rest = r.rest[1:]; ; {
		r.rest = trimLeft(r.rest)
		name := r.name(v)
		child := r.value(depth, name != "")
		child.Name = name
		v.Children = append(v.Children, child)
		r.rest, v.More = strings.CutPrefix(trimLeft(r.rest), "...")
		rest, another := strings.CutPrefix(r.rest, ",")
		if !another {
			r.rest = strings.TrimPrefix(rest, "}")
			return
		}
		r.rest = rest
	}
}

// name reads a child's name and the sign after it, if it has one.
func (r *valueReader) name(parent *report.Value) string {
	text := r.rest
	if rest, ok := strings.CutPrefix(text, "members of "); ok { // set print pretty
		_, text, _ = strings.Cut(rest[:min(len(rest), maxJoined)], ": ")
		text = trimLeft(rest[min(len(rest), maxJoined)-len(text):])
	}
	n := len(text) - len(strings.TrimPrefix(text, "static "))
	n += span(text[n:], isNameByte)
	if hasPrefix(text, "<", "[", "_vptr.", "get()") {
		head := text[:min(len(text), maxJoined)]
		n = max(strings.Index(head[:textLength(head, false, true)], " = "), 0)
	}
	switch {
	case n > 0 && strings.HasPrefix(text[n:], " = "):
		r.rest = trimLeft(text[n+len(" = "):])
	case n > 0 && strings.HasPrefix(text[n:], ": ") && parent.Text != "" && text[0] != '@':
		parent.Brackets, r.rest = report.Record, text[n+len(": "):]
	default:
		return ""
	}
	return text[:n]
}

// textLength returns how much of text comes before the end of the value, or before the brace that opens its children.
func textLength(text string, named, opens bool) int {
	round, angle, curly, inString := 0, 0, 0, false
	for i := 0; i < len(text); i++ {
		outside := round == 0 && angle == 0 && curly == 0
		switch text[i] {
		case '"', '\'':
			n := literalLength(text[i:])
			inString = inString || n > 0 && (text[i] == '"' || strings.HasPrefix(text[i+n:], " <repeats") && (i == 0 || named))
			i += max(n-1, 0)
		case '(', '[':
			round++
		case ')', ']':
			round = max(round-1, 0)
		case '<':
			if !strings.HasSuffix(text[:i], "operator") && !strings.HasSuffix(text[:i], "operator<") {
				angle++
			}
		case '>':
			angle = max(angle-1, 0)
		case '{':
			if outside && opens && !hasPrefix(text[i:], "{...}", "{}") && (i == 0 || text[i-1] == ' ') {
				return i
			}
			curly++
		case '}':
			curly--
			if curly < 0 {
				return i
			}
		case ',':
			if outside && !joinsOn(text[:i], trimLeft(text[i+1:]), inString, named) {
				return i
			}
		}
	}
	return len(text)
}

// joinsOn reports whether a comma stands within a value: gdb prints a string in segments.
func joinsOn(before, after string, inString, named bool) bool {
	if strings.HasPrefix(after, "capacity ") && !strings.HasPrefix(after, "capacity =") {
		return true
	}
	return inString && (hasPrefix(after, "'", "<incomplete ") || strings.HasPrefix(after, `"`) && (named || strings.HasSuffix(before, " times>")))
}
