package hprof

import (
	"cmp"
	"unsafe"
)

// node numbers the objects that are alive in the order of a depth-first search. 0 is none.
type node uint32

const rootNode node = 1

// tree is the dominator tree. An object's parent is the nearest one that lies on every path from a root to it,
// so an object retains, or alone keeps alive, all that is below it.
type tree struct {
	nodes    []node // by object
	objects  []Object
	parent   []node
	child    []node // the first
	sibling  []node
	retained []int64
}

// dominatorSearch is the Semi-NCA algorithm (Georgiadis, 2005). Most objects have one reference to them, so it
// keeps only the edges that lead back to an earlier node.
type dominatorSearch struct {
	*Dump
	job   *job
	count node

	semi     []node
	lastBack []node // the head of a node's list in back
	back     []backEdge
	links    []link
}

type backEdge struct{ from, next node }

// link leads to an ancestor. Its value is first the least semidominator on the way there, and later a depth.
type link struct{ up, value node }

func (d *Dump) buildTree(j *job) error {
	s, count := &dominatorSearch{Dump: d, job: j}, len(d.shapes)+1
	var stack []uint32
	err := cmp.Or(
		allocate(&d.scratch, &d.nodes, count), allocate(&d.scratch, &d.objects, count), allocate(&d.scratch, &d.parent, count),
		allocate(&d.scratch, &s.semi, count), allocate(&d.scratch, &s.lastBack, count), allocate(&d.scratch, &s.links, count),
		allocate(&d.scratch, &s.back, len(d.edges)), allocate(&d.scratch, &stack, count),
	)
	if err != nil {
		return err
	}
	j.begin("finding what retains what", 4*count)
	if err := s.number(stack); err != nil {
		return err
	}
	release(&d.scratch, stack)
	if err := s.findSemidominators(); err != nil {
		return err
	}
	release(&d.scratch, s.back)
	if err := s.findDominators(); err != nil {
		return err
	}
	return s.sumUp()
}

// number searches depth first. parent is the search's own tree until findDominators replaces it.
func (s *dominatorSearch) number(stack []uint32) error {
	edges, first, nodes, semi := s.edges, s.first, s.nodes, s.semi
	v, count, at, depth, backs := rootNode, rootNode, first[Root], 0, node(0)
	nodes[Root] = rootNode
	for {
		target := edges[at]
		at++
		switch w := nodes[target]; {
		case target == Root && depth == 0:
			s.count = count
			return nil
		case target == Root:
			depth--
			v, at = s.parent[v], stack[depth]
		case w == 0:
			count++
			nodes[target], s.objects[count], s.parent[count], semi[count] = count, target, v, v
			if first[target] != 0 {
				stack[depth] = at
				v, at, depth = count, first[target], depth+1
			}
			if count%stride == 0 {
				if err := s.job.advance(stride); err != nil {
					return err
				}
			}
		case v < w:
			semi[w] = min(semi[w], v)
		case v > w:
			backs++
			s.back[backs], s.lastBack[w] = backEdge{v, s.lastBack[w]}, backs
		}
	}
}

func (s *dominatorSearch) findSemidominators() error {
	links := s.links
	for w := s.count; w > rootNode; w-- {
		least := s.semi[w]
		for edge := s.lastBack[w]; edge != 0 && least != rootNode; edge = s.back[edge].next {
			// The climb halves the path as it goes, which needs no stack.
			for v := s.back[edge].from; v > w; v = links[v].up {
				if l := links[v]; l.up > w {
					links[v] = link{links[l.up].up, min(l.value, links[l.up].value)}
				}
				least = min(least, links[v].value)
			}
		}
		s.semi[w], links[w] = least, link{s.parent[w], least}
		if w%stride == 0 {
			if err := s.job.advance(stride); err != nil {
				return err
			}
		}
	}
	return nil
}

// findDominators climbs from each node's parent to its semidominator. Step by step, that is quadratic for a linked
// queue whose items are also in a map, so each node has a link that skips ahead (Myers, 1983).
func (s *dominatorSearch) findDominators() error {
	links, parent := s.links, s.parent
	links[rootNode] = link{up: rootNode}
	for w := rootNode + 1; w <= s.count; w++ {
		v := parent[w]
		for semi := s.semi[w]; v > semi; {
			if links[v].up >= semi {
				v = links[v].up
			} else {
				v = parent[v]
			}
		}
		own := links[v]
		next := links[own.up]
		parent[w], links[w] = v, link{v, own.value + 1}
		if own.value-next.value == next.value-links[next.up].value {
			links[w].up = next.up
		}
		if w%stride == 0 {
			if err := s.job.advance(stride); err != nil {
				return err
			}
		}
	}
	return nil
}

// sumUp makes the lists of children and the retained sizes, in the tables that the search is done with.
func (s *dominatorSearch) sumUp() error {
	end := int(s.count) + 1
	s.objects, s.child, s.sibling = s.objects[:end], s.lastBack[:end], s.semi[:end]
	s.retained = unsafe.Slice((*int64)(unsafe.Pointer(&s.links[0])), end)
	err := s.job.each(end/stride+1, func(i int) error {
		for v := i * stride; v < min(end, (i+1)*stride); v++ {
			s.retained[v], s.child[v] = s.Size(s.objects[v]), 0
		}
		return s.job.advance(stride)
	})
	for w := s.count; w > rootNode && err == nil; w-- {
		v := s.parent[w]
		s.retained[v] += s.retained[w]
		s.sibling[w], s.child[v] = s.child[v], w
	}
	s.Alive = Amount{Objects: int64(s.count - rootNode), Bytes: s.retained[rootNode]}
	return err
}
