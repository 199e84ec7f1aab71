package hprof

import (
	"cmp"
	"slices"

	"jtop/internal/known"
)

// routes are the shortest paths from the roots, found breadth first.
type routes struct {
	via []Object // the object before each on its path, plus 1
	// held is the last object on each one's path that an owner refers to: the value of the field that is to blame.
	// For what is weakly held, it is the referent.
	held []Object
}

const unreached Object = 0

// from returns the object before another on its path, which is Root for the first.
func (d *Dump) from(o Object) Object { return max(d.via[o], 1) - 1 }

type routeSearch struct {
	*Dump
	job        *job
	queue      []Object
	next, end  int
	references int // the queue up to here has been searched for weak references
}

func (d *Dump) findRoutes(j *job) error {
	s, count := &routeSearch{Dump: d, job: j}, len(d.shapes)
	if err := cmp.Or(allocate(&d.scratch, &d.via, count), allocate(&d.scratch, &d.held, count), allocate(&d.scratch, &s.queue, count)); err != nil {
		return err
	}
	defer release(&d.scratch, s.queue)
	// A static field explains more than a local variable that happens to lead to the same object, so the classes
	// that are never unloaded go first. That they are alive needs no explanation.
	roots := d.edgesOf(Root)
	for _, c := range d.all {
		if c.at != 0 && (c.isRoot || d.isPermanent(c)) {
			s.reach(d.addresses.find(c.id), Root, Root)
		}
	}
	for _, o := range roots {
		s.reach(o, Root, Root)
	}
	s.spread(false)
	if d.Truncated {
		return s.adoptOrphans(int(d.first[Root]) + len(roots))
	}
	s.spreadWeakly()
	return j.ctx.Err()
}

func (d *Dump) isPermanent(c *class) bool {
	builtIn := []string{"jdk.internal.loader.ClassLoaders$", "sun.misc.Launcher$"}
	return known.HasAnyPrefix(d.classOf(d.addresses.find(c.loader)).name, builtIn) && len(c.statics) > 0
}

// reach enters an object that has no path yet. If held is Root, the object is itself the one that is held.
func (s *routeSearch) reach(o, from, held Object) {
	if s.via[o] == unreached {
		s.via[o], s.held[o] = from+1, cmp.Or(held, o)
		s.queue[s.end] = o
		s.end++
	}
}

func (s *routeSearch) spread(weakly bool) {
	var threads []Object // wait until nothing else is left
	for s.job.ctx.Err() == nil && (s.next < s.end || len(threads) > 0) {
		if s.next == s.end {
			for _, thread := range threads {
				s.follow(thread, weakly)
			}
			threads = nil
		}
		for stop := s.next + stride; s.next < min(s.end, stop); s.next++ {
			if o := s.queue[s.next]; s.classOf(o).isThread && s.locals[s.address(o)] != nil {
				threads = append(threads, o)
			} else {
				s.follow(o, weakly)
			}
		}
	}
}

func (s *routeSearch) follow(o Object, weakly bool) {
	c := s.classOf(o)
	owns := !weakly && (c.isOwner || c == s.classClass)
	for at := s.first[o]; s.edges[at] != Root; at++ {
		target := s.edges[at]
		switch {
		case s.via[target] != unreached:
		case owns && (s.shapes[target].class != c.number || c == s.classClass): // a link in a chain is not to blame
			s.reach(target, o, Root)
		default:
			s.reach(target, o, s.held[o])
		}
	}
}

func (s *routeSearch) spreadWeakly() {
	for ; s.references < s.end && s.job.ctx.Err() == nil; s.references++ {
		o := s.queue[s.references]
		if referent := s.referentOf(o); referent != Root && s.via[referent] == unreached {
			s.reach(referent, o, Root)
			s.spread(true)
		}
	}
}

// referentOf returns what a soft, weak, phantom or finalizer reference refers to, or Root.
func (d *Dump) referentOf(o Object) Object {
	c := d.classOf(o)
	if c.referent < 0 {
		return Root
	}
	at := int(d.offsets[o])
	if slot := d.valuesAt(at) + c.referent; d.data[at] == tagInstance && slot+d.idBytes <= d.recordEnd(at, len(d.data)) {
		return d.addresses.find(d.id(slot))
	}
	return Root
}

// adoptOrphans makes roots of the objects whose holders are in the missing part of a dump: first those that nothing
// refers to, and then one of each cycle that is left. It writes them to the edges from end on.
func (s *routeSearch) adoptOrphans(end int) error {
	var referred []bool
	if err := allocate(&s.scratch, &referred, len(s.shapes)); err != nil {
		return err
	}
	defer release(&s.scratch, referred)
	for o := Object(1); int(o) < len(s.shapes); o++ {
		referred[s.referentOf(o)] = true
		for _, target := range s.edgesOf(o) {
			referred[target] = true
		}
	}
	for _, evenIfReferred := range []bool{false, true} {
		for o := Object(1); int(o) < len(s.shapes); o++ {
			if s.via[o] == unreached && (evenIfReferred || !referred[o]) {
				s.edges[end] = o
				end++
				s.reach(o, Root, Root)
				s.spread(false)
			}
		}
		s.spreadWeakly()
	}
	return s.job.ctx.Err()
}

// route returns the last objects on the path to one, at most limit of them, and how many come before those.
func (d *Dump) route(o Object, limit int) (last []Object, before int) {
	for ; o != Root; o = d.from(o) {
		if len(last) < limit {
			last = append(last, o)
		} else {
			before++
		}
	}
	slices.Reverse(last)
	return last, before
}
