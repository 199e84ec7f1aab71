package query

import (
	"iter"
	"slices"

	"jtop/internal/profile"
)

// Search returns the weight of the stacks that have a matching method.
func (p *Profile) Search(matches func(*profile.Method) bool) (weight int64) {
	for at := range p.outermost(matches) {
		weight += p.total(at.chain)
	}
	return weight
}

// HeaviestPath returns the heaviest path of methods from the root to a matching one.
func (p *Profile) HeaviestPath(matches func(*profile.Method) bool) (path []profile.MethodID) {
	var heaviest spot
	var most int64
	weights := map[pathHash]int64{}
	for at, hash := range p.outermost(matches) {
		weight := weights[hash] + p.total(at.chain)
		weights[hash] = weight
		if weight > most {
			heaviest, most = at, weight
		}
	}
	for at := heaviest; at.chain != 0; at = p.caller(at) {
		path = append(path, p.method(at))
	}
	slices.Reverse(path)
	return path
}

// pathHash stands for a path of methods, whose frames can lie apart in the tree, as when their lines differ.
type pathHash uint64

func (h pathHash) with(method profile.MethodID) pathHash {
	const oddMultiplier = 0x9e3779b97f4a7c15
	return ((h ^ h>>32) + pathHash(method) + 1) * oddMultiplier
}

// outermost yields the matching frames that have none above them.
func (p *Profile) outermost(matches func(*profile.Method) bool) iter.Seq2[spot, pathHash] {
	matched := make([]bool, len(p.Methods))
	for id := range p.Methods {
		matched[id] = matches(&p.Methods[id])
	}
	return func(yield func(spot, pathHash) bool) {
		hashes := make([]pathHash, len(p.chains))
		for c := int32(1); int(c) < len(p.chains); c++ {
			hashes[c] = hashes[p.chains[c].parent]
			for i, frame := range p.framesOf(c) {
				hashes[c] = hashes[c].with(p.methodOf[frame])
				if !matched[p.methodOf[frame]] {
					continue
				}
				if !yield(spot{c, p.chains[c].first + int32(i)}, hashes[c]) {
					return
				}
				c = p.chains[c].end - 1
				break
			}
		}
	}
}
