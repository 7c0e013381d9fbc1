package value

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cpu"
)

// repeatThreshold is the longest run of equal elements that gdb spells out.
const repeatThreshold = 10

// character is a code point, or a code unit that is part of none.
type character struct {
	code    uint64
	invalid bool
}

func (c character) write(b *strings.Builder, quote rune, width int64) {
	r := rune(c.code)
	switch named := strings.IndexRune("\a\b\f\n\r\t\v", r); {
	case !c.invalid && named >= 0:
		b.WriteString(`\` + "abfnrtv"[named:named+1])
	case !c.invalid && (r == quote || r == '\\'):
		b.WriteString(`\` + string(r))
	case !c.invalid && unicode.IsGraphic(r):
		b.WriteRune(r)
	case !c.invalid && width == 1:
		for _, unit := range []byte(string(r)) {
			fmt.Fprintf(b, `\%03o`, unit)
		}
	case c.code > 0o777:
		fmt.Fprintf(b, `\x%x`, c.code)
	default:
		fmt.Fprintf(b, `\%03o`, c.code)
	}
}

func characterOf(code uint64, width int64) character {
	return character{code, code > unicode.MaxRune || !utf8.ValidRune(rune(code)) || width == 1 && code >= utf8.RuneSelf}
}

func quoteCharacter(code uint64, width int64) string {
	var b strings.Builder
	characterOf(code, width).write(&b, '\'', width)
	return "'" + b.String() + "'"
}

// isCutCharacter reports whether data is only the start of a UTF-8 sequence, which for iconv has up to six bytes.
func isCutCharacter(data []byte) bool {
	return data[0] >= 0xc2 && data[0] <= 0xfd && len(data) < bits.LeadingZeros8(^data[0]) &&
		!slices.ContainsFunc(data[1:], utf8.RuneStart)
}

// decode splits text of a character type into characters, and what is left of a cut one.
func decode(t *Type, data []byte) (text []character, rest []byte) {
	if width := t.Size(); width > 1 {
		for c := cursor.New("text", data, 0, t.process.Memory.Order); int64(c.Len()) >= width; {
			next := characterOf(c.Uint(int(width)), width)
			if last := len(text) - 1; width == 2 && last >= 0 && text[last].invalid {
				if r := utf16.DecodeRune(rune(text[last].code), rune(next.code)); r != unicode.ReplacementChar {
					text, next = text[:last], character{code: uint64(r)}
				}
			}
			text = append(text, next)
		}
		return text, nil
	}
	text = make([]character, 0, len(data))
	for len(data) > 0 && !isCutCharacter(data) {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			text = append(text, character{uint64(data[0]), true})
		} else {
			text = append(text, character{code: uint64(r)})
		}
		data = data[size:]
	}
	return text, data
}

// quote spells text as gdb does, with long runs as 'x' <repeats 30 times>. cut
// says that more text follows data.
func (l *Loader) quote(t *Type, data []byte, cut bool) string {
	text, rest := decode(t, data)
	var parts []string
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			parts = append(parts, `"`+plain.String()+`"`)
			plain.Reset()
		}
	}
	done := 0
	for done < len(text) && done < l.Characters {
		run := 1
		for done+run < len(text) && text[done+run] == text[done] {
			run++
		}
		if run > repeatThreshold {
			flush()
			var one strings.Builder
			text[done].write(&one, '\'', t.Size())
			parts = append(parts, "'"+one.String()+"' <repeats "+strconv.Itoa(run)+" times>")
		} else {
			for range run {
				text[done].write(&plain, '"', t.Size())
			}
		}
		done += run
	}
	flush()
	if len(rest) > 0 && done == len(text) {
		for _, unit := range rest {
			character{uint64(unit), true}.write(&plain, 0, 1)
		}
		parts = append(parts, "<incomplete sequence "+plain.String()+">")
	}
	if len(parts) == 0 {
		parts = []string{`""`}
	}
	if cut || done < len(text) {
		l.cut = true
		return t.prefix + strings.Join(parts, ", ") + "..."
	}
	return t.prefix + strings.Join(parts, ", ")
}

// terminatedString spells the characters from addr up to a zero one.
func (l *Loader) terminatedString(t *Type, addr cpu.Addr) string {
	var data []byte
	for count := 0; ; count++ {
		unit, err := t.At(addr + cpu.Addr(len(data))).Bytes(t.Size())
		switch ended := err == nil && len(strings.Trim(string(unit), "\x00")) == 0; {
		case ended || count == l.Characters:
			return l.quote(t, data, err == nil && !ended)
		case err != nil && count == 0:
			return errorText(err)
		case err != nil:
			return l.quote(t, data, false) + errorText(err)
		}
		data = append(data, unit...)
	}
}

// maxTextRead is how much of a character array is read to count its last run.
const maxTextRead = 1 << 16

// arrayString spells an array of characters. In a buffer, as opposed to a
// string of known length, a final zero is its terminator.
func (l *Loader) arrayString(v Value, isBuffer bool) (string, error) {
	elem := v.Type.Elem()
	count := min(v.Type.Len(), max(maxTextRead, int64(l.Characters)))
	if !isBuffer {
		count = min(count, int64(l.Characters))
	}
	data, err := v.Bytes(count * elem.Size())
	if err != nil {
		return "", err
	}
	cut := count < v.Type.Len()
	if last := len(data) - int(elem.Size()); isBuffer && !cut && last >= 0 && strings.Trim(string(data[last:]), "\x00") == "" {
		data = data[:last]
	}
	return l.quote(elem, data, cut), nil
}
