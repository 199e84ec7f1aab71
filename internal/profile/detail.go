package profile

import (
	"cmp"
	"slices"
	"sort"
)

// Detail says where one method's weight comes from and where it goes. Each list has the heaviest first.
type Detail struct {
	Callers, Callees []Part[MethodID]
	Lines            []Part[Line] // each with the BCI NoBCI
	Bytecodes        []Part[Line]
	Tiers            []Part[Tier]
	Threads          []Part[Thread]
}

// Part is the share of a method's cost that falls to one caller, callee, line, tier or thread.
type Part[K comparable] struct {
	Of K
	Cost
}

// Line is a place in a method's code.
type Line struct{ Number, BCI int32 }

// tally sums costs by key.
type tally[K comparable] struct {
	parts []Part[K]
	index map[K]int
}

func (t *tally[K]) of(key K) *Cost {
	i, known := t.index[key]
	if !known {
		if t.index == nil {
			t.index = map[K]int{}
		}
		i = len(t.parts)
		t.index[key] = i
		t.parts = append(t.parts, Part[K]{Of: key})
	}
	return &t.parts[i].Cost
}

func (t *tally[K]) sorted() []Part[K] {
	parts := slices.DeleteFunc(t.parts, func(part Part[K]) bool { return part.Total == 0 })
	slices.SortStableFunc(parts, func(a, b Part[K]) int { return cmp.Compare(b.Total, a.Total) })
	return parts
}

// Detail breaks a method's cost down.
func (p *Profile) Detail(method MethodID) Detail {
	var (
		callers, callees tally[MethodID]
		lines, bytecodes tally[Line]
		tiers            tally[Tier]
		outermost        []int32
	)
	for node := int32(1); int(node) < len(p.nodes); node++ {
		at := &p.nodes[node]
		if at.parent != 0 && p.nodes[at.parent].method == method {
			callees.of(at.method).add(p, node)
		}
		if at.method != method {
			continue
		}
		if at.parent != 0 {
			callers.of(p.nodes[at.parent].method).add(p, node)
		}
		frame := p.frame(node)
		lines.of(Line{frame.Line, NoBCI}).add(p, node)
		bytecodes.of(Line{frame.Line, frame.BCI}).add(p, node)
		tiers.of(frame.Tier).add(p, node)
		if len(outermost) == 0 || node >= p.nodes[outermost[len(outermost)-1]].end {
			outermost = append(outermost, node)
		}
	}
	return Detail{
		Callers: callers.sorted(), Callees: callees.sorted(), Lines: lines.sorted(), Bytecodes: bytecodes.sorted(),
		Tiers: tiers.sorted(), Threads: p.threadsBelow(outermost, method),
	}
}

// threadsBelow splits by thread the weight in subtrees of a method, which are in order and do not overlap.
func (p *Profile) threadsBelow(subtrees []int32, method MethodID) []Part[Thread] {
	costs := make([]Cost, len(p.recording.Threads))
	for _, row := range p.recording.Rows(p.query) {
		node := p.place[row.Stack]
		i := sort.Search(len(subtrees), func(i int) bool { return p.nodes[subtrees[i]].end > node })
		if i == len(subtrees) || subtrees[i] > node {
			continue
		}
		costs[row.Thread].Total += p.weight(row)
		if p.nodes[node].method == method {
			costs[row.Thread].Self += p.weight(row)
		}
	}
	var threads tally[Thread]
	for id, cost := range costs {
		threads.parts = append(threads.parts, Part[Thread]{p.recording.Threads[id], cost})
	}
	return threads.sorted()
}
