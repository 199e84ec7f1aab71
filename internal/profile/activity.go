package profile

import (
	"cmp"
	"fmt"
	"slices"
)

// Activity is what a thread does, in the few kinds that lists count. The lower, the more it matters.
type Activity int

// The activities.
const (
	IsStuck   Activity = iota // in the middle of work, with no progress
	IsBlocked                 // at a lock, or pinned
	IsRunning
	IsWaiting
	IsIdle
)

// Activity sorts the thread. One that waits in the middle of work is never idle.
func (t *ThreadInfo) Activity() Activity {
	switch on := t.Stall.On; {
	case t.Stall.Stuck():
		return IsStuck
	case t.Pinned != "":
		return IsBlocked
	case on == OnNothing:
		return IsIdle
	case t.State == Blocked:
		return IsBlocked
	case t.State <= Queued:
		return IsRunning
	case on == "" && t.State == Idle:
		return IsIdle
	}
	return IsWaiting
}

// AtRest reports whether the thread neither runs nor is held up.
func (t *ThreadInfo) AtRest() bool { return t.Activity() >= IsWaiting && !t.Stall.On.HoldsUp() }

// LongestStalled returns the thread that has waited longest.
func LongestStalled(threads []*ThreadInfo) *ThreadInfo {
	return slices.MaxFunc(threads, func(a, b *ThreadInfo) int { return cmp.Compare(a.Stall.For, b.Stall.For) })
}

// SiteGroup is the threads of a pool that do the same thing at the same line.
type SiteGroup struct {
	*ThreadGroup
	Longest *ThreadInfo // the one that has waited longest
	Site    Call
	Own     bool // the site is the application's
}

// Name is the pool's, or that of the only thread.
func (g *SiteGroup) Name() string {
	if len(g.Threads) == 1 {
		return g.Longest.Name
	}
	return PoolName(g.Longest.Name)
}

// GroupBySite divides threads by pool, by what they do and by where. Stuck ones come first and idle ones last.
// Otherwise the application's come first, and then the largest groups.
func (r *ThreadReport) GroupBySite(threads []*ThreadInfo, application *Application) (groups []SiteGroup) {
	type kind struct {
		pool, pinned string
		activity     Activity
		on           WaitReason
		stack        int
	}
	sites, keys, poolName := map[int]Call{}, map[kind]string{}, ForSiblings(PoolName)
	var last kind
	var key string
	alike := GroupThreads(threads, func(t *ThreadInfo) string {
		if k := (kind{poolName(t.Name), t.Pinned, t.Activity(), t.Stall.On, t.Stack}); k != last || key == "" {
			last, key = k, keys[k]
		}
		if key == "" {
			sites[t.Stack], _ = application.Where(r.StackOf(t))
			key = fmt.Sprint(last.pool, last.activity, last.on, last.pinned, sites[t.Stack].Spelled())
			keys[last] = key
		}
		return key
	})
	for _, group := range alike {
		longest := LongestStalled(group.Threads)
		site := sites[longest.Stack]
		groups = append(groups, SiteGroup{group, longest, site, site.Name != "" && application.Owns(site.Method)})
	}
	slices.SortStableFunc(groups, func(a, b SiteGroup) int {
		return cmp.Or(a.rank()-b.rank(), b.Size()-a.Size(), cmp.Compare(b.CPU(), a.CPU()))
	})
	return groups
}

func (g *SiteGroup) rank() (rank int) {
	switch activity := g.Longest.Activity(); {
	case activity == IsIdle || g.Site.Name == "":
		rank = 6
	case g.Longest.AtRest():
		rank = 4
	case activity != IsStuck:
		rank = 2
	}
	if !g.Own {
		rank++
	}
	return rank
}
