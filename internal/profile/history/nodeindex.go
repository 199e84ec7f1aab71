package history

import (
	"math/bits"

	"jtop/internal/profile"
)

// nodeIndex finds a node's id by parent and frame. Every frame of every sample passes through it.
//
// The new part of a stack is appended in one go, so most nodes directly follow their parent and are
// found there. Only the others, where the tree branches, take a slot.
type nodeIndex struct {
	slots []profile.StackID // open addressing; EmptyStack is a free slot
	used  int
}

func newNodeIndex() nodeIndex { return nodeIndex{slots: make([]profile.StackID, 1024)} }

// intern returns the id of a node that does not directly follow its parent, or appends the node.
func (x *nodeIndex) intern(nodes *[]profile.Node, node profile.Node) profile.StackID {
	id := profile.StackID(len(*nodes))
	if id != node.Parent+1 {
		slot := x.find(*nodes, node)
		if *slot != profile.EmptyStack {
			return *slot
		}
		*slot = id
		x.used++
	}
	*nodes = append(*nodes, node)
	if x.used > len(x.slots)/2 {
		x.grow(*nodes)
	}
	return id
}

func (x *nodeIndex) find(nodes []profile.Node, node profile.Node) *profile.StackID {
	mask := uint64(len(x.slots) - 1)
	high, low := bits.Mul64(uint64(node.Parent)<<32|uint64(node.Frame), 0x9e3779b97f4a7c15)
	for i := high ^ low>>32; ; i++ {
		slot := &x.slots[i&mask]
		if *slot == profile.EmptyStack || nodes[*slot] == node {
			return slot
		}
	}
}

func (x *nodeIndex) grow(nodes []profile.Node) {
	old := x.slots
	x.slots = make([]profile.StackID, 2*len(old))
	for _, id := range old {
		if id != profile.EmptyStack {
			*x.find(nodes, nodes[id]) = id
		}
	}
}
