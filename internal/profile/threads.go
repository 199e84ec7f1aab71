package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is what a thread was doing. Snapshots store the number: append only.
type State uint8

// The states.
const (
	Running State = iota // on a CPU
	Queued               // wants a CPU
	Idle                 // RUNNABLE to Java, asleep to the OS
	Blocked
	Waiting
	TimedWaiting
	stateCount
)

var stateNames = [stateCount]string{"running", "queued", "idle", "blocked", "waiting", "timed-waiting"}

// Valid reports whether this version of jtop knows the state.
func (s State) Valid() bool { return s < stateCount }

func (s State) String() string {
	if !s.Valid() {
		return "unknown"
	}
	return stateNames[s]
}

// StateNames lists the names of the states.
func StateNames() []string { return stateNames[:] }

// ParseStates accepts the names of states, apart or joined by commas, in Java's spelling too, or "none".
func ParseStates(words []string) ([]State, error) {
	var states []State
	for word := range strings.FieldsFuncSeq(strings.Join(words, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		name := strings.ToLower(strings.ReplaceAll(word, "_", "-"))
		switch state := slices.Index(stateNames[:], name); {
		case state >= 0:
			states = append(without(states, State(state)), State(state))
		case name != "none":
			return nil, fmt.Errorf("unknown thread state %q: use %s or none", word, strings.Join(StateNames(), ", "))
		}
	}
	return states, nil
}

// ThreadVitals are a moment's figures on threads. CPU is in percent of one core.
type ThreadVitals struct {
	CPU    float64 `json:"cpu"`
	AppCPU float64 `json:"app_cpu"`
	GCCPU  float64 `json:"gc_cpu"`
	JITCPU float64 `json:"jit_cpu"`

	Total   int `json:"total"`
	Running int `json:"running"` // on a CPU, or waiting for one
	Blocked int `json:"blocked"` // waiting for a lock
	Waiting int `json:"waiting"` // all others

	// These count virtual threads too, and overlap with the others.
	Stuck   int `json:"stuck,omitempty"`   // see Stall.Stuck
	Starved int `json:"starved,omitempty"` // waiting for a lock or a pool, however briefly

	Queues []Queue `json:"queues,omitempty"` // the longest few

	// Virtual threads are in none of the first four counts.
	Virtual        int `json:"virtual,omitempty"`
	VirtualBlocked int `json:"virtual_blocked,omitempty"`
	Pinned         int `json:"pinned,omitempty"`   // virtual threads that wait, and keep their carrier meanwhile
	Carriers       int `json:"carriers,omitempty"` // how many virtual threads can run at once
}

// merge returns the vitals of two moments in a row; share is the later one's part of their time.
func (v ThreadVitals) merge(later ThreadVitals, share float64) ThreadVitals {
	later.CPU = blend(v.CPU, later.CPU, share)
	later.AppCPU = blend(v.AppCPU, later.AppCPU, share)
	later.GCCPU = blend(v.GCCPU, later.GCCPU, share)
	later.JITCPU = blend(v.JITCPU, later.JITCPU, share)
	later.Blocked = max(v.Blocked, later.Blocked)
	later.Stuck, later.Starved = max(v.Stuck, later.Stuck), max(v.Starved, later.Starved)
	later.Pinned, later.VirtualBlocked = max(v.Pinned, later.Pinned), max(v.VirtualBlocked, later.VirtualBlocked)
	return later
}

func blend(earlier, later, share float64) float64 { return earlier + (later-earlier)*share }

// Role says whose thread it is.
type Role string

// The roles.
const (
	AppThread    Role = "app"
	GCThread     Role = "gc"
	JITThread    Role = "jit"
	JVMThread    Role = "jvm"    // any other of the JVM's own
	NativeThread Role = "native" // started by the launcher or by a native library
)

// ThreadRates are what a thread did since the report before. Times are in percent of one core.
type ThreadRates struct {
	User       float64 `json:"user_cpu"`
	System     float64 `json:"system_cpu"`
	RunQueue   float64 `json:"run_queue"` // waiting for a CPU
	Allocation int64   `json:"allocated_bytes_per_second"`
}

// CPU is the user and system time together.
func (r ThreadRates) CPU() float64 { return r.User + r.System }

// Add adds another thread's rates.
func (r *ThreadRates) Add(other ThreadRates) {
	r.User += other.User
	r.System += other.System
	r.RunQueue += other.RunQueue
	r.Allocation += other.Allocation
}

// ThreadInfo is the state of one OS thread, or of virtual threads that are alike. The JVM's own threads mostly
// have no Java side.
type ThreadInfo struct {
	Thread
	ThreadRates
	VirtualInfo
	Role      Role          `json:"role"`
	State     State         `json:"state"`
	Stall     Stall         `json:"stall,omitzero"`
	Work      Work          `json:"work,omitzero"`
	Recent    StateStrip    `json:"recent"`
	OSState   string        `json:"os_state"` // running, sleeping, disk, stopped
	CPUTime   time.Duration `json:"cpu_ns"`   // in its whole life
	Allocated int64         `json:"allocated_bytes,omitempty"`

	Java *JavaThread `json:"java,omitempty"`
	// Stale marks a thread whose Java side could not be read this time, and is the last good one.
	Stale bool `json:"stale,omitempty"`
	Stack int  `json:"stack,omitempty"` // for ThreadReport.StackOf
	// Sampled marks the stack of a running thread, which is its latest CPU sample.
	Sampled bool `json:"sampled,omitempty"`
	Lock    int  `json:"lock,omitempty"` // for ThreadReport.LockOf
}

// JavaThread is what Java knows of a thread.
type JavaThread struct {
	ID       int64  `json:"id"`
	Address  uint64 `json:"address"` // of the JVM's own record
	Group    string `json:"group"`
	Daemon   bool   `json:"daemon,omitempty"`
	Priority int    `json:"priority"`
	State    string `json:"state"`             // the name of a java.lang.Thread.State
	Detail   string `json:"detail,omitempty"`  // sleeping, parking, on object monitor
	Carries  string `json:"carries,omitempty"` // the virtual thread that is mounted on it
}

// StateStrip holds a thread's latest states, one a report: four bits each, the newest lowest, 0 for none.
type StateStrip uint64

// StripLength is how many states a strip holds.
const StripLength = 16

// NewestState masks a strip's latest state.
const NewestState StateStrip = 0xf

// Push returns the strip with a newer state.
func (s StateStrip) Push(state State) StateStrip { return s<<4 | StateStrip(state+1) }

// At returns the state of so many reports ago, if the thread lived then.
func (s StateStrip) At(ago int) (state State, known bool) {
	state = State(s>>(4*ago)&NewestState) - 1
	return state, state.Valid()
}

// WaitKind says how threads wait for an object.
type WaitKind string

// The kinds of wait.
const (
	MonitorEnter WaitKind = "monitor" // to enter a synchronized block
	LockAcquire  WaitKind = "lock"    // parked on a lock of java.util.concurrent
	MonitorWait  WaitKind = "wait"    // in Object.wait
	ClassInit    WaitKind = "init"    // until another thread has initialised a class
	Parked       WaitKind = "park"    // parked on anything else: a condition, a latch, a future
)

// Contended reports whether the wait is for a lock, rather than for something to happen.
func (k WaitKind) Contended() bool { return k == MonitorEnter || k == LockAcquire || k == ClassInit }

// LockInfo is an object that threads wait for.
type LockInfo struct {
	Kind    WaitKind `json:"kind"`
	Class   string   `json:"class"`
	Address uint64   `json:"address"` // of the object, which a collection can move
	// Owner and Waiters are OS ids. Where Owner is 0, NoOwner says why.
	Owner   int    `json:"owner,omitempty"`
	NoOwner string `json:"no_owner,omitempty"`
	// OwnerEnded marks a lock whose thread has ended without unlocking it.
	OwnerEnded bool  `json:"owner_ended,omitempty"`
	Waiters    []int `json:"waiters"`
}

// ThreadReport is the state of every thread.
type ThreadReport struct {
	Threads []ThreadInfo `json:"threads"` // by OS id
	Stacks  [][]Call     `json:"stacks"`  // innermost first; threads with the same stack share an entry
	Locks   []LockInfo   `json:"locks"`
	// Deadlocks are cycles of OS ids, in which each thread waits for a lock that the next one holds.
	Deadlocks [][]int `json:"deadlocks,omitempty"`
	// Filter is the one under which samples are being recorded. Views of threads apply it too.
	Filter ThreadFilter `json:"filter"`
	// Virtual is nil unless the JVM has virtual threads.
	Virtual *VirtualSummary `json:"virtual,omitempty"`
	// Dumped marks the threads of a dump, in which a wait has no age unless the dump before had it too.
	Dumped bool `json:"dumped,omitempty"`
	// Problem says why the threads have no Java side or no stacks.
	Problem string `json:"problem,omitempty"`
}

// Valid reports whether the threads are in order, and each one in a deadlock is there and waits for a lock.
func (r *ThreadReport) Valid() bool {
	broken := func(tid int) bool { return r.Find(tid) == nil || r.LockOf(r.Find(tid)) == nil }
	return slices.IsSortedFunc(r.Threads, func(a, b ThreadInfo) int { return cmp.Compare(a.TID, b.TID) }) &&
		!slices.ContainsFunc(slices.Concat(r.Deadlocks...), broken)
}

// StackOf returns a thread's stack, or nil. ThreadInfo.Stack counts from 1.
func (r *ThreadReport) StackOf(thread *ThreadInfo) []Call {
	if thread.Stack < 1 || thread.Stack > len(r.Stacks) {
		return nil
	}
	return r.Stacks[thread.Stack-1]
}

// LockOf returns what a thread waits for, or nil. ThreadInfo.Lock counts from 1.
func (r *ThreadReport) LockOf(thread *ThreadInfo) *LockInfo {
	if thread.Lock < 1 || thread.Lock > len(r.Locks) {
		return nil
	}
	return &r.Locks[thread.Lock-1]
}

// Find returns the thread with an OS id, or nil.
func (r *ThreadReport) Find(tid int) *ThreadInfo {
	i, found := slices.BinarySearchFunc(r.Threads, tid, func(t ThreadInfo, tid int) int { return cmp.Compare(t.TID, tid) })
	if !found {
		return nil
	}
	return &r.Threads[i]
}
