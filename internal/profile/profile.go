package profile

import (
	"iter"
	"slices"
)

// Profile is the call tree of the rows that a query picks. It is not safe for concurrent use.
//
// Its nodes lie in depth-first order, so a subtree is a range. That makes a subtree's weight one
// subtraction, and lets one pass count a recursive method once.
type Profile struct {
	// Methods is what the profile's MethodIDs index: the recording's methods, or their groups.
	Methods []Method
	Unit    Unit // of all weights
	Total   int64
	Count   int64 // samples; for Alloc and Live, objects

	recording *Recording
	query     Query
	counted   bool
	nodes     []treeNode // nodes[0] is the root and has no frame
	before    []int64    // before[i] is the self weight of all nodes before i
	place     []int32    // by StackID: the node that holds the stack's weight
	costs     []MethodCost
	costIndex []int32  // by MethodID: one more than its index in costs
	marks     []uint64 // scratch space of markStacks
}

type treeNode struct {
	parent int32
	end    int32 // the first node after the subtree
	frame  FrameID
	method MethodID
}

// Profile builds the call tree of the rows that the query picks.
func (r *Recording) Profile(query Query, shape Shape) *Profile {
	p := &Profile{Methods: r.Methods, recording: r, query: query, Unit: query.Event.Unit(), counted: shape.Counted}
	if shape.Counted {
		p.Unit = Count
	}
	p.layOut()
	if shape.Grouping != ByMethod || shape.FoldNative {
		p.reshape(shape)
	}
	p.before = make([]int64, len(p.nodes)+1)
	for _, row := range r.Rows(query) {
		p.before[p.place[row.Stack]+1] += p.weight(row)
		p.Count += int64(row.Count)
	}
	for i := range p.nodes {
		p.before[i+1] += p.before[i]
	}
	p.Total = p.total(0)
	return p
}

// history yields the rows of every moment in the query, also those that a level leaves out.
func (p *Profile) history() iter.Seq2[int, *Row] {
	first, end := p.recording.span(p.query.From, p.query.To)
	return p.recording.rowsOf(p.query, first, end)
}

// layOut copies the stacks in use into depth-first order.
func (p *Profile) layOut() {
	stacks, frames := p.recording.Nodes, p.recording.Frames
	below := make([]int32, max(len(stacks), 1)) // at first, the size of each subtree in use
	for _, row := range p.history() {
		below[row.Stack] = 1
	}
	below[EmptyStack] = 1
	for id := len(stacks) - 1; id > 0; id-- {
		if size := below[id]; size > 0 {
			parent := &below[stacks[id].Parent]
			*parent = max(*parent, 1) + size
		}
	}
	nodes := make([]treeNode, below[EmptyStack])
	nodes[0].end = 1
	p.nodes, p.place = nodes, below // from here on, each size gives way to the node's place
	p.place[EmptyStack] = 0
	for id := 1; id < len(stacks); id++ {
		if size := below[id]; size > 0 {
			parent, frame := p.place[stacks[id].Parent], stacks[id].Frame
			at := nodes[parent].end
			nodes[parent].end += size
			nodes[at] = treeNode{parent: parent, end: at + 1, frame: frame, method: frames[frame].Method}
			p.place[id] = at
		}
	}
}

func (p *Profile) weight(row *Row) int64 {
	if p.counted {
		return int64(row.Count)
	}
	return row.Weight
}

func (p *Profile) self(node int32) int64  { return p.before[node+1] - p.before[node] }
func (p *Profile) total(node int32) int64 { return p.before[p.nodes[node].end] - p.before[node] }
func (p *Profile) frame(node int32) Frame { return p.recording.Frames[p.nodes[node].frame] }

// Cost is the weight that something has itself, and together with all that it calls.
type Cost struct {
	Self, Total int64
	counted     int32 // Total includes every node before this one
}

// add counts a node. Nodes must come in order; one below a node already counted adds to Self alone.
func (c *Cost) add(p *Profile, node int32) {
	c.Self += p.self(node)
	if node >= c.counted {
		c.Total += p.total(node)
		c.counted = p.nodes[node].end
	}
}

// Search returns the weight of the stacks that have a matching method, and the heaviest path from
// the root to one.
func (p *Profile) Search(matches func(*Method) bool) (weight int64, path []MethodID) {
	matched := make([]bool, len(p.Methods))
	for _, cost := range p.MethodCosts() {
		matched[cost.ID] = matches(cost.Method)
	}
	var cost Cost
	var heaviest int32
	for node := int32(1); int(node) < len(p.nodes); node++ {
		if matched[p.nodes[node].method] {
			cost.add(p, node)
			if heaviest == 0 || p.total(node) > p.total(heaviest) {
				heaviest = node
			}
		}
	}
	for node := heaviest; node != 0; node = p.nodes[node].parent {
		path = append(path, p.nodes[node].method)
	}
	slices.Reverse(path)
	return cost.Total, path
}

// Matching returns the weight of the stacks that have a method which matches.
func (p *Profile) Matching(matches func(MethodID) bool) int64 {
	weight, _ := p.Search(func(method *Method) bool { id, _ := p.Find(*method); return matches(id) })
	return weight
}
