package profile

// UnnamedVirtual is the name of every virtual thread that has none. A program can make millions.
const UnnamedVirtual = "[virtual threads]"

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
	Read   int `json:"read"`             // fewer than Total in a sample, from which the rows' counts are scaled
	Missed int `json:"missed,omitempty"` // tried, but they moved or ran meanwhile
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
