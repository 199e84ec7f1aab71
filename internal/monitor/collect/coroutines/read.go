package coroutines

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

// unknownCaller ends a stack at a continuation that jtop cannot follow.
const unknownCaller profile.Gap = "[unfinished: unknown caller]"

// coroutine is one as a search saw it.
type coroutine struct {
	address uint64
	name    string
	wait    string         // the name of its innermost frame
	calls   []profile.Call // innermost first
	ticket  ticket
	waited  time.Duration // at least, in a queue
	// guards are the mutexes that its frames are about to unlock. A Mutex itself does not know its holder.
	guards []uint64
	heldIn string // the method of the innermost such frame, if the wait is in another
}

func (co *coroutine) queues() bool { return co.wait == known.InMutex || co.wait == known.InSemaphore }

// ticket is a place in the queue of a mutex or a semaphore, which no later waiter gets.
type ticket struct {
	mutex         uint64 // 0 for a semaphore
	queue         uint64 // the address of the segment
	segment, cell int64
}

func ticketOf(suspension hotspot.Object) ticket {
	const cellBits = 1<<29 - 1
	k := &known.Coroutine
	state := suspension.Get(k.State...)
	cell, _ := suspension.Int(k.Cell...)
	segment, _ := state.Int(k.Segment...)
	t := ticket{mutex: state.Get(k.Waiters...).Element(int(cell & cellBits)).Get(k.Mutex).Address, segment: segment, cell: cell & cellBits}
	if t.mutex == 0 { // a mutex is older than its segments, and moves less
		t.queue = state.Address
	}
	return t
}

// read gives nil for a wait that is over.
func (s *search) read(o hotspot.Object) *coroutine {
	k := &known.Coroutine
	co, state := &coroutine{address: o.Address}, o.Get(k.State...)
	switch {
	case o.Is(k.Scopes...) && state.Is(k.Running...):
		co.wait = known.InScope
	case o.Is(k.Suspensions...) && state.Is(k.Pending...):
		co.wait = waitOf(state)
	default:
		return nil
	}
	if co.wait == known.InSemaphore {
		co.ticket = ticketOf(o)
	}
	if co.ticket.mutex != 0 {
		co.wait = known.InMutex
	}
	co.name = nameIn(o.Get(k.Context))
	co.calls = []profile.Call{{Method: profile.Method{Name: co.wait, Origin: profile.Java}}}
	s.unwind(co, o.Get(k.Innermost...))
	return co
}

func waitOf(state hotspot.Object) string {
	for _, wait := range known.CoroutineWaits {
		if state.Get(wait.Path).Is(wait.Class) {
			return wait.Frame
		}
	}
	return known.InCallback
}

func nameIn(context hotspot.Object) string {
	const mostElements = 32
	k := &known.Coroutine
	for i := 0; i < mostElements && context.Address != 0; i, context = i+1, context.Get(k.Rest) {
		if element := context.Get(k.Element, ""); element.Is(k.Named) {
			return secret.Name(element.Get(k.Name).Text())
		}
	}
	return ""
}

// unwind follows the callers up to the coroutine's job.
func (s *search) unwind(co *coroutine, at hotspot.Object) {
	const deepest = 256
	k := &known.Coroutine
	taken := map[uint64]int{} // of each pipeline's callers
	for range deepest {
		caller := at.Get(k.Caller...)
		switch {
		case at.Is(k.Frame):
			s.addFrame(co, at)
		case at.Is(k.Scopes...):
			s.passed[at.Address] = true
		case at.Is(k.Dispatched):
			caller = at.Get(k.Undispatched)
		case at.Is(known.Pipeline.Class):
			last, _ := at.Int(known.Pipeline.Last)
			caller = at.Get(known.Pipeline.Callers).Element(int(last) - taken[at.Address])
			taken[at.Address]++
		}
		if caller.Address == 0 {
			if at.Get(k.State...).Address == 0 { // a job has one
				co.calls = append(co.calls, profile.Call{Method: unknownCaller.Method()})
			}
			return
		}
		at = caller
	}
	co.calls = append(co.calls, profile.Call{Method: profile.TooDeep.Method()})
}

type frameKey struct {
	class string
	label int64
}

// frame is a suspension point.
type frame struct {
	profile.Call
	guards []string // the fields in which withLock keeps its mutex there
}

func (s *search) addFrame(co *coroutine, o hotspot.Object) {
	const mostFrames = 1 << 15
	label, _ := o.Int(known.Coroutine.Label)
	key := frameKey{o.ClassName(), label}
	if len(s.frames) >= mostFrames {
		clear(s.frames)
	}
	if s.frames[key] == nil {
		s.frames[key] = s.describe(o, int(label)-1)
	}
	co.calls = append(co.calls, s.frames[key].Call)
	for _, field := range s.frames[key].guards {
		if mutex := o.Get(field).Address; mutex != 0 && mutex != co.ticket.mutex {
			if len(co.guards) == 0 && len(co.calls) > 2 {
				co.heldIn = s.frames[key].Name
			}
			co.guards = append(co.guards, mutex)
		}
	}
}

// describe reads the annotation's class, method, file and lines, and each local's point, name and field.
func (s *search) describe(o hotspot.Object, point int) *frame {
	a, _ := o.Annotation(known.Coroutine.Metadata)
	class, method, file := cmp.Or(at(a.Texts["c"], 0), o.ClassName()), cmp.Or(at(a.Texts["m"], 0), "invokeSuspend"), at(a.Texts["f"], 0)
	f := &frame{Call: profile.Call{
		Method: profile.Method{Name: class + "." + method, File: file, Origin: profile.Java}, Line: max(at(a.Numbers["l"], point), 0),
	}}
	// The annotation numbers inlined lines as if its method were the class's only one, so the source map does not fit them.
	class = strings.ReplaceAll(class, ".", "/")
	if inSource := s.sources.Lines(class, file); inSource != nil && inSource(f.Line) != f.Line {
		f.Line = s.sources.LineOfStore(class, method, known.Coroutine.Label, int8(min(point+1, math.MaxInt8)))
	}
	for i, name := range a.Texts["n"] {
		field := at(a.Texts["s"], i)
		if strings.HasPrefix(name, known.Coroutine.Guard) && int(at(a.Numbers["i"], i)) == point && field != "" && !slices.Contains(f.guards, field) {
			f.guards = append(f.guards, field)
		}
	}
	return f
}

func at[T any](list []T, index int) (element T) {
	if index < 0 || index >= len(list) {
		return element
	}
	return list[index]
}
