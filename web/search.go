package web

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/btfull/btfull/internal/report"
)

// search is where a text occurs in a report. A nil search finds nothing and hides nothing.
type search struct {
	needle string
	groups []found
}

// found is the matches in one stack.
type found struct {
	frames []int
	// folded counts those in the middle of a recursion. They repeat ones in frames.
	folded int
}

// searchFor keeps its last answer, which every part of a page asks for again.
func (o *outline) searchFor(text string) *search {
	needle := lowered(strings.TrimSpace(text))
	if needle == "" {
		return nil
	}
	if last := o.lastSearch.Load(); last != nil && last.needle == needle {
		return last
	}
	s := &search{needle, make([]found, len(o.groups))}
	for i, group := range o.groups {
		frames, result := group[0].Frames, &s.groups[i]
		for _, r := range o.layouts[group[0]]().rows {
			if r.folded > 0 {
				result.folded += s.inRecursion(frames, r)
			} else if s.hits(&frames[r.frame]) {
				result.frames = append(result.frames, r.frame)
			}
		}
	}
	o.lastSearch.Store(s)
	return s
}

func (s *search) keeps(group int) bool { return s == nil || len(s.groups[group].frames) > 0 }

func (s *search) in(group int) found {
	if s == nil {
		return found{}
	}
	return s.groups[group]
}

// inRecursion counts the matches in a folded row by looking at one turn.
func (s *search) inRecursion(frames []report.Frame, r row) int {
	count := 0
	for i := range min(r.run.Period, r.folded) {
		if s.hits(&frames[r.frame+i]) {
			count += (r.folded - i + r.run.Period - 1) / r.run.Period
		}
	}
	return count
}

func (s *search) hits(f *report.Frame) bool {
	return s != nil && (s.occursIn(callName(f)) || s.occursIn(report.Printable(f.Module)) ||
		f.File != "" && s.occursIn(place(f.File, f)))
}

func (s *search) occursIn(text string) bool {
	return s != nil && strings.Contains(lowered(text), s.needle)
}

// split cuts printable text into pieces, of which every second is a match.
func (s *search) split(text string) []string {
	if s == nil {
		return []string{text}
	}
	var pieces []string
	for _, between := range strings.Split(lowered(text), s.needle) {
		end := min(len(between)+len(s.needle), len(text))
		pieces = append(pieces, text[:len(between)], text[len(between):end])
		text = text[end:]
	}
	return pieces[:len(pieces)-1]
}

// nameParts leaves a name whole if shortening it would hide or cut a match.
func (s *search) nameParts(name string) []namePart {
	parts := nameParts(name)
	if !s.occursIn(name) {
		return parts
	}
	for _, part := range parts {
		if !part.long && s.occursIn(part.text) {
			return parts
		}
	}
	return []namePart{{text: name}}
}

// place is the short place of a frame, unless the match is in its directory.
func (s *search) place(f *report.Frame) string {
	short := shortPlace(f)
	if s != nil && !s.occursIn(short) && s.occursIn(place(f.File, f)) {
		return place(f.File, f)
	}
	return short
}

// lowered is strings.ToLower, but keeps every letter at its offset.
func lowered(text string) string {
	return strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(r); utf8.RuneLen(lower) == utf8.RuneLen(r) {
			return lower
		}
		return r
	}, text)
}
