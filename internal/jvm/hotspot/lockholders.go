package hotspot

import (
	"cmp"
	"time"

	"jtop/internal/profile"
)

// readerOf returns the java.lang.Thread of one thread that holds a read lock, or 0. The lock remembers its first
// reader, and each of the others counts in a ThreadLocal.
func (t *ThreadReader) readerOf(r *reader, lock uint64, threads []JavaThread) uint64 {
	const mostThreads, mostLocals = 1024, 256
	o := t.objects
	if first := o.member(r, lock, "firstReader"); first != 0 || r.get(lock, o.fieldOf(r, o.classOf(r, lock), "state"))>>16 == 0 {
		return first
	}
	holds := o.member(r, lock, "readHolds")
	for _, thread := range threads[:min(len(threads), mostThreads)] {
		each := t.vm.reader()
		object := o.root(each, each.get(thread.Address, t.object), t.object.typeName == "OopHandle")
		locals := o.member(each, object, "threadLocals")
		if locals == 0 {
			continue
		}
		for _, entry := range o.elements(each, o.member(each, locals, "table"), mostLocals) {
			if entry == 0 || o.member(each, entry, "referent") != holds {
				continue
			}
			if counter := o.member(each, entry, "value"); each.get(counter, o.fieldOf(each, o.classOf(each, counter), "count")) > 0 {
				return object
			}
		}
	}
	return 0
}

// initializers are the classes whose static initializers were under way at the last search.
type initializers struct {
	classes  []*class
	nextScan time.Time
}

// initWait serves a thread that Java calls RUNNABLE while it waits on a class's hidden lock, which is an int[].
func (t *ThreadReader) initWait(monitor uint64) Wait {
	r := t.vm.reader()
	wait := t.monitorWait(r, profile.ClassInit, monitor)
	c := t.classAwaited(wait.Object)
	if r.err != nil || c == nil {
		return Wait{}
	}
	return Wait{Kind: profile.ClassInit, Object: wait.Object, Class: c.dotted, Key: c.address}
}

// classAwaited searches all classes, so it does that seldom. A JVM that starts has many such waits, all brief.
func (t *ThreadReader) classAwaited(lock uint64) *class {
	const rest = 50
	find := func() *class {
		for _, c := range t.initializers.classes {
			if r := t.vm.reader(); t.initThread(r, c.address) != 0 && t.initLockOf(r, c) == lock {
				return c
			}
		}
		return nil
	}
	began := time.Now()
	if c := find(); c != nil || began.Before(t.initializers.nextScan) {
		return c
	}
	bulk := &reader{memory: newPageCache(t.vm.memory)}
	t.initializers.classes = nil
	t.objects.eachClass(bulk, func(address uint64, name string) {
		if name != "" && name[0] != '[' && t.initThread(bulk, address) != 0 {
			if c := t.objects.classAt(t.vm.reader(), address); c != nil {
				t.initializers.classes = append(t.initializers.classes, c)
			}
		}
	})
	t.initializers.nextScan = time.Now().Add(min(rest*time.Since(began), 2*time.Second))
	return find()
}

// initThread returns the JavaThread that is initialising a class, or 0.
func (t *ThreadReader) initThread(r *reader, class uint64) uint64 {
	s := t.vm.structs
	state := s.field("InstanceKlass::_init_state")
	state.size = 1 // the tables do not know its width in every JDK
	if int64(r.get(class, state)) != s.constants["InstanceKlass::being_initialized"] {
		return 0
	}
	return r.get(class, s.field("InstanceKlass::_init_thread"))
}

func (t *ThreadReader) initLockOf(r *reader, c *class) uint64 {
	o := t.objects
	mirror := o.mirror(r, c)
	of := func(name string) field { return o.fieldOf(r, o.classOf(r, mirror), name) }
	return o.reference(r, mirror, cmp.Or(of("<init_lock>"), of("init_lock"), of("componentType")))
}
