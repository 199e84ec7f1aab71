package hprof

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	nodeClass      uint64 = 8
	arrayClass     uint64 = 16
	referenceClass uint64 = 24
	weakClass      uint64 = 32
	holderClass    uint64 = 40
	firstObject    uint64 = 1 << 20
)

func (w *writer) basicClasses(statics ...static) {
	w.class(nodeClass, "app/Node", 0, nil, "left", "right")
	w.class(arrayClass, "[Ljava/lang/Object;", 0, nil)
	w.class(referenceClass, "java/lang/ref/Reference", 0, nil, "referent", "queue")
	w.class(weakClass, "java/lang/ref/WeakReference", referenceClass, nil, "extra")
	w.class(holderClass, "app/Holder", 0, statics)
}

// reachable is the definition: what the roots lead to when one object is taken away.
func reachable(holds map[uint64][]uint64, roots []uint64, without uint64) map[uint64]bool {
	seen := map[uint64]bool{}
	var visit func(ids []uint64)
	visit = func(ids []uint64) {
		for _, id := range ids {
			if targets, exists := holds[id]; exists && id != without && !seen[id] {
				seen[id] = true
				visit(targets)
			}
		}
	}
	visit(roots)
	return seen
}

func TestRetainedIsWhatWouldBeFreed(t *testing.T) {
	open := opener(t)
	rapid.Check(t, func(t *rapid.T) {
		count, gap := rapid.IntRange(1, 60).Draw(t, "count"), rapid.SampledFrom([]uint64{1, 8, 4096, 1 << 20}).Draw(t, "gap")
		var ids []uint64
		for i := range uint64(count) {
			ids = append(ids, firstObject+i*gap)
		}
		target := rapid.SampledFrom(append([]uint64{0, firstObject - 8}, ids...)) // null, and one that dangles
		roots := rapid.SliceOfN(target, 1, 3).Draw(t, "roots")
		w, holds := newWriter(rapid.SampledFrom([]int{4, 8}).Draw(t, "id bytes")), map[uint64][]uint64{}
		w.basicClasses(static{"first", roots[0]})
		for _, root := range roots[1:] {
			w.add(byte(tagUnknownRoot), root)
		}
		for i, id := range rapid.Permutation(ids).Draw(t, "order") {
			to := rapid.SliceOfN(target, 3, 5).Draw(t, "targets")
			to[0] = id + gap
			if i%7 == 0 { // long chains make deep trees
				w.newSegment()
			}
			switch rapid.IntRange(0, 5).Draw(t, "kind") {
			case 0:
				w.byteArray(id, make([]byte, i))
				holds[id] = nil
			case 1:
				w.array(id, arrayClass, to...)
				holds[id] = to
			case 2:
				w.instance(id, weakClass, to[:3]...)
				holds[id] = []uint64{to[0], to[2]}
			default:
				w.instance(id, nodeClass, to[1], to[0])
				holds[id] = to[:2]
			}
		}
		d, err := open(w.bytes())
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		alive, ofNodes := reachable(holds, roots, 0), map[uint64]bool{}
		for _, id := range ids {
			o, left := d.addresses.find(id), reachable(holds, roots, id)
			var freed int64
			for other := range alive {
				if !left[other] {
					freed += d.Size(d.addresses.find(other))
					ofNodes[other] = ofNodes[other] || d.classOf(o).name == "app.Node"
				}
			}
			if got := d.Retained(o); got != freed {
				t.Fatalf("%#x retains %d bytes, want %d", id, got, freed)
			}
			for ; alive[id] && d.from(o) != Root; o = d.from(o) {
				if d.reference(d.from(o), o).Name == "" {
					t.Fatalf("the path to %#x has a step that is no reference", id)
				}
			}
		}
		var want, got int64
		for id, retained := range ofNodes {
			if retained {
				want += d.Size(d.addresses.find(id))
			}
		}
		for _, holder := range d.Holders("app.Node") {
			got += holder.Retained
		}
		for _, total := range d.Classes {
			if total.Name == "app.Node" && total.Retained != want || got != want {
				t.Fatalf("the nodes retain %d bytes, and by their holders %d; want %d", total.Retained, got, want)
			}
		}
		if all := d.Alive.Objects + d.WeaklyHeld.Objects + d.Unreachable.Objects; all != int64(count)+5 {
			t.Fatalf("%d objects are counted, want %d and 5 classes", all, count)
		}
	})
}

// A linked queue whose items are also in an array takes a plain climb to the dominators 45 billion steps.
func TestLongQueueWithSharedItems(t *testing.T) {
	const length = 300_000
	w := newWriter(8)
	w.basicClasses(static{"queue", firstObject}, static{"index", firstObject - 8})
	var items []uint64
	for link := firstObject; len(items) < length; link += 48 {
		w.instance(link, nodeClass, link+24, link+48)
		w.byteArray(link+24, make([]byte, 8))
		items = append(items, link+24)
	}
	w.array(firstObject-8, arrayClass, items...)
	d := mustOpen(t, w.bytes())
	if got := d.Retained(d.addresses.find(firstObject)); got != 24*length {
		t.Errorf("the queue retains %d bytes, want its links' %d", got, 24*length)
	}
	var titles []string
	for _, s := range d.Suspects {
		titles = append(titles, s.Title)
	}
	for _, want := range []string{"Holder.queue holds 6.87 MiB in 300,000 Node", "Holder.index and others hold 6.87 MiB in 300,000 byte[]"} {
		if !strings.Contains(strings.Join(titles, "\n"), want) {
			t.Errorf("no suspect is %q: %q", want, titles)
		}
	}
	path := strings.Join(d.Path(d.addresses.find(firstObject+48*(length-1))), " / ")
	if want := "class app.Holder / static app.Holder.queue / app.Node.right, 10 times / … 299965 more references / app.Node.right, 24 times"; path != want {
		t.Errorf("the path to the last link is %q, want %q", path, want)
	}
}
