package work

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

const (
	maxEntries = 1024
	// maxBorrowers bounds the threads whose frames are searched. With more, nothing counts as lost.
	maxBorrowers = 256
)

// pool is one that threads wait for.
type pool struct {
	*known.Pool
	object  hotspot.Object
	waiters []*worker
	state   profile.PoolState
}

// readPools says what each wanted pool has lent, and to whom.
func (r *Reader) readPools(workers []*worker, application *profile.Application) {
	var pools []*pool
	byStack := map[int]*pool{}
	for i, w := range workers {
		kind := w.pool
		if kind == nil || w.Stall.On != profile.OnPool {
			continue
		}
		p := byStack[w.Stack]
		if kind.Class != "" && (p == nil || i < maxBorrowers) {
			object := r.find(w, kind.Class)
			if i := slices.IndexFunc(pools, func(p *pool) bool { return p.object.Address == object.Address }); i >= 0 {
				p = pools[i]
			} else if object.Address != 0 {
				p = &pool{Pool: kind, object: object}
				pools = append(pools, p)
			}
		}
		if p != nil {
			p.waiters, byStack[w.Stack] = append(p.waiters, w), p
		}
	}
	for i, p := range pools {
		p.state.Name = cmp.Or(secret.Name(p.object.Get(p.Name...).Text()), fmt.Sprint("pool ", i+1))
		borrowed := p.countBorrowed()
		if len(p.Lease) > 0 {
			r.findBorrowers(p, borrowed, workers, application)
		}
		for _, w := range p.waiters {
			w.Work.Awaits = p.state
		}
	}
}

// countBorrowed returns the borrowed entries, if the pool lists them.
func (p *pool) countBorrowed() (borrowed []hotspot.Object) {
	const inUse = 1
	for _, entry := range p.object.Get(p.Entries...).Elements(maxEntries) {
		if state, _ := entry.Int(p.State...); state == inUse {
			borrowed = append(borrowed, entry)
		}
	}
	count, _ := p.object.Int(p.Borrowed...)
	idle, _ := p.object.Int(p.Idle...)
	p.state.Borrowed = len(borrowed) + int(min(max(count-idle, 0), 1<<30))
	return borrowed
}

// findBorrowers looks for leases in the frames of the threads that work. What none has is lost, less one for each
// thread that could have it elsewhere: it runs, or keeps it in a framework's objects.
func (r *Reader) findBorrowers(p *pool, borrowed []hotspot.Object, workers []*worker, application *profile.Application) {
	unclaimed, seen := slices.Clone(borrowed), 0
	for i, w := range workers {
		var entries []hotspot.Object
		if i < maxBorrowers {
			entries = r.entriesOf(w, p, borrowed)
		}
		if len(entries) > 0 {
			w.Work.Holds = p.state.Name
			seen += w.Size() * len(entries)
			unclaimed = slices.DeleteFunc(unclaimed, func(entry hotspot.Object) bool { return slices.Contains(entries, entry) })
		} else if w.mayKeepElsewhere(p, application) {
			seen += w.Size()
		}
	}
	p.state.Lost = max(len(borrowed)-seen, 0)
	if p.state.Lost == 0 {
		return
	}
	for _, entry := range unclaimed {
		p.state.Statement = cmp.Or(p.state.Statement, secret.Statement(entry.Get(p.Statement...).Get(known.StatementText...).Text()))
	}
}

// entriesOf returns the entries that a thread has borrowed.
func (r *Reader) entriesOf(w *worker, p *pool, borrowed []hotspot.Object) (entries []hotspot.Object) {
	for _, object := range r.objectsOf(w) {
		if !object.Is(p.Lease...) {
			continue
		}
		lease := cmp.Or(object.Get(p.Outer...), object)
		entry := lease.Get(p.Entry...)
		// A lease that has been given back stands for nothing, even if its entry has been lent again.
		isOpen := lease.Get(p.Leased...).Address == entry.Get(p.Lent...).Address
		i := slices.IndexFunc(borrowed, func(b hotspot.Object) bool { return b.Address == entry.Address })
		if isOpen && i >= 0 && !slices.Contains(entries, borrowed[i]) {
			entries = append(entries, borrowed[i])
		}
	}
	return entries
}

func (w *worker) mayKeepElsewhere(p *pool, application *profile.Application) bool {
	inTask := w.duty > known.OwnLoop && w.Stall.On != profile.OnNothing && !slices.Contains(p.waiters, w)
	return !w.read || inTask || waits.InTransaction(w.stack, application)
}

// readTransactions marks the threads that wait for something else in the middle of a transaction, while others wait
// long for the database.
func (r *Reader) readTransactions(workers []*worker, application *profile.Application) {
	if !slices.ContainsFunc(workers, func(w *worker) bool { return w.Stall.For >= profile.SlowWait && w.callsDatabase }) {
		return
	}
	for _, w := range workers[:min(len(workers), maxBorrowers)] {
		if w.Sampled || w.Stall.On == profile.OnPool || w.callsDatabase {
			continue
		}
		uncommitted, _ := r.find(w, known.Transaction.Class).Int(known.Transaction.Uncommitted)
		w.Work.Transaction = uncommitted != 0 || waits.InTransaction(w.stack, application)
	}
}
