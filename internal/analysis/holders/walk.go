package holders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"jtop/internal/text"
)

// Options bound a walk.
type Options struct {
	// Capacity is the heap's committed size, which no sound walk exceeds.
	Capacity int64
	// Room is the memory that the marks may take.
	Room int64
	// Sample is how many elements to follow of a longer array, or 0 for all.
	Sample int
	// Progress is told the bytes so far. Found is given each object of the type that it is asked for by Wanted.
	Progress func(bytes int64)
	Wanted   func(*Type) bool
	Found    func(Object)
}

const (
	batchSize = 512
	// largeArray is the length from which an array waits until all else has been met. By then its elements' references
	// back to the program's services lead to marked objects.
	largeArray = 1024
	sliceSize  = 128
	// widest bounds the objects that wait breadth first, for the shortest paths. Past it the walk goes depth first.
	widest = 200_000
	// watchedOneIn objects are remembered, to see who else leads to them and whether they move.
	watchedOneIn = 256
)

// item is an object that is marked and not yet read.
type item struct {
	Edge
	node   *node
	weight float32
	epoch  uint32
}

type watched struct {
	item
	class *Type
}

type walk struct {
	Options
	ctx  context.Context
	heap Heap
	tree *Tree

	roots [Local + 1]struct {
		edges []Edge
		epoch uint32
	}
	marks                  marks
	queue                  []item
	depthFirst             bool
	large                  []watched
	watched                map[uint64]watched
	epoch                  uint32
	bytes                  float64
	read, missingInPause   int64
	lostLarge              bool
	mayRestart, movedEarly bool
	seeds                  []item // nil unless the walk looks for them

	batch     []item
	addresses []uint64
	edges     []Edge
}

// Walk reads all that is strongly reachable.
func Walk(ctx context.Context, heap Heap, options Options) (*Tree, error) {
	w := &walk{Options: options, ctx: ctx, heap: heap, tree: &Tree{nodes: []*node{{}}}, epoch: heap.Epoch()}
	seeds, err := w.findSeeds()
	if err != nil {
		return nil, err
	}
	var began uint32
	for attempt := 0; attempt == 0 || errors.Is(err, errMovedEarly); attempt++ {
		began, w.mayRestart = heap.Epoch(), attempt < restarts
		err = w.walkFromRoots(seeds)
	}
	if err != nil {
		return nil, err
	}
	w.mayRestart = false
	// Later the elements of large arrays outnumber these objects, which lead to all the rest.
	if heap.Epoch() != began && w.haveMostMoved() {
		return nil, ErrMoved
	}
	for len(w.large) > 0 {
		array := w.large[len(w.large)-1]
		w.large, w.depthFirst = w.large[:len(w.large)-1], true
		if err := w.walkLarge(array); err != nil {
			return nil, err
		}
	}
	w.tree.sum()
	return w.tree, w.check(heap.Epoch() != began)
}

// walkFromRoots reads all but the large arrays.
func (w *walk) walkFromRoots(seeds []item) error {
	w.reset()
	// An executor leads to its threads, but is not what keeps their locals.
	w.reachRoots(Thread)
	threads := w.queue
	w.queue = nil
	for i := range seeds {
		w.push(&seeds[i])
	}
	for kind := range Local + 1 {
		if kind == Thread {
			w.queue = threads
		}
		w.reachRoots(kind)
		if err := w.drain(math.MaxInt64); err != nil {
			return err
		}
	}
	return nil
}

// reachRoots reads roots again after a collection, which can move a class's static fields as well as their values.
func (w *walk) reachRoots(kind RootKind) {
	roots := &w.roots[kind]
	if now := w.heap.Epoch(); roots.edges == nil || roots.epoch != now {
		roots.edges, roots.epoch = w.heap.Roots(kind), now
	}
	w.reach(roots.edges, w.tree.nodes[0], 1, roots.epoch)
}

func (w *walk) reset() {
	w.marks, w.watched = marks{granules: map[uint64]*granule{}}, map[uint64]watched{}
	w.movedEarly, w.missingInPause = false, 0
	w.queue, w.large, w.seeds, w.bytes, w.read, w.tree.Invalid = nil, nil, nil, 0, 0, 0
	for _, n := range w.tree.nodes {
		n.values, n.valueType, n.rivals = 0, nil, nil
		n.revisits, n.moved, n.chainMoved = 0, false, false
		for _, amount := range n.byType {
			*amount = tally{}
		}
	}
}

// findSeeds looks for the application's services, so that the walk proper can begin there. An executor or a registry is
// then reached through the application's field, and not through a thread or a library's static field.
func (w *walk) findSeeds() ([]item, error) {
	const searched, few = 150_000, 2
	w.reset()
	w.seeds = []item{}
	for kind := range Local + 1 {
		w.reachRoots(kind)
	}
	err := w.drain(searched)
	seeds := slices.DeleteFunc(w.seeds, func(seed item) bool { return cmp.Or(w.heap.Read(seed.Target).Type, &Type{}).instances > few })
	w.depthFirst = false
	return seeds, err
}

func (w *walk) reach(edges []Edge, from *node, weight float32, epoch uint32) {
	for _, edge := range edges {
		to := from
		if !w.marks.set(edge.Target) {
			w.meetAgain(edge.Target, from)
			continue
		}
		if edge.Field != nil {
			to = w.tree.child(from, edge.Field)
		}
		w.queue = append(w.queue, item{edge, to, weight, epoch})
	}
}

// push takes a seed, unless that has moved since it was found. Then another path will lead to it.
func (w *walk) push(seed *item) {
	if now := w.heap.Epoch(); seed.epoch != now {
		if seed.Slot != 0 && w.heap.Reread(seed.Slot) != seed.Target {
			return
		}
		seed.epoch = now
	}
	if w.marks.set(seed.Target) {
		w.queue = append(w.queue, *seed)
	}
}

func isWatched(address uint64) bool { return address*0x9e3779b97f4a7c15>>32%watchedOneIn == 0 }

func (w *walk) meetAgain(address uint64, from *node) {
	const mostRivals = 16
	from.revisits++
	if !isWatched(address) {
		return
	}
	if first := w.watched[address].node; first != nil && first != from && (len(first.rivals) < mostRivals || first.rivals[from] > 0) {
		if first.rivals == nil {
			first.rivals = map[*node]int{}
		}
		first.rivals[from]++
	}
}

// drain reads until nothing waits, or so many objects have been read.
func (w *walk) drain(most int64) error {
	for batches := 0; len(w.queue) > 0 && w.read < most; batches++ {
		count := min(len(w.queue), batchSize)
		if w.depthFirst || len(w.queue) > widest {
			w.batch, w.queue = append(w.batch[:0], w.queue[len(w.queue)-count:]...), w.queue[:len(w.queue)-count]
		} else {
			w.batch, w.queue = append(w.batch[:0], w.queue[:count]...), w.queue[count:]
		}
		// A chain gives batches of one, for which the checks would cost more than the reads.
		if count >= batchSize/8 || batches%64 == 0 {
			if err := w.keepInBounds(); err != nil {
				return err
			}
		}
		w.readBatch()
		if w.movedEarly {
			return errMovedEarly
		}
	}
	return nil
}

func (w *walk) keepInBounds() error {
	const itemBytes = 48
	w.epoch = w.heap.Epoch()
	if w.Progress != nil {
		w.Progress(int64(w.bytes))
	}
	switch {
	case w.marks.bytes()+itemBytes*int64(len(w.queue)) > w.Room:
		return fmt.Errorf("a walk of this heap needs more than the %s that jtop has room for: run it where it has more memory", text.Bytes(w.Room))
	case w.bytes > 2*float64(w.Capacity):
		return ErrMoved
	}
	return w.ctx.Err()
}

func (w *walk) readBatch() {
	w.addresses = w.addresses[:0]
	for i := range w.batch {
		it := &w.batch[i]
		if it.epoch != w.epoch && it.Slot != 0 {
			w.follow(it)
		}
		w.addresses = append(w.addresses, it.Target)
	}
	w.heap.Prefetch(w.addresses)
	for i := range w.batch {
		if it := &w.batch[i]; it.Target != 0 {
			w.visit(it)
		}
	}
}

func (w *walk) visit(it *item) {
	o := w.heap.Read(it.Target)
	w.read++
	switch {
	case o.Type == nil || o.Bytes > w.Capacity:
		if !it.Guessed {
			w.tree.Invalid++
			w.noteMissing(it)
		}
		return
	case o.Address != it.Target:
		w.noteMissing(it)
		if !w.marks.set(o.Address) {
			return
		}
	}
	it.Target = o.Address
	n, weight := it.node, float64(it.weight)
	n.count(&o, weight)
	w.bytes += weight * float64(o.Bytes)
	if it.Field != nil && it.Field == n.field {
		if n.valueType == nil {
			n.value, n.valueType = it.Edge, o.Type
		}
		n.values += weight
	}
	w.note(it, &o)
	if o.Length >= largeArray {
		w.large = append(w.large, watched{*it, o.Type})
		return
	}
	w.edges = w.heap.Edges(w.edges[:0], &o, 0, o.Length)
	w.reach(w.edges, n, it.weight, w.epoch)
}

func (w *walk) note(it *item, o *Object) {
	const mostWatched, mostSeeds = 150_000, 2000
	switch {
	case w.seeds != nil:
		o.Type.instances++
		if o.Type.Own && o.Type.instances <= 2 && len(w.seeds) < mostSeeds {
			w.seeds = append(w.seeds, *it)
		}
		return
	case isWatched(o.Address) && len(w.watched) < mostWatched:
		w.watched[o.Address] = watched{*it, o.Type}
	}
	if w.Wanted != nil && w.Wanted(o.Type) {
		w.Found(*o)
	}
}
