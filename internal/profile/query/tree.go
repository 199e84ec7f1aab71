package query

import (
	"iter"

	"jtop/internal/profile"
)

// tree is a set of stacks, without weights. It never changes, so profiles can share it.
//
// Most frames of a large tree have one child and end no stack, so the tree is made of chains of such
// frames. The chains lie in depth-first order, so a subtree is a range. That makes a subtree's weight
// one subtraction, and lets one pass count a recursive method once.
type tree struct {
	// Methods is what the MethodIDs index: the recording's methods, or their groups.
	Methods  []profile.Method
	methodOf []profile.MethodID // by FrameID

	frames  []profile.FrameID // of all chains, each from caller to callee
	chains  []chain           // chains[0] is the root, and alone has no frames
	nodes   []profile.Node    // the table that it is made from
	ends    stackSet          // the stacks at which a chain ends
	chainAt []int32           // by rank in ends

	shape Shape
	plain *tree    // with the zero Shape; perhaps itself
	own   *ownTree // nil unless the shape has only own code
}

// chain is a run of frames with no fork. Only its last frame can have self weight.
type chain struct {
	parent      int32
	end         int32 // the first chain after its subtree
	first, last int32 // in frames
}

// spot is one frame of the tree.
type spot struct{ chain, index int32 }

// holds reports whether the tree is made from these very tables, and has the stack of every row.
func (t *tree) holds(tables *profile.Tables, rows iter.Seq2[int, *profile.Row]) bool {
	if len(t.nodes) == 0 || len(t.nodes) != len(tables.Nodes) || &t.nodes[0] != &tables.Nodes[0] {
		return false
	}
	for _, row := range rows {
		if !t.ends.has(row.Stack) {
			return false
		}
	}
	return len(t.plain.methodOf) == len(tables.Frames)
}

func (t *tree) chainOf(stack profile.StackID) int32 { return t.chainAt[t.ends.rank(stack)] }
func (t *tree) framesOf(c int32) []profile.FrameID {
	return t.frames[t.chains[c].first : t.chains[c].last+1]
}
func (t *tree) method(at spot) profile.MethodID { return t.methodOf[t.frames[at.index]] }
func (t *tree) lastOf(c int32) spot             { return spot{c, t.chains[c].last} }

// caller returns the frame above, which is in chain 0 if there is none.
func (t *tree) caller(at spot) spot {
	if c := &t.chains[at.chain]; at.index == c.first {
		return t.lastOf(c.parent)
	}
	return spot{at.chain, at.index - 1}
}

// callees yields the frames below one.
func (t *tree) callees(at spot) iter.Seq[spot] {
	return func(yield func(spot) bool) {
		c := &t.chains[at.chain]
		if at.index < c.last {
			yield(spot{at.chain, at.index + 1})
			return
		}
		for child := at.chain + 1; child < c.end && yield(spot{child, t.chains[child].first}); {
			child = t.chains[child].end
		}
	}
}
