package web

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"github.com/btfull/btfull/internal/report"
)

// routeReading registers the routes of the tools for reading a report.
func (h *handler) routeReading(mux *http.ServeMux) {
	mux.HandleFunc("POST /view/tree", h.view(func(p *page, _ *http.Request) templ.Component { return treeBody(p) }))
}

// spot is a frame of a group's stack.
type spot struct{ group, frame int }

// locate finds the frame with an id, and its thread, which is nil if there is no such frame.
func (o *outline) locate(text string) (*report.Thread, spot) {
	id, valid := report.ParseFrameID(text)
	group, known := o.groupOf[id.Thread]
	if !valid || !known {
		return nil, spot{}
	}
	thread := o.groups[group][numbered(o.groups[group], id.Thread)]
	frame := slices.Index(o.layouts[thread]().ids, id)
	if frame < 0 {
		return nil, spot{}
	}
	return thread, spot{group, frame}
}

// numbered returns the index of the thread with a number, or -1.
func numbered(group report.Group, number int) int {
	return slices.IndexFunc(group, func(t *report.Thread) bool { return t.Number == number })
}

// narrow works out which groups the search and the tree's selection leave, and
// which frames must be on the page.
func (p *page) narrow() {
	p.search = p.searchFor(p.view.Filter)
	if thread, at := p.locate(p.view.Branch); thread != nil && !p.static {
		p.branch = pathTo(p.paths()[at.group], at.frame)
	}
	for i := range p.groups {
		// A static page hides nothing, since its reader could not bring it back.
		if !p.static && (!p.search.keeps(i) || len(p.branch) > 0 && !startsWith(p.paths()[i], p.branch)) {
			continue
		}
		p.listed = append(p.listed, i)
		p.listedThreads += len(p.groups[i])
		found := p.search.in(i)
		if nth := p.view.Match - 1 - p.matches; nth >= 0 && nth < len(found.frames) {
			p.current = &spot{i, found.frames[nth]}
			p.pinned = append(p.pinned, *p.current)
		}
		p.matches += len(found.frames)
		p.foldedMatches += found.folded
	}
	if p.highlightThread, p.highlight = p.locate(p.view.Highlight); p.highlightThread != nil {
		p.pinned = append(p.pinned, p.highlight)
	}
	room := openFrames
	if !p.static && (p.search != nil || !p.hasLines && !p.final.Load()) {
		room = glanceFrames
	}
	for frames := 0; frames < room && p.openGroups < len(p.listed); p.openGroups++ {
		frames += max(min(len(p.groups[p.listed[p.openGroups]][0].Frames), pageSize), 1)
	}
}

// pinnedIn returns the frames of a group that must be on the page.
func (p *page) pinnedIn(group int) []int {
	var frames []int
	for _, at := range p.pinned {
		if at.group == group {
			frames = append(frames, at.frame)
		}
	}
	return frames
}

func (p *page) groupPortion(from int) portion {
	part := p.portion("groups", "/view/groups?", from, len(p.listed))
	for _, at := range p.pinned {
		if position, listed := slices.BinarySearch(p.listed, at.group); listed {
			part.pin(position, 0)
		}
	}
	return part
}

// groupFold returns the fold of the group at a position in the list.
func (p *page) groupFold(position int) fold {
	group := p.listed[position]
	early := position < p.openGroups || len(p.pinnedIn(group)) > 0
	f := p.fold(fmt.Sprintf("t%d", p.groups[group][0].Number), p.unfolded(early))
	// The shell fetches the others as they near the window.
	f.filled = f.filled && (early || p.static || p.view.Folds[f.id])
	return f
}

// unfolded applies "fold all" and "unfold all" to a fold's default.
func (p *page) unfolded(byDefault bool) bool {
	return p.view.Unfold == report.UnfoldAll || byDefault && p.view.Unfold != report.UnfoldNone
}

// matchText counts the matches and the threads that they are in.
func (p *page) matchText() string {
	if p.matches == 0 {
		return "No matches"
	}
	text := report.Grouped(p.matches) + " matches"
	if p.current != nil {
		text = fmt.Sprintf("Match %s of %s", report.Grouped(p.view.Match), report.Grouped(p.matches))
	} else if p.matches == 1 {
		text = "1 match"
	}
	text += " in " + report.Counted(p.listedThreads, "thread")
	if p.foldedMatches > 0 {
		text += ", and " + report.Grouped(p.foldedMatches) + " more in recursion"
	}
	return text
}
