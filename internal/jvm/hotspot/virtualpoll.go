package hotspot

import (
	"slices"
	"time"
)

const maxPollers = 1024

// Descriptors returns the file descriptor that each virtual thread waits for, by the thread's id. It reads about
// limit of them, or all if that is 0. expected says that some thread is known to wait for one.
func (v *VirtualReader) Descriptors(expected bool, limit int, patience time.Duration) map[int64]int {
	rest := time.Duration(2000) // between searches for the class, in times their cost
	if expected {
		rest = 20
	}
	if began := time.Now(); v.pollerClass == nil && began.Sub(v.pollerSearchedAt) > rest*v.pollerSearchCost {
		v.pollerClass = v.classNamed(v.vm.reader(), "sun/nio/ch/Poller")
		v.pollerSearchedAt, v.pollerSearchCost = began, time.Since(began)
	}
	descriptors := map[int64]int{}
	v.patience = patience
	if v.pollerClass == nil {
		return descriptors
	}
	v.chain(func(r *reader) {
		clear(descriptors)
		var maps []hashMap
		var size int
		for _, poller := range v.pollers(r) {
			m := v.hashMapAt(r, v.member(r, poller, "map"))
			maps, size = append(maps, m), size+m.size
		}
		for _, m := range maps {
			if m.size > 0 {
				v.addDescriptors(r, descriptors, m, strideFor(size, limit))
			}
		}
	})
	return descriptors
}

// addDescriptors reads a poller's map, whose keys are Integers, and so can be had from their hashes.
func (v *VirtualReader) addDescriptors(r *reader, descriptors map[int64]int, m hashMap, stride int) {
	entries, broken := v.entries(m, m.bins, slices.Concat(sampleBins(m.bins, stride)...))
	r.require(broken == 0)
	for _, entry := range entries {
		v.want(v.follow(entry.value), v.layout.thread.instanceBytes())
	}
	fetched := v.fetch()
	for i, entry := range entries {
		if thread := fetched.at(i); v.is(thread, v.layout.thread) {
			descriptors[int64(v.layout.id.in(thread))] = int(spread(entry.hash))
		} else {
			r.require(v.classOf(r, v.decode(r, entry.value)).isPlatformThread())
		}
	}
}

// pollers lists the objects with which threads register before they park on a socket.
func (v *VirtualReader) pollers(r *reader) (pollers []uint64) {
	c := v.pollerClass
	var lists []uint64
	for _, name := range []string{"READ_POLLERS", "WRITE_POLLERS", "POLLERS", "POLLER_GROUP"} {
		if !v.fieldOf(r, c, name).found {
			continue
		}
		if object := v.staticReference(r, c, name); object != 0 && v.fieldOf(r, v.classOf(r, object), "readPollers").found {
			lists = append(lists, v.member(r, object, "readPollers"), v.member(r, object, "writePollers"))
		} else {
			lists = append(lists, object)
		}
	}
	for _, list := range lists {
		if list == 0 {
			continue
		}
		if !v.classOf(r, list).extends(hashMapClass + "$KeySetView") {
			pollers = append(pollers, v.elements(r, list, maxPollers)...)
			continue
		}
		// A poller for each carrier.
		m := v.hashMapAt(r, list)
		entries, _ := v.entries(m, m.bins, []binRange{{0, min(m.bins, 4*maxPollers)}})
		for _, entry := range entries {
			pollers = append(pollers, v.decode(r, entry.key))
		}
	}
	return slices.DeleteFunc(pollers, func(poller uint64) bool { return poller == 0 })
}
