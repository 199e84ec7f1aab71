// Package waiting works out what threads wait for, the same way for platform and virtual ones: the locks, their
// owners, the deadlocks, and how long a wait has lasted. Threads go by their Java ids.
package waiting

import (
	"cmp"
	"maps"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
)

// Limits on how many objects are told apart. The waiters for others go by the object's class alone.
const (
	FewLocks  = 256
	ManyLocks = 16_384
)

const longestChain = 16

// Waiter is a thread, with its wait as it was last read.
type Waiter struct {
	ID     int64
	Wait   hotspot.Wait
	Weight float64 // the number of threads that it stands for
}

// Look is a fresh reading of a thread that is asleep.
type Look struct {
	Wait     hotspot.Wait
	Progress uint64 // changes whenever the thread runs
}

// Threads are those of one kind.
type Threads interface {
	// LookAgain leaves out the threads that are not its own, that run, or that have moved on.
	LookAgain(ids []int64) map[int64]Look
}

// PlatformThreads have a row each, which goes by the OS id.
type PlatformThreads interface {
	Threads
	// RowOf returns the row of a thread or of its carrier, or 0.
	RowOf(id int64) int
	// FramesOf gives nil for a row that is no Java thread.
	FramesOf(row int) work.Frames
	Locations() []hotspot.JavaThread
}

// VirtualThreads are found only by looking for them.
type VirtualThreads interface {
	Threads
	// Single makes sure that each of some owners gets a row of its own, and returns those that it has found.
	Single(ids []int64) []Waiter
	// HolderOf finds the unmounted thread that has a monitor among its own, or returns 0.
	HolderOf(monitor hotspot.Wait) int64
	// Complete reports whether every virtual thread was read.
	Complete() bool
}

// Lock is an object that threads wait for.
type Lock struct {
	hotspot.Wait
	owner hotspot.Owner
	index int // in the report, from 1; 0 until a row waits for it
}

type lockKey struct {
	kind  profile.WaitKind
	key   uint64
	class string
}

func keyOf(wait hotspot.Wait) lockKey { return lockKey{wait.Kind, wait.Key, wait.Class} }

// Graph says who waits for whom at one reading.
type Graph struct {
	reader   *hotspot.ThreadReader
	platform PlatformThreads
	virtual  VirtualThreads // nil if they are not read

	unresolved []Waiter
	byKey      map[lockKey]*Lock
	byWaiter   map[int64]*Lock
	waiters    map[int]Waiter      // by row
	rows       map[int64]int       // of the virtual threads that can be named as owners
	frames     map[int]work.Frames // of the virtual threads' rows
}

// NewGraph begins with the platform threads' side. The reader is nil if Java threads cannot be read.
func NewGraph(reader *hotspot.ThreadReader, platform PlatformThreads) *Graph {
	return &Graph{
		reader: reader, platform: platform, frames: map[int]work.Frames{},
		byKey: map[lockKey]*Lock{}, byWaiter: map[int64]*Lock{}, waiters: map[int]Waiter{}, rows: map[int64]int{},
	}
}

// AddPlatform enters the row of an OS thread that waits. A carrier waits as its virtual thread.
func (g *Graph) AddPlatform(row int, thread *hotspot.Thread) {
	waiter := Waiter{ID: cmp.Or(thread.Mounted.ID, thread.ID), Wait: thread.Wait, Weight: 1}
	g.waiters[row], g.unresolved = waiter, append(g.unresolved, waiter)
}

// SetFrames is for a row of virtual threads.
func (g *Graph) SetFrames(row int, frames work.Frames) { g.frames[row] = frames }

// FramesOf leads from a row to the objects that one of its threads works with. It may give nil.
func (g *Graph) FramesOf(row int) work.Frames {
	if frames, isVirtual := g.frames[row]; isVirtual {
		return frames
	}
	return g.platform.FramesOf(row)
}

// rowOf returns the row that an owner is named by, or 0.
func (g *Graph) rowOf(id int64) int {
	if row, isVirtual := g.rows[id]; isVirtual {
		return row
	}
	return g.platform.RowOf(id)
}

// AddVirtual enters virtual threads, and finds the locks and owners of all.
func (g *Graph) AddVirtual(virtual VirtualThreads, waiters []Waiter, limit int) {
	g.virtual = virtual
	g.resolve(g.identify(waiters, limit))
}

// LockOf returns nil for a thread that waits for no lock, and shares what it waits for with no other.
func (g *Graph) LockOf(id int64) *Lock { return g.byWaiter[id] }

// Place says which row shows a virtual thread. If that is the row's only thread, it can be named as an owner.
func (g *Graph) Place(row int, waiter Waiter, single bool) {
	if waiter.Wait.Kind != "" {
		g.waiters[row] = waiter
	}
	if single {
		g.rows[waiter.ID] = row
	}
}

// Vacate takes the wait from a carrier whose virtual thread has a row, so that it counts once.
func (g *Graph) Vacate(row int) { delete(g.waiters, row) }

// resolve follows the chains of owners from the platform threads' locks and from some others.
func (g *Graph) resolve(locks []*Lock) {
	locks = append(locks, g.identify(g.unresolved, ManyLocks)...)
	g.unresolved = nil
	for range longestChain {
		var owners []int64
		for _, lock := range locks {
			lock.owner = g.ownerOf(lock.Wait)
			if lock.owner.ID != 0 {
				owners = append(owners, lock.owner.ID)
			}
		}
		if g.virtual == nil || len(owners) == 0 {
			return
		}
		locks = g.identify(g.virtual.Single(owners), ManyLocks)
	}
}

// identify gives waiters their locks, and returns the new ones that can have an owner. Waiters that were read before
// and after a collection have different addresses for one lock, so it reads one of each again, all at once.
func (g *Graph) identify(waiters []Waiter, limit int) (fresh []*Lock) {
	queues := g.queuesOf(waiters)
	queues = queues[:min(len(queues), limit)]
	firsts := make([]int64, len(queues))
	for i, queue := range queues {
		firsts[i] = queue.waiters[0].ID
	}
	again := g.lookAgain(firsts)
	for _, queue := range queues {
		wait := queue.waiters[0].Wait
		if now := again[queue.waiters[0].ID].Wait; now.Kind == wait.Kind && now.Class == wait.Class {
			wait = now
		}
		lock := g.byKey[keyOf(wait)]
		if lock == nil {
			lock = &Lock{Wait: wait}
			g.byKey[keyOf(wait)] = lock
			if wait.Kind.Contended() {
				fresh = append(fresh, lock)
			}
		}
		for _, waiter := range queue.waiters {
			g.byWaiter[waiter.ID] = lock
		}
	}
	return fresh
}

type queue struct {
	waiters []Waiter
	weight  float64
}

// queuesOf groups the waiters that have no lock yet by their objects, the most first.
func (g *Graph) queuesOf(waiters []Waiter) []*queue {
	byKey := map[lockKey]*queue{}
	for _, waiter := range waiters {
		if waiter.Wait.Kind == "" || g.byWaiter[waiter.ID] != nil {
			continue
		}
		q := byKey[keyOf(waiter.Wait)]
		if q == nil {
			q = &queue{}
			byKey[keyOf(waiter.Wait)] = q
		}
		q.waiters, q.weight = append(q.waiters, waiter), q.weight+waiter.Weight
	}
	// A future or a latch with one waiter says nothing that its class does not.
	queues := slices.DeleteFunc(slices.Collect(maps.Values(byKey)), func(q *queue) bool {
		return len(q.waiters) == 1 && !q.waiters[0].Wait.Kind.Contended()
	})
	slices.SortFunc(queues, func(a, b *queue) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.waiters[0].ID, b.waiters[0].ID))
	})
	return queues
}

func (g *Graph) lookAgain(ids []int64) map[int64]Look {
	looks := g.platform.LookAgain(ids)
	if g.virtual != nil {
		rest := slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return looks[id] != Look{} })
		maps.Copy(looks, g.virtual.LookAgain(rest))
	}
	return looks
}

func (g *Graph) ownerOf(wait hotspot.Wait) hotspot.Owner {
	owner := g.reader.Owner(wait, g.platform.Locations())
	// The JVM does not note who holds a monitor that was taken before anybody else wanted it.
	if owner.Unclaimed && g.virtual != nil {
		if id := g.virtual.HolderOf(wait); id != 0 {
			return hotspot.Owner{ID: id}
		}
		if !g.virtual.Complete() {
			owner.WhyNone = "unknown: probably a virtual thread that no sample has met yet"
		}
	}
	return owner
}
