package hprof

import (
	"cmp"
	"slices"
)

// Holder is a field that keeps objects of some class alive.
type Holder struct {
	Reference
	Amount
	Retained int64
	Example  Object // the one that retains most
	Through  string // the class of the instance whose field holds the example; "" for a static field or a root
}

// Holders splits the living objects of the classes with a name by the field that is to blame for each, the
// heaviest first. An object that several fields lead to counts for the one with the shortest path.
func (d *Dump) Holders(name string) []Holder {
	family, index := d.familyNamed(name), map[Reference]int{}
	var holders []Holder
	var recent [4096]struct {
		held   Object
		holder int
	}
	above := 0
	d.walk(rootNode, func(v node) bool {
		o := d.objects[v]
		if d.classOf(o).family != family {
			return true
		}
		known := &recent[d.held[o]%4096]
		if known.held != d.held[o] {
			reference := d.holderOf(o)
			if _, seen := index[reference]; !seen {
				index[reference], holders = len(holders), append(holders, Holder{Reference: reference, Example: o})
			}
			known.held, known.holder = d.held[o], index[reference]
		}
		h := &holders[known.holder]
		h.add(d.Size(o))
		if above == 0 {
			h.Retained += d.retained[v]
		}
		if d.retained[v] > d.Retained(h.Example) {
			h.Example = o
		}
		above++
		return true
	}, func(v node) {
		if d.classOf(d.objects[v]).family == family {
			above--
		}
	})
	for i, h := range holders {
		if owner := d.from(d.held[h.Example]); owner != Root && d.mirrored(owner) == nil {
			holders[i].Through = d.classOf(owner).name
		}
	}
	slices.SortStableFunc(holders, func(a, b Holder) int { return cmp.Compare(b.Retained, a.Retained) })
	return holders
}
