package pretty

import (
	"fmt"
	"strings"

	"github.com/btfull/btfull/internal/value"
)

// Paths that hold from Rust 1.63 on.
const (
	rustPointer  = "ptr|ctrl.pointer.pointer|"
	rustBuffer   = "buf.inner|." + rustPointer
	rustCapacity = "buf.inner|.cap.__0|"
)

func rustLibraryPrinter(tag string) printer {
	name, _, _ := strings.Cut(tag, "<")
	switch referent := strings.TrimPrefix(strings.TrimPrefix(tag, "&"), "mut "); {
	case referent == tag:
	case referent == "str":
		return func(r *reader, v value.Value) value.View { return r.characters(rustSliceParts(r, v)) }
	case strings.HasPrefix(referent, "["):
		return rustSlice
	}
	switch name {
	case "alloc::string::String":
		return func(r *reader, v value.Value) value.View { return r.characters(rustVecParts(r, r.member(v, "vec"))) }
	case "alloc::vec::Vec":
		return rustVec
	case "alloc::boxed::Box":
		return rustBoxedSlice
	case "alloc::collections::vec_deque::VecDeque":
		return rustDeque
	case "alloc::rc::Rc", "alloc::sync::Arc":
		return rustCounted
	case "std::collections::hash::map::HashMap":
		return rustHashTable("base.table", keyed("__0", "__1"))
	case "std::collections::hash::set::HashSet":
		return rustHashTable("base.map.table", func(r *reader, i uint64, pair value.Value) value.Child {
			return plain(r, i, r.member(pair, "__0"))
		})
	default:
		return nil
	}
}

func withSize(name string, size uint64) string { return name + "(size=" + decimal(size) + ")" }

func rustSliceParts(r *reader, v value.Value) (first value.Value, length uint64) {
	return r.pointee(v, "data_ptr"), r.uint(v, "length")
}

func rustSlice(r *reader, v value.Value) value.View {
	first, length := rustSliceParts(r, v)
	return r.listing(withSize(v.Type.Tag(), length), r.contiguous(first, length), plain)
}

// rustBoxedSlice is for Box<[T]> and Box<str>. Most other boxes are plain pointers.
func rustBoxedSlice(r *reader, v value.Value) value.View {
	_, content, _ := strings.Cut(v.Type.Tag(), "<")
	r.require(strings.HasPrefix(content, "[") || strings.HasPrefix(content, "str,"), errLayout)
	first, length := rustSliceParts(r, v)
	r.extent(first, length, first.Type.Size())
	return rustArray(v.Type.Tag()+" ", first.At(0, first.Type.ArrayOf(int64(length))))
}

func rustVecParts(r *reader, v value.Value) (first value.Value, length uint64) {
	first, length = at(r.argument(v.Type, 0), r.uint(v, rustBuffer)), r.uint(v, "len")
	r.require(length <= r.uint(v, rustCapacity) || first.Type.Size() == 0, errSize)
	return first, length
}

func rustVec(r *reader, v value.Value) value.View {
	first, length := rustVecParts(r, v)
	return r.listing(withSize("Vec", length), r.contiguous(first, length), plain)
}

func rustDeque(r *reader, v value.Value) value.View {
	first, capacity := at(r.argument(v.Type, 0), r.uint(v, rustBuffer)), r.uint(v, rustCapacity)
	// Up to Rust 1.66 the elements ran from tail to head.
	start, length := r.uint(v, "tail|head.__0|"), r.uint(v, "len|head")
	if isMissing(get(v, "len")) {
		length = (length - start) & (capacity - 1)
	}
	size := int64(r.stride(first.Type))
	r.require(length <= capacity && start <= capacity, errSize)
	r.extent(first, capacity, size)
	return r.listing(withSize("VecDeque", length), indexed(length, func(_ *reader, i uint64) value.Value {
		return first.At(int64((start+i)%capacity)*size, first.Type)
	}), plain)
}

func rustCounted(r *reader, v value.Value) value.View {
	inner, word := r.pointee(v, "ptr.pointer"), wordSize(v.Type)
	r.mapped(inner)
	strong, weak := r.number(r.member(inner, "strong"), 0, word), r.number(r.member(inner, "weak"), 0, word)-1
	r.require(strong < maxOwners && weak < maxOwners, errState)
	return value.View{
		Text: fmt.Sprintf("%s(strong=%d, weak=%d)", templateName(v.Type), strong, weak), Joint: " = ", Shared: true,
		Children: fixed(
			value.Child{Name: "value", Value: r.member(inner, "value|data")},
			value.Child{Name: "strong", Text: decimal(strong)}, value.Child{Name: "weak", Text: decimal(weak)},
		),
	}
}

// maxSlots bounds the slots of a hash table that are searched for elements.
const maxSlots = 1 << 26

const errSlots corruption = "it has too many slots to search"

// isFull reads a control byte of a Swiss table, which both Rust and Go use.
func isFull(control uint64) bool { return control&0x80 == 0 }

// rustHashTable prints hashbrown's table, whose slots run downwards from its control bytes.
func rustHashTable(path string, child style) printer {
	return func(r *reader, v value.Value) value.View {
		table := r.member(v, path)
		controls := at(r.argument(table.Type, 0), r.uint(table, "table."+rustPointer))
		mask, count := r.uint(table, "table.bucket_mask"), r.uint(table, "table.items")
		r.require(mask&(mask+1) == 0 && count <= mask, errSize)
		r.extent(controls, mask, 1)
		return r.listing(withSize(templateName(v.Type), count), walked(count, func(r *reader, visit func(value.Value) bool) {
			for i := int64(0); count > 0 && i <= int64(mask) && r.require(i < maxSlots, errSlots); i++ {
				if isFull(r.number(controls, i, 1)) && !visit(controls.At(-(i+1)*controls.Type.Size(), controls.Type)) {
					return
				}
			}
		}), child)
	}
}
