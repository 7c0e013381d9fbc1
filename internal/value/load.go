package value

import (
	"errors"
	"slices"

	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// gdb's default limits, and one of our own on the size of a whole tree.
const (
	defaultElements = 200
	maxDepth        = 20
	maxNodes        = 20_000
	// maxGraphNodes is the size of a tree past which shared pointers inside shared pointers
	// are not followed. An async runtime's reach all of it from every frame.
	maxGraphNodes = 200
)

// Loader turns values into the report's trees.
type Loader struct {
	// Pretty may be nil.
	Pretty Pretty
	// Keep, if set, stores a value that has more to show, and returns a handle on it.
	Keep func(Value) int
	// Characters is the most that is shown of one string.
	Characters int

	nodes int
	// cut is set by a string that was longer than Characters.
	cut bool
	// open has the static members that are being loaded, which may hold themselves.
	open []Value
}

// NewLoader returns a loader with gdb's limits.
func NewLoader(pretty Pretty) *Loader { return &Loader{Pretty: pretty, Characters: defaultElements} }

// Load returns a value's tree.
func (l *Loader) Load(name string, v Value) report.Value { return l.LoadPart(name, v, 0, false) }

// LoadPart is Load, with the children from an index on, and without the pretty
// view of the value itself if raw is set.
func (l *Loader) LoadPart(name string, v Value, from int, raw bool) report.Value {
	l.nodes = 0
	tree := l.load(v, position{from: from, raw: raw, bases: new([]cpu.Addr)})
	tree.Name = name
	return tree
}

// Argument returns an argument with its summary, and with its whole tree if full is set.
func (l *Loader) Argument(a Variable, full bool) report.Value {
	l.nodes = 0
	brief := l.load(a.Value, position{summary: true, bases: new([]cpu.Addr)})
	brief.Name = a.Name
	if !full || a.Type.IsScalar() {
		return brief
	}
	tree := l.Load(a.Name, a.Value)
	if summary := brief.String(); summary != tree.String() {
		tree.Summary = summary
	}
	return tree
}

// position is where in a tree a value is being loaded.
type position struct {
	depth, from  int
	raw, summary bool
	// isMember is set for a field, which shows only its address if it is a reference.
	isMember bool
	// inShared is set inside the target of a shared pointer.
	inShared bool
	// bases has the virtual bases of the enclosing object that were shown already.
	bases *[]cpu.Addr
}

func (at position) inner() position {
	return position{depth: at.depth + 1, summary: at.summary, inShared: at.inShared, bases: at.bases}
}

func (l *Loader) load(v Value, at position) report.Value {
	l.nodes++
	tree, live := report.Value{Type: v.Type.Name()}, report.Live{}
	l.cut = false
	if err := l.fill(&tree, &live, v, at); err != nil {
		tree.Text = errorText(err)
		var unreadable *MemoryError
		if at.depth == 0 && errors.As(err, &unreadable) {
			tree.Text = "<error reading variable: " + err.Error() + ">"
		}
	}
	if l.Keep == nil || tree.Live != nil && !live.Pretty {
		return tree
	}
	live.Cut = l.cut && len(tree.Children) == 0
	if shown := tree.Live; shown != nil { // of the value that stands in this one's place
		live.Target, live.Next, live.Cut = shown.Target, shown.Next, shown.Cut
	} else if v.Type.isIndirect() && v.Type.Elem().Kind != Function {
		live.Target = v.target()
	}
	if addr, inMemory := v.Address(); live != (report.Live{}) || tree.More || inMemory && !v.Type.IsScalar() {
		live.Handle = l.Keep(v)
		if inMemory {
			live.Address = report.Addr(addr)
		}
		tree.Live = &live
	}
	return tree
}

// Follow returns what a pointer, or a value that is shown as one, points to, as its dynamic type.
func (l *Loader) Follow(v Value) Value {
	for range maxDepth {
		if v.Type.isIndirect() {
			return v.Deref().Dynamic()
		}
		view, _ := l.prettyView(v, position{})
		if view.Instead == nil {
			break
		}
		v = *view.Instead
	}
	return v
}

// target returns where a pointer points, if there is memory there.
func (v Value) target() report.Addr {
	to := v.Deref()
	addr, inMemory := to.Address()
	if !inMemory || !v.Type.process.Modules.Holds(addr) {
		return 0
	}
	return report.Addr(addr)
}

func errorText(err error) string {
	if errors.Is(err, ErrOptimizedOut) || errors.Is(err, ErrSynthetic) {
		return "<" + err.Error() + ">"
	}
	return "<error: " + err.Error() + ">"
}

func (v Value) isOptimizedOut() bool {
	return errors.Is(v.err, ErrOptimizedOut) || v.composite != nil && v.composite.isEmpty(v.offset, v.Type.Size())
}

func (l *Loader) fill(tree *report.Value, live *report.Live, v Value, at position) error {
	t := v.Type
	if at.summary && !t.IsScalar() && l.Pretty == nil {
		tree.Text = "..."
		return nil
	}
	if view, ok := l.prettyView(v, at); ok {
		live.Pretty = !view.Raw
		return l.fillView(tree, live, view, at)
	}
	switch {
	case at.summary && !t.IsScalar():
		tree.Text = "..."
	case v.isOptimizedOut():
		return ErrOptimizedOut
	case v.err != nil:
		return v.err
	case t.Kind == Reference:
		return l.fillReference(tree, v, at)
	case t.IsScalar():
		text, err := l.scalarText(v)
		tree.Text = text
		return err
	case t.Incomplete():
		tree.Text = "<incomplete type>"
	default:
		return l.fillAggregate(tree, live, v, at)
	}
	return nil
}

// prettyView looks through a reference, as gdb's printers do.
func (l *Loader) prettyView(v Value, at position) (View, bool) {
	if l.Pretty == nil || at.raw || v.err != nil || at.depth > 2*maxDepth {
		return View{}, false
	}
	if v.Type.Kind == Reference {
		v = v.Deref()
	}
	if v.err != nil || v.composite != nil && v.isOptimizedOut() {
		return View{}, false
	}
	return l.Pretty(v)
}

func (l *Loader) fillReference(tree *report.Value, v Value, at position) error {
	target := v.Deref()
	prefix := "<synthetic pointer>: "
	if addr, inMemory := target.Address(); inMemory {
		tree.Text = "@" + report.Addr(addr).String()
		if at.isMember {
			return nil
		}
		prefix = tree.Text + ": "
	} else if _, err := v.Uint(); !errors.Is(err, ErrSynthetic) {
		return err
	}
	if at.depth > 2*maxDepth {
		tree.Text = prefix + "..."
		return nil
	}
	l.show(tree, prefix, target, at)
	return nil
}

// show puts another value in a tree's place, after a prefix.
func (l *Loader) show(tree *report.Value, prefix string, v Value, at position) {
	inner := at.inner()
	inner.from, inner.raw, inner.bases = at.from, at.raw, new([]cpu.Addr)
	declared := tree.Type
	*tree = l.load(v, inner)
	tree.Type, tree.Text = declared, prefix+tree.Text
}

func (l *Loader) fillAggregate(tree *report.Value, live *report.Live, v Value, at position) error {
	t := v.Type
	addr, inMemory := v.Address()
	if _, err := v.Bytes(min(t.Size(), 1)); err != nil && inMemory {
		return err
	}
	if t.Kind != Array {
		return l.fillView(tree, live, View{Children: members(v), Empty: "{<No data fields>}"}, at)
	}
	if t.Len() == 0 && inMemory {
		tree.Text = l.targetText(t.Elem(), addr)
		return nil
	}
	if t.Elem().Kind == Char && at.from == 0 && !at.raw {
		if text, err := l.arrayString(v, true); err == nil {
			tree.Text = text
			return nil
		}
	}
	if t.Len() <= repeatThreshold {
		tree.Children = slices.Grow(tree.Children, int(t.Len()))
	}
	return l.fillView(tree, live, View{Children: Elements(v), Empty: "{}"}, at)
}

func (l *Loader) fillView(tree *report.Value, live *report.Live, view View, at position) error {
	tree.Text, tree.Brackets = view.Text, view.Brackets
	switch {
	case view.Instead != nil:
		l.show(tree, view.Text, *view.Instead, at)
	case view.String != nil:
		text, err := l.arrayString(*view.String, false)
		tree.Text += text
		if err != nil {
			tree.Text += errorText(err)
		}
	case view.Children != nil && view.Raw && at.summary:
		tree.Text = "..."
	case view.Children != nil:
		l.fillChildren(tree, live, view, at)
	}
	return nil
}

func (l *Loader) fillChildren(tree *report.Value, live *report.Live, view View, at position) {
	next, shown := at.from, 0
	inGraph := view.Shared && at.inShared && l.nodes >= maxGraphNodes
	at.inShared = at.inShared || view.Shared
	for child, err := range view.Children(at.from) {
		if next == at.from && (at.summary || at.depth >= maxDepth || l.nodes >= maxNodes || inGraph) {
			open, _, end := view.Brackets.Marks()
			tree.Text, tree.More = tree.Text+view.Joint+open+"..."+end, !at.summary
			return
		}
		tree.More = child.field == nil && shown >= defaultElements || l.nodes >= 2*maxNodes
		if tree.More {
			live.Next = next
			break
		}
		if err != nil {
			tree.Children = append(tree.Children, report.Value{Text: errorText(err)})
			break
		}
		next += max(child.Repeats, 1)
		shown += min(max(child.Repeats, 1), repeatThreshold)
		if child.Key != nil {
			shown++
		}
		if loaded, ok := l.child(child, at.inner()); ok {
			tree.Children = append(tree.Children, loaded)
		}
	}
	if len(tree.Children) == 0 {
		tree.Text += view.Empty
	} else {
		tree.Text += view.Joint
	}
}

// child returns false for a virtual base that was shown already.
func (l *Loader) child(child Child, at position) (report.Value, bool) {
	v, f := child.Value, child.field
	tree := report.Value{Text: child.Text}
	switch {
	case v.Type == nil:
	case f != nil && f.Static && slices.Contains(l.open, v):
		tree.Text = "<same as static member of an already seen type>"
	case f != nil && f.Static:
		l.open = append(l.open, v)
		tree = l.load(v, at)
		l.open = l.open[:len(l.open)-1]
	case f != nil && f.Base:
		if addr, ok := v.Address(); ok && f.Virtual && v.Type.Size() > 1 {
			if slices.Contains(*at.bases, addr) {
				return tree, false
			}
			*at.bases = append(*at.bases, addr)
		}
		tree = l.load(v, at)
	default:
		at.isMember = f != nil
		if !v.Type.IsScalar() {
			at.bases = new([]cpu.Addr)
		}
		tree = l.load(v, at)
	}
	tree.Name, tree.Repeats = child.Name, child.Repeats
	if child.Key != nil {
		tree.Name = "[" + l.load(*child.Key, at).String() + "]"
	}
	return tree, true
}
