package hotspot

import (
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

// ThreadStatus is a thread's state as the JVM keeps it for Thread.getState: a set of JVMTI's bits.
type ThreadStatus uint32

// The bits of a ThreadStatus.
const (
	statusTerminated   ThreadStatus = 0x2
	statusRunnable     ThreadStatus = 0x4
	statusIndefinitely ThreadStatus = 0x10
	statusWithTimeout  ThreadStatus = 0x20
	statusSleeping     ThreadStatus = 0x40
	statusInObjectWait ThreadStatus = 0x100
	statusParked       ThreadStatus = 0x200
	statusBlocked      ThreadStatus = 0x400
	statusLimit        ThreadStatus = 0x800
)

// The names of the states that a living thread can have.
const (
	Runnable     = "RUNNABLE"
	Blocked      = "BLOCKED"
	Waiting      = "WAITING"
	TimedWaiting = "TIMED_WAITING"
)

// String returns the name of the java.lang.Thread.State.
func (s ThreadStatus) String() string {
	switch {
	case s&statusRunnable != 0:
		return Runnable
	case s&statusBlocked != 0:
		return Blocked
	case s&statusIndefinitely != 0:
		return Waiting
	case s&statusWithTimeout != 0:
		return TimedWaiting
	case s&statusTerminated != 0:
		return "TERMINATED"
	}
	return "NEW"
}

// Detail returns what jstack adds to the state in brackets, or "".
func (s ThreadStatus) Detail() string {
	switch {
	case s&statusSleeping != 0:
		return "sleeping"
	case s&statusParked != 0:
		return "parking"
	case s&(statusBlocked|statusInObjectWait) != 0:
		return "on object monitor"
	}
	return ""
}

// Thread is the Java side of a thread at one instant.
type Thread struct {
	Identity
	Group     string
	Daemon    bool
	Priority  int
	Status    ThreadStatus
	Allocated int64    // bytes, in its whole life
	Mounted   Identity // the virtual thread that it carries; the ID is 0 if there is none
	Wait      Wait
}

// Identity names a platform or a virtual thread. A virtual thread's name is often empty.
type Identity struct {
	ID   int64
	Name string
	// nameObject spares reading the text again, since a String never changes.
	nameObject uint64
}

// ThreadReader reads the Java side of threads. It is not safe for concurrent use.
type ThreadReader struct {
	*ThreadList
	objects      *objects
	locks        lockLayout
	fields       []byte      // the copy of a java.lang.Thread
	record       []byte      // the copy of a JavaThread
	lines        *proc.Cache // nil until the first pass in bulk
	inBulk       bool
	lastOwners   map[uint64]uint64
	initializers initializers

	object, virtual, state field  // of JavaThread
	inJava, blocked        uint64 // values of state
	java                   javaThreadLayout
}

// javaThreadLayout locates the fields of java.lang.Thread. JDK 19 moved some of them into a holder.
type javaThreadLayout struct {
	size                            uint64
	name, id, eetop, holder         field
	group, daemon, priority, status field
	groupName, parkBlocker          field
	holderSize                      uint64
}

// NewThreadReader gives ErrStarting until the JVM has loaded its first classes.
func (vm *VM) NewThreadReader() (*ThreadReader, error) {
	list, err := vm.ThreadList()
	if err != nil {
		return nil, err
	}
	objects, err := vm.newObjects()
	if err != nil {
		return nil, err
	}
	need := vm.needs()
	t := &ThreadReader{
		ThreadList: list, objects: objects, locks: need.lockLayout(), lastOwners: map[uint64]uint64{},
		record: make([]byte, min(need.sizeOf("JavaThread"), maxThreadBytes)),
		object: need.field("JavaThread::_threadObj"), virtual: vm.structs.field("JavaThread::_vthread"),
		state:  need.field("JavaThread::_thread_state"),
		inJava: uint64(need.constant("_thread_in_Java")), blocked: uint64(need.constant("_thread_blocked")),
	}
	t.java, err = objects.javaThreadLayout(need)
	if err != nil {
		return nil, err
	}
	t.fields = make([]byte, min(t.java.size, maxThreadBytes))
	return t, need.err()
}

func (o *objects) javaThreadLayout(need *needs) (javaThreadLayout, error) {
	r := o.vm.reader()
	thread, group := o.wellKnown(r, "Thread"), o.wellKnown(r, "ThreadGroup")
	l := javaThreadLayout{holder: o.fieldOf(r, thread, "holder")}
	holder := thread
	if l.holder.found {
		holder = o.wellKnown(r, "Thread_FieldHolder")
	}
	if thread == nil || holder == nil || group == nil {
		return l, ErrStarting
	}
	required := func(c *class, name string) field {
		f := o.fieldOf(r, c, name)
		need.check(f.found, c.name+"."+name)
		return f
	}
	l.name, l.id, l.eetop = required(thread, "name"), required(thread, "tid"), required(thread, "eetop")
	l.parkBlocker, l.groupName = required(thread, "parkBlocker"), required(group, "name")
	l.group, l.daemon = required(holder, "group"), required(holder, "daemon")
	l.priority, l.status = required(holder, "priority"), required(holder, "threadStatus")
	l.size, l.holderSize = thread.instanceBytes(), holder.instanceBytes()
	return l, r.err
}

// InBulk speeds up a short pass that reads each of many threads once. Their objects lie close together, so during
// the pass one read serves several.
func (t *ThreadReader) InBulk(pass func()) {
	if t.lines == nil {
		t.lines = &proc.Cache{Memory: t.vm.memory}
	}
	t.lines.Forget()
	t.inBulk = true
	pass()
	t.inBulk = false
}

// Read reads a thread. It fails, rather than give a wrong answer, when the thread is starting or ending or
// its objects are being moved. Names that have not changed are taken from last, which may be zero.
func (t *ThreadReader) Read(address uint64, last Thread) (Thread, error) {
	r, l := t.vm.reader(), &t.java
	r.fill(address, t.record)
	if t.inBulk {
		r.memory = t.lines
	}
	platform := t.threadObject(r, t.object)
	fields := t.fields
	r.fill(platform, fields)
	r.require(l.eetop.in(fields) == address)
	held := fields
	if l.holder.found {
		held = r.bytes(t.objects.decode(r, l.holder.in(fields)), l.holderSize, maxThreadBytes)
	}
	thread := Thread{
		Identity: t.identity(r, fields, last.Identity), Group: last.Group,
		Daemon: l.daemon.in(held) != 0, Priority: int(l.priority.in(held)), Status: ThreadStatus(l.status.in(held)),
		Allocated: t.allocatedBy(t.record),
	}
	const maxPriority = 10
	r.require(thread.Status < statusLimit && thread.Priority > 0 && thread.Priority <= maxPriority)
	if thread.ID != last.ID || last.Group == "" {
		if group := t.objects.decode(r, l.group.in(held)); group != 0 {
			thread.Group = t.readName(r, t.objects.reference(r, group, l.groupName))
		}
	}
	if virtual := t.mountedObject(r, platform); virtual != 0 {
		fields = r.bytes(virtual, l.size, maxThreadBytes)
		thread.Mounted = t.identity(r, fields, last.Mounted)
	}
	thread.Wait = t.readWait(r, thread.Status, fields)
	if r.err != nil {
		return last, r.err
	}
	return thread, nil
}

// threadObject follows a field of the JavaThread that was copied last.
func (t *ThreadReader) threadObject(r *reader, f field) uint64 {
	return t.objects.root(r, f.in(t.record), f.typeName == "OopHandle")
}

func (t *ThreadReader) mountedObject(r *reader, platform uint64) uint64 {
	if !t.virtual.found {
		return 0
	}
	current := t.threadObject(r, t.virtual)
	if current == 0 || current == platform || !r.require(t.objects.classOf(r, current).extends("java/lang/BaseVirtualThread")) {
		return 0
	}
	return current
}

func (t *ThreadReader) identity(r *reader, fields []byte, last Identity) Identity {
	now := Identity{ID: int64(t.java.id.in(fields)), nameObject: t.objects.decode(r, t.java.name.in(fields))}
	if now.ID == last.ID && now.nameObject == last.nameObject {
		return last
	}
	now.Name = t.readName(r, now.nameObject)
	return now
}

// readName reads the name of a thread or a group, in which programs put the URL that they work on.
func (t *ThreadReader) readName(r *reader, object uint64) string {
	if object == 0 {
		return ""
	}
	return secret.Name(t.objects.string(r, object))
}

// Place is where the JVM has a thread.
type Place uint8

// The places.
const (
	Executing Place = iota // in Java code, so on a CPU or waiting for one
	Outside                // in native code or in the JVM's own: only the OS knows whether it runs
	Halted                 // waiting inside the JVM
)

// Place costs one small read, and touches no Java object.
func (t *ThreadReader) Place(address uint64) Place {
	switch t.vm.reader().get(address, t.state) {
	case t.inJava:
		return Executing
	case t.blocked:
		return Halted
	}
	return Outside
}

// Role tells whose the thread is.
func (t *Thread) Role() profile.Role { return profile.JavaThreadRole(t.Name, t.Group) }
