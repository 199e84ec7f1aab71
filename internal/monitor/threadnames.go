package monitor

import (
	"maps"
	"time"

	"jtop/internal/hotspot"
	"jtop/internal/proc"
	"jtop/internal/profile"
)

// maxNameAttempts bounds the reads for a thread whose Java side is not there yet, or never will be.
const maxNameAttempts = 3

// threadSample is what the sampler knows of the thread behind a sample.
type threadSample struct {
	tid        int      // in the JVM's PID namespace
	javaThread uint64   // the JVM's own Thread, which need not be a Java thread; 0 if there is none
	comm       [16]byte // the kernel's name
}

// threadNames names the threads behind samples. The monitor's lock guards it.
type threadNames struct {
	java   *hotspot.ThreadReader // nil if the JVM's threads cannot be read
	files  *proc.TaskFiles
	filter profile.ThreadFilter

	byInnerTID map[int]*threadName
	round      int // of learn
	outerTIDs  map[int]int
	listedAt   time.Time
}

// threadName is what samples need of one OS thread.
type threadName struct {
	own      recordedThread
	round    int // in which it was last seen
	attempts int

	latest           profile.StackID // of its last CPU sample
	latestGeneration int
	latestRound      int
}

// recordedThread caches a thread's id and the filter's verdict.
type recordedThread struct {
	profile.Thread
	id         profile.ThreadID
	admitted   bool
	generation int // the recorder's, plus 1; 0 when the cache is void
}

func (t *recordedThread) resolve(r *profile.Recorder, filter *profile.ThreadFilter) (profile.ThreadID, bool) {
	if t.generation != r.Generation()+1 {
		t.id, t.admitted, t.generation = r.Thread(t.Thread), filter.Admits(t.Thread), r.Generation()+1
	}
	return t.id, t.admitted
}

func newThreadNames(m *Monitor) *threadNames {
	return &threadNames{files: m.process.TaskFiles(), byInnerTID: map[int]*threadName{}}
}

// identify names the thread behind a sample, and says whether the filter lets its samples through. It runs
// under the monitor's lock, for every sample, and does not allocate for a known thread.
func (w *threadWatch) identify(r *profile.Recorder, sample threadSample) (id profile.ThreadID, admitted bool) {
	n := w.names
	name := n.entry(sample.tid)
	if name.attempts < maxNameAttempts {
		n.readName(name, sample)
	}
	id, admitted = name.own.resolve(r, &n.filter)
	return id, admitted && n.filter.AdmitsState(profile.Running)
}

// sampled is told of every CPU sample after it has been recorded, under the monitor's lock. The key's thread
// is the virtual thread if one was mounted.
func (w *threadWatch) sampled(r *profile.Recorder, sample threadSample, key profile.Key, weight int64) {
	name := w.names.entry(sample.tid)
	name.latest, name.latestGeneration, name.latestRound = key.Stack, r.Generation(), w.names.round
	if w.offCPU.wall {
		key.Event = profile.Wall
		r.Add(key, 1, weight)
	}
}

func (n *threadNames) entry(innerTID int) *threadName {
	name := n.byInnerTID[innerTID]
	if name == nil {
		name = &threadName{}
		n.byInnerTID[innerTID] = name
	}
	name.round = n.round
	return name
}

// readName serves a thread that no tick has seen. If it has ended already, the kernel's name is all there is.
func (n *threadNames) readName(name *threadName, sample threadSample) {
	name.attempts++
	name.own = recordedThread{Thread: profile.Thread{Name: proc.Comm(sample.comm).String(), TID: n.outerTID(sample.tid)}}
	if n.java == nil || sample.javaThread == 0 {
		return
	}
	java, err := n.java.Read(sample.javaThread, hotspot.Thread{})
	if err == nil && n.java.Holds(hotspot.JavaThread{Address: sample.javaThread, InnerTID: sample.tid}) {
		name.own.Name, name.attempts = java.Name, maxNameAttempts
	}
}

// outerTID gives 0 for a thread in another PID namespace that has ended before it could be looked up.
func (n *threadNames) outerTID(innerTID int) int {
	const pause = 100 * time.Millisecond
	if !n.files.Nested() {
		return innerTID
	}
	if n.outerTIDs[innerTID] == 0 && time.Since(n.listedAt) > pause {
		n.outerTIDs, n.listedAt = n.files.OuterTIDs(n.outerTIDs), time.Now()
	}
	return n.outerTIDs[innerTID]
}

// learn takes the names from a tick, and forgets threads that have been gone for a whole one.
func (n *threadNames) learn(table *threadTable) {
	n.round++
	if n.files.Nested() {
		n.outerTIDs = make(map[int]int, len(table.threads))
	}
	for _, t := range table.threads {
		name := n.entry(t.task.InnerTID)
		if identity := t.identity(); identity != name.own.Thread {
			name.own, name.attempts = recordedThread{Thread: identity}, 0
		}
		if t.java != nil {
			name.attempts = maxNameAttempts
		}
		if n.outerTIDs != nil {
			n.outerTIDs[t.task.InnerTID] = t.task.TID
		}
	}
	maps.DeleteFunc(n.byInnerTID, func(_ int, name *threadName) bool { return name.round < n.round-1 })
}

// latestStack returns the stack of a thread's last CPU sample, if that is from the last two ticks.
func (n *threadNames) latestStack(r *profile.Recorder, t *thread) profile.StackID {
	name := n.byInnerTID[t.task.InnerTID]
	if name == nil || name.latestGeneration != r.Generation() || name.latestRound < n.round-2 {
		return profile.EmptyStack
	}
	return name.latest
}

func (n *threadNames) setFilter(filter profile.ThreadFilter) {
	n.filter = filter
	for _, name := range n.byInnerTID {
		name.own.generation = 0
	}
}
