package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// The limits on a saved report. A list item of two bytes takes hundreds in memory.
const (
	maxItems = 12 << 20
	// Each level of a value takes two.
	maxNesting = 256
)

// WriteJSON prints the report as one line of JSON.
func (r *Report) WriteJSON(w io.Writer) error {
	whole := *r
	if whole.Threads == nil {
		whole.Threads = []Thread{}
	}
	return EncodeJSON(w, &whole)
}

// EncodeJSON prints one line of JSON in which nothing is left for a terminal to obey.
func EncodeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(escaper{w})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// escaper escapes the controls that JSON allows in a string.
type escaper struct{ io.Writer }

func (e escaper) Write(text []byte) (int, error) {
	done := 0
	for i, b := range text {
		if b < 0x7f || !utf8.RuneStart(b) {
			continue
		}
		if r, size := utf8.DecodeRune(text[i:]); isUnprintable(r) {
			if _, err := fmt.Fprintf(e.Writer, `%s\u%04x`, text[done:i], r); err != nil {
				return done, err
			}
			done = i + size
		}
	}
	n, err := e.Writer.Write(text[done:])
	return done + n, err
}

// ErrNotReport means that a text is not the JSON of a report.
var ErrNotReport = errors.New("not a saved btfull report")

// ReadJSON opens what WriteJSON wrote.
func ReadJSON(in io.Reader) (*Report, error) {
	r := new(Report)
	// A json.Decoder would leave buffers of up to four times the size behind.
	text, err := io.ReadAll(&gauge{Reader: in})
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("a report of format %d, saved by a newer btfull: update this copy to open it", r.Format)
	case errors.Is(err, errTooComplex):
		return nil, fmt.Errorf("%w of %d list items or %d levels", err, maxItems, maxNesting)
	case err != nil:
		return nil, fmt.Errorf("a saved report that is damaged or cut off: %w", err)
	case r.Format < 1 || r.Threads == nil:
		return nil, ErrNotReport
	}
	return r, r.Check()
}

var errTooComplex = errors.New("a saved report past the limit")

// gauge stops JSON at the limits, before any of it is built, and ends with its outermost bracket.
type gauge struct {
	io.Reader
	open              []byte // the brackets
	items             int
	inString, escaped bool
}

func (g *gauge) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	for i, b := range p[:n] {
		switch last := len(g.open) - 1; {
		case g.inString:
			g.inString, g.escaped = g.escaped || b != '"', !g.escaped && b == '\\'
		case b == '"':
			g.inString = true
		case b == '{' || b == '[':
			g.open = append(g.open, b)
		case last < 0:
		case b == '}' || b == ']':
			if g.open[last] == '[' {
				g.items++
			}
			g.open = g.open[:last]
		case b == ',' && g.open[last] == '[':
			g.items++
		}
		if g.items > maxItems || len(g.open) > maxNesting {
			return 0, errTooComplex
		}
		if len(g.open) == 0 && b == '}' {
			return i + 1, io.EOF
		}
	}
	return n, err
}

// Check refuses a report from outside that breaks what views rely on.
func (r *Report) Check() error {
	if len(r.Threads) == 0 && r.Fault == nil && len(r.Findings) == 0 {
		return errors.New("the report has no thread")
	}
	numbers := map[int]bool{}
	for _, t := range r.Threads {
		if numbers[t.Number] || t.Number < 0 {
			return fmt.Errorf("the report has a thread number that is negative or used twice: %d", t.Number)
		}
		numbers[t.Number] = true
	}
	return nil
}
