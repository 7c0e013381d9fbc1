package pretty

import (
	stddwarf "debug/dwarf"
	"strings"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/value"
)

// The attributes that Go's linker adds to types, and the kinds that reflect has.
const (
	attrGoKind        stddwarf.Attr = 0x2900
	attrGoRuntimeType stddwarf.Attr = 0x2904

	goSliceKind  = 23
	goStringKind = 24
)

func goPrinter(t *value.Type) printer {
	if t.Kind == value.Pointer && strings.HasPrefix(t.Elem().Tag(), "map<") {
		return goMap
	}
	if t.Kind != value.Struct {
		return nil
	}
	switch kind := t.Entry().Own(attrGoKind).Uint(); {
	case kind == goStringKind:
		return func(r *reader, v value.Value) value.View { return r.characters(r.pointee(v, "str"), r.uint(v, "len")) }
	case kind == goSliceKind:
		return goSlice
	case t.Tag() == "runtime.iface" || t.Tag() == "runtime.eface":
		return goInterface
	default:
		return nil
	}
}

func goNil(t *value.Type) value.View { return value.View{Text: t.Name() + "(nil)"} }

func (r *reader) goListing(t *value.Type, elements sequence, child style) value.View {
	view := r.listing(t.Name(), elements, child)
	view.Empty = " = {}"
	return view
}

func goSlice(r *reader, v value.Value) value.View {
	first, length := r.pointee(v, "array"), r.uint(v, "len")
	// The compiler drops a capacity that is not used.
	capacity, err := get(v, "cap").Uint()
	if r.require(length <= capacity || err != nil, errSize) && length == 0 && r.address(first) == 0 {
		return goNil(v.Type)
	}
	return r.goListing(v.Type, r.contiguous(first, length), plain)
}

func goInterface(r *reader, v value.Value) value.View {
	descriptor, data := r.uint(v, "_type|tab"), r.member(v, "data")
	if descriptor == 0 {
		return value.View{Text: "nil"}
	}
	if !isMissing(get(v, "tab")) {
		table := r.pointee(v, "tab")
		r.mapped(table)
		descriptor = r.uint(table, "Type|_type")
	}
	r.mapped(at(v.Type, descriptor))
	dynamic := r.goType(v.Type, descriptor)
	if !r.require(dynamic != nil, errLayout) {
		return value.View{}
	}
	switch {
	case dynamic.Kind == value.Function:
	case isPointerShaped(dynamic, maxWrapping):
		data = data.At(0, dynamic)
	default:
		data = at(dynamic, r.uint(data, ""))
	}
	return value.View{Text: "(" + dynamic.Name() + ") ", Instead: &data}
}

// isPointerShaped reports whether an interface holds a value itself, and not its address.
func isPointerShaped(t *value.Type, depth int) bool {
	if depth == 0 || t.Size() != wordSize(t) {
		return false
	}
	for _, f := range t.Fields() {
		if f.Type.Size() > 0 {
			return isPointerShaped(f.Type, depth-1)
		}
	}
	return t.Kind == value.Pointer || t.Kind == value.Function || t.Kind == value.Array && isPointerShaped(t.Elem(), depth-1)
}

// goType returns the type that a runtime descriptor stands for, or nil. The linker puts all types in one unit.
func (p *printers) goType(near *value.Type, descriptor uint64) *value.Type {
	m := near.Module
	if p.goTypes[m] == nil {
		// Places are offsets from this symbol, or addresses in older programs.
		var base uint64
		if symbols := m.Symbols(); symbols != nil {
			symbol, _ := symbols.Named("runtime.types")
			base = uint64(symbol.Addr)
		}
		p.goTypes[m] = map[uint64]dwarf.Entry{}
		for e := range near.Entry().Root().Children() {
			attr := e.Own(attrGoRuntimeType)
			place := attr.Uint()
			if addr, ok := attr.Addr(); ok {
				place = uint64(addr)
			}
			if place != 0 && place < base {
				place += base
			}
			if place != 0 {
				p.goTypes[m][place+uint64(m.Bias)] = e
			}
		}
	}
	if e, ok := p.goTypes[m][descriptor]; ok {
		return near.Of(e)
	}
	return nil
}

// goMap prints the maps of Go 1.24 on: a directory of tables of groups of slots, or else a single group.
func goMap(r *reader, v value.Value) value.View {
	if r.uint(v, "") == 0 {
		return goNil(v.Type)
	}
	header := v.Deref()
	r.mapped(header)
	directory, tables, count := r.pointee(header, "dirPtr"), r.uint(header, "dirLen"), r.uint(header, "used")
	r.require(count <= maxElements, errSize)
	r.extent(directory, tables, directory.Type.Size())
	group := r.member(at(directory.Type.Elem(), 0), "groups.data").Type.Elem()
	return r.goListing(v.Type, walked(count, func(r *reader, visit func(value.Value) bool) {
		searched := 0
		visitGroups := func(first value.Value, mask uint64) bool {
			for i := int64(0); uint64(i) <= mask; i++ {
				g := first.At(i*group.Size(), group)
				controls, slots := r.uint(g, "ctrl"), r.member(g, "slots")
				for j := range min(slots.Type.Len(), 8) {
					if isFull(controls>>(8*j)) && !visit(slots.Index(j)) {
						return false
					}
				}
				searched += 8
				if !r.require(searched < maxSlots, errSlots) {
					return false
				}
			}
			return true
		}
		if tables == 0 && count > 0 {
			visitGroups(directory, 0)
		}
		// A table fills a run of the directory.
		for i, previous := int64(0), uint64(0); i < int64(min(tables, maxSlots)) && r.err == nil; i++ {
			table := directory.At(i*directory.Type.Size(), directory.Type).Deref()
			addr := r.address(table)
			if addr != previous && !visitGroups(r.pointee(table, "groups.data"), r.uint(table, "groups.lengthMask")) {
				return
			}
			previous = addr
		}
	}), keyed("key", "elem"))
}
