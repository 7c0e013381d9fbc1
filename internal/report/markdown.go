package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// maxListedThreads is how many threads of a group are named.
const maxListedThreads = 8

// WriteMarkdown prints the report for an issue: the first thread open, the rest
// folded, with equal stacks and recursion shown once. All of the report's text
// stands in code fences that are longer than any in it.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var first, rest strings.Builder
	text := newTextWriter(r, &first, true)
	text.header()
	groups := r.Groups()
	for i, group := range groups {
		if i == 1 {
			text.out = &rest
		}
		if i != 1 {
			text.line("")
		}
		text.group(group)
	}
	page := fenced(first.String())
	if len(groups) > 1 {
		page += fmt.Sprintf("\n<details><summary>Other threads: %d</summary>\n\n%s\n</details>\n",
			len(r.Threads)-len(groups[0]), fenced(rest.String()))
	}
	_, err := io.WriteString(w, page)
	return err
}

func fenced(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + strings.TrimLeft(text, "\n") + fence + "\n"
}

// group prints one stack for the threads that share it, and those with values of their own in full.
func (w *textWriter) group(group Group) {
	var same []string
	var others []*Thread
	for _, t := range group[1:] {
		if t.HasValues() {
			others = append(others, t)
		} else {
			same = append(same, strconv.Itoa(t.Number))
		}
	}
	w.thread(group[0], Recursions(group[0].Frames))
	if len(same) > maxListedThreads {
		same = append(same[:maxListedThreads], fmt.Sprintf("and %d more", len(same)-maxListedThreads))
	}
	if len(same) > 0 {
		w.line("Threads with the same stack: " + strings.Join(same, ", "))
	}
	for _, t := range others {
		w.line("")
		w.thread(t, Recursions(t.Frames))
	}
}
