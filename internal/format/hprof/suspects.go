package hprof

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// Suspect is an object that retains much of the heap, or many like objects that do so together.
type Suspect struct {
	Title    string           `json:"title"`
	Class    string           `json:"class"`
	Objects  int64            `json:"objects"`
	Retained int64            `json:"retained_bytes"`
	Holder   string           `json:"holder"`
	Contents profile.Contents `json:"contents,omitzero"`
	Path     []string         `json:"path"`
	Object   Object           `json:"-"` // the one that Path leads to
}

const (
	maxSuspects    = 10
	leastShare     = 100 // a suspect retains at least one part in so many of what is alive
	maxSearchDepth = 100
)

// candidate is a suspect before it is put into words.
type candidate struct {
	example Object
	holder  Reference
	bytes   int64
	parts   []part
}

// part is one node. With a class in siblings, it is those children of the node that are of that class, and too small to stand
// alone. With within too, it is their children of that class.
type part struct {
	node
	siblings, within *class
}

type suspectSearch struct {
	*Dump
	least    int64
	children map[node][]node // the large ones, the largest first
}

func (d *Dump) findSuspects() []Suspect {
	s := &suspectSearch{Dump: d, least: max(1, d.Alive.Bytes/leastShare), children: map[node][]node{}}
	found := s.merge(s.search(rootNode, 0))
	suspects := []Suspect{}
	for _, c := range found[:min(len(found), maxSuspects)] {
		suspects = append(suspects, s.word(c))
	}
	return suspects
}

func (s *suspectSearch) largeChildren(v node) []node {
	large, known := s.children[v]
	if !known {
		for w := s.child[v]; w != 0; w = s.sibling[w] {
			if s.retained[w] >= s.least {
				large = append(large, w)
			}
		}
		slices.SortStableFunc(large, func(a, b node) int { return cmp.Compare(s.retained[b], s.retained[a]) })
		s.children[v] = large
	}
	return large
}

// search returns the suspects at or below a node. The node is the suspect itself, unless fields further down say
// more: a field that holds most of it and is not just one of many alike, or any static field.
func (s *suspectSearch) search(v node, depth int) []candidate {
	o := s.objects[v]
	var whole candidate
	if v != rootNode {
		whole = candidate{example: o, holder: s.holderOf(o), bytes: s.retained[v], parts: []part{{node: v}}}
		if depth == maxSearchDepth || s.isLink(v) {
			return []candidate{whole}
		}
	}
	var below []candidate
	times := map[Reference]int{}
	for _, w := range s.largeChildren(v) {
		for _, c := range s.search(w, depth+1) {
			below = append(below, c)
			times[c.holder]++
		}
	}
	var explained int64
	split := v == rootNode || s.mirrored(o) != nil
	for _, c := range below {
		if c.holder != whole.holder && times[c.holder] == 1 {
			explained += c.bytes
		}
		split = split || c.holder.Static && c.holder != whole.holder && s.isBelow(s.from(s.held[c.example]), v)
	}
	if split || explained > whole.bytes/2 {
		below = append(below, s.siblingGroups(v)...)
		if len(below) > 0 || v == rootNode {
			return below
		}
	}
	return []candidate{whole}
}

func (s *suspectSearch) isBelow(o Object, v node) bool {
	w := s.nodes[o]
	for range maxSearchDepth {
		if w > v {
			w = s.parent[w]
		}
	}
	return w == v
}

// isLink reports whether a node begins a linked list or a tree, whose parts are no suspects of their own.
func (s *suspectSearch) isLink(v node) bool {
	const steps, enough = 12, 3
	c, repeats := s.classOf(s.objects[v]), 0
	for range steps {
		large := s.largeChildren(v)
		if len(large) == 0 {
			break
		}
		v = large[0]
		if s.classOf(s.objects[v]) == c {
			repeats++
		}
	}
	return repeats >= enough && c != s.classClass && c.elementType == 0 && (!c.isContainer || strings.Contains(c.name, "$"))
}

// siblingGroups finds the classes whose objects directly below a node are each small, but large together. That is how
// objects look that more than one path leads to.
func (s *suspectSearch) siblingGroups(v node) (found []candidate) {
	const sampled = 256
	type group struct {
		Amount
		sample []Object // spread evenly: every step-th member
		step   int64
	}
	siblingGroups := map[uint32]*group{}
	for w := s.child[v]; w != 0; w = s.sibling[w] {
		if s.retained[w] >= s.least {
			continue
		}
		family := s.classOf(s.objects[w]).family
		c := siblingGroups[family]
		if c == nil {
			c = &group{step: 1}
			siblingGroups[family] = c
		}
		if c.Objects%c.step == 0 {
			c.sample = append(c.sample, s.objects[w])
		}
		c.add(s.retained[w])
		if len(c.sample) == sampled {
			for i := range sampled / 2 {
				c.sample[i] = c.sample[2*i]
			}
			c.sample, c.step = c.sample[:sampled/2], 2*c.step
		}
	}
	for _, family := range slices.Sorted(maps.Keys(siblingGroups)) {
		if c := siblingGroups[family]; c.Bytes >= s.least {
			example := s.typical(c.sample)
			found = append(found, s.lookIntoThreads(candidate{example, s.holderOf(example), c.Bytes, []part{{node: v, siblings: s.all[family]}}}))
		}
	}
	return found
}

// lookIntoThreads replaces a group of threads by what they each keep, if that explains it.
func (s *suspectSearch) lookIntoThreads(c candidate) candidate {
	p, inner := c.parts[0], candidate{example: s.heaviestChild(c.example)}
	if !p.siblings.isThread || inner.example == Root {
		return c
	}
	p.within = s.all[s.classOf(inner.example).family]
	inner.holder, inner.parts = s.holderOf(inner.example), []part{p}
	s.eachMember(inner, func(v node) { inner.bytes += s.retained[v] })
	if inner.bytes > c.bytes/2 {
		return inner
	}
	return c
}

// heaviestChild returns Root for an object that retains no other.
func (d *Dump) heaviestChild(o Object) Object {
	children, _ := d.Children(o, 1)
	return append(children, Root)[0]
}

// typical returns the largest of the objects whose holder has most bytes of them.
func (s *suspectSearch) typical(objects []Object) Object {
	bytes, holders := map[Reference]int64{}, map[Object]Reference{}
	for _, o := range objects {
		holders[o] = s.holderOf(o)
		bytes[holders[o]] += s.Retained(o)
	}
	return slices.MaxFunc(objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(bytes[holders[a]], bytes[holders[b]]), cmp.Compare(s.Retained(a), s.Retained(b)))
	})
}

// merge joins the candidates that have one class and one holder, and puts the largest first.
func (s *suspectSearch) merge(all []candidate) (merged []candidate) {
	largestFirst := func(a, b candidate) int { return cmp.Compare(b.bytes, a.bytes) }
	slices.SortStableFunc(all, largestFirst)
	for _, c := range all {
		i := slices.IndexFunc(merged, func(m candidate) bool {
			// The finalizer's queue and its list of all objects each lead to a part of what waits.
			oneHolder := m.holder == c.holder || s.isFinalizable(m.example) && s.isFinalizable(c.example)
			return oneHolder && s.classOf(m.example).family == s.classOf(c.example).family
		})
		if i < 0 {
			merged = append(merged, c)
		} else {
			merged[i].bytes, merged[i].parts = merged[i].bytes+c.bytes, append(merged[i].parts, c.parts...)
		}
	}
	slices.SortStableFunc(merged, largestFirst)
	return merged
}

func (s *suspectSearch) eachMember(c candidate, each func(node)) {
	for _, p := range c.parts {
		switch {
		case p.siblings == nil:
			each(p.node)
		case p.within == nil:
			s.eachSmallChild(p.node, p.siblings, each)
		default:
			s.eachSmallChild(p.node, p.siblings, func(v node) { s.eachSmallChild(v, p.within, each) })
		}
	}
}

func (s *suspectSearch) eachSmallChild(v node, c *class, each func(node)) {
	for w := s.child[v]; w != 0; w = s.sibling[w] {
		if s.retained[w] < s.least && s.classOf(s.objects[w]).family == c.number {
			each(w)
		}
	}
}
