package holders

import (
	"slices"

	"jtop/internal/profile"
)

// Sizes are what is kept of a walk, to compare later ones with.
type Sizes struct {
	profile.Walk
	byKey map[key]size
}

// key leaves out most of a path, since the way to a service can differ from one walk to the next.
type key struct{ ownOwner, ownName, owner, name string }

// size leaves out what lies below other fields.
type size struct{ bytes, values, variance float64 }

func keyOf(n *node) (k key) {
	if n.field != nil {
		k.owner, k.name = n.field.Owner, n.field.Name
	}
	if n.lastOwn != nil {
		k.ownOwner, k.ownName = n.lastOwn.Owner, n.lastOwn.Name
	}
	return k
}

// Sizes sums the walk by field.
func (t *Tree) Sizes() Sizes {
	sizes := Sizes{t.Walk, make(map[key]size, len(t.nodes))}
	for _, n := range t.nodes {
		known := sizes.byKey[keyOf(n)]
		sizes.byKey[keyOf(n)] = size{known.bytes + n.own.bytes, known.values + n.values, known.variance + n.variance}
	}
	return sizes
}

// past is what a tree's nodes held at each of some walks.
type past struct {
	walks []Sizes
	bytes map[*node][]float64
}

func (t *Tree) compare(walks []Sizes) past {
	p, last := past{walks, make(map[*node][]float64, len(t.nodes))}, walks[len(walks)-1]
	for _, n := range t.nodes {
		p.bytes[n] = make([]float64, len(walks))
	}
	for _, n := range slices.Backward(t.nodes) {
		// One field can lie on several paths.
		share := n.own.bytes / max(last.byKey[keyOf(n)].bytes, 1)
		for i, walk := range walks {
			p.bytes[n][i] += share * walk.byKey[keyOf(n)].bytes
			if n.parent != nil {
				p.bytes[n.parent][i] += p.bytes[n][i]
			}
		}
	}
	return p
}

func (p past) grown(n *node) float64 { return n.all.bytes - p.bytes[n][0] }

// keepsItsNumber is false for a field whose owners grow in number, and which is so only a part of what piles up.
func (p past) keepsItsNumber(n *node) bool {
	const few = 3
	return n.values <= few || p.walks[len(p.walks)-1].byKey[keyOf(n)].values <= 1.02*p.walks[0].byKey[keyOf(n)].values
}

// pace is 0 where sampling could explain the change.
func (p past) pace(n *node) (perSecond int64, steady bool) {
	const evenness = 0.4
	rate := func(from, to int) float64 {
		return (p.bytes[n][to] - p.bytes[n][from]) / max((p.walks[to].At-p.walks[from].At).Seconds(), 1e-3)
	}
	if change := p.grown(n); change*change <= 4*(p.walks[0].byKey[keyOf(n)].variance+n.variance) {
		return 0, false
	}
	whole := rate(0, len(p.walks)-1)
	steady = len(p.walks) >= 3 && whole > 0
	for i := 1; i < len(p.walks); i++ {
		steady = steady && rate(i-1, i) >= evenness*whole
	}
	return int64(whole), steady
}
