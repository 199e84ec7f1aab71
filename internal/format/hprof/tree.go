package hprof

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/text"
)

// Retained returns the bytes that would be freed with an object, its own included. It is 0 for garbage.
func (d *Dump) Retained(o Object) int64 { return d.retained[d.nodes[o]] }

// RetainsOthers reports whether an object has children in the tree.
func (d *Dump) RetainsOthers(o Object) bool { return d.child[d.nodes[o]] != 0 }

// Children returns at most limit of the objects directly below one, those that retain most first. The amount is the
// others, with the bytes that they retain.
func (d *Dump) Children(o Object, limit int) ([]Object, Amount) {
	top := ranking{Dump: d, limit: limit}
	for v := d.child[d.nodes[o]]; v != 0; v = d.sibling[v] {
		top.offer(v)
	}
	return top.result()
}

// Instances is like Children for the living objects of the classes with a name.
func (d *Dump) Instances(name string, limit int) ([]Object, Amount) {
	top, family := ranking{Dump: d, limit: limit}, d.familyNamed(name)
	for o := Object(1); int(o) < len(d.shapes); o++ {
		if d.classOf(o).family == family && d.nodes[o] != 0 {
			top.offer(d.nodes[o])
		}
	}
	return top.result()
}

func (d *Dump) familyNamed(name string) uint32 {
	return uint32(slices.IndexFunc(d.all, func(c *class) bool { return c.name == name }))
}

// ranking keeps the nodes that retain most.
type ranking struct {
	*Dump
	limit int
	kept  []node
	least int64 // that a node must exceed
	all   Amount
}

func (r *ranking) offer(v node) {
	r.all.add(r.retained[v])
	if r.retained[v] > r.least || len(r.kept) < r.limit {
		r.kept = append(r.kept, v)
		if len(r.kept) > 2*r.limit {
			r.trim()
			r.least = r.retained[r.kept[r.limit-1]]
		}
	}
}

func (r *ranking) trim() {
	slices.SortFunc(r.kept, func(a, b node) int { return cmp.Or(cmp.Compare(r.retained[b], r.retained[a]), cmp.Compare(a, b)) })
	r.kept = r.kept[:min(len(r.kept), r.limit)]
}

func (r *ranking) result() (top []Object, others Amount) {
	r.trim()
	others = r.all
	for _, v := range r.kept {
		top = append(top, r.objects[v])
		others.Objects, others.Bytes = others.Objects-1, others.Bytes-r.retained[v]
	}
	return top, others
}

// walk goes through the nodes below top. It goes below one, and later leaves it, only if enter says so.
func (d *Dump) walk(top node, enter func(node) bool, leave func(node)) {
	for v := d.child[top]; v != 0; {
		if enter(v) {
			if d.child[v] != 0 {
				v = d.child[v]
				continue
			}
			leave(v)
		}
		for d.sibling[v] == 0 {
			v = d.parent[v]
			if v == top {
				return
			}
			leave(v)
		}
		v = d.sibling[v]
	}
}

// ClassTotal is the living objects of the classes with one name.
type ClassTotal struct {
	Name string `json:"class"`
	Amount
	// Retained is what its objects retain one by one, with nothing counted twice. What two of them share is left out.
	Retained int64 `json:"retained_bytes"`
}

func (d *Dump) sumClasses() {
	totals, above := make([]ClassTotal, len(d.all)), make([]int, len(d.all))
	d.walk(rootNode, func(v node) bool {
		family := d.classOf(d.objects[v]).family
		totals[family].add(d.Size(d.objects[v]))
		if above[family] == 0 {
			totals[family].Retained += d.retained[v]
		}
		if d.child[v] != 0 {
			above[family]++
		}
		return d.child[v] != 0
	}, func(v node) { above[d.classOf(d.objects[v]).family]-- })
	for i := range totals {
		totals[i].Name = d.all[i].name
	}
	d.Classes = slices.DeleteFunc(totals, func(t ClassTotal) bool { return t.Objects == 0 })
	slices.SortStableFunc(d.Classes, func(a, b ClassTotal) int { return cmp.Compare(b.Retained, a.Retained) })
}

// sumTheRest counts what is not alive, and says so where that is much.
func (d *Dump) sumTheRest() {
	var heaviest Object // of the objects that a reference leads to at once
	byReference, unreachable := map[uint32]int64{}, make([]int64, len(d.all))
	for o := Object(1); int(o) < len(d.shapes); o++ {
		switch {
		case d.nodes[o] != 0:
		case d.via[o] == unreached:
			d.Unreachable.add(d.Size(o))
			unreachable[d.classOf(o).family] += d.Size(o)
		default:
			d.WeaklyHeld.add(d.Size(o))
			reference := d.shapes[d.from(d.held[o])].class
			byReference[reference] += d.Size(o)
			if heaviest == Root || byReference[reference] > byReference[d.shapes[d.from(heaviest)].class] {
				heaviest = d.held[o]
			}
		}
	}
	all := d.Alive.Bytes + d.WeaklyHeld.Bytes + d.Unreachable.Bytes
	if d.WeaklyHeld.Bytes > all/5 {
		d.Notes = append(d.Notes, fmt.Sprintf("Only soft, weak or finalizer references keep %s, most of it through %s. The collector may free it.",
			text.Bytes(d.WeaklyHeld.Bytes), d.classOf(d.from(heaviest)).name))
	}
	if d.Unreachable.Bytes > all/5 {
		d.Notes = append(d.Notes, fmt.Sprintf("Nothing in the dump leads to %s, in which %s has most. That is garbage, unless something holds it that dumps leave out, "+
			"such as a parked virtual thread on JDK 21.", text.Bytes(d.Unreachable.Bytes), d.all[slices.Index(unreachable, slices.Max(unreachable))].name))
	}
}
