package hotspot

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	// largeSet is the size from which an executor is read each time, however many small ones there are.
	largeSet     = 64
	maxLargeSets = 64
	maxScopes    = 64 // that one thread has open
	// scopeSearchPause is how long it may take to notice a platform thread's first structured scope.
	scopeSearchPause = time.Second
)

// VirtualSet is the threads of one executor or structured scope, or those that were started directly.
type VirtualSet struct {
	// Executor names its kind, and is empty for the threads that were started directly.
	Executor string
	// Key tells executors of one kind apart. It is 0 for a scope.
	Key uint32
	// Weight is how many threads each of those that were visited stands for. It is known when Sample returns.
	Weight float64

	// locate follows references from a root to the set, or to null when that is gone.
	locate func(*reader) uint64
	bins   uint64
	size   int
}

// NoSet stands for the set of a thread that is in none, so that it cannot be found again.
func NoSet() *VirtualSet {
	return &VirtualSet{Weight: 1, bins: 1, locate: func(*reader) uint64 { return 0 }}
}

// measure gives false for a set that is empty.
func (v *VirtualReader) measure(r *reader, set *VirtualSet, object uint64) bool {
	m := v.hashMapAt(r, object)
	set.bins, set.size = m.bins, max(m.size, 1)
	return m.bins > 0 && m.size > 0
}

// constant reads a static field that is never null, unless its class's mirror is being moved.
func (o *objects) constant(r *reader, c *class, name string) uint64 {
	object := o.staticReference(r, c, name)
	r.require(object != 0)
	return object
}

// rootSet returns the threads that no executor started. If the JDK keeps only their number, that is untracked.
func (v *VirtualReader) rootSet() (sets []*VirtualSet, untracked int, ok bool) {
	ok = v.chain(func(r *reader) {
		sets = nil
		c := v.classOf(r, v.constant(r, v.containers, "ROOT_CONTAINER"))
		if !v.fieldOf(r, c, "VTHREADS").found {
			untracked = v.stripedSum(r, v.staticReference(r, c, "VTHREAD_COUNT"), "base", "cells")
			return
		}
		set := &VirtualSet{Weight: 1, locate: func(r *reader) uint64 { return v.constant(r, c, "VTHREADS") }}
		if v.measure(r, set, set.locate(r)) {
			sets = append(sets, set)
		}
	})
	return sets, untracked, ok
}

// registryKey finds an executor in the JDK's registry. Two can have the same hash.
type registryKey struct {
	hash uint32
	nth  int
}

func (v *VirtualReader) registry(r *reader) hashMap {
	return v.hashMapAt(r, v.constant(r, v.containers, "CONTAINER_REGISTRY"))
}

func (v *VirtualReader) container(r *reader, key registryKey) uint64 {
	entries := v.lookUp(r, v.registry(r), key.hash)
	if key.nth >= len(entries) {
		return 0
	}
	return v.member(r, v.decode(r, entries[key.nth].key), "referent")
}

// executorSets returns the sets of about limit executors, and of those that were large the last time.
func (v *VirtualReader) executorSets(limit int) (sets []*VirtualSet, ok bool) {
	var keys []registryKey
	stride := 1
	ok = v.chain(func(r *reader) {
		registry, seen := v.registry(r), map[uint32]int{}
		stride, keys = strideFor(registry.size, limit), nil
		entries, broken := v.entries(registry, registry.bins, slices.Concat(sampleBins(registry.bins, stride)...))
		r.require(broken == 0)
		for _, entry := range entries {
			if key := (registryKey{entry.hash, seen[entry.hash]}); !v.large[key] {
				keys = append(keys, key)
			}
			seen[entry.hash]++
		}
	})
	sampled := len(keys)
	for key := range v.large {
		keys = append(keys, key)
	}
	clear(v.large)
	for i, key := range keys {
		set := &VirtualSet{Key: key.hash, Weight: 1}
		if i < sampled {
			set.Weight = float64(stride)
		}
		found, read := v.describeSet(set, func(r *reader) uint64 { return v.container(r, key) })
		ok = ok && read
		if !found {
			continue
		}
		sets = append(sets, set)
		if set.size >= largeSet && len(v.large) < maxLargeSets {
			v.large[key], set.Weight = true, 1
		}
	}
	return sets, ok
}

// describeSet completes the set of a ThreadContainer, and finds whether it has any threads.
func (v *VirtualReader) describeSet(set *VirtualSet, container func(*reader) uint64) (found, ok bool) {
	set.locate = func(r *reader) uint64 {
		threads, _ := v.threadsOf(r, container(r))
		return threads
	}
	ok = v.chain(func(r *reader) {
		threads, holder := v.threadsOf(r, container(r))
		found = v.measure(r, set, threads)
		if found {
			set.Executor = v.executorName(r, holder)
		}
	})
	return found && ok, ok
}

// threadsOf returns a container's set of threads, or 0, and the object that holds it.
func (v *VirtualReader) threadsOf(r *reader, container uint64) (threads, holder uint64) {
	if container == 0 {
		return 0, 0
	}
	if v.fieldOf(r, v.classOf(r, container), "flock").found {
		container = v.member(r, container, "flock")
	}
	c := v.classOf(r, container)
	for _, name := range []string{"threads", "virtualThreads"} {
		if f := v.fieldOf(r, c, name); f.found {
			return v.reference(r, container, f), container
		}
	}
	return 0, container
}

func (v *VirtualReader) executorName(r *reader, holder uint64) string {
	c := v.classOf(r, holder)
	name := c.shownName()
	if c.extends("jdk/internal/misc/ThreadFlock") {
		name = "StructuredTaskScope"
	}
	if f := v.fieldOf(r, c, "name"); f.found && v.reference(r, holder, f) != 0 {
		name = cmp.Or(v.string(r, v.reference(r, holder, f)), name)
	}
	// Without a name of its own, an executor goes by its class and identity hash.
	name, _, _ = strings.Cut(name, "@")
	if strings.HasPrefix(name, "java.") {
		name = strings.TrimSuffix(name[strings.LastIndexByte(name, '.')+1:], "Impl")
	}
	return name
}

// scopesOf lists the structured scopes that a thread has open, outermost first. Only their owner refers to them.
func (v *VirtualReader) scopesOf(r *reader, thread uint64) (scopes []uint64) {
	if thread == 0 {
		return nil
	}
	scope := v.reference(r, thread, v.layout.scope)
	for count := 0; scope != 0 && r.require(count < maxScopes); count++ {
		// A scope of an untracked thread is in the registry too.
		if c := v.classOf(r, scope); v.fieldOf(r, c, "flock").found && v.reference(r, scope, v.fieldOf(r, c, "key")) == 0 {
			scopes = slices.Insert(scopes, 0, scope)
		}
		scope = v.member(r, scope, "previous")
	}
	return scopes
}

// scopeSets returns the sets of a thread's structured scopes.
func (v *VirtualReader) scopeSets(owner func(*reader) uint64, weight float64) (sets []*VirtualSet, ok bool) {
	var count int
	if !v.chain(func(r *reader) { count = len(v.scopesOf(r, owner(r))) }) {
		return nil, false
	}
	ok = true
	for nth := range count {
		set := &VirtualSet{Weight: weight}
		found, read := v.describeSet(set, func(r *reader) uint64 {
			if scopes := v.scopesOf(r, owner(r)); nth < len(scopes) {
				return scopes[nth]
			}
			return 0
		})
		ok = ok && read
		if found {
			sets = append(sets, set)
		}
	}
	return sets, ok
}

// threadObject finds a virtual thread, or gives 0 if it has ended.
func (v *VirtualReader) threadObject(r *reader, ref VirtualRef) uint64 {
	for _, entry := range v.lookUp(r, v.hashMapAt(r, ref.Set.locate(r)), spread(uint32(ref.ID))) {
		if thread := v.decode(r, entry.key); int64(r.get(thread, v.layout.id)) == ref.ID {
			return thread
		}
	}
	return 0
}

// platformScopeSets returns the sets of the platform threads' structured scopes.
func (v *VirtualReader) platformScopeSets(searchNow bool) (sets []*VirtualSet) {
	object := func(r *reader, thread uint64) uint64 { return v.root(r, r.get(thread, v.Platform.object), true) }
	if searchNow || time.Since(v.scopeOwnersFound) > scopeSearchPause {
		addresses, _ := v.Platform.Addresses()
		pages := newPageCache(v.vm.memory)
		v.scopeOwners, v.scopeOwnersFound = nil, time.Now()
		v.vm.readEach(addresses, []field{v.Platform.object}, func(i int, thread []byte) {
			r := &reader{memory: pages}
			if v.reference(r, v.root(r, v.Platform.object.in(thread), true), v.layout.scope) != 0 {
				v.scopeOwners = append(v.scopeOwners, addresses[i])
			}
		})
	}
	for _, thread := range v.scopeOwners {
		// A failure most likely means that the thread has ended.
		own, _ := v.scopeSets(func(r *reader) uint64 { return object(r, thread) }, 1)
		sets = append(sets, own...)
	}
	return sets
}

// strideFor returns n such that one in n of so many things is at most limit. A limit of 0 is none.
func strideFor(things, limit int) int {
	if limit <= 0 || things <= limit {
		return 1
	}
	return (things + limit - 1) / limit
}

// sampleBins picks one bin in stride, in batches. A thread's hash is its id, so threads that were started together
// lie together, and a regular step would fall in with a program that starts several kinds in turn. So it takes a
// short run at random from each stretch of the table.
func sampleBins(bins uint64, stride int) (batches [][]binRange) {
	const binsPerBatch, runsPerBatch, run = 512, 128, 4
	if stride == 1 {
		for from := uint64(0); from < bins; from += binsPerBatch {
			batches = append(batches, []binRange{{from, min(from+binsPerBatch, bins)}})
		}
		return batches
	}
	var runs []binRange
	for stretch := uint64(0); stretch < bins; stretch += run * uint64(stride) {
		if from := stretch + run*rand.N(uint64(stride)); from < bins {
			runs = append(runs, binRange{from, min(from+run, bins)})
		}
	}
	return slices.Collect(slices.Chunk(runs, runsPerBatch))
}
