package requests

import (
	"cmp"
	"context"
	"slices"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
)

// looker reads what threads are doing while they wait.
type looker struct {
	walker      *stacks.Walker
	fields      *hotspot.FieldReader
	threads     *hotspot.ThreadReader
	finder      *hotspot.VirtualFinder
	virtual     *hotspot.VirtualReader // nil until a virtual thread serves a request
	setsFound   time.Duration
	application *profile.Application
	helpers     map[uint64]bool // the JavaThreads that requests have lately waited for
	situations  map[situation]profile.TimeKind
}

type situation struct {
	stack *stacks.Stack
	state profile.State
}

// sight is a look at one thread, with what its frames refer to.
type sight struct {
	stacks.Look
	kind profile.TimeKind // "" if the thread could not be read
}

// sightOfHelper returns the latest thread that a request has woken which is in the application's code.
func (l *looker) sightOfHelper(q *request, helps func(worker) bool) (worker, sight) {
	for _, h := range slices.Backward(q.helpers) {
		if !helps(h.worker) {
			continue
		}
		if seen := l.sightOf(h.worker); l.inTask(seen.Stack) && (q.async || waits.DutyOf(seen.Stack.Calls) != known.Request) {
			return h.worker, seen
		}
	}
	return worker{}, sight{}
}

// sightsOf returns what a request's own thread does, and the same again or what the helper does that it waits for.
func (l *looker) sightsOf(q *request, helps func(worker) bool) (own, seen sight) {
	if q.async {
		if h, helping := l.sightOfHelper(q, helps); helping.kind != "" {
			q.handOver(h.Runner)
			return helping, helping
		}
		if q.left != 0 {
			return sight{}, sight{}
		}
	}
	own = l.sightOf(q.main)
	isIdle := own.Stack != nil && !l.inTask(own.Stack) && (q.async || own.kind == profile.AtFuture && waits.DutyOf(own.Stack.Calls) != known.Request)
	if isIdle {
		return sight{}, sight{}
	}
	if own.kind == profile.AtFuture {
		if h, helping := l.sightOfHelper(q, helps); helping.kind != "" {
			l.helpers[h.javaThread] = true
			return own, helping
		}
	}
	return own, own
}

// lookAt notes where a request is, with the statement that it waits for and its trace.
func (l *looker) lookAt(q *request, helps func(worker) bool) {
	const innermost, traced = 200, 30 * time.Millisecond
	own, seen := l.sightsOf(q, helps)
	if seen.kind == "" {
		return
	}
	found, trace := look{at: seen.At, kind: seen.kind, stack: seen.Stack}, q.trace
	var line work.Line
	calm := l.fields.Attempt(func() {
		if found.isCall() {
			found.statement = work.StatementAmong(l.fields.Among(seen.Pointers[:min(len(seen.Pointers), innermost)]))
		}
		if q.fd < 0 && !q.line.Found() && own.Stack != nil && waits.DutyOf(own.Stack.Calls) == known.Request {
			line = work.LineOf(first(l.fields.Among(own.Pointers), known.RequestLine.Classes...))
		}
		if trace == "" && own.Stack != nil && seen.At-q.began >= traced && q.traceLooks < 2 {
			q.traceLooks++
			trace = work.TraceOf(l.threadOf(q.main, own))
		}
	})
	if calm {
		q.trace, q.line = trace, cmp.Or(q.line, line)
		q.see(found)
	}
	if seen.Stack != nil {
		q.confirmed = seen.At
	}
}

func first(objects []hotspot.Object, classes ...string) hotspot.Object {
	if i := slices.IndexFunc(objects, func(o hotspot.Object) bool { return o.Is(classes...) }); i >= 0 {
		return objects[i]
	}
	return hotspot.Object{}
}

func (l *looker) threadOf(w worker, seen sight) hotspot.Object {
	if w.Virtual == 0 {
		return l.fields.Thread(w.javaThread)
	}
	return first(l.fields.Among(seen.Pointers), "java.lang.VirtualThread")
}

func (l *looker) inTask(stack *stacks.Stack) bool {
	return stack != nil && slices.ContainsFunc(stack.Calls, func(call profile.Call) bool { return l.application.Owns(call.Method) })
}

func (l *looker) sightOf(w worker) sight {
	if w.Virtual != 0 {
		return l.sightOfVirtual(w)
	}
	return l.sightOfPlatform(w.javaThread)
}

func (l *looker) sightOfPlatform(javaThread uint64) sight {
	if javaThread == 0 {
		return sight{}
	}
	if l.threads.Place(javaThread) == hotspot.Executing {
		return sight{stacks.Look{At: proc.Monotonic()}, profile.OnCPU}
	}
	seen := sight{Look: l.walker.LookAtBlocked(javaThread), kind: profile.OnCPU}
	if seen.Stack == nil {
		return seen
	}
	thread, err := l.threads.Read(javaThread, hotspot.Thread{})
	if err != nil {
		return sight{}
	}
	return l.classify(seen, waiting.StateOf(thread.Status, thread.Wait))
}

func (l *looker) sightOfVirtual(w worker) (seen sight) {
	if l.virtual == nil {
		l.virtual, _ = l.finder.Find() // without it, the calls alone divide the time
	}
	if l.virtual == nil {
		return seen
	}
	met := false
	l.virtual.Find([]hotspot.VirtualRef{{ID: w.Virtual}}, 0, func(thread *hotspot.VirtualThread) bool {
		met, seen.At = true, proc.Monotonic()
		switch state := waiting.StateOf(thread.Status, thread.Wait); {
		case thread.Mounted:
			seen.kind = profile.OnCPU
		case state == profile.Idle:
			seen.kind = profile.InRunQueue
		default:
			seen.Stack = l.walker.OfUnmounted(thread)
			if seen.Stack != nil {
				seen.Pointers, _ = l.walker.PointersOfUnmounted(thread)
				seen = l.classify(seen, state)
			}
		}
		return true
	})
	if now := proc.Monotonic(); !met && now-l.setsFound > time.Second {
		const few = 16
		l.setsFound = now
		l.virtual.Sample(context.Background(), few, 0, func(*hotspot.VirtualThread) bool { return true })
	}
	if seen.kind == profile.OnCPU {
		return l.sightOfPinned(w, seen)
	}
	return seen
}

// sightOfPinned serves a virtual thread that waits on the carrier on which it last used a socket.
func (l *looker) sightOfPinned(w worker, mounted sight) sight {
	carries := func() bool {
		carrier, err := l.threads.Read(w.javaThread, hotspot.Thread{})
		return err == nil && carrier.Mounted.ID == w.Virtual
	}
	if l.threads.Place(w.javaThread) == hotspot.Executing || !carries() {
		return mounted
	}
	if pinned := l.sightOfPlatform(w.javaThread); pinned.Stack != nil && pinned.kind != profile.InNative && carries() {
		return pinned
	}
	return mounted
}

func (l *looker) classify(seen sight, state profile.State) sight {
	const most = 4096
	key := situation{seen.Stack, state}
	if l.situations[key] == "" {
		if len(l.situations) >= most {
			clear(l.situations)
		}
		l.situations[key] = waits.KindOf(waits.ReasonOf(l.application, seen.Stack.Calls, state, true), seen.Stack.Calls)
	}
	seen.kind = l.situations[key]
	// A thread that has stopped for the JVM stands in the middle of its Java code.
	if innermost := seen.Stack.Calls[0]; state == profile.Idle && innermost.Origin == profile.Java && innermost.Tier != profile.JNI {
		seen.kind, seen.Stack = profile.OnCPU, nil
	}
	return seen
}
