package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/inspect"
)

// StaticSource finds the class that a path such as com.acme.Config.INSTANCE.pool begins with, and returns the way to
// what the path leads to. The class may lack its package, if that leaves no doubt. The note is a warning, or "".
func (vm *VM) StaticSource(path string) (source inspect.Source, note string, err error) {
	steps, err := inspect.SplitSteps(path)
	if err != nil {
		return nil, "", err
	}
	o, err := vm.newObjects()
	if err != nil {
		return nil, "", err
	}
	candidates, used, err := o.classesFor(steps)
	if err != nil {
		return nil, "", err
	}
	c := o.mostLikely(candidates)
	if len(candidates) > 1 {
		note = fmt.Sprintf("%d class loaders have a %s; this is the newest that is in use", len(candidates), c.dotted)
	}
	if !o.isInitialized(c) {
		note = c.dotted + " has not been initialised, so its fields may not have their values yet"
	}
	return vm.source(steps[used:], func(o *objects, r *reader) (uint64, error) {
		again := o.classAt(r, c.address)
		if again == nil || again.name != c.name {
			return 0, fmt.Errorf("%s has been unloaded", c.dotted)
		}
		return o.mirror(r, again), nil
	}), note, nil
}

// classesFor finds the classes that most of the leading steps name, and how many steps that takes.
func (o *objects) classesFor(steps []string) (found []*class, used int, err error) {
	dots := strings.NewReplacer("/", ".", "$", ".")
	prefixes := map[string]int{}
	for i := range steps {
		prefixes[dots.Replace(strings.Join(steps[:i+1], "."))] = i + 1
	}
	r, best := o.vm.reader(), 0
	o.eachClass(r, func(address uint64, name string) {
		// A whole name beats one without its package, and that one beats the bare name of a nested class.
		for rank, form := range []string{name[strings.LastIndexAny(name, "/$")+1:], name[strings.LastIndexByte(name, '/')+1:], name} {
			length := prefixes[dots.Replace(form)]
			score := rank<<16 + length
			if length == 0 || score < best || name[0] == '[' {
				continue
			}
			if score > best {
				found, used, best = nil, length, score
			}
			if c := o.classAt(r, address); c != nil {
				found = append(found, c)
			}
		}
	})
	var names []string
	for _, c := range found {
		names = append(names, c.dotted)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	switch {
	case r.err != nil:
		return nil, 0, fmt.Errorf("list the JVM's classes: %w: try again", r.err)
	case len(names) == 0:
		return nil, 0, fmt.Errorf("%s does not begin with a class that the JVM has loaded: check the spelling; a class is loaded when it is first used",
			inspect.JoinSteps(steps))
	case len(names) > 1:
		return nil, 0, fmt.Errorf("%s could be %s: write the whole name", inspect.JoinSteps(steps[:used]), strings.Join(names[:min(len(names), 10)], " or "))
	}
	return found, used, nil
}

// mostLikely chooses among the classes that several loaders have under one name, which are listed newest first.
func (o *objects) mostLikely(classes []*class) *class {
	return classes[max(0, slices.IndexFunc(classes, o.isInitialized))]
}

func (o *objects) isInitialized(c *class) bool {
	state, done := o.vm.structs.field("InstanceKlass::_init_state"), o.vm.structs.constants["InstanceKlass::fully_initialized"]
	state.size = 1 // the tables do not know its width in every JDK
	return !state.found || int64(o.vm.reader().get(c.address, state)) == done
}

// ThreadSource returns the way to the java.lang.Thread of the platform thread with a Java id.
func (vm *VM) ThreadSource(id int64) inspect.Source {
	return vm.threadSource([]int64{id}, errors.New("the thread has ended"), func(t *ThreadReader, r *reader, _ Thread) uint64 {
		return t.threadObject(r, t.object)
	})
}

// LockSource returns the way to the object of a class that one of some platform threads waits for.
func (vm *VM) LockSource(class string, waiters []int64) inspect.Source {
	return vm.threadSource(waiters, errors.New("no platform thread waits for this lock now"), func(_ *ThreadReader, _ *reader, thread Thread) uint64 {
		if thread.Wait.Class != class {
			return 0
		}
		return thread.Wait.Object
	})
}

// threadSource starts at the first object that pick finds, by way of the threads with some ids.
func (vm *VM) threadSource(ids []int64, none error, pick func(*ThreadReader, *reader, Thread) uint64) inspect.Source {
	return vm.source(nil, func(_ *objects, r *reader) (uint64, error) {
		t, err := vm.NewThreadReader()
		if err != nil {
			return 0, err
		}
		addresses, err := t.Addresses()
		for _, address := range addresses {
			if thread, err := t.Read(address, Thread{}); err == nil && slices.Contains(ids, thread.ID) {
				if object := pick(t, r, thread); object != 0 {
					return object, nil
				}
			}
		}
		return 0, cmp.Or(err, none)
	})
}

// source finds its start anew for each read, and reads again if a collection may have moved objects meanwhile.
func (vm *VM) source(path []string, start func(*objects, *reader) (uint64, error)) inspect.Source {
	const tries, pause = 20, 25 * time.Millisecond
	return func(steps []string, limits inspect.Limits) (node *inspect.Node, err error) {
		o, err := vm.newObjects()
		if err != nil {
			return nil, err
		}
		for range tries {
			before, wasMoving := vm.collections()
			r, heap := vm.reader(), &liveHeap{objects: o}
			var object uint64
			node = nil
			object, err = start(o, r)
			if cmp.Or(err, r.err) == nil {
				node, err = inspect.Read(heap, object, slices.Concat(path, steps), limits)
			}
			err = cmp.Or(err, r.err)
			after, isMoving := vm.collections()
			// A concurrent collector shows only in a failed read.
			if before == after && !wasMoving && !isMoving && !heap.failed && r.err == nil {
				return node, err
			}
			time.Sleep(pause)
		}
		if node != nil {
			node.Warning = "the collector was moving objects during every try, so some values may be wrong"
		}
		return node, err
	}
}

// collections returns how many have begun, and whether one has stopped the JVM now.
func (vm *VM) collections() (begun uint64, active bool) {
	r := vm.reader()
	heap := r.static(vm.structs.field("Universe::_collectedHeap"))
	begun = r.get(heap, vm.structs.field("CollectedHeap::_total_collections"))
	return begun, r.get(heap, vm.structs.field("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")) != 0
}
