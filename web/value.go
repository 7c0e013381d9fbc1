package web

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/report"
)

const (
	// shortLine is the longest aggregate that needs no fold.
	shortLine = 72
	// longText is how much of a value its line shows, and wholeText how much its fold does.
	longText  = 240
	wholeText = 1 << 17
	// lineArguments is how many arguments a frame's line shows.
	lineArguments = 24
	// valueBytes is about how much HTML one answer spends on unfolded values.
	valueBytes = 4 << 20
	// lineMarkup is about what a value's line takes besides its text.
	lineMarkup = 150
	// maxValuePath ends a chain of folds, after some hundreds of pointers.
	maxValuePath = 2000
)

// node is a value at its place in a frame's tree.
//
// Its path has a root (a for the arguments, l for the locals, g for the global
// asked for) and steps, with dots between: a child's index, p for a pointer's
// target, r for raw fields, and n200 for the children from that one on. Unlike
// a handle, a path means the same to a new engine and in a link.
type node struct {
	report.Value
	stack *stack
	frame int
	path  string
	// raw is set where the children are fields that a pretty view hides.
	raw bool
}

func (s *stack) variableRoot(frame int, root string) node {
	n := node{stack: s, frame: frame, path: root}
	switch root {
	case "a":
		n.Children = s.withVariables(frame, analysis.AllValues).Args
	case "l":
		n.Children = s.withVariables(frame, analysis.AllValues).Locals
	case "g":
		var err error
		if n.Value, err = s.global(frame); err != nil {
			n.Value = failure(err)
		}
	}
	return n
}

func failure(err error) report.Value { return report.Value{Text: "<error: " + err.Error() + ">"} }

func (s *stack) nodeAt(frame int, path string) node {
	steps := strings.Split(path[:min(len(path), 2*maxValuePath)], ".")
	n := s.variableRoot(frame, steps[0])
	for _, step := range steps[1:] {
		n = n.step(step)
	}
	return n
}

func (n node) step(step string) node {
	next := node{stack: n.stack, frame: n.frame, path: n.path + "." + step, raw: step == "r"}
	index, err := strconv.Atoi(strings.TrimPrefix(step, "n"))
	switch {
	case step == "p" || step == "r":
		next.Value = n.expand(analysis.Expansion{Follow: step == "p", Raw: next.raw})
	case strings.HasPrefix(step, "n"):
		next.Value, next.raw = n.expand(analysis.Expansion{From: index, Raw: n.raw}), n.raw
	case err == nil && index >= 0 && index < len(n.Children):
		next.Value = n.Children[index]
	}
	return next
}

func (n node) expand(how analysis.Expansion) (v report.Value) {
	if err := n.stack.page.ask(func(ctx context.Context, in Inspector) (err error) {
		v, err = in.Expand(ctx, n.live().Handle, how)
		return err
	}); err != nil {
		return failure(err)
	}
	return v
}

func (n node) live() report.Live {
	if n.Live == nil || n.stack.page.static {
		return report.Live{}
	}
	return *n.Live
}

func (n node) id() string { return n.stack.ids[n.frame].String() + "." + n.path }

func (n node) route(part string) string {
	return n.stack.frameRoute(part, n.frame) + "path=" + n.path + "&"
}

// line returns the value on one line, and whether a fold would add to that.
func (n node) line() (text string, folds bool) {
	whole, live := n.String(), n.live()
	text = clip(whole, longText)
	page := n.stack.page
	page.spent += len(text) + min(len(n.Name), longText) + min(len(n.Type), longText) + 2*len(n.path) + lineMarkup
	folds = len(whole) > longText || len(whole) > shortLine && len(n.Children) > 0 || live.Handle != 0
	return text, folds && len(n.path) < maxValuePath && (!page.static || page.spent < valueBytes)
}

func (n node) fold() fold {
	f := n.stack.page.fold(n.id(), false)
	f.filled = f.filled && (n.stack.page.static || n.stack.page.spent < valueBytes)
	return f
}

// follows reports whether there is a target worth showing: a string's line has shown its own.
func (n node) follows() bool {
	return n.live().Target != 0 && !strings.Contains(n.Text, `"`) && !strings.HasSuffix(n.Type, "void *")
}

// fullText returns the text that the value's line had to cut, or "".
func (n node) fullText() string {
	text := n.Text
	if n.live().Cut {
		text = n.expand(analysis.Expansion{WholeString: true, Raw: n.raw}).Text
	} else if len(text) <= longText {
		return ""
	}
	text = clip(text, wholeText)
	n.stack.page.spent += len(text)
	return text
}

// batch is some of a value's children.
type batch struct {
	children []node
	// next is where the following batch starts, or 0.
	next int
	// cut says that there are more, which cannot be shown.
	cut bool
}

// batch returns the children from an index on. Elements are named by their index.
func (n node) batch(from int) (b batch) {
	holder, first := n, min(from, len(n.Children))
	if n.live().Handle != 0 && n.More && from >= n.live().Next {
		holder, first = n.step("n"+strconv.Itoa(from)), 0
	}
	end, index := min(first+pageSize, len(holder.Children)), from
	if n.live().Handle != 0 {
		end = len(holder.Children) // The engine has limits of its own.
	} else {
		index = 0
		for _, earlier := range n.Children[:first] {
			index += max(earlier.Repeats, 1)
		}
	}
	for i := first; i < end; i++ {
		child := holder.step(strconv.Itoa(i))
		if child.Name == "" && n.isSequence() {
			child.Name = "[" + strconv.Itoa(index) + "]"
		}
		index += max(child.Repeats, 1)
		b.children = append(b.children, child)
	}
	switch {
	case end < len(holder.Children):
		b.next = end
	case holder.More && holder.live().Next > from:
		b.next = holder.live().Next
	default:
		b.cut = holder.More
	}
	return b
}

// isSequence tells elements, which have no names, from members, of which few lack one.
func (n node) isSequence() bool {
	last := len(n.Children) - 1
	return last < 0 || n.Children[0].Name == "" && n.Children[last].Name == "" && (last > 0 || n.Text != "" || strings.HasSuffix(n.Type, "]"))
}

// shows reports whether the batch that starts at an index is on the page.
func (n node) shows(from int) bool {
	page := n.stack.page
	return page.spent < valueBytes && (page.static || page.view.Shown[n.id()] > from)
}

// argumentParts returns what stands for an argument in its frame's line, and the text around that.
func argumentParts(args []report.Value, i int) (before, text, after string) {
	before, text, after = clip(args[i].Name, shortLine)+"=", args[i].Summary, ", "
	if text == "" {
		text = args[i].String()
	}
	if i == 0 {
		before = "(" + before
	}
	switch i + 1 {
	case len(args):
		after = ") "
	case lineArguments:
		after = ", …) "
	}
	return before, clip(text, shortLine), after
}

// valueClass dims what stands in for a value that could not be read.
func valueClass(text string) string {
	if strings.HasPrefix(text, "@") {
		_, text, _ = strings.Cut(text, ": ")
	}
	for _, mark := range []string{"<optimized out>", "<error", "<synthetic pointer>", "<incomplete type>", "<unavailable>"} {
		if strings.HasPrefix(text, mark) && strings.HasSuffix(text, ">") {
			return "absent"
		}
	}
	return "content"
}

// clip returns a text in printable form, cut after about so many bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return report.Printable(text)
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return report.Printable(text[:limit]) + "…"
}
