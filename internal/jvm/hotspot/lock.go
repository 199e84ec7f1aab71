package hotspot

import (
	"cmp"
	"slices"

	"jtop/internal/profile"
)

// Wait is what a thread waits for. Its Kind is empty if that is no object.
type Wait struct {
	Kind   profile.WaitKind
	Object uint64 // a collection can move it
	Class  string
	// Key is the same for all who wait for one thing at one instant. It is a monitor's record, which never
	// moves, a class that is being initialised, or else the Object.
	Key uint64
}

// lockLayout locates the JVM's records of monitors.
type lockLayout struct {
	pending, waiting field // of JavaThread
	object, owner    field // of ObjectMonitor
	objectIsHandle   bool
	// From JDK 24 an owner is a thread's id, since it may be a virtual thread.
	ownerID, stackLocker field
	// From JDK 21 a thread can keep its uncontended locks on a little stack of its own.
	lockStackTop, lockStackBase field
}

func (n *needs) lockLayout() lockLayout {
	lockStack := n.structs.field("JavaThread::_lock_stack")
	return lockLayout{
		pending: n.field("JavaThread::_current_pending_monitor"), waiting: n.field("JavaThread::_current_waiting_monitor"),
		object: n.field("ObjectMonitor::_object"), owner: n.field("ObjectMonitor::_owner"),
		// The tables give _object no type. It became a weak handle in the release that made _threadObj a handle.
		objectIsHandle: n.structs.field("JavaThread::_threadObj").typeName == "OopHandle",
		ownerID:        n.structs.field("JavaThread::_monitor_owner_id"),
		stackLocker:    n.structs.field("ObjectMonitor::_stack_locker"),
		lockStackTop:   lockStack.inner(n.structs.field("LockStack::_top")),
		lockStackBase:  lockStack.inner(n.structs.field("LockStack::_base[0]")),
	}
}

const ownableSynchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer"

// readWait takes the copied JavaThread, and the fields of the Java thread that is current on it.
func (t *ThreadReader) readWait(r *reader, status ThreadStatus, fields []byte) Wait {
	pending, waiting := t.locks.pending.in(t.record), t.locks.waiting.in(t.record)
	switch {
	case status&statusBlocked != 0 && pending != 0:
		return t.monitorWait(r, profile.MonitorEnter, pending)
	case status&statusBlocked != 0 && waiting != 0: // notified, and now in need of the monitor
		return t.monitorWait(r, profile.MonitorEnter, waiting)
	case status&statusInObjectWait != 0 && waiting != 0:
		return t.monitorWait(r, profile.MonitorWait, waiting)
	case status&statusRunnable != 0 && waiting != 0:
		return t.initWait(waiting)
	case status&statusParked != 0:
		// Only decoding tells null, which has a colour under ZGC.
		if blocker := t.objects.decode(r, t.java.parkBlocker.in(fields)); blocker != 0 {
			c := t.objects.classOf(r, blocker)
			wait := blockerWait(c, blocker)
			wait.Class = t.objects.describe(r, blocker)
			// A program's own synchronizer is a lock if it has an owner, and may otherwise be a latch.
			if wait.Kind == profile.Parked && c.extends(ownableSynchronizer) && t.objects.member(r, blocker, "exclusiveOwnerThread") != 0 {
				wait.Kind = profile.LockAcquire
			}
			return wait
		}
	}
	return Wait{}
}

func (t *ThreadReader) monitorWait(r *reader, kind profile.WaitKind, monitor uint64) Wait {
	object := t.objects.root(r, r.get(monitor, t.locks.object), t.locks.objectIsHandle)
	return Wait{Kind: kind, Object: object, Class: t.objects.describe(r, object), Key: monitor}
}

var lockClasses = []string{
	"java/util/concurrent/locks/ReentrantLock$Sync", "java/util/concurrent/locks/ReentrantReadWriteLock$Sync",
	"java/util/concurrent/locks/StampedLock", "java/util/concurrent/Semaphore$Sync",
}

// blockerWait is the wait of a thread that is parked on an object of the given class.
func blockerWait(c *class, blocker uint64) Wait {
	wait := Wait{Kind: profile.Parked, Object: blocker, Class: c.shownName(), Key: blocker}
	if slices.ContainsFunc(lockClasses, c.extends) {
		wait.Kind = profile.LockAcquire
	}
	return wait
}

// describe names an object's class as jstack does, which for a Class says which one it is.
func (o *objects) describe(r *reader, object uint64) string {
	c := o.classOf(r, object)
	if c == nil {
		return ""
	}
	if c.name != "java/lang/Class" {
		return c.shownName()
	}
	mirrored := r.u64(object + r.static(o.vm.structs.field("java_lang_Class::_klass_offset")))
	if mirrored == 0 { // int.class
		return c.shownName()
	}
	return c.shownName() + " for " + o.classAt(r, mirrored).shownName()
}

// Owner is the thread that holds a lock.
type Owner struct {
	ID      int64  // a virtual thread's, and not its carrier's; 0 where WhyNone says why
	Name    string // if the lock leads to it
	Virtual bool   // it is or may be a virtual thread
	Ended   bool
	WhyNone string
	// Unclaimed marks a monitor that is held, and by none of the OS's threads.
	Unclaimed bool
}

var (
	changingHands = Owner{WhyNone: "none: it is changing hands"}
	unclaimed     = Owner{WhyNone: "unknown: no live thread claims it", Unclaimed: true}
)

// Owner finds who holds a lock.
func (t *ThreadReader) Owner(wait Wait, threads []JavaThread) (owner Owner) {
	r := t.vm.reader()
	switch wait.Kind {
	case profile.LockAcquire:
		owner = t.synchronizerOwner(r, wait.Object, threads)
	case profile.ClassInit:
		owner = t.ownerAt(t.initThread(r, wait.Key))
	default:
		owner = t.monitorOwner(r, wait, threads)
	}
	if r.err != nil {
		return Owner{WhyNone: "unknown: the lock moved while it was read"}
	}
	return owner
}

func (t *ThreadReader) monitorOwner(r *reader, wait Wait, threads []JavaThread) Owner {
	const anonymous, deflating = 1, 2
	l := &t.locks
	owner := r.get(wait.Key, l.owner)
	switch {
	case owner == 0 || owner == deflating || owner == ^uint64(0):
		return changingHands
	case owner == anonymous && l.stackLocker.found && r.get(wait.Key, l.stackLocker) != 0:
		owner = r.get(wait.Key, l.stackLocker)
	case owner == anonymous:
		return t.ownerAt(t.lockStackOwner(wait.Object, threads))
	case l.ownerID.found:
		return Owner{ID: int64(owner), Virtual: true}
	}
	for _, thread := range threads {
		if owner == thread.Address || thread.StackLow <= owner && owner < thread.StackBase {
			return t.ownerAt(thread.Address)
		}
	}
	return unclaimed
}

// ownerAt names the Java thread that is current on a JavaThread.
func (t *ThreadReader) ownerAt(address uint64) Owner {
	if address == 0 {
		return unclaimed
	}
	thread, err := t.Read(address, Thread{})
	if err != nil {
		return Owner{WhyNone: "unknown: its thread is starting or ending"}
	}
	return Owner{ID: cmp.Or(thread.Mounted.ID, thread.ID)}
}

func (t *ThreadReader) synchronizerOwner(r *reader, lock uint64, threads []JavaThread) Owner {
	o := t.objects
	c := o.classOf(r, lock)
	if !c.extends(ownableSynchronizer) || c.extends("java/util/concurrent/Semaphore$Sync") {
		return Owner{WhyNone: "unknown: this kind of lock keeps no owner"}
	}
	thread := o.member(r, lock, "exclusiveOwnerThread")
	if thread == 0 && c.extends("java/util/concurrent/locks/ReentrantReadWriteLock$Sync") {
		thread = t.readerOf(r, lock, threads)
		if thread == 0 {
			return Owner{WhyNone: "unknown: no reader was found"}
		}
	}
	if thread == 0 {
		return changingHands
	}
	threadClass := o.classOf(r, thread)
	if !r.require(threadClass.extends("java/lang/Thread")) {
		return Owner{}
	}
	who := t.identity(r, r.bytes(thread, t.java.size, maxThreadBytes), Identity{})
	owner := Owner{ID: who.ID, Name: who.Name, Virtual: threadClass.extends("java/lang/VirtualThread")}
	owner.Ended = !owner.Virtual && r.get(thread, t.java.eetop) == 0
	return owner
}

func addressesOf(threads []JavaThread) []uint64 {
	addresses := make([]uint64, len(threads))
	for i, thread := range threads {
		addresses[i] = thread.Address
	}
	return addresses
}

func (t *ThreadReader) lockStackOwner(object uint64, threads []JavaThread) uint64 {
	const capacity = 8
	l := &t.locks
	last := l.lockStackBase
	last.offset += 8 * (capacity - 1)
	return t.search(object, threads, []field{l.lockStackTop, last}, func(thread []byte) bool {
		// The top is an offset in the JavaThread.
		for slot := l.lockStackBase; slot.offset < l.lockStackTop.in(thread) && slot.offset <= last.offset; slot.offset += 8 {
			if t.objects.isOrBecame(slot.in(thread), object) {
				return true
			}
		}
		return false
	})
}

// search returns the first thread whose fields match. It tries the one that matched this key before, first.
func (t *ThreadReader) search(key uint64, threads []JavaThread, fields []field, matches func([]byte) bool) uint64 {
	var found uint64
	among := func(addresses []uint64) {
		t.vm.readEach(addresses, fields, func(i int, thread []byte) {
			if found == 0 && matches(thread) {
				found = addresses[i]
			}
		})
	}
	among([]uint64{t.lastOwners[key]})
	if found == 0 {
		among(addressesOf(threads))
	}
	if len(t.lastOwners) >= maxRememberedOwners {
		clear(t.lastOwners)
	}
	t.lastOwners[key] = found
	return found
}

const maxRememberedOwners = 4096
