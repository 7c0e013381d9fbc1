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
	case "_List_iterator", "_List_const_iterator":
		return lib.iterator("std::list", "_M_node", lib.listNode)
	case "_Fwd_list_iterator", "_Fwd_list_const_iterator":
		return lib.iterator("std::forward_list", "_M_node", lib.forwardNode)
	case "_Rb_tree_iterator", "_Rb_tree_const_iterator":
		return lib.iterator("associative container", "_M_node", lib.treeNode)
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
				_, arguments, _ := strings.Cut(v.Type.Tag(), "<")
				r.nodes[v.Type] = v.Process().FindType("std::"+nodeName+"<"+arguments, v.Type.Module)
			}
			if node := r.nodes[v.Type]; r.require(node != nil, errLayout) {
				target = lib.element(r, target.At(0, node))
			}
		}
		return value.View{Instead: &target}
	}
}

func bitIterator(r *reader, v value.Value) value.View {
	word, bit := r.pointee(v, "_M_p"), r.uint(v, "_M_offset")
	if r.address(word) == 0 {
		return value.View{Text: noTarget + "std::vector<bool>"}
	}
	r.require(bit < 8*r.stride(word.Type), errState)
	return value.View{Text: strconv.FormatBool(r.uint(word, "")>>bit&1 != 0)}
}
