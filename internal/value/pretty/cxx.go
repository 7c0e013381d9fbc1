package pretty

import (
	"strings"

	"github.com/btfull/btfull/internal/value"
)

// library says where a C++ standard library keeps things, as paths for get.
type library struct {
	isGNU bool

	viewData, viewSize                string
	vectorBegin, vectorEnd, vectorCap string
	bitsetWords                       string

	listNode, listHead, listSize, next, previous string
	forwardNode, forwardFirst                    string
	hashNode, hashFirst, hashSize                string
	treeNode, treeHead, treeRoot, treeSize       string
	left, right, parent                          string
	// payload is a node's element, and pair leads from that to a map's std::pair.
	payload, pair string

	pointer, control       string
	engaged, contained     string
	variantIndex, variants string
	tupleBases, tupleLeaf  string
	atomic                 string
}

func libstdcxx() *library {
	return &library{
		isGNU:    true,
		viewData: "_M_str", viewSize: "_M_len",
		vectorBegin: "_M_impl._M_start", vectorEnd: "_M_impl._M_finish", vectorCap: "_M_impl._M_end_of_storage",
		bitsetWords: "_M_w",
		listNode:    "_List_node", listHead: "_M_impl._M_node", listSize: "_M_impl._M_node._M_size",
		next: "_M_next|_M_nxt", previous: "_M_prev",
		forwardNode: "_Fwd_list_node", forwardFirst: "_M_impl._M_head._M_next",
		hashNode: "_Hash_node", hashFirst: "_M_h._M_before_begin._M_nxt", hashSize: "_M_h._M_element_count",
		treeNode: "_Rb_tree_node", treeHead: "_M_t._M_impl._M_header", treeRoot: "_M_parent", treeSize: "_M_t._M_impl._M_node_count",
		left: "_M_left", right: "_M_right", parent: "_M_parent",
		payload: "_M_storage|_M_data|_M_value_field",
		pointer: "_M_ptr", control: "_M_refcount._M_pi",
		engaged: "_M_payload._M_engaged", contained: "_M_payload._M_payload._M_value|",
		variantIndex: "_M_index", variants: "_M_u",
		tupleLeaf: "_Head_base", atomic: "_M_i|_M_p|_M_fp|_M_b|_M_base",
	}
}

// libcxx has first the names of the versions with __compressed_pair, then those of version 20 on.
func libcxx() *library {
	return &library{
		viewData: "__data|__data_", viewSize: "__size|__size_",
		vectorBegin: "__begin_", vectorEnd: "__end_", vectorCap: "__end_cap_|__cap_",
		bitsetWords: "__first_",
		listNode:    "__list_node", listHead: "__end_", listSize: "__size_alloc_|__size_",
		next: "__next_", previous: "__prev_",
		forwardNode: "__forward_list_node", forwardFirst: "__before_begin_.__next_",
		hashNode: "__hash_node", hashFirst: "__table_.__p1_|__first_node_.__next_", hashSize: "__table_.__p2_|__size_",
		treeNode: "__tree_node", treeHead: "__tree_.__pair1_|__end_node_", treeRoot: "__left_", treeSize: "__tree_.__pair3_|__size_",
		left: "__left_", right: "__right_", parent: "__parent_",
		payload: "__value_", pair: "__cc|__cc_|",
		pointer: "__ptr_", control: "__cntrl_",
		engaged: "__engaged_", contained: "__val_",
		variantIndex: "__impl|__impl_.__index", variants: "__impl|__impl_.__data",
		tupleBases: "__base_|", tupleLeaf: "__tuple_leaf", atomic: "__a_",
	}
}

// standard returns the library that a type is from and its template's name there, or nil.
func standard(t *value.Type) (*library, string) {
	if tag := t.Tag(); !strings.HasPrefix(tag, "std::") && !strings.HasPrefix(tag, "__gnu_cxx::") {
		return nil, ""
	}
	base, _ := splitTemplate(t.Tag())
	for _, scope := range libcxxScopes() {
		if name, ok := strings.CutPrefix(base, scope); ok {
			return libcxx(), name
		}
	}
	return libstdcxx(), strings.TrimPrefix(strings.TrimPrefix(base, "std::"), "__cxx11::")
}

func cxxPrinter(t *value.Type) printer {
	switch lib, name := standard(t); name {
	case "basic_string":
		return lib.string
	case "basic_string_view":
		return lib.stringView
	case "vector":
		if _, arguments := splitTemplate(t.Tag()); len(arguments) > 0 && arguments[0] == "bool" {
			return lib.bitVector
		}
		return lib.vector
	case "deque":
		return lib.deque
	case "bitset":
		return lib.bitset
	case "list":
		return lib.list
	case "forward_list":
		return lib.forwardList
	case "map", "multimap", "set", "multiset":
		return lib.tree
	case "unordered_map", "unordered_multimap", "unordered_set", "unordered_multiset":
		return lib.hashTable
	case "stack", "queue", "priority_queue":
		return adaptor
	case "unique_ptr":
		return lib.uniquePointer
	case "shared_ptr", "weak_ptr":
		return lib.sharedPointer
	case "optional":
		return lib.optional
	case "variant":
		return lib.variant
	case "tuple":
		return lib.tuple
	case "pair":
		return pair
	case "atomic":
		return lib.atomicValue
	default:
		return lib.iteratorPrinter(name)
	}
}

// title names a container as gdb does, without its arguments.
func title(t *value.Type) string {
	base, _ := splitTemplate(t.Tag())
	return unversioned(base)
}

// withElements is the text of a container that knows its size.
func withElements(t *value.Type, count uint64) string {
	if count == 1 {
		return title(t) + " with 1 element"
	}
	return title(t) + " with " + decimal(count) + " elements"
}
