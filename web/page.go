package web

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/a-h/templ"

	"github.com/btfull/btfull/internal/report"
)

const (
	// pageSize is how many items of a long list come at a time.
	pageSize = 200
	// openFrames is about how many frames are on a page that nobody has touched.
	openFrames = 600
	// glanceFrames takes its place on a page that will soon be replaced: while names
	// wait for their lines, and at each letter of a search.
	glanceFrames = 50
)

// Static renders a whole report, with nothing left for the handler to fill in.
func Static(r *report.Report, view report.View) templ.Component {
	return reportView(layOutPage(newOutline(r), view, true))
}

// outline is what is worked out once for a report, whatever the view.
type outline struct {
	*report.Report
	groups []report.Group
	// groupOf gives the index of a thread's group, by the thread's number.
	groupOf map[int]int
	// framesIn counts the frames of all threads by module.
	framesIn   map[string]int
	hasLines   bool
	defaultOwn report.OwnCode
	// layouts has each thread's layout, which is worked out when first asked for.
	layouts map[*report.Thread]func() layout
	// paths has each group's calls, for the stack tree.
	paths      func() [][]call
	needs      func() []report.Need
	lastSearch atomic.Pointer[search]
	// final is set once no report with more lines is to follow.
	final atomic.Bool
	// hasDump is set where variables are read on demand. loaded has a frame for each loadKey so far.
	hasDump bool
	loaded  sync.Map
}

func newOutline(r *report.Report) *outline {
	o := &outline{
		Report: r, groups: r.Groups(), defaultOwn: r.OwnCode(),
		groupOf: map[int]int{}, framesIn: map[string]int{}, layouts: map[*report.Thread]func() layout{},
	}
	o.needs = sync.OnceValue(r.Needs)
	o.paths = sync.OnceValue(func() [][]call {
		paths := make([][]call, len(o.groups))
		for i, group := range o.groups {
			paths[i] = callPath(group[0].Frames, o.layouts[group[0]]().rows)
		}
		return paths
	})
	for i, group := range o.groups {
		for _, thread := range group {
			o.groupOf[thread.Number] = i
			o.layouts[thread] = sync.OnceValue(func() layout { return layout{thread.FrameIDs(), layOut(thread.Frames)} })
		}
		for j := range group[0].Frames {
			frame := &group[0].Frames[j]
			o.framesIn[frame.Module] += len(group)
			o.hasLines = o.hasLines || frame.File != ""
		}
	}
	return o
}

// page is a report as one reader has chosen to see it.
type page struct {
	*outline
	view report.View
	own  report.OwnCode
	// static is set when no handler will be there to fill parts in later.
	static bool
	ask    asker
	// asked has the address or global that the reader wants to see, by frame id.
	asked map[string]string
	// spent is about how many bytes of values have been rendered.
	spent int

	search *search
	// branch is the calls that the selected threads share.
	branch []call
	// listed has the groups that the search and the selection leave, of which
	// the first openGroups start unfolded.
	listed                    []int
	openGroups, listedThreads int
	matches, foldedMatches    int
	// current is the match that the reader is at, or nil.
	current         *spot
	highlight       spot
	highlightThread *report.Thread
	// pinned frames are on the page however far down a long list they are.
	pinned []spot
}

func newPage(o *outline, view report.View) *page { return layOutPage(o, view, false) }

func layOutPage(o *outline, view report.View, static bool) *page {
	p := &page{outline: o, view: view, own: o.defaultOwn.With(view.Own), static: static, ask: askNobody}
	p.narrow()
	return p
}

// fold is the state of a details element.
type fold struct {
	id   string
	open bool
	// filled is set when its content is rendered now, not fetched when it opens.
	filled bool
}

func (p *page) fold(id string, openByDefault bool) fold {
	open, chosen := p.view.Folds[id]
	if !chosen {
		open = openByDefault
	}
	return fold{id, open, open || p.static}
}

// portion is the part of a long list that is rendered now: from up to end.
type portion struct {
	list             string
	from, end, total int
	// route serves the list from a given item on.
	route string
	// pinned has the items past end that are rendered too, in order.
	pinned []int
}

// pin adds an item and so many of its neighbours on each side.
func (p *portion) pin(item, neighbours int) {
	for i := max(item-neighbours, p.end); i <= item+neighbours && i < p.total; i++ {
		if at, there := slices.BinarySearch(p.pinned, i); !there {
			p.pinned = slices.Insert(p.pinned, at, i)
		}
	}
}

func (p *page) portion(list, route string, from, total int) portion {
	end := min(max(p.view.Shown[list], pageSize), total)
	if p.static {
		end = total
	}
	return portion{list: list, route: route, from: min(from, end), end: end, total: total}
}

func (p portion) nextRoute() string { return fmt.Sprintf("%sfrom=%d", p.route, p.end) }

// shownThread returns the thread whose frames stand for its group.
func (p *page) shownThread(group report.Group) *report.Thread {
	chosen := numbered(group, p.view.Thread)
	if chosen < 0 && p.highlightThread != nil {
		chosen = numbered(group, p.highlightThread.Number)
	}
	return group[max(chosen, 0)]
}

// landmark returns the frame that best says where a stack is, or nil: the
// innermost of the program's own, or else the innermost outside the runtime.
func (p *page) landmark(frames []report.Frame) (int, *report.Frame) {
	if len(frames) == 0 {
		return 0, nil
	}
	i := p.own.First(frames)
	if i < 0 {
		i = max(slices.IndexFunc(frames, func(f report.Frame) bool { return f.Function != "" && !f.IsRuntime() }), 0)
	}
	return i, &frames[i]
}
