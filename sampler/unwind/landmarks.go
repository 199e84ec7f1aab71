package unwind

import "slices"

// maxSearched is how many nodes a search may visit.
const maxSearched = 48

// surroundings are the safepoints of the landmarks that can come last before an instruction, and first from it on.
type surroundings struct {
	before, after []uint32
	enclosed      bool // every path has a landmark
	// inLoop says that the instruction is in a loop without calls. The ways in and out are then left aside, as
	// they are taken once for many rounds.
	inLoop bool
}

// reach lists the nodes that a search comes to from some first ones, nearest first. It goes on only from those that
// pass a test, and reports whether it has seen every way.
func (f *flow) reach(first []int, step func(int) ([]int, bool), passes func(*node) bool) (reached []int, complete bool) {
	reached, complete = slices.Clone(first), true
	for i := 0; i < len(reached); i++ {
		if i == maxSearched {
			return reached, false
		}
		if !passes(&f.nodes[reached[i]]) {
			continue
		}
		next, known := step(reached[i])
		complete = complete && known
		for _, n := range next {
			if n < len(f.nodes) && !slices.Contains(reached, n) {
				reached = append(reached, n)
			}
		}
	}
	return reached, complete
}

func (f *flow) landmarksAround(offset uint32) (s surroundings) {
	last, known := f.beforeOffset(offset)
	next := []int{f.nodeFrom(offset)}
	if next[0] == len(f.nodes) {
		return s
	}
	isNoCall := func(n *node) bool { return n.kind != callsOut }
	ahead, _ := f.reach(next, f.after, isNoCall)
	behind, _ := f.reach(last, f.before, isNoCall)
	loop := slices.DeleteFunc(ahead, func(i int) bool { return !slices.Contains(behind, i) || !isNoCall(&f.nodes[i]) })
	s.inLoop = slices.ContainsFunc(loop, func(i int) bool { return f.nodes[i].safepoint != 0 })

	nearest := func(first []int, step func(int) ([]int, bool)) (safepoints []uint32, complete bool) {
		reached, complete := f.reach(first, step, func(n *node) bool { return n.safepoint == 0 })
		for _, i := range reached {
			if at := f.nodes[i].safepoint; at != 0 && (!s.inLoop || slices.Contains(loop, i)) {
				safepoints = append(safepoints, at)
			}
		}
		return safepoints, (complete || s.inLoop) && len(safepoints) > 0
	}
	var allBefore, allAfter bool
	s.before, allBefore = nearest(last, f.before)
	s.after, allAfter = nearest(next, f.after)
	s.enclosed = known && allBefore && allAfter
	return s
}
