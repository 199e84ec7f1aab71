// Package threadnames knows the threads behind samples: their names, whether the user's filter lets them through,
// and where each was last seen on a CPU. The collectors of samples and of threads meet here.
package threadnames

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// maxAttempts bounds the reads for a thread whose Java side is not there yet, or never will be.
const maxAttempts = 3

// Sample is what a sampler knows of the thread behind a sample.
type Sample struct {
	TID        int      // in the JVM's PID namespace
	JavaThread uint64   // the JVM's own Thread, which need not be a Java thread; 0 if there is none
	Comm       [16]byte // the kernel's name
	Virtual    hotspot.Mounted
}

// Names is safe for concurrent use.
type Names struct {
	files  *proc.TaskFiles
	java   atomic.Pointer[hotspot.ThreadReader] // nil while the JVM's threads cannot be read
	filter atomic.Pointer[profile.ThreadFilter]
	reads  atomic.Uint64

	// reading is held while the target is read, and guards what only those reads use.
	reading     sync.Mutex
	outerTIDs   map[int]int
	listedAt    time.Time
	virtual     map[int64]string // by Java id
	newest      []hotspot.JavaThread
	locateAfter time.Time

	// mu is never held across a read, so it may be taken within an update of the store.
	mu         sync.Mutex
	byInnerTID map[int]*entry
	round      int // of Learn
}

// entry is what samples need of one OS thread.
type entry struct {
	thread    profile.Thread
	round     int // in which it was last seen
	attempts  int
	checkedBy *profile.ThreadFilter // the filter that admitted is true of
	admitted  bool

	latest           profile.StackID // of its last CPU sample
	latestGeneration int
	latestRound      int
	latestMounted    int64
}

// New returns the names of a process's threads, of which it knows none yet.
func New(process *proc.Process) *Names {
	n := &Names{files: process.TaskFiles(), byInnerTID: map[int]*entry{}, virtual: map[int64]string{}}
	n.SetFilter(profile.ThreadFilter{})
	return n
}

// ReadWith hands over a reader of Java threads that nothing else uses.
func (n *Names) ReadWith(java *hotspot.ThreadReader) { n.java.Store(java) }

// Filter returns the threads and states that are recorded.
func (n *Names) Filter() profile.ThreadFilter { return *n.filter.Load() }

// SetFilter holds from the next sample on.
func (n *Names) SetFilter(filter profile.ThreadFilter) { n.filter.Store(&filter) }

// Identify names the thread behind a sample, which is the virtual thread if one was mounted, and says whether the
// filter lets the sample through. For a new thread it reads the JVM, so do not call it within an update of the
// store. For a known one it does not allocate.
func (n *Names) Identify(sample Sample) (thread profile.Thread, admitted bool) {
	filter := n.filter.Load()
	if sample.Virtual.ID != 0 {
		thread = n.virtualThread(sample.Virtual)
		return thread, filter.Admits(thread) && filter.AdmitsState(profile.Running)
	}
	thread, admitted, settled := n.lookUp(sample.TID, filter)
	if !settled {
		n.readName(sample)
		thread, admitted, _ = n.lookUp(sample.TID, filter)
	}
	return thread, admitted && filter.AdmitsState(profile.Running)
}

// Reads counts the samples for which a name had to be read from the JVM.
func (n *Names) Reads() uint64 { return n.reads.Load() }

func (n *Names) lookUp(innerTID int, filter *profile.ThreadFilter) (thread profile.Thread, admitted, settled bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	e := n.entry(innerTID)
	if e.checkedBy != filter {
		e.checkedBy, e.admitted = filter, filter.Admits(e.thread)
	}
	return e.thread, e.admitted, e.attempts >= maxAttempts
}

func (n *Names) entry(innerTID int) *entry {
	e := n.byInnerTID[innerTID]
	if e == nil {
		e = &entry{}
		n.byInnerTID[innerTID] = e
	}
	e.round = n.round
	return e
}

// readName serves a thread that no tick has seen. If it has ended already, the kernel's name is all there is.
func (n *Names) readName(sample Sample) {
	n.reading.Lock()
	defer n.reading.Unlock()
	n.reads.Add(1)
	thread, attempts := profile.Thread{Name: proc.Comm(sample.Comm).String(), TID: n.outerTID(sample.TID)}, 1
	reader := n.java.Load()
	if reader != nil && sample.JavaThread == 0 {
		sample.JavaThread = n.findNewThread(reader, sample.TID)
	}
	if reader != nil && sample.JavaThread != 0 {
		java, err := reader.Read(sample.JavaThread, hotspot.Thread{})
		if err == nil && reader.Holds(hotspot.JavaThread{Address: sample.JavaThread, InnerTID: sample.TID}) {
			thread.Name, attempts = java.Name, maxAttempts
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if e := n.entry(sample.TID); e.attempts < maxAttempts { // else a tick has seen it meanwhile
		e.thread, e.checkedBy, e.attempts = thread, nil, e.attempts+attempts
	}
}

// findNewThread serves samples that lack their JavaThread. The JVM adds threads at one end of its list, and which
// depends on the JDK.
func (n *Names) findNewThread(reader *hotspot.ThreadReader, innerTID int) uint64 {
	const pause, atEachEnd = 20 * time.Millisecond, 32
	if began := time.Now(); began.After(n.locateAfter) {
		addresses, _ := reader.Addresses()
		if len(addresses) > 2*atEachEnd {
			addresses = append(addresses[:atEachEnd], addresses[len(addresses)-atEachEnd:]...)
		}
		n.newest = reader.Locate(addresses)
		n.locateAfter = began.Add(max(pause, 100*time.Since(began))) // a long list takes 1% of a core at most
	}
	for _, thread := range n.newest {
		if thread.InnerTID == innerTID {
			return thread.Address
		}
	}
	return 0
}

// outerTID gives 0 for a thread in another PID namespace that has ended before it could be looked up.
func (n *Names) outerTID(innerTID int) int {
	const pause = 100 * time.Millisecond
	if !n.files.Nested() {
		return innerTID
	}
	if n.outerTIDs[innerTID] == 0 && time.Since(n.listedAt) > pause {
		n.outerTIDs, n.listedAt = n.files.OuterTIDs(n.outerTIDs), time.Now()
	}
	return n.outerTIDs[innerTID]
}

// Living is a thread that a tick has seen.
type Living struct {
	profile.Thread
	InnerTID int
	IsJava   bool
}

// Learn takes the names of all threads, and forgets those that have been gone for a whole round.
func (n *Names) Learn(threads []Living) {
	if n.files.Nested() {
		outerTIDs := make(map[int]int, len(threads))
		for _, t := range threads {
			outerTIDs[t.InnerTID] = t.TID
		}
		n.reading.Lock()
		n.outerTIDs = outerTIDs
		n.reading.Unlock()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.round++
	for _, t := range threads {
		e := n.entry(t.InnerTID)
		if t.Thread != e.thread {
			e.thread, e.checkedBy, e.attempts = t.Thread, nil, 0
		}
		if t.IsJava {
			e.attempts = maxAttempts
		}
	}
	maps.DeleteFunc(n.byInnerTID, func(_ int, e *entry) bool { return e.round < n.round-1 })
}

// Count returns how many OS threads are remembered.
func (n *Names) Count() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.byInnerTID)
}

// Sampled notes the stack of an OS thread's CPU sample. Call it within an update of the store.
func (n *Names) Sampled(r *history.Recorder, innerTID int, mounted hotspot.Mounted, stack profile.StackID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	e := n.entry(innerTID)
	e.latest, e.latestGeneration, e.latestRound, e.latestMounted = stack, r.Generation(), n.round, mounted.ID
}

// LatestStack returns the stack of a thread's last CPU sample, if that is from the last two rounds. Call it within
// an update of the store.
func (n *Names) LatestStack(r *history.Recorder, innerTID int) profile.StackID {
	n.mu.Lock()
	defer n.mu.Unlock()
	e := n.byInnerTID[innerTID]
	if e == nil || e.latestGeneration != r.Generation() || e.latestRound < n.round-2 {
		return profile.EmptyStack
	}
	return e.latest
}
