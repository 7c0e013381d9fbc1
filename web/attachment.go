package web

import (
	"fmt"
	"net/http"
	"sort"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/btfull/btfull/internal/report"
)

const (
	// attachmentLines is how many lines are rendered at a time, and attachmentWidth how many bytes of each.
	attachmentLines = 1000
	attachmentWidth = 4000
)

// textLine is a line of an attachment.
type textLine struct {
	number int
	text   string
	unread bool
}

func attachmentRoute(index, from int) string {
	return fmt.Sprintf("/view/attachment/%d?from=%d", index, from)
}

func attachmentPart(p *page, r *http.Request) templ.Component {
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(p.Attachments) {
		return nil
	}
	return attachmentText(p, index, query(r, "from"))
}

// linesOf returns a portion of the lines after the first from, and whether more follow.
func linesOf(a *report.Attachment, from int) (lines []textLine, more bool) {
	number := 0
	for text := range strings.Lines(a.Text) {
		number++
		if number <= from {
			continue
		}
		if len(lines) == attachmentLines {
			return lines, true
		}
		text = strings.TrimRight(text, "\r\n")
		if len(text) > attachmentWidth {
			text = strings.ToValidUTF8(text[:attachmentWidth], "") + "…"
		}
		run := sort.Search(len(a.Unread), func(i int) bool { return a.Unread[i].Last >= number })
		lines = append(lines, textLine{
			number: number,
			text:   report.Printable(strings.ReplaceAll(text, "\t", "    ")),
			unread: run < len(a.Unread) && a.Unread[run].First <= number,
		})
	}
	return lines, false
}

func unreadLines(a *report.Attachment) int {
	count := 0
	for _, run := range a.Unread {
		count += run.Last - run.First + 1
	}
	return count
}
