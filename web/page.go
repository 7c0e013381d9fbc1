package web

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/a-h/templ"

	"github.com/btfull/btfull/internal/report"
)

const (
	// pageSize is how many items of a long list come at a time.
	pageSize = 200
	// openFrames is about how many frames are on a page that nobody has touched.
	openFrames = 600
)

// Static renders a whole report, with nothing left for the handler to fill in.
func Static(r *report.Report, view report.View) templ.Component {
	p := newPage(newOutline(r), view)
	p.static = true
	return reportView(p)
}

// outline is what is worked out once for a report, whatever the view.
type outline struct {
	*report.Report
	groups []report.Group
	// groupOf gives the index of a thread's group, by the thread's number.
	groupOf map[int]int
	// openGroups is how many groups start unfolded.
	openGroups int
	// framesIn counts the frames of all threads by module.
	framesIn   map[string]int
	hasLines   bool
	defaultOwn report.OwnCode
	// layouts has each thread's layout, which is worked out when first asked for.
	layouts map[*report.Thread]func() layout
}

func newOutline(r *report.Report) *outline {
	o := &outline{
		Report: r, groups: r.Groups(), defaultOwn: r.OwnCode(),
		groupOf: map[int]int{}, framesIn: map[string]int{}, layouts: map[*report.Thread]func() layout{},
	}
	frames := 0
	for i, group := range o.groups {
		if frames < openFrames {
			o.openGroups++
			frames += min(len(group[0].Frames), pageSize)
		}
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
}

func newPage(o *outline, view report.View) *page {
	return &page{outline: o, view: view, own: o.defaultOwn.With(view.Own)}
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
}

func (p *page) portion(list, route string, from, total int) portion {
	end := min(max(p.view.Shown[list], pageSize), total)
	if p.static {
		end = total
	}
	return portion{list, min(from, end), end, total, route}
}

func (p portion) nextRoute() string { return fmt.Sprintf("%sfrom=%d", p.route, p.end) }

// shownThread returns the thread whose frames stand for its group.
func (p *page) shownThread(group report.Group) *report.Thread {
	chosen := slices.IndexFunc(group, func(t *report.Thread) bool { return t.Number == p.view.Thread })
	return group[max(chosen, 0)]
}

// modules returns those that matter to the stacks, the busiest first, and the rest.
func (p *page) modules() (used, unused []report.Module) {
	for _, m := range p.Modules {
		if p.framesIn[m.Name] > 0 || m.Main || m.Has == report.HasWrongBuild {
			used = append(used, m)
		} else {
			unused = append(unused, m)
		}
	}
	slices.SortStableFunc(used, func(a, b report.Module) int {
		return cmp.Compare(p.framesIn[b.Name], p.framesIn[a.Name])
	})
	return used, unused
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
