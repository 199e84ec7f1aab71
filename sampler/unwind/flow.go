package unwind

import (
	"cmp"
	"slices"
	"sort"
)

// transfer is what an instruction does to the flow of control.
type transfer struct {
	length int
	kind   transferKind
	// distance is from the instruction to its target. It is 0 if the instruction names none.
	distance int64
}

type transferKind uint8

const (
	goesOn transferKind = iota
	callsOut
	branches
	jumps
	leaves // by a return, or to a place that the instruction does not tell
	halts
)

// flow is the control flow graph of a compiled method, with its landmarks: the instructions whose Java frames the
// debug info tells. Those are the safepoints, and the checks that lead straight to a safepoint on a slow path, such as
// an uncommon trap. The trap lies in cold code, but its debug info describes the hot check.
//
// All places are offsets from the start of the code.
type flow struct {
	nodes []node
	// byTarget has the indexes of the nodes that jump or branch, in the order of their targets.
	byTarget []int32
}

// node is an instruction that is a landmark, or that does more than go on to the next.
type node struct {
	end       uint32
	target    uint32
	safepoint uint32 // that describes the instruction; 0 if it is no landmark
	kind      transferKind
	slowPath  bool // it calls one
}

func (n *node) goesOn() bool    { return n.kind == goesOn || n.kind == callsOut || n.kind == branches }
func (n *node) hasTarget() bool { return n.kind == branches || n.kind == jumps }

// compiledCode is what a flow is made from.
type compiledCode struct {
	start      uint64
	code       []byte
	safepoints []uint64
	nullChecks map[uint64]uint64
	// callee tells whether the code at an address is a slow path, and whether that returns.
	callee func(address uint64) (slowPath, returns bool)
}

// newFlow returns a flow without nodes if the code cannot be decoded.
func newFlow(cpu processor, c *compiledCode) *flow {
	f := &flow{nodes: decodeNodes(cpu, c)}
	for i := range f.nodes {
		if n := &f.nodes[i]; n.hasTarget() {
			f.byTarget = append(f.byTarget, int32(i))
		}
	}
	slices.SortFunc(f.byTarget, func(a, b int32) int { return cmp.Compare(f.nodes[a].target, f.nodes[b].target) })
	for _, i := range f.byTarget {
		if n := &f.nodes[i]; n.kind == branches {
			n.safepoint = cmp.Or(f.slowPathFrom(n.target), f.slowPathFrom(n.end))
		}
	}
	return f
}

func decodeNodes(cpu processor, c *compiledCode) (nodes []node) {
	safepoints := c.safepoints
	// isSafepoint must be asked in the order of the code, and tells of each safepoint once.
	isSafepoint := func(offset int) bool {
		pc := c.start + uint64(offset)
		for len(safepoints) > 0 && safepoints[0] < pc {
			safepoints = safepoints[1:]
		}
		found := len(safepoints) > 0 && safepoints[0] == pc
		if found {
			safepoints = safepoints[1:]
		}
		return found
	}
	for at := 0; at < len(c.code); {
		t := cpu.transfer(c.code[at:])
		if t.length == 0 {
			return nil
		}
		end, target := at+t.length, int64(at)+t.distance
		n := node{end: uint32(end), target: uint32(target), kind: t.kind}
		handler, checksNull := c.nullChecks[c.start+uint64(at)]
		if isSafepoint(at) {
			n.safepoint = uint32(at)
		}
		switch {
		case t.kind == callsOut && isSafepoint(end):
			n.safepoint = n.end
			slowPath, returns := c.callee(c.start + uint64(target))
			n.slowPath = slowPath
			if !returns {
				n.kind = halts
			}
		case t.kind == callsOut:
			n.kind = goesOn
		case t.kind == goesOn && checksNull:
			n.kind, n.target = branches, uint32(handler-c.start)
		}
		if n.kind != goesOn || n.safepoint != 0 {
			nodes = append(nodes, n)
		}
		at = end
	}
	return slices.Clone(nodes)
}

func (f *flow) bytes() int { return 16*len(f.nodes) + 4*cap(f.byTarget) }

// nodeFrom returns the index of the first node from the instruction at an offset on, or the number of nodes.
func (f *flow) nodeFrom(offset uint32) int {
	return sort.Search(len(f.nodes), func(i int) bool { return f.nodes[i].end > offset })
}

// slowPathFrom returns the safepoint of the slow path that the code at an offset calls without a further choice, or 0.
func (f *flow) slowPathFrom(offset uint32) uint32 {
	const maxJumps = 4
	for range maxJumps {
		i := f.nodeFrom(offset)
		if i == len(f.nodes) {
			break
		}
		n := &f.nodes[i]
		if n.slowPath {
			return n.safepoint
		}
		if n.kind != jumps {
			break
		}
		offset = n.target
	}
	return 0
}

// after lists the nodes that can run next after a node.
func (f *flow) after(i int) (next []int, known bool) {
	n := &f.nodes[i]
	if n.goesOn() {
		next = append(next, i+1)
	}
	if n.hasTarget() {
		next = append(next, f.nodeFrom(n.target))
	}
	return next, n.kind != leaves && !slices.Contains(next, len(f.nodes))
}

// before lists the nodes that can run last before a node.
func (f *flow) before(i int) (last []int, known bool) { return f.beforeOffset(f.nodes[i].end - 1) }

func (f *flow) beforeOffset(offset uint32) (last []int, known bool) {
	i := f.nodeFrom(offset) - 1
	if i < 0 {
		return nil, false
	}
	if f.nodes[i].goesOn() {
		last = append(last, i)
	}
	first := sort.Search(len(f.byTarget), func(j int) bool { return f.nodes[f.byTarget[j]].target >= f.nodes[i].end })
	for _, source := range f.byTarget[first:] {
		if f.nodes[source].target > offset || len(last) > maxSearched {
			break
		}
		last = append(last, int(source))
	}
	// Code that nothing leads to is an entry point, an exception handler or a case of a switch.
	return last, len(last) > 0
}
