package web

import (
	"slices"
	"sort"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	// treeColumns is how many boxes fit side by side.
	treeColumns = 8
	// treeLevels is how many boxes deep the picture goes below the selected one.
	treeLevels = 5
	// maxBranches is how many boxes stand right below the selected one, on several lines if need be.
	maxBranches = 48
	// maxAncestors is how many boxes are shown above the selected one.
	maxAncestors = 12
	// maxTitleCalls is how many calls a box's tooltip lists.
	maxTitleCalls = 24
)

// call is a step on a stack's path from its outermost frame inwards.
type call struct {
	name      string
	frame     int
	recursive bool
}

// callPath keeps one turn of each recursion, so that stacks merge however deep they recurse.
func callPath(frames []report.Frame, rows []row) []call {
	path := make([]call, 0, len(rows))
	var run report.Recursion
	for _, r := range slices.Backward(rows) {
		if r.folded > 0 {
			run = r.run
			path[len(path)-1].recursive = true
		}
		if r.frame >= run.Start && r.frame < run.End() {
			continue
		}
		name := callName(&frames[r.frame])
		if last := len(path) - 1; last >= 0 && path[last].name == name && name != "??" {
			path[last].recursive = true
		} else {
			path = append(path, call{name: name, frame: r.frame})
		}
	}
	return path
}

// pathTo returns the start of a path, as far as a frame.
func pathTo(path []call, frame int) []call {
	if end := slices.IndexFunc(path, func(c call) bool { return c.frame < frame }); end >= 0 {
		return path[:end]
	}
	return path
}

func startsWith(path, start []call) bool {
	return len(path) >= len(start) && slices.EqualFunc(path[:len(start)], start, func(a, b call) bool { return a.name == b.name })
}

// box is a run of calls that some threads share, down to where their stacks part.
type box struct {
	groups  []int
	threads int
	// start and end bound the run in each of the groups' paths.
	start, end int
	selected   bool
	below      []*box
	// others counts the threads in branches for which there is no room.
	others int
}

// tree merges the stacks that match the search. The root has no calls of its own.
func (p *page) tree() *box {
	root := &box{selected: len(p.branch) == 0}
	for i, group := range p.groups {
		if p.search.keeps(i) {
			root.groups = append(root.groups, i)
			root.threads += len(group)
		}
	}
	// Only the boxes that lead to the selected one are shown, which gives it the whole width.
	var ancestors []*box
	top := root
	for !top.selected {
		branches := p.branches(top)
		next := slices.IndexFunc(branches, func(b *box) bool {
			shared := min(b.end, len(p.branch))
			return startsWith(p.paths()[b.groups[0]][b.start:], p.branch[b.start:shared])
		})
		if next < 0 {
			break
		}
		top = branches[next]
		top.selected = top.end >= len(p.branch)
		ancestors = append(ancestors, top)
	}
	above := root
	for _, b := range ancestors[max(len(ancestors)-maxAncestors, 0):] {
		above.below, above = []*box{b}, b
	}
	p.grow(top, treeColumns, treeLevels)
	return root
}

// branches returns the boxes right below one: the crashed thread's, then the largest.
func (p *page) branches(parent *box) []*box {
	paths := p.paths()
	var boxes []*box
	byName := map[string]*box{}
	for _, group := range parent.groups {
		path := paths[group]
		if len(path) <= parent.end {
			continue
		}
		b := byName[path[parent.end].name]
		if b == nil {
			b = &box{start: parent.end, end: len(path)}
			byName[path[parent.end].name] = b
			boxes = append(boxes, b)
		}
		b.groups = append(b.groups, group)
		b.threads += len(p.groups[group])
		shared := b.start
		for shared < min(b.end, len(path)) && path[shared].name == paths[b.groups[0]][shared].name {
			shared++
		}
		b.end = shared
	}
	rest := boxes
	if len(boxes) > 0 && p.crashedIn(boxes[0]) {
		rest = boxes[1:]
	}
	sort.SliceStable(rest, func(i, j int) bool { return rest[j].threads < rest[i].threads })
	return boxes
}

// grow adds the boxes that fit below b in so many columns and levels.
func (p *page) grow(b *box, columns, levels int) {
	b.below = p.branches(b)
	room := columns
	switch levels {
	case treeLevels:
		room = maxBranches
	case 0:
		room = 1
	}
	if len(b.below) > room || levels == 0 {
		for _, hidden := range b.below[min(room-1, len(b.below)):] {
			b.others += hidden.threads
		}
		b.below = b.below[:min(room-1, len(b.below))]
		columns--
	}
	// Spare columns go to the branches that can use them.
	spare, wanted := max(columns-len(b.below), 0), 0
	for _, child := range b.below {
		wanted += len(child.groups) - 1
	}
	for _, child := range b.below {
		extra := spare * (len(child.groups) - 1) / max(wanted, 1)
		spare, wanted = spare-extra, wanted-(len(child.groups)-1)
		p.grow(child, 1+extra, levels-1)
	}
}

func (p *page) crashedIn(b *box) bool { return p.groups[b.groups[0]][0].Crashed }

// weight is a box's share of its parent's width, from 1 to treeColumns.
func (b *box) weight(parent *box) int {
	return (b.threads*treeColumns + parent.threads - 1) / parent.threads
}

// caption is what a box says about its calls.
type caption struct {
	// id is that of the innermost frame, which names the box in [report.View].
	id string
	// first and last are the outermost and innermost of the calls that say most.
	first, last    *report.Frame
	own, recursive bool
	title          string
}

func (p *page) caption(b *box) caption {
	thread := p.groups[b.groups[0]][0]
	calls := p.paths()[b.groups[0]][b.start:b.end]
	c := caption{id: p.layouts[thread]().ids[calls[len(calls)-1].frame].String()}
	best := -1
	var names []string
	for i, step := range calls {
		f, rank := &thread.Frames[step.frame], 0
		if p.own.Frame(f) {
			rank, c.own = 2, true
		} else if f.Function != "" && !f.IsRuntime() {
			rank = 1
		}
		if rank > best {
			best, c.first = rank, f
		}
		if rank == best {
			c.last = f
		}
		c.recursive = c.recursive || step.recursive
		if i < maxTitleCalls || i == len(calls)-1 {
			names = append(names, step.name)
		} else if i == maxTitleCalls {
			names = append(names, "…")
		}
	}
	c.title = strings.Join(names, "\n")
	return c
}

// briefName is a function's name with no long template arguments.
func briefName(f *report.Frame) string {
	var name strings.Builder
	for _, part := range nameParts(callName(f)) {
		if part.long {
			part.text = "…"
		}
		name.WriteString(part.text)
	}
	return name.String()
}
