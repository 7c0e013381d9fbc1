package pretty

import (
	"fmt"

	"github.com/btfull/btfull/internal/value"
)

const (
	// maxTupleDepth bounds the base classes of a tuple, one for each element in libstdc++.
	maxTupleDepth = 1024
	// maxOwners is more than the pointers that share any one object.
	maxOwners = 1 << 30
)

func (r *reader) owner(t *value.Type, state string, pointer value.Value) value.View {
	text := title(t) + "<" + unversioned(r.argument(t, 0).Name()) + ">" + state
	return value.View{Text: text, Joint: " = ", Children: fixed(value.Child{Name: "get()", Value: pointer})}
}

func (lib *library) uniquePointer(r *reader, v value.Value) value.View {
	if !lib.isGNU {
		return r.owner(v.Type, "", r.member(v, lib.pointer))
	}
	parts := lib.tupleElements(r.member(v, "_M_t._M_t|"))
	if !r.require(len(parts) > 0, errLayout) {
		return value.View{}
	}
	return r.owner(v.Type, "", parts[0])
}

// sharedPointer reads the two counts that follow the control block's pointer to its virtual table.
func (lib *library) sharedPointer(r *reader, v value.Value) value.View {
	pointer, control := r.member(v, lib.pointer), r.pointee(v, lib.control)
	if r.address(control) == 0 {
		return r.owner(v.Type, " (empty)", pointer)
	}
	// libc++ has longs that count from -1.
	word := wordSize(v.Type)
	size, bias := word, uint64(1)
	if lib.isGNU {
		size, bias = 4, 0
	}
	r.mapped(control)
	wrap := v.Process().Memory.Wrap
	uses, weak := wrap(r.number(control, word, size)+bias), wrap(r.number(control, word+size, size)+bias)
	// The owners hold one weak reference between them.
	r.require(uses < maxOwners && weak < maxOwners && (uses == 0 || weak > 0), corruption("its counts are impossible"))
	if uses == 0 {
		return r.owner(v.Type, fmt.Sprintf(" (expired, weak count %d)", weak), pointer)
	}
	return r.owner(v.Type, fmt.Sprintf(" (use count %d, weak count %d)", uses, weak-1), pointer)
}

const noValue = " [no contained value]"

// holding is the view of an optional or variant that has a value.
func (r *reader) holding(text, name string, inner value.Value) value.View {
	if view, ok := r.wrapped(text+" containing ", inner); ok {
		return view
	}
	return value.View{Text: text, Joint: " = ", Children: fixed(value.Child{Name: name, Value: inner})}
}

func (lib *library) optional(r *reader, v value.Value) value.View {
	text, engaged := familiar(v.Type.Tag(), 0), r.uint(v, lib.engaged)
	if !r.require(engaged <= 1, errState) || engaged == 0 {
		return value.View{Text: text + noValue, Children: fixed()}
	}
	return r.holding(text, "[contained value]", r.member(v, lib.contained))
}

func (lib *library) variant(r *reader, v value.Value) value.View {
	text, index := familiar(v.Type.Tag(), 0), r.member(v, lib.variantIndex)
	n := r.uint(index, "")
	_, alternatives := splitTemplate(v.Type.Tag())
	if valueless := uint64(1)<<(8*index.Type.Size()) - 1; n == valueless || !r.require(n < uint64(len(alternatives)), errState) {
		return value.View{Text: text + noValue, Children: fixed()}
	}
	return r.holding(text+" [index "+decimal(n)+"]", "", r.member(v, lib.variants).At(0, r.argument(v.Type, int(n))))
}

// tupleElements finds the base classes that each hold an element, or else derive from an empty one.
func (lib *library) tupleElements(v value.Value) []value.Value {
	var elements []value.Value
	queue := []value.Value{get(v, lib.tupleBases)}
	for i := 0; i < len(queue) && i < maxTupleDepth; i++ {
		fields, isLeaf := queue[i].Type.Fields(), templateName(queue[i].Type) == lib.tupleLeaf
		for j := range fields {
			if isLeaf {
				elements = append(elements, queue[i].Member(&fields[j]))
				break
			} else if fields[j].Base {
				queue = append(queue, queue[i].Member(&fields[j]))
			}
		}
	}
	return elements
}

func (lib *library) tuple(r *reader, v value.Value) value.View {
	_, arguments := splitTemplate(v.Type.Tag())
	if len(arguments) == 1 && arguments[0] == "" {
		return value.View{Text: "empty std::tuple", Children: fixed()}
	}
	var children []value.Child
	for i, element := range lib.tupleElements(v) {
		children = append(children, numbered(r, uint64(i+1), element))
	}
	r.require(len(children) == len(arguments), errLayout)
	return value.View{Text: "std::tuple containing", Joint: " = ", Children: fixed(children...)}
}

func (lib *library) atomicValue(r *reader, v value.Value) value.View {
	inner := r.member(v, lib.atomic).At(0, r.argument(v.Type, 0))
	text := value.NewLoader(nil).Load("", inner).String()
	return value.View{Text: "std::atomic<" + unversioned(inner.Type.Name()) + "> = { " + text + " }"}
}

// pair leaves out the empty base class that libstdc++ gives it.
func pair(r *reader, v value.Value) value.View {
	return value.View{Children: fixed(
		value.Child{Name: "first", Value: r.member(v, "first")}, value.Child{Name: "second", Value: r.member(v, "second")},
	)}
}
