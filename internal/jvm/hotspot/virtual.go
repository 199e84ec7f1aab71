package hotspot

import (
	"errors"
	"strings"
	"time"
)

// ErrNoVirtualThreads means that the JVM has not made a virtual thread so far, or is too old to.
var ErrNoVirtualThreads = errors.New("the JVM has no virtual threads")

// VirtualThread is a virtual thread at one instant.
type VirtualThread struct {
	VirtualRef
	Name string
	// Mounted is true on a carrier, and on the way to or from one. The carrier then knows the rest.
	Mounted bool
	Status  ThreadStatus
	Wait    Wait
	// Chunks hold its frames, innermost first. They are valid only while it is visited. A thread that has yet to run
	// has none.
	Chunks []Chunk
	// Holds are the objects whose monitors it took before any other thread wanted them, for Among.
	Holds []uint64
	// Imprint is the same at two looks if the thread has not run between them, and else almost surely differs. Once
	// the collector has rewritten its frames it is 0, until the thread runs again.
	Imprint uint64
}

// FitsInnermost reports whether the thread's frames can end in a method. One that parks has yielded by itself. If
// it ran and parked again while it was read, its chunks may have held only the frames that it had not yet taken back.
func (t *VirtualThread) FitsInnermost(method string) bool {
	const continuation = "jdk.internal.vm.Continuation."
	return t.Status&statusParked == 0 || strings.HasPrefix(method, continuation+"yield") || method == continuation+"doYield"
}

// VirtualRef leads to a thread again, wherever the collector has put it. Without a Set, that takes a search.
type VirtualRef struct {
	ID  int64
	Set *VirtualSet
}

// Chunk is a copy of frames from the heap. It starts two words before the innermost frame, with that one's frame
// pointer and pc. It can hold secrets, and must never reach a file or a log.
type Chunk struct {
	Start uint64
	Data  []byte
}

// VirtualVisitor is given each thread once. If it finds the chunks invalid it returns false, and may then be given
// the thread again.
type VirtualVisitor func(*VirtualThread) bool

// VirtualReader reads virtual threads from the heap, by way of the sets in which the JDK keeps them for its own
// thread dumps. It is not safe for concurrent use.
type VirtualReader struct {
	*movingHeap
	// Platform reads the carriers, and other platform threads.
	Platform *ThreadReader

	layout     virtualLayout
	containers *class // ThreadContainers
	sets       []*VirtualSet
	large      map[registryKey]bool
	lastTotal  float64

	scopeOwners      []uint64
	scopeOwnersFound time.Time
	pollerClass      *class
	pollerSearchedAt time.Time
	pollerSearchCost time.Duration
}

// virtualLayout locates the fields of a VirtualThread and of its frames.
type virtualLayout struct {
	thread, text                     *class
	id, name, blocker, scope         field
	state, continuation              field
	waiter                           field // from JDK 24
	chunk                            chunkLayout
	statuses                         map[uint64]ThreadStatus // of the states in which it has no carrier
	suspended, unstarted, terminated uint64
}

// VirtualFinder tells cheaply when a JVM begins to use virtual threads.
type VirtualFinder struct {
	vm     *VM
	thread *class
}

// NewVirtualFinder returns a finder, which is not safe for concurrent use.
func (vm *VM) NewVirtualFinder() *VirtualFinder { return &VirtualFinder{vm: vm} }

// Find returns a new reader, or ErrNoVirtualThreads.
func (f *VirtualFinder) Find() (*VirtualReader, error) {
	if !f.vm.structs.field("JavaThread::_vthread").found || !f.vm.Ready() {
		return nil, ErrNoVirtualThreads
	}
	if f.thread == nil {
		o, err := f.vm.newObjects()
		if err != nil {
			return nil, err
		}
		f.thread = o.alsoWellKnown("java/lang/VirtualThread")
		if f.thread == nil {
			return nil, &MissingError{Names: []string{"java.lang.VirtualThread"}}
		}
	}
	need := f.vm.needs()
	state, initialized := need.field("InstanceKlass::_init_state"), need.constant("InstanceKlass::fully_initialized")
	if err := need.err(); err != nil {
		return nil, err
	}
	if int64(f.vm.reader().u8(f.thread.address+state.offset)) != initialized {
		return nil, ErrNoVirtualThreads
	}
	return f.vm.newVirtualReader(f.thread)
}

func (vm *VM) newVirtualReader(thread *class) (*VirtualReader, error) {
	heap, err := vm.newMovingHeap()
	if err != nil {
		return nil, err
	}
	v := &VirtualReader{movingHeap: heap, large: map[registryKey]bool{}}
	v.Platform, err = vm.NewThreadReader()
	if err != nil {
		return nil, err
	}
	need, r := vm.needs(), vm.reader()
	v.containers = v.classNamed(r, "jdk/internal/vm/ThreadContainers")
	if v.containers == nil {
		return nil, ErrNoVirtualThreads // none has been started
	}
	required := func(c *class, name string) field {
		f := v.fieldOf(r, c, name)
		need.check(f.found, c.shownName()+"."+name)
		return f
	}
	v.layout = virtualLayout{
		thread: thread, text: v.wellKnown(r, "String"), chunk: v.chunkLayout(need),
		id: required(thread, "tid"), name: required(thread, "name"), blocker: required(thread, "parkBlocker"),
		scope: required(thread, "headStackableScopes"), state: required(thread, "state"), continuation: required(thread, "cont"),
		waiter: v.fieldOf(r, thread, "objectWaiter"),
	}
	if err := need.err(); err != nil {
		return nil, err
	}
	v.patience = time.Second
	if !v.chain(v.readStates) {
		return nil, errImplausible
	}
	return v, r.err
}

// readStates takes the numbers of the states from the class, since they differ between updates of one JDK.
func (v *VirtualReader) readStates(r *reader) {
	l := &v.layout
	constant := func(name string) (uint64, bool) {
		if !v.fieldOf(r, l.thread, name).found {
			return 0, false
		}
		return v.static(r, l.thread, name), true
	}
	l.statuses = map[uint64]ThreadStatus{}
	for name, status := range map[string]ThreadStatus{
		"STARTED": statusRunnable, "RUNNABLE": statusRunnable, "UNPARKED": statusRunnable, "YIELDED": statusRunnable,
		"UNBLOCKED": statusRunnable, "BLOCKED": statusBlocked,
		"PARKED": statusParked | statusIndefinitely, "TIMED_PARKED": statusParked | statusWithTimeout,
		"WAIT": statusInObjectWait | statusIndefinitely, "TIMED_WAIT": statusInObjectWait | statusWithTimeout,
	} {
		if state, exists := constant(name); exists {
			r.require(l.statuses[state] == 0)
			l.statuses[state] = status
		}
	}
	l.suspended, _ = constant("SUSPENDED")
	l.unstarted, _ = constant("NEW")
	l.terminated, _ = constant("TERMINATED")
	r.require(l.terminated != l.unstarted)
}

// Carriers returns how many virtual threads the JDK's scheduler runs at once, or 0 if that cannot be read.
func (v *VirtualReader) Carriers() int {
	const maxParallelism = 1 << 15
	var parallelism int64
	if !v.chain(func(r *reader) {
		parallelism = v.number(r, v.staticReference(r, v.layout.thread, "DEFAULT_SCHEDULER"), "parallelism")
		r.require(parallelism >= 0 && parallelism < maxParallelism)
	}) {
		return 0
	}
	return int(parallelism)
}
