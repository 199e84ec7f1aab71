package holders

import (
	"cmp"
	"slices"
	"strings"

	"jtop/internal/profile"
)

const (
	maxLargest = 20
	maxGrowing = 8
	leastShare = 200      // a holder has at least one part in so many of the heap
	leastGrown = 64 << 10 // or has grown by so many bytes
)

// Found is a holder with what the heap needs to tell more of it.
type Found struct {
	profile.Holder
	Value Edge   // the field's first value
	Own   *Field // the application's last field on the path, or nil
}

// Holders lists the largest holders, and those that have grown most over some walks, of which the tree's is the last.
func (t *Tree) Holders(walks []Sizes) (found []Found) {
	bytesOf := func(n *node) float64 { return n.all.bytes }
	isSingle := func(n *node) bool { return n.values <= max(n.parent.values, 1) && n.values < 2*leastShare }
	largest := blame(t.nodes[0], bytesOf, isSingle, max(float64(t.Bytes)/leastShare, 1))
	past := t.compare(walks)
	growing := blame(t.nodes[0], past.grown, past.keepsItsNumber, leastGrown)
	nodes := largest[:min(len(largest), maxLargest)]
	for _, n := range growing[:min(len(growing), maxGrowing)] {
		if !slices.Contains(nodes, n) {
			nodes = append(slices.Clip(nodes), n)
		}
	}
	for _, n := range nodes {
		f := describe(n)
		// One growth is told once, at the field that explains it.
		overlaps := func(g *node) bool { return g != n && (g.isWithin(n) || n.isWithin(g)) }
		if !slices.ContainsFunc(growing, overlaps) {
			f.BytesPerSecond, f.Steady = past.pace(n)
		}
		found = append(found, f)
	}
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return found
}

// blame returns the nodes that explain some amount, the heaviest first. As in a dump, a node does so itself unless fields
// further down say more: those that have most of it and are not just one of many alike.
func blame(n *node, amount func(*node) float64, standsAlone func(*node) bool, least float64) (blamed []*node) {
	var explained float64
	for _, child := range n.children {
		if child.all.bytes < least || n.parent != nil && !standsAlone(child) {
			continue
		}
		below := blame(child, amount, standsAlone, least)
		for _, b := range below {
			explained += amount(b)
		}
		blamed = append(blamed, below...)
	}
	if whole := amount(n); n.parent != nil && explained <= whole/2 && whole >= least {
		return []*node{n}
	}
	slices.SortFunc(blamed, func(a, b *node) int {
		return cmp.Or(cmp.Compare(amount(b), amount(a)), strings.Compare(a.field.String(), b.field.String()))
	})
	return blamed
}

func describe(n *node) Found {
	f := Found{Value: n.value, Own: n.lastOwn, Holder: profile.Holder{
		Field: n.field.String(), Path: n.path(), Bytes: int64(n.all.bytes), Objects: int64(n.all.objects), Margin: n.margin(),
		Shared: n.isShared(), Contents: n.contents(),
	}}
	if n.valueType != nil {
		f.Class = n.valueType.Name
	}
	if n.values > 1 {
		f.Value = Edge{}
	}
	return f
}
