package query

import (
	"cmp"
	"slices"
	"sort"

	"jtop/internal/profile"
)

// Detail says where one method's weight comes from and where it goes. Each list has the heaviest first.
type Detail struct {
	Callers, Callees []Part[profile.MethodID]
	Lines            []Part[profile.Line] // each with the BCI NoBCI
	Bytecodes        []Part[profile.Line]
	Tiers            []Part[profile.Tier]
	Threads          []Part[profile.Thread]
}

// Part is the share of a method's cost that falls to one caller, callee, line, tier or thread.
type Part[K comparable] struct {
	Of K
	Cost
}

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
func (p *Profile) Detail(method profile.MethodID) Detail {
	var (
		callers, callees tally[profile.MethodID]
		lines, bytecodes tally[profile.Line]
		tiers            tally[profile.Tier]
		outermost        []int32
		below            []spot
	)
	for at := range p.spotsOf(method) {
		if caller := p.caller(at); caller.chain != 0 {
			callers.of(p.method(caller)).add(p, at)
		}
		below = slices.AppendSeq(below, p.callees(at))
		frame := p.frame(at)
		lines.of(profile.Line{Number: frame.Line, BCI: profile.NoBCI}).add(p, at)
		bytecodes.of(profile.Line{Number: frame.Line, BCI: frame.BCI}).add(p, at)
		tiers.of(frame.Tier).add(p, at)
		if len(outermost) == 0 || at.chain >= p.chains[outermost[len(outermost)-1]].end {
			outermost = append(outermost, at.chain)
		}
	}
	slices.SortFunc(below, func(a, b spot) int { return cmp.Compare(a.chain, b.chain) })
	for _, at := range below {
		callees.of(p.method(at)).add(p, at)
	}
	return Detail{
		Callers: callers.sorted(), Callees: callees.sorted(), Lines: lines.sorted(), Bytecodes: bytecodes.sorted(),
		Tiers: tiers.sorted(), Threads: p.threadsBelow(outermost, method),
	}
}

// threadsBelow splits by thread the weight in subtrees of a method, which are in order and do not overlap.
func (p *Profile) threadsBelow(subtrees []int32, method profile.MethodID) []Part[profile.Thread] {
	costs := make([]Cost, len(p.recording.Threads))
	for _, row := range p.recording.Rows(p.query) {
		c := p.chainOf(row.Stack)
		i := sort.Search(len(subtrees), func(i int) bool { return p.chains[subtrees[i]].end > c })
		if i == len(subtrees) || subtrees[i] > c {
			continue
		}
		costs[row.Thread].Total += p.weight(row)
		if p.method(p.lastOf(c)) == method {
			costs[row.Thread].Self += p.weight(row)
		}
	}
	var threads tally[profile.Thread]
	for id, cost := range costs {
		threads.parts = append(threads.parts, Part[profile.Thread]{p.recording.Threads[id], cost})
	}
	return threads.sorted()
}
