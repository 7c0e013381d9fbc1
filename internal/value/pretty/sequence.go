package pretty

import (
	"iter"
	"strconv"

	"github.com/btfull/btfull/internal/value"
)

// sequence hands a container's elements, from an index on, to visit until that
// returns false. It stops when the reader fails.
type sequence func(r *reader, from uint64, visit func(value.Value) bool)

// style makes the child that shows the element with an index.
type style func(r *reader, i uint64, element value.Value) value.Child

func plain(_ *reader, _ uint64, element value.Value) value.Child { return value.Child{Value: element} }

func numbered(_ *reader, i uint64, element value.Value) value.Child {
	return value.Child{Name: "[" + decimal(i) + "]", Value: element}
}

// keyed shows pairs whose halves are at two paths.
func keyed(keyPath, valuePath string) style {
	return func(r *reader, _ uint64, pair value.Value) value.Child {
		key := r.member(pair, keyPath)
		return value.Child{Key: &key, Value: r.member(pair, valuePath)}
	}
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }

// listing returns the view "text = {elements}".
func (r *reader) listing(text string, elements sequence, child style) value.View {
	return value.View{Text: text, Joint: " = ", Children: func(from int) iter.Seq2[value.Child, error] {
		return func(yield func(value.Child, error) bool) {
			r, i, wanted := r.fresh(), uint64(from), true
			elements(r, i, func(element value.Value) bool {
				if next := child(r, i, element); r.err == nil {
					wanted = yield(next, nil)
				}
				i++
				return wanted && r.err == nil
			})
			if wanted && r.err != nil {
				yield(value.Child{}, r.err)
			}
		}
	}}
}

// fixed yields children that are at hand.
func fixed(children ...value.Child) func(int) iter.Seq2[value.Child, error] {
	return func(from int) iter.Seq2[value.Child, error] {
		return func(yield func(value.Child, error) bool) {
			for i := from; i < len(children); i++ {
				if !yield(children[i], nil) {
					return
				}
			}
		}
	}
}

// indexed is the sequence of a container with random access. It ends at the first element that cannot be read.
func indexed(count uint64, element func(r *reader, i uint64) value.Value) sequence {
	return func(r *reader, from uint64, visit func(value.Value) bool) {
		for i := from; i < count; i++ {
			v := element(r, i)
			if sizeOf(v.Type) > 0 {
				r.number(v, 0, 1)
			}
			if r.err != nil || !visit(v) {
				return
			}
		}
	}
}

// contiguous is the sequence of count values side by side.
func (r *reader) contiguous(first value.Value, count uint64) sequence {
	size := sizeOf(first.Type)
	r.fail(first.Err())
	r.extent(first, count, size)
	return indexed(count, func(_ *reader, i uint64) value.Value { return first.At(int64(i)*size, first.Type) })
}

// characters returns the view of a string of count characters.
func (r *reader) characters(first value.Value, count uint64) value.View {
	r.fail(first.Err())
	r.extent(first, count, first.Type.Size())
	text := first.At(0, first.Type.ArrayOf(int64(count)))
	if count == 0 {
		text = text.Type.Holding(nil)
	}
	return value.View{String: &text}
}

// uncounted is the count of a container that does not keep one.
const uncounted = ^uint64(0)

// walked is the sequence of a container that can only be gone through from its
// start. The walk must yield count elements.
func walked(count uint64, walk func(r *reader, visit func(value.Value) bool)) sequence {
	return func(r *reader, from uint64, visit func(value.Value) bool) {
		seen, wanted := uint64(0), true
		walk(r, func(element value.Value) bool {
			seen++
			wanted = r.require(seen <= count, errCount) && (seen <= from || visit(element))
			return wanted
		})
		r.require(!wanted || count == uncounted || seen == count, errCount)
	}
}

// wrapped returns the view of a container after a prefix, if inner is one.
func (r *reader) wrapped(prefix string, inner value.Value) (value.View, bool) {
	view, ok := r.view(inner)
	view.Text = prefix + view.Text
	return view, ok && view.Children != nil
}
