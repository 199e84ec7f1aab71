package inspect

import (
	"iter"
	"slices"
	"strings"
)

// entry is an element, or with a key an entry of a map.
type entry struct{ key, value Value }

// collection is an array or one of the JDK's collections, as its user sees it.
type collection struct {
	size    int // below 0 if it is not stored
	isMap   bool
	entries iter.Seq[entry]
}

// collection recognises a collection by its class or a superclass. Field names differ a little between JDKs.
func (r *reader) collection(v Value, o *Object) (collection, bool) {
	const maxWrappers = 16
	keysOnly := false
	for range maxWrappers {
		if o.Element != 0 {
			return collection{size: o.Length, entries: r.slots(v, 0, o.Length)}, true
		}
		inner, isSet := wrapped(o)
		if !inner.isObject() {
			break
		}
		v, o, keysOnly = inner, r.object(inner), keysOnly || isSet
	}
	for _, class := range o.Classes {
		if c, known := r.mapOf(shortName(class), o); known && keysOnly {
			return collection{size: c.size, entries: convert(c.entries, func(e entry) (entry, bool) { return entry{value: e.key}, true })}, true
		} else if known {
			c.isMap = true
			return c, true
		}
		if c, known := r.listOf(shortName(class), o); known {
			return c, true
		}
	}
	return collection{}, false
}

// shortName drops the package of a class of the JDK's collections, and is "" for any other.
func shortName(class string) string {
	for _, pkg := range []string{"java.util.concurrent.", "java.util.", "java.lang."} {
		if name, found := strings.CutPrefix(class, pkg); found {
			return name
		}
	}
	return ""
}

// wrapped returns the collection that does an object's work, and whether only its keys count.
func wrapped(o *Object) (inner Value, isSet bool) {
	for _, class := range o.Classes {
		switch shortName(class) {
		case "HashSet", "TreeSet", "ConcurrentSkipListSet", "ConcurrentHashMap$KeySetView", "Collections$SetFromMap":
			return o.get("map", "m"), true
		case "Collections$UnmodifiableCollection", "Collections$SynchronizedCollection", "Collections$CheckedCollection",
			"Collections$UnmodifiableMap", "Collections$SynchronizedMap", "Collections$CheckedMap":
			return o.get("c", "m"), false
		case "Properties", "CopyOnWriteArraySet", "DelayQueue":
			return o.get("map", "al", "q"), false
		}
	}
	return Value{}, false
}

func (r *reader) listOf(class string, o *Object) (collection, bool) {
	array := o.get("elementData", "array", "a", "queue", "items", "elements", "universe")
	size := o.get("size", "elementCount", "count").int()
	first := 0
	switch class {
	case "ArrayList", "Vector", "PriorityQueue", "PriorityBlockingQueue", "ScheduledThreadPoolExecutor$DelayedWorkQueue":
	case "Arrays$ArrayList", "CopyOnWriteArrayList", "ImmutableCollections$ListN":
		size = r.object(array).Length
	case "ArrayBlockingQueue":
		first = o.get("takeIndex").int()
	case "ArrayDeque":
		first = o.get("head").int()
		size = o.get("tail").int() - first
		if size < 0 {
			size += r.object(array).Length
		}
	case "ImmutableCollections$SetN":
		return collection{size: size, entries: convert(r.slots(array, 0, r.object(array).Length), hasValue)}, true
	case "LinkedList", "LinkedBlockingDeque":
		return collection{size: size, entries: r.items(o.get("first"))}, true
	case "LinkedBlockingQueue":
		return collection{size: r.object(o.get("count")).get("value").int(), entries: convert(r.items(o.get("head")), hasValue)}, true
	case "ConcurrentLinkedQueue", "ConcurrentLinkedDeque":
		return collection{size: -1, entries: convert(r.items(o.get("head")), hasValue)}, true
	case "Collections$SingletonList", "Collections$SingletonSet":
		return few(entry{value: o.get("element")}), true
	case "Collections$EmptyList", "Collections$EmptySet":
		return few(), true
	case "ImmutableCollections$List12", "ImmutableCollections$Set12":
		// A plain Object marks that there is no second element.
		if second := o.get("e1"); second.isObject() && r.object(second).class() != "java.lang.Object" {
			return few(entry{value: o.get("e0")}, entry{value: second}), true
		}
		return few(entry{value: o.get("e0")}), true
	case "RegularEnumSet":
		all, members := o.get("universe"), []entry(nil)
		for i, constant := range r.elements(all, 0, min(r.object(all).Length, 64)) {
			if o.get("elements").Bits>>i&1 != 0 {
				members = append(members, entry{value: constant})
			}
		}
		return few(members...), true
	default:
		return collection{}, false
	}
	return collection{size: size, entries: r.slots(array, first, size)}, true
}

func (r *reader) mapOf(class string, o *Object) (collection, bool) {
	c, table := collection{size: o.get("size", "count").int()}, o.get("table")
	switch class {
	case "LinkedHashMap":
		c.entries = r.pairs(r.chain(o.get("head"), "after"))
	case "HashMap", "Hashtable", "WeakHashMap", "ThreadLocal$ThreadLocalMap":
		c.entries = r.pairs(r.buckets(table))
	case "ConcurrentHashMap":
		c.size, c.entries = o.get("baseCount").int()+r.sumOfCells(o.get("counterCells")), r.pairs(r.concurrentBuckets(o))
	case "TreeMap":
		c.entries = r.pairs(func(yield func(*Object) bool) { r.inOrder(o.get("root"), 64, yield) })
	case "ConcurrentSkipListMap":
		c.size, c.entries = -1, convert(r.pairs(r.chain(r.object(o.get("head")).get("node"), "next")), func(e entry) (entry, bool) {
			return e, e.key.isObject() && e.value.isObject()
		})
	case "IdentityHashMap", "ImmutableCollections$MapN":
		c.entries = func(yield func(entry) bool) {
			var key Value
			for slot := range r.slots(table, 0, r.object(table).Length) {
				if key.Type == 0 {
					key = slot.value
				} else if key.isObject() && !yield(entry{key, slot.value}) {
					return
				} else {
					key = Value{}
				}
			}
		}
	case "EnumMap":
		keys, values, i := o.get("keyUniverse"), o.get("vals"), -1
		c.entries = func(yield func(entry) bool) {
			for slot := range r.slots(values, 0, min(r.object(values).Length, r.object(keys).Length)) {
				i++
				if !slot.value.isObject() {
					continue
				}
				if key := r.elements(keys, i, 1); len(key) == 0 || !yield(entry{key[0], slot.value}) {
					return
				}
			}
		}
	case "ImmutableCollections$Map1", "Collections$SingletonMap":
		c = few(entry{o.get("k0", "k"), o.get("v0", "v")})
	case "Collections$EmptyMap":
		c = few()
	}
	return c, c.entries != nil
}

func few(entries ...entry) collection {
	return collection{size: len(entries), entries: slices.Values(entries)}
}

func hasValue(e entry) (entry, bool) { return e, e.value.isObject() }

// convert maps a sequence, and drops what gives false.
func convert[T any](from iter.Seq[T], to func(T) (entry, bool)) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for item := range from {
			if e, keep := to(item); keep && !yield(e) {
				return
			}
		}
	}
}

// slots reads count elements of an array from first on, and goes round at its end.
func (r *reader) slots(array Value, first, count int) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		length := r.object(array).Length
		for done, page := 0, 32; done < min(count, length) && first >= 0 && r.err == nil; page = min(2*page, 4096) {
			at := (first + done) % length
			for _, v := range r.elements(array, at, min(page, length-at, min(count, length)-done)) {
				done++
				if !yield(entry{value: v}) {
					return
				}
			}
		}
	}
}

func (r *reader) chain(first Value, link string) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for at := first; at.isObject(); {
			node := r.object(at)
			// A node that has left a concurrent queue links to itself.
			if r.err != nil || !yield(node) || node.get(link) == at {
				return
			}
			at = node.get(link)
		}
	}
}

func (r *reader) items(first Value) iter.Seq[entry] {
	return convert(r.chain(first, "next"), func(node *Object) (entry, bool) { return entry{value: node.get("item")}, true })
}

func (r *reader) pairs(nodes iter.Seq[*Object]) iter.Seq[entry] {
	return convert(nodes, func(node *Object) (entry, bool) {
		return entry{node.get("key", "referent"), node.get("val", "value")}, true
	})
}

func (r *reader) buckets(table Value) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for slot := range r.slots(table, 0, r.object(table).Length) {
			for node := range r.chain(slot.value, "next") {
				if !yield(node) {
					return
				}
			}
		}
	}
}

// concurrentBuckets also reads the table that a ConcurrentHashMap is growing into. A node with a negative hash is no
// entry: it heads a tree, or marks a bucket that has moved.
func (r *reader) concurrentBuckets(o *Object) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for _, table := range []Value{o.get("table"), o.get("nextTable")} {
			for node := range r.buckets(table) {
				if node.get("hash").int() >= 0 && !yield(node) {
					return
				}
				for inTree := range r.chain(node.get("first"), "next") {
					if !yield(inTree) {
						return
					}
				}
			}
		}
	}
}

func (r *reader) inOrder(at Value, depthLeft int, yield func(*Object) bool) bool {
	if !at.isObject() || depthLeft == 0 {
		return true
	}
	node := r.object(at)
	return r.err == nil && r.inOrder(node.get("left"), depthLeft-1, yield) && yield(node) && r.inOrder(node.get("right"), depthLeft-1, yield)
}

func (r *reader) sumOfCells(cells Value) (sum int) {
	for slot := range r.slots(cells, 0, r.object(cells).Length) {
		sum += r.object(slot.value).get("value").int()
	}
	return sum
}
