package value

import (
	"bytes"
	"iter"

	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Pretty shows a value in its library's or language's own terms. It returns
// false for the values that it leaves alone.
type Pretty func(v Value) (View, bool)

// View is what a value consists of, apart from how much of it gets loaded.
type View struct {
	// Text stands first, such as "std::vector of length 2, capacity 2".
	Text string
	// Joint follows Text when there are children, such as " = ".
	Joint string
	// Instead, if set, is shown after Text in the value's place.
	Instead *Value
	// String, if set, is an array of characters or bytes that is shown after Text as a string.
	String *Value
	// Children yields the parts from an index on. After an error it is not resumed.
	Children func(from int) iter.Seq2[Child, error]
	Brackets report.Brackets
	// Empty follows Text when there are no children, such as "{<No data fields>}".
	Empty string
	// Raw says that the view hides nothing, as a language's own notation for its structs does not.
	Raw bool
	// Shared says that the children lie behind a pointer that other values may hold too.
	Shared bool
}

// Child is a part of a value.
type Child struct {
	Name string
	// Key, if set, is shown as the name: [key].
	Key *Value
	// Value is the part, or else, when its Type is nil, Text is.
	Value Value
	Text  string
	// Repeats is how many equal elements in a row this one stands for, if more than one.
	Repeats int

	field *Field
}

// Elements yields the elements of an array, with long runs of equal ones as one.
func Elements(array Value) func(from int) iter.Seq2[Child, error] {
	return func(from int) iter.Seq2[Child, error] {
		return func(yield func(Child, error) bool) {
			for i := int64(from); i < array.Type.Len(); {
				child := Child{Value: array.Index(i)}
				if _, err := child.Value.Bytes(min(child.Value.Type.Size(), 1)); cpu.IsMemoryError(err) {
					yield(Child{}, err)
					return
				}
				if run := array.runAt(i); run > repeatThreshold {
					child.Repeats = int(run)
				}
				if !yield(child, nil) {
					return
				}
				i += int64(max(child.Repeats, 1))
			}
		}
	}
}

// maxRunBytes bounds the reading that goes into counting one run.
const maxRunBytes = 16 << 20

// runAt counts the elements from i on that are equal.
func (v Value) runAt(i int64) int64 {
	size := v.Type.Elem().Size()
	first, firstErr := v.Index(i).Bytes(size)
	if _, inMemory := v.Address(); size == 0 || firstErr != nil && (inMemory || !v.Index(i).isOptimizedOut()) {
		return 1
	}
	first = bytes.Clone(first)
	run := int64(1)
	for ; i+run < v.Type.Len() && run*size < maxRunBytes; run++ {
		if run%4096 == 0 && v.Type.process.ctx.Err() != nil {
			break
		}
		next := v.Index(i + run)
		if data, err := next.Bytes(size); !bytes.Equal(first, data) || err != nil && !next.isOptimizedOut() {
			break
		}
	}
	return run
}

// members yields the base classes and members of a struct or union.
func members(v Value) func(from int) iter.Seq2[Child, error] {
	return func(from int) iter.Seq2[Child, error] {
		return func(yield func(Child, error) bool) {
			fields := v.Type.Fields()
			for i := from; i < len(fields); i++ {
				f := &fields[i]
				child := Child{Name: f.Name, Value: v.Member(f), field: f}
				if f.Base {
					child.Name = "<" + f.Type.Tag() + ">"
				} else if f.Static {
					child.Name = "static " + f.Name
				}
				if !yield(child, nil) {
					return
				}
			}
			if len(fields) > 0 && fields[len(fields)-1].Base {
				yield(Child{Text: "<No data fields>"}, nil)
			}
		}
	}
}
