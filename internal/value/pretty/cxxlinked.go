package pretty

import (
	"strings"

	"github.com/btfull/btfull/internal/value"
)

const (
	// maxNodeSearch bounds the parts of a container in which its node type is sought.
	maxNodeSearch = 256
	// maxTreeHeight is above that of any red-black tree.
	maxTreeHeight = 128
)

// nodeType returns the type of a container's nodes. Links are declared as
// pointers to a base class, but the container's allocator is one of nodes.
func (r *reader) nodeType(container *value.Type, name string) *value.Type {
	queue := []*value.Type{container}
	for i := 0; i < min(len(queue), maxNodeSearch) && r.nodes[container] == nil; i++ {
		if argument := queue[i].TemplateArgument(0); argument != nil && templateName(argument) == name {
			r.nodes[container] = argument
		}
		for _, f := range queue[i].Fields() {
			// A comparison or hash function may hold containers of its own.
			if !f.Static && f.Type.Kind == value.Struct && r.printerOf(f.Type) == nil {
				queue = append(queue, f.Type)
			}
		}
	}
	if node := r.nodes[container]; r.require(node != nil, errLayout) {
		return node
	}
	return container
}

// element returns what a node holds.
func (lib *library) element(r *reader, node value.Value) value.Value {
	payload := r.member(node, lib.payload)
	if lib.isGNU {
		return payload.At(0, r.argument(node.Type, 0))
	}
	return payload
}

// chain is the sequence of the nodes from first up to end. In a doubly linked
// one, each must point back. Only walking it looks for the nodes' type.
func (lib *library) chain(container *value.Type, nodeName string, first, end, count uint64) sequence {
	return walked(count, func(r *reader, visit func(value.Value) bool) {
		seen := map[uint64]bool{}
		for addr, previous := first, end; addr != end && r.require(!seen[addr], errCycle); {
			seen[addr] = true
			node := at(r.nodeType(container, nodeName), addr)
			next := r.uint(node, lib.next)
			if !r.require(end == 0 || r.uint(node, lib.previous) == previous, errLinks) || !visit(lib.element(r, node)) {
				return
			}
			addr, previous = next, addr
		}
	})
}

// anchor checks a container's count against the link to its first node, which is end when there is none.
func (r *reader) anchor(t *value.Type, first, end, count uint64) {
	if count != uncounted {
		r.require(count <= maxElements, errSize)
		r.require((count == 0) == (first == end), errCount)
	}
	if first != end {
		r.mapped(at(t, first))
	}
}

// chainView is the view of a list, for which gdb gives no size.
func (lib *library) chainView(r *reader, t *value.Type, nodeName string, first, end, count uint64) value.View {
	r.anchor(t, first, end, count)
	text := title(t)
	if first == end {
		text = "empty " + text
	}
	return r.listing(text, lib.chain(t, nodeName, first, end, count), numbered)
}

func (lib *library) list(r *reader, v value.Value) value.View {
	head, count := r.member(v, lib.listHead), uncounted
	if !isMissing(get(v, lib.listSize)) {
		count = r.uint(v, lib.listSize)
	}
	return lib.chainView(r, v.Type, lib.listNode, r.uint(head, lib.next), r.address(head), count)
}

func (lib *library) forwardList(r *reader, v value.Value) value.View {
	return lib.chainView(r, v.Type, lib.forwardNode, r.uint(v, lib.forwardFirst), 0, uncounted)
}

// associative is the view of a set or a map.
func (lib *library) associative(r *reader, t *value.Type, count uint64, elements sequence) value.View {
	child := numbered
	if strings.HasSuffix(title(t), "map") {
		child = keyed(lib.pair+".first", lib.pair+".second")
	}
	return r.listing(withElements(t, count), elements, child)
}

func (lib *library) hashTable(r *reader, v value.Value) value.View {
	first, count := r.uint(v, lib.hashFirst), r.uint(v, lib.hashSize)
	r.anchor(v.Type, first, 0, count)
	return lib.associative(r, v.Type, count, lib.chain(v.Type, lib.hashNode, first, 0, count))
}

func (lib *library) tree(r *reader, v value.Value) value.View {
	head := r.member(v, lib.treeHead)
	top, root, count := r.address(head), r.uint(head, lib.treeRoot), r.uint(v, lib.treeSize)
	r.anchor(v.Type, root, 0, count)
	return lib.associative(r, v.Type, count, walked(count, func(r *reader, visit func(value.Value) bool) {
		// Each node must name its parent, which rules out a cycle.
		var descend func(addr, parent uint64, height int) bool
		descend = func(addr, parent uint64, height int) bool {
			if addr == 0 {
				return r.err == nil
			}
			node := at(r.nodeType(v.Type, lib.treeNode), addr)
			return r.require(r.uint(node, lib.parent) == parent && height < maxTreeHeight, errLinks) &&
				descend(r.uint(node, lib.left), addr, height+1) && visit(lib.element(r, node)) &&
				descend(r.uint(node, lib.right), addr, height+1)
		}
		descend(root, top, 0)
	}))
}
