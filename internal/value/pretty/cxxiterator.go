package pretty

import (
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/value"
)

// iteratorPrinter returns nil unless name is an iterator's. As in gdb, one shows what it points to.
func (lib *library) iteratorPrinter(name string) printer {
	switch name {
	case "__gnu_cxx::__normal_iterator", "__wrap_iter":
		return lib.iterator("std::vector", "_M_current|__i|__i_", "")
	case "_Deque_iterator", "__deque_iterator":
		return lib.iterator("std::deque", "_M_cur|__ptr_", "")
	case "_List_iterator", "_List_const_iterator", "__list_iterator", "__list_const_iterator":
		return lib.iterator("std::list", "_M_node|__ptr_", lib.listNode)
	case "_Fwd_list_iterator", "_Fwd_list_const_iterator", "__forward_list_iterator", "__forward_list_const_iterator":
		return lib.iterator("std::forward_list", "_M_node|__ptr_", lib.forwardNode)
	case "_Rb_tree_iterator", "_Rb_tree_const_iterator", "__tree_iterator", "__tree_const_iterator":
		return lib.iterator("associative container", "_M_node|__ptr_", lib.treeNode)
	case "__map_iterator", "__map_const_iterator":
		return func(r *reader, v value.Value) value.View { return value.View{Instead: new(r.member(v, "__i_"))} }
	case "_Bit_iterator", "_Bit_const_iterator":
		return bitIterator
	default:
		return nil
	}
}

const noTarget = "non-dereferenceable iterator for "

// iterator prints those that point to an element, or to a node of the template with a name.
func (lib *library) iterator(container, path, nodeName string) printer {
	return func(r *reader, v value.Value) value.View {
		target := r.pointee(v, path)
		if r.address(target) == 0 {
			return value.View{Text: noTarget + container}
		}
		if nodeName != "" {
			if r.nodes[v.Type] == nil {
				r.nodes[v.Type] = iteratedNode(v, nodeName)
			}
			if node := r.nodes[v.Type]; r.require(node != nil, errLayout) {
				target = r.member(lib.element(r, target.At(0, node)), lib.pair)
			}
		}
		return value.View{Instead: &target}
	}
}

// iteratedNode returns the type of the nodes that an iterator goes through, or nil. Either one of
// its template arguments points to that type, or both templates have the same arguments.
func iteratedNode(iterator value.Value, name string) *value.Type {
	t := iterator.Type
	for n := range 2 {
		if argument := t.TemplateArgument(n); argument != nil && argument.Kind == value.Pointer && templateName(argument.Elem()) == name {
			return argument.Elem()
		}
	}
	base, arguments, _ := strings.Cut(t.Tag(), "<")
	return iterator.Process().FindType(strings.TrimSuffix(base, templateName(t))+name+"<"+arguments, t.Module)
}

func bitIterator(r *reader, v value.Value) value.View {
	word, bit := r.pointee(v, "_M_p"), r.uint(v, "_M_offset")
	if r.address(word) == 0 {
		return value.View{Text: noTarget + "std::vector<bool>"}
	}
	r.require(bit < 8*r.stride(word.Type), errState)
	return value.View{Text: strconv.FormatBool(r.uint(word, "")>>bit&1 != 0)}
}
