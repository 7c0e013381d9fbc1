package pretty

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/btfull/btfull/internal/value"
)

// pointee is what a member that must be a plain pointer points to.
func (r *reader) pointee(v value.Value, path string) value.Value {
	pointer := r.member(v, path)
	r.require(pointer.Type.Kind == value.Pointer, errLayout)
	target := pointer.Deref()
	r.fail(target.Err())
	return target
}

func (lib *library) vector(r *reader, v value.Value) value.View {
	first := r.pointee(v, lib.vectorBegin)
	begin, size := r.address(first), r.stride(first.Type)
	end, limit := r.uint(v, lib.vectorEnd), r.uint(v, lib.vectorCap)
	length, capacity := r.distance(begin, end, size), r.distance(begin, limit, size)
	r.require(length <= capacity, errPointers)
	if begin != 0 || capacity > 0 {
		// Uninitialised memory often has three equal words.
		r.mapped(first)
	}
	r.extent(first, capacity, int64(size))
	return r.listing(fmt.Sprintf("std::vector of length %d, capacity %d", length, capacity), r.contiguous(first, length), plain)
}

func (lib *library) bitVector(r *reader, v value.Value) value.View {
	first := r.pointee(v, lib.vectorBegin+"._M_p|")
	size := r.stride(first.Type)
	var length, words uint64
	if begin := r.address(first); lib.isGNU {
		length = 8*size*r.distance(begin, r.uint(v, lib.vectorEnd+"._M_p"), size) + r.uint(v, lib.vectorEnd+"._M_offset")
		words = r.distance(begin, r.uint(v, lib.vectorCap), size)
	} else {
		length, words = r.uint(v, "__size_"), r.uint(v, "__cap_alloc_|__cap_")
	}
	r.extent(first, words, int64(size))
	r.require(length <= 8*size*words, errSize)
	wordOf := func(_ *reader, i uint64) value.Value { return first.At(int64(i/(8*size)*size), first.Type) }
	return r.listing(fmt.Sprintf("std::vector<bool> of length %d, capacity %d", length, 8*size*words), indexed(length, wordOf),
		func(r *reader, i uint64, word value.Value) value.Child {
			return value.Child{Text: strconv.FormatBool(r.uint(word, "")>>(i%(8*size))&1 != 0)}
		})
}

// bitset lists the bits that are set.
func (lib *library) bitset(r *reader, v value.Value) value.View {
	words, size := r.member(v, lib.bitsetWords), wordSize(v.Type)
	return value.View{Text: "std::bitset", Joint: " = ", Children: func(from int) iter.Seq2[value.Child, error] {
		return func(yield func(value.Child, error) bool) {
			r, seen := r.fresh(), 0
			for offset := int64(0); offset < words.Type.Size() && r.err == nil; offset += size {
				for word, bit := r.number(words, offset, size), uint64(8*offset); word != 0; word, bit = word>>1, bit+1 {
					seen += int(word & 1)
					if word&1 != 0 && seen > from && !yield(value.Child{Name: "[" + decimal(bit) + "]", Text: "1"}, nil) {
						return
					}
				}
			}
			if r.err != nil {
				yield(value.Child{}, r.err)
			}
		}
	}}
}

// deque reads a table of pointers to blocks, in the first of which start elements are unused.
func (lib *library) deque(r *reader, v value.Value) value.View {
	table := r.pointee(v, "_M_impl|__map_._M_start|._M_node|__begin_")
	elem := table.Type.Elem()
	size, word := r.stride(elem), uint64(wordSize(elem))
	var start, length, block uint64
	if lib.isGNU {
		used := func(end string) uint64 { return r.distance(r.uint(v, end+"._M_first"), r.uint(v, end+"._M_cur"), size) }
		block = r.distance(r.uint(v, lib.vectorBegin+"._M_first"), r.uint(v, lib.vectorBegin+"._M_last"), size)
		start = used(lib.vectorBegin)
		length = block*r.distance(r.address(table), r.uint(v, lib.vectorEnd+"._M_node"), word) + used(lib.vectorEnd) - start
		r.require(start < block || r.address(table) == 0, errPointers)
	} else {
		start, length, block = r.uint(v, "__start_"), r.uint(v, "__size_"), max(4096/size, 16)
		blocks := r.distance(r.address(table), r.uint(v, "__map_.__end_"), word)
		r.require(start <= maxElements && start+length <= blocks*block, errSize)
	}
	if r.require(length <= maxElements && (block > 0 || length == 0), errSize) && length > 0 {
		r.extent(table, (start+length-1)/block+1, int64(word))
	}
	return r.listing(withElements(v.Type, length), indexed(length, func(_ *reader, i uint64) value.Value {
		i += start
		return table.At(int64(i/block*word), table.Type).Deref().At(int64(i%block*size), elem)
	}), plain)
}

func adaptor(r *reader, v value.Value) value.View {
	prefix, inner := title(v.Type)+" wrapping: ", r.member(v, "c")
	if view, ok := r.wrapped(prefix, inner); ok {
		return view
	}
	return value.View{Text: prefix, Instead: &inner}
}
