package profile

import (
	"slices"
	"strings"
)

// ThreadGroup is threads that have something in common, with their totals.
type ThreadGroup struct {
	Key     string // a pool's pattern, or the lines of a stack
	Threads []*ThreadInfo
	ThreadRates
	States [stateCount]int
}

// GroupThreads groups threads by a key, in the order in which the keys first appear.
func GroupThreads(threads []*ThreadInfo, key func(*ThreadInfo) string) []*ThreadGroup {
	var groups []*ThreadGroup
	byKey := map[string]*ThreadGroup{}
	var group *ThreadGroup
	for _, thread := range threads {
		name := key(thread)
		if group == nil || group.Key != name {
			group = byKey[name]
		}
		if group == nil {
			group = &ThreadGroup{Key: name}
			byKey[name], groups = group, append(groups, group)
		}
		group.Threads = append(group.Threads, thread)
		group.Add(thread.ThreadRates)
		group.States[thread.State] += thread.Size()
	}
	return groups
}

// Pools groups threads by PoolName.
func Pools(threads []*ThreadInfo) []*ThreadGroup {
	poolName := ForSiblings(PoolName)
	return GroupThreads(threads, func(t *ThreadInfo) string { return poolName(t.Name) })
}

// StackGroups groups threads whose Java stacks read the same, however their frames were compiled. Those
// without one go by their native stacks. The largest group comes first.
func (r *ThreadReport) StackGroups(threads []*ThreadInfo) []*ThreadGroup {
	keys := map[int]string{}
	groups := GroupThreads(threads, func(t *ThreadInfo) string {
		if _, known := keys[t.Stack]; !known {
			lines := r.JavaStack(t)
			if len(lines) == 0 {
				for _, call := range r.StackOf(t) {
					lines = append(lines, call.Name)
				}
			}
			keys[t.Stack] = strings.Join(lines, "\n")
		}
		return keys[t.Stack]
	})
	slices.SortStableFunc(groups, func(a, b *ThreadGroup) int { return b.Size() - a.Size() })
	return groups
}
