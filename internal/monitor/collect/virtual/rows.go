package virtual

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

// Limits on a grouped report.
const (
	maxRows      = 512
	maxNames     = 32
	maxExecutors = 8 // of one kind, that are told apart
)

// otherStacks stands for the stacks of the smallest rows, when there are too many.
const otherStacks profile.Gap = "[other stacks]"

// rowKey is what the threads of a row have in common. It stays the same from one report to the next.
type rowKey struct {
	executor, name string
	status         hotspot.ThreadStatus
	state          profile.State
	trace          uint64
	pinned, peer   string
	on             profile.WaitReason
	wait           profile.WaitKind
	class          string
	alone          int64 // the id of its only thread
	// nth tells apart the rows that differ only in their locks, whose addresses change.
	nth int
}

type row struct {
	rowKey
	trace   *trace
	threads []*thread
	tid     int
	count   int
}

func (w *row) weight() (threads float64) {
	for _, t := range w.threads {
		threads += t.weight()
	}
	return threads
}

// group puts each thread in a row, and returns the rows, largest first.
func (r *reading) group() []*row {
	type place struct {
		rowKey
		lock *waiting.Lock
	}
	nameOf, executorOf := r.poolNames(), r.executorNames()
	byPlace := map[place]*row{}
	var rows []*row
	for _, t := range r.threads {
		stall := t.stall.At(r.began)
		key := rowKey{
			executor: executorOf(t.Set), name: nameOf(t), status: t.status, state: t.state(), trace: t.trace.id(),
			pinned: t.pinned, peer: stall.Peer, on: stall.On, wait: t.wait.Kind, class: t.wait.Class,
		}
		if t.alone || r.detail == Listed {
			key.alone = t.ID
		}
		at := place{key, r.graph.LockOf(t.ID)}
		if byPlace[at] == nil {
			byPlace[at] = &row{rowKey: key, trace: t.trace}
			rows = append(rows, byPlace[at])
		}
		t.row = byPlace[at]
		t.row.threads = append(t.row.threads, t)
	}
	if r.detail == Listed {
		slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(a.alone, b.alone) })
		return rows
	}
	weights := map[*row]float64{}
	for _, w := range rows {
		slices.SortFunc(w.threads, func(a, b *thread) int { return cmp.Compare(a.ID, b.ID) })
		weights[w] = w.weight()
	}
	slices.SortFunc(rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a.threads[0].ID, b.threads[0].ID))
	})
	rows = r.foldSmallRows(rows)
	alike := map[rowKey]int{}
	for _, w := range rows {
		alike[w.rowKey]++
		w.nth = alike[w.rowKey]
	}
	return rows
}

// foldSmallRows keeps the rows that locks and pinning need.
func (r *reading) foldSmallRows(rows []*row) []*row {
	if len(rows) <= maxRows {
		return rows
	}
	kept, folded, marker := slices.Clone(rows[:maxRows]), map[rowKey]*row{}, r.traces.marker(otherStacks)
	for _, w := range rows[maxRows:] {
		if w.alone != 0 || w.pinned != "" {
			kept = append(kept, w)
			continue
		}
		key := rowKey{name: w.name, status: w.status, state: w.state, trace: marker.key}
		if folded[key] == nil {
			folded[key] = &row{rowKey: key, trace: marker}
			kept = append(kept, folded[key])
		}
		for _, t := range w.threads {
			t.row, folded[key].threads = folded[key], append(folded[key].threads, t)
		}
	}
	return kept
}

func poolOf(name string) string { return cmp.Or(profile.PoolName(name), profile.UnnamedVirtual) }

// poolNames keeps the commonest patterns. Names that hold a request's id would otherwise make a row each.
func (r *reading) poolNames() func(*thread) string {
	if r.detail == Listed {
		return func(t *thread) string { return t.name }
	}
	pools, weights := make(map[*thread]string, len(r.threads)), map[string]float64{}
	for _, t := range r.threads {
		pools[t] = poolOf(t.name)
		weights[pools[t]] += t.weight()
	}
	if len(weights) <= 4*maxNames {
		return func(t *thread) string { return pools[t] }
	}
	commonest := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})[:maxNames]
	return func(t *thread) string {
		if pool := pools[t]; t.alone || t.pinned != "" || weights[pool] > t.weight() && slices.Contains(commonest, pool) {
			return pool
		}
		return profile.UnnamedVirtual
	}
}

// executorNames tells executors of one kind apart, unless they are so many that each request must have its own.
func (r *reading) executorNames() func(*hotspot.VirtualSet) string {
	keys := map[string]map[uint32]string{}
	for _, t := range r.threads {
		if keys[t.Set.Executor] == nil {
			keys[t.Set.Executor] = map[uint32]string{}
		}
		if of := keys[t.Set.Executor]; of[t.Set.Key] == "" && len(of) <= maxExecutors {
			of[t.Set.Key] = fmt.Sprintf("%s#%04x", t.Set.Executor, uint16(t.Set.Key))
		}
	}
	return func(set *hotspot.VirtualSet) string {
		if of := keys[set.Executor]; len(of) > 1 && len(of) <= maxExecutors {
			return of[set.Key]
		}
		return set.Executor
	}
}
