package profile

import "math/bits"

// nodeIndex finds a node's id by parent and frame. Every frame of every sample passes through it, so
// it keeps four bytes a slot where a Go map would repeat the key.
type nodeIndex struct {
	slots []StackID // open addressing; EmptyStack is a free slot
}

func newNodeIndex() nodeIndex { return nodeIndex{slots: make([]StackID, 1024)} }

func (x *nodeIndex) intern(nodes *[]Node, node Node) StackID {
	slot := x.find(*nodes, node)
	if *slot != EmptyStack {
		return *slot
	}
	id := StackID(len(*nodes))
	*slot = id
	*nodes = append(*nodes, node)
	if len(*nodes) > len(x.slots)/4*3 {
		x.rebuild(*nodes)
	}
	return id
}

func (x *nodeIndex) find(nodes []Node, node Node) *StackID {
	mask := uint64(len(x.slots) - 1)
	high, low := bits.Mul64(uint64(node.Parent)<<32|uint64(node.Frame), 0x9e3779b97f4a7c15)
	for i := high ^ low>>32; ; i++ {
		slot := &x.slots[i&mask]
		if *slot == EmptyStack || nodes[*slot] == node {
			return slot
		}
	}
}

func (x *nodeIndex) rebuild(nodes []Node) {
	x.slots = make([]StackID, 1<<bits.Len(uint(len(nodes)/3*4+4)))
	for id := 1; id < len(nodes); id++ {
		*x.find(nodes, nodes[id]) = StackID(id)
	}
}
