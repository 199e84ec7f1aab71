package holders

import (
	"cmp"
	"math"
)

// walkLarge goes through an array slice by slice, so that few pointers wait when a collection comes. Of a very long
// one it may take evenly spaced slices, and the differences between neighbours give the interval.
func (w *walk) walkLarge(array watched) error {
	o := w.findAgain(&array)
	stride := 1
	if w.Sample > 0 {
		stride = max(int(float64(o.Length)*float64(array.weight))/w.Sample, 1)
	}
	stride = min(stride, max(o.Length/sliceSize/4, 1))
	size := sliceSize
	if stride == 1 {
		size = batchSize
	}
	var taken, last, squares float64
	for from := stride / 2 * size; from < o.Length; from += stride * size {
		if array.epoch != w.heap.Epoch() {
			o = w.findAgain(&array)
		}
		sofar := w.bytes
		w.edges = w.heap.Edges(w.edges[:0], &o, from, min(from+size, o.Length))
		w.reach(w.edges, array.node, array.weight*float32(stride), array.epoch)
		if err := cmp.Or(w.drain(math.MaxInt64), w.ctx.Err()); err != nil {
			return err
		}
		if taken > 0 {
			squares += (w.bytes - sofar - last) * (w.bytes - sofar - last)
		}
		taken, last = taken+1, w.bytes-sofar
	}
	if stride > 1 && taken > 1 {
		array.node.variance += squares / 2 * taken / (taken - 1) * (1 - 1/float64(stride))
	}
	return nil
}

// findAgain gives an empty object for an array that has been lost sight of.
func (w *walk) findAgain(array *watched) Object {
	now := w.heap.Epoch()
	candidates := []uint64{array.Target}
	if array.epoch != now && array.Slot != 0 {
		candidates = []uint64{w.heap.Reread(array.Slot), array.Target}
	}
	for _, address := range candidates {
		if o := w.heap.Read(address); o.Type == array.class {
			array.Target, array.epoch, w.epoch = o.Address, now, now
			return o
		}
	}
	w.lostLarge = true
	return Object{Type: array.class}
}
