package profile

import (
	"cmp"
	"fmt"
	"strings"
)

// UnnamedVirtual is the name of every virtual thread that has none. A program can make millions.
const UnnamedVirtual = "[virtual threads]"

// What can keep a virtual thread on its carrier while it waits.
const (
	PinnedInMonitor      = "synchronized"
	PinnedInInitializer  = "a class initializer"
	PinnedForInitializer = "another thread's class initializer"
	PinnedInNative       = "a native call"
	PinnedUnderNative    = "a native frame"
	PinnedInCritical     = "a critical section of the JDK"
)

// VirtualInfo is what a row of virtual threads has beyond a platform thread. Threads share a row if they have the
// same executor, state, stack and lock.
type VirtualInfo struct {
	Count   int             `json:"count,omitempty"`
	Members []VirtualThread `json:"members,omitempty"` // the first few
	// Pinned says why threads that wait cannot leave their carriers, or is empty.
	Pinned string `json:"pinned_by,omitempty"`
}

// VirtualThread names one virtual thread.
type VirtualThread struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// VirtualSummary says how well a report's rows cover the virtual threads.
type VirtualSummary struct {
	Total  int `json:"total"`
	Read   int `json:"read"`
	Missed int `json:"missed,omitempty"` // tried, but they moved or ran meanwhile
	// Sampled is true if those that were read stand for others, so that the counts are estimates.
	Sampled bool `json:"sampled,omitempty"`
	// Carriers is how many virtual threads can run at once.
	Carriers int `json:"carriers"`
	// Untracked threads are known only by their number: under -Djdk.trackAllThreads=false, those that no executor started.
	Untracked int `json:"untracked,omitempty"`
}

// Size is the number of threads that the row stands for.
func (t *ThreadInfo) Size() int { return max(t.Count, 1) }

// Size is the number of threads in the group.
func (g *ThreadGroup) Size() (threads int) {
	for _, thread := range g.Threads {
		threads += thread.Size()
	}
	return threads
}

// SizeOf is the number of threads that some rows stand for, such as a lock's waiters.
func (r *ThreadReport) SizeOf(tids []int) (threads int) {
	for _, tid := range tids {
		if thread := r.Find(tid); thread != nil {
			threads += thread.Size()
		} else {
			threads++
		}
	}
	return threads
}

// Label is the thread's name or, if it has none, its id.
func (t VirtualThread) Label() string { return cmp.Or(t.Name, fmt.Sprintf("virtual #%d", t.ID)) }

// Caveat says what the rows leave out or only estimate, or is empty. The summary may be nil.
func (s *VirtualSummary) Caveat() string {
	if s == nil {
		return ""
	}
	var caveats []string
	if s.Untracked > 0 {
		caveats = append(caveats, fmt.Sprintf("-Djdk.trackAllThreads=false hides %d virtual threads that no executor started", s.Untracked))
	}
	if s.Sampled {
		caveats = append(caveats, fmt.Sprintf("counts of virtual threads are scaled from a sample of %d", s.Read))
	}
	if s.Missed > 0 {
		caveats = append(caveats, fmt.Sprintf("%d virtual threads moved too fast to be read", s.Missed))
	}
	return strings.Join(caveats, "; ")
}

// CountVirtual fills in the figures on virtual threads.
func (v *ThreadVitals) CountVirtual(report *ThreadReport) {
	if report.Virtual == nil {
		return
	}
	v.Virtual, v.Carriers, v.Pinned, v.VirtualBlocked = report.Virtual.Total, report.Virtual.Carriers, 0, 0
	for i := range report.Threads {
		switch t := &report.Threads[i]; {
		case t.Pinned != "": // if it is blocked, its carrier counts as that
			v.Pinned += t.Size()
		case t.Virtual && t.State == Blocked:
			v.VirtualBlocked += t.Size()
		}
	}
}

// AllBlocked counts the threads of both kinds that wait for a lock.
func (v *ThreadVitals) AllBlocked() int { return v.Blocked + v.VirtualBlocked }

// standsFor reports whether a row of virtual threads has the thread behind a sample, as far as names tell.
func (t Thread) standsFor(sampled Thread) bool {
	return t.Virtual && sampled.Virtual && sampled.TID == 0 && (t.Name == sampled.Name || t.Name == PoolName(sampled.Name))
}

// CarrierGroup is the thread group of the platform threads that run virtual ones.
const CarrierGroup = "CarrierThreads"
