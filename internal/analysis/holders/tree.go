package holders

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// Limits on the tree. Past them, a field's objects count for the field before it.
const (
	maxNodes = 100_000
	maxDepth = 24
)

// node is a field at the end of one path of fields, with all objects alike that have it.
type node struct {
	field    *Field
	parent   *node
	children map[*Field]*node
	depth    int
	lastOwn  *Field // the application's last on the path

	values    float64 // how many of the field's values were reached
	value     Edge    // the first
	valueType *Type
	own, all  tally // without and with the children
	byType    map[*Type]*tally
	variance  float64 // of all.bytes, from sampling
	rivals    map[*node]int

	revisits          float64 // its references to marked objects
	moved, chainMoved bool
}

type tally struct{ bytes, objects float64 }

// child folds a recursion, so that the links of a chain are not each a holder.
func (t *Tree) child(parent *node, field *Field) *node {
	if field.last.parent == parent {
		return field.last.child
	}
	child := parent.children[field]
	for above := parent; child == nil && above != nil; above = above.parent {
		if above.field == field {
			child = above
		}
	}
	switch {
	case child != nil:
	case len(t.nodes) >= maxNodes || parent.depth >= maxDepth:
		child = parent
	default:
		child = &node{field: field, parent: parent, depth: parent.depth + 1, lastOwn: parent.lastOwn}
		if field.Own {
			child.lastOwn = field
		}
		if parent.children == nil {
			parent.children = map[*Field]*node{}
		}
		parent.children[field], t.nodes = child, append(t.nodes, child)
	}
	field.last.parent, field.last.child = parent, child
	return child
}

func (n *node) count(o *Object, weight float64) {
	last := &o.Type.last
	if last.node != n {
		if n.byType == nil {
			n.byType = map[*Type]*tally{}
		}
		if n.byType[o.Type] == nil {
			n.byType[o.Type] = new(tally)
		}
		last.node, last.tally = n, n.byType[o.Type]
	}
	last.tally.bytes, last.tally.objects = last.tally.bytes+weight*float64(o.Bytes), last.tally.objects+weight
}

// Tree is the result of a walk.
type Tree struct {
	profile.Walk
	nodes []*node // a parent before its children; the first is above the roots
}

func (t *Tree) sum() {
	for _, n := range slices.Backward(t.nodes) {
		for _, amount := range n.byType {
			n.own.bytes, n.own.objects = n.own.bytes+amount.bytes, n.own.objects+amount.objects
		}
		n.all.bytes, n.all.objects = n.all.bytes+n.own.bytes, n.all.objects+n.own.objects
		if above := n.parent; above != nil {
			above.all.bytes, above.all.objects, above.variance = above.all.bytes+n.all.bytes, above.all.objects+n.all.objects, above.variance+n.variance
		}
	}
	top := t.nodes[0]
	t.Bytes, t.Objects, t.Margin = int64(top.all.bytes), int64(top.all.objects), top.margin()
}

// isSpoilt reports whether a node that matters has moved under the walk in a way that miscounts it. The way back to a
// moved object finds no mark, so that a structure with such ways is counted again.
func (t *Tree) isSpoilt(n *node) bool {
	const matters, several = 0.02, 1000
	leadsBack := n.revisits > n.own.objects/10
	countedAgain := n.moved && leadsBack && n.all.bytes > matters*float64(t.Bytes)
	return n.own.objects > several && (countedAgain || n.chainMoved)
}

func (n *node) margin() int64 { return int64(2 * math.Sqrt(n.variance)) }

func (n *node) isWithin(top *node) bool {
	for n != nil && n != top {
		n = n.parent
	}
	return n != nil
}

func (n *node) path() (path []string) {
	for ; n.parent != nil; n = n.parent {
		step := n.field.String()
		if n.field.Static {
			step = "static " + step
		}
		path = append(path, step)
	}
	slices.Reverse(path)
	return path
}

// contents prefers a class of the program's own, which says more than String does, as for a dump.
func (n *node) contents() (best profile.Contents) {
	var most float64
	for class, amount := range n.byType {
		weight := 8 * amount.bytes
		switch {
		case class.Container:
			weight = amount.bytes / 8
		case strings.HasSuffix(class.Name, "[]"):
			weight = amount.bytes
		case class.Owner && amount.objects > 1:
			weight = 32*amount.bytes + (n.all.bytes-n.own.bytes)*32*amount.objects/n.own.objects
		}
		if cmp.Or(cmp.Compare(weight, most), strings.Compare(class.Name, best.Class)) > 0 {
			most, best = weight, profile.Contents{Class: class.Name, Objects: int64(amount.objects)}
		}
	}
	return best
}

// isShared reports whether other holders lead to a tenth as many objects as it has entries.
func (n *node) isShared() bool {
	var met int
	for rival, times := range n.rivals {
		if !rival.isWithin(n) {
			met += times
		}
	}
	return met >= 2 && float64(met*watchedOneIn) >= float64(n.contents().Objects)/10
}
