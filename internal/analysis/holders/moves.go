package holders

import (
	"errors"
	"slices"
)

// ErrMoved means that the collector moved too much during a walk. Another may succeed.
var ErrMoved = errors.New("the collector keeps moving the objects")

// Among the first objects, one that is lost can take a whole collection with it, and to begin again costs little.
const earlyObjects, restarts = 100_000, 3

var errMovedEarly = errors.New("an object near the roots has moved")

// follow reads a pointer again that has waited through a collection, which has mended it where it is stored.
func (w *walk) follow(it *item) {
	now := w.heap.Reread(it.Slot)
	if now != it.Target {
		w.noteMove(it)
	}
	if now != it.Target && now != 0 && !w.marks.set(now) {
		now = 0
	}
	it.Target, it.epoch = now, w.epoch
}

// noteMove is for an object that has moved while it waited. In a chain, the rest may now be lost.
func (w *walk) noteMove(it *item) {
	const few = 8
	w.movedEarly = w.movedEarly || w.mayRestart && w.read < earlyObjects
	it.node.moved = true
	it.node.chainMoved = it.node.chainMoved || len(w.batch) <= few
}

// noteMissing is for an object that is not where its pointer says.
func (w *walk) noteMissing(it *item) {
	w.noteMove(it)
	if w.heap.InPause() {
		w.missingInPause++
	}
}

// check judges a walk. Young objects may move during it, since few of them wait at a time. If the old ones have, the
// marks are void and any field may have got another's objects. So they are if it has read a heap that was half moved.
func (w *walk) check(collected bool) error {
	// Sound walks of a million objects have found up to 120 invalid pointers, and void ones 2,000 and more.
	const inSmallHeap, inLargeHeap, young, mostMissingInPause = 0.01, 0.001, 300, 10
	mostInvalid := min(inSmallHeap*float64(w.read), young+inLargeHeap*float64(w.read))
	if float64(w.tree.Invalid) > mostInvalid || w.missingInPause > mostMissingInPause {
		return ErrMoved
	}
	if collected && (w.lostLarge || slices.ContainsFunc(w.tree.nodes, w.tree.isSpoilt) || w.haveMostMoved()) {
		return ErrMoved
	}
	return nil
}

// haveMostMoved looks at a sample of the objects that have been read.
func (w *walk) haveMostMoved() bool {
	const mostMoved, looks = 0.3, 1000
	var moved, all float64
	for address, was := range w.watched {
		if all == looks {
			break
		}
		all++
		now := w.heap.Read(address)
		if now.Type != was.class || now.Address != address || was.Slot != 0 && w.heap.Reread(was.Slot) != address {
			moved++
		}
	}
	return moved > mostMoved*all
}
