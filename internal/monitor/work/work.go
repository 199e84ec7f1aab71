// Package work reads from the JVM's objects what threads of either kind are working on: for how long, with which
// connection, for which child process, and with how many tasks queued behind them. Package known has the paths.
package work

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// Frames returns what a sleeping thread's frames may refer to. It is false if the thread has moved on.
type Frames func() (pointers []hotspot.Pointer, asleep bool)

// Reader is not safe for concurrent use.
type Reader struct {
	process   *proc.Process
	vm        *hotspot.VM
	guards    Guards
	fields    *hotspot.FieldReader // nil until the JVM has started
	tasks     map[int64]task       // by the workers' Java ids
	turn      int
	endpoints Endpoints
	framesOf  func(row int) Frames // of the report that is being described
}

// New returns a reader of one JVM. A core file has no process, and so neither children nor a clock.
func New(process *proc.Process, vm *hotspot.VM, guards Guards) *Reader {
	return &Reader{process: process, vm: vm, guards: guards}
}

// worker is a row of threads that have something to do.
type worker struct {
	*profile.ThreadInfo
	*place
	objects []hotspot.Object
	read    bool // its objects are known
}

// place is what a stack says of all its threads.
type place struct {
	stack []profile.Call
	duty  known.Duty
	own   bool // its site is the application's

	studied                    bool
	pool                       *known.Pool
	awaitsChild, callsDatabase bool
}

func placeOf(stack []profile.Call, application *profile.Application) *place {
	site, _ := application.Site(stack)
	return &place{stack: stack, duty: waits.DutyOf(stack), own: application.Owns(site.Method)}
}

// study is for a place that has a worker, as few have.
func (p *place) study() {
	if !p.studied {
		p.studied, p.pool, p.awaitsChild, p.callsDatabase = true, waits.PoolOf(p.stack), waits.AwaitsChild(p.stack), waits.CallsDatabase(p.stack)
	}
}

// Describe fills in the work of a report's rows, and returns the queues that are not empty.
func (r *Reader) Describe(report *profile.ThreadReport, application *profile.Application, framesOf func(row int) Frames) (queues []profile.Queue) {
	const attempts = 2
	r.framesOf = framesOf
	workers := workersOf(report, application)
	if len(workers) == 0 {
		r.tasks = nil
		return nil
	}
	defer r.readGuards(workers, report, application)
	if r.fields == nil {
		fields, err := r.vm.NewFieldReader()
		if err != nil {
			return nil // the report says why threads have no Java side
		}
		r.fields = fields
	}
	for range attempts {
		var tasks map[int64]task
		calm := r.fields.Attempt(func() {
			queues, tasks = r.readExecutors(workers)
			r.readPools(workers, application)
			r.readTransactions(workers, application)
			r.readChildren(workers)
			r.readRequests(workers)
		})
		if calm {
			r.tasks = tasks
			return queues
		}
		for _, w := range workers {
			w.Work, w.objects, w.read = profile.Work{}, nil, false
		}
	}
	return nil
}

func workersOf(report *profile.ThreadReport, application *profile.Application) (workers []*worker) {
	places := make([]*place, len(report.Stacks)+1)
	for i := range report.Threads {
		t := &report.Threads[i]
		if t.Role != profile.AppThread || t.Java == nil || t.IsCoroutine() {
			continue
		}
		if places[t.Stack] == nil {
			places[t.Stack] = placeOf(report.StackOf(t), application)
		}
		// A task that waits for work of its own still keeps its executor's thread.
		if p := places[t.Stack]; t.Stall.On != profile.OnNothing || p.duty == known.Task && p.own && !t.Virtual {
			p.study()
			workers = append(workers, &worker{ThreadInfo: t, place: p})
		}
	}
	return workers
}

// objectsOf reads the worker's frames when they are first needed.
func (r *Reader) objectsOf(w *worker) []hotspot.Object {
	if w.read || w.Sampled {
		return w.objects
	}
	if frames := r.framesOf(w.TID); frames != nil {
		var pointers []hotspot.Pointer
		pointers, w.read = frames()
		w.objects = r.fields.Among(pointers)
	}
	return w.objects
}

// find returns the innermost object of some classes in a worker's frames.
func (r *Reader) find(w *worker, classes ...string) hotspot.Object {
	objects := r.objectsOf(w)
	if i := slices.IndexFunc(objects, func(o hotspot.Object) bool { return o.Is(classes...) }); i >= 0 {
		return objects[i]
	}
	return hotspot.Object{}
}

// readRequests names and times the requests that wait. Of many, it takes some in turn.
func (r *Reader) readRequests(workers []*worker) {
	const most = 24
	serving := slices.DeleteFunc(slices.Clone(workers), func(w *worker) bool { return w.duty != known.Request || w.Sampled })
	for range min(len(serving), most) {
		r.turn++
		w := serving[r.turn%len(serving)]
		w.Work.For = cmp.Or(r.ageOfRequest(w), w.Work.For)
		if line := LineOf(r.find(w, known.RequestLine.Classes...)); line.Found() {
			w.Work.Endpoint = r.endpoints.Name(line)
		}
		if w.Stall.On == profile.OnSocket {
			w.Work.Statement = StatementAmong(r.objectsOf(w))
		}
	}
}

func (r *Reader) ageOfRequest(w *worker) time.Duration {
	const oldest = 30 * 24 * time.Hour
	if r.process == nil {
		return 0
	}
	for _, clock := range known.RequestClocks {
		request := r.find(w, clock.Class)
		var age time.Duration
		if nanos, found := request.Int(clock.Nanos...); found && nanos != -1 {
			age = proc.Monotonic() - time.Duration(nanos)
		} else if millis, found := request.Int(clock.Millis...); found && millis > 0 {
			age = time.Since(time.UnixMilli(millis))
		}
		if age > 0 && age < oldest {
			return profile.RoundAge(age)
		}
	}
	return 0
}

// readChildren names the child processes that threads wait for.
func (r *Reader) readChildren(workers []*worker) {
	left := 16
	for _, w := range workers {
		if left == 0 || r.process == nil || !w.awaitsChild {
			continue
		}
		left--
		if pid, found := r.find(w, known.ChildProcess...).Int("pid"); found && pid > 0 { // it has none while it starts
			child := r.process.Child(int(pid))
			w.Stall.Peer, w.Work.ChildWrites = child.String(), child.WritesToFullPipe
		}
	}
}
