package requests

import (
	"maps"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

// maxWorkers bounds the polling. Of more, every second or third one is taken, and counts for the others.
const maxWorkers = 16

// tasks times what executors run, by polling each worker's count of finished tasks. That needs no BPF.
type tasks struct {
	workers  map[uint64]*taskWorker // by JavaThread
	finished []*request
}

type taskWorker struct {
	worker
	weight   int
	chosen   time.Duration
	polled   time.Duration
	done     int64
	current  *request // nil between tasks
	sawBegin bool

	epoch   int
	record  hotspot.Object
	counter []string
}

// choose takes the application's workers that have lately had something to do.
func (t *tasks) choose(candidates []worker, now time.Duration) {
	const idle = 10 * time.Second
	stride := (len(candidates) + maxWorkers - 1) / maxWorkers
	for i := 0; i < len(candidates); i += stride {
		if t.workers[candidates[i].javaThread] == nil && len(t.workers) < maxWorkers {
			t.workers[candidates[i].javaThread] = &taskWorker{worker: candidates[i], epoch: -1}
		}
	}
	for _, candidate := range candidates {
		if w := t.workers[candidate.javaThread]; w != nil {
			w.chosen = now
		}
	}
	maps.DeleteFunc(t.workers, func(_ uint64, w *taskWorker) bool { return now-w.chosen > idle })
	for _, w := range t.workers {
		w.weight = max((len(candidates)+len(t.workers)/2)/len(t.workers), 1)
	}
}

// find looks up the executor's own record of the worker.
func (w *taskWorker) find(fields *hotspot.FieldReader) {
	w.epoch, w.record, w.counter = fields.Epoch(), fields.Thread(w.javaThread).Get(known.WorkerOfThread...), nil
	for _, executor := range known.Executors {
		if w.record.Is(executor.Class) {
			w.counter = executor.Done
		}
	}
}

func (t *tasks) poll(fields *hotspot.FieldReader, now time.Duration) {
	type progress struct {
		*taskWorker
		done, locked int64 // a worker locks itself while it runs a task
	}
	if len(t.workers) == 0 {
		return
	}
	read := make([]progress, 0, len(t.workers))
	calm := fields.Attempt(func() {
		for _, w := range t.workers {
			if w.epoch != fields.Epoch() {
				w.find(fields)
			}
			locked, _ := w.record.Int("state")
			if done, found := w.record.Int(w.counter...); found {
				read = append(read, progress{w, done, locked})
			}
		}
	})
	for _, p := range read {
		if calm {
			t.advance(p.taskWorker, p.done, p.locked == 1, now)
		}
	}
}

// advance puts a task's beginning and end halfway between two polls. One that a single poll met is too short to time.
func (t *tasks) advance(w *taskWorker, done int64, running bool, now time.Duration) {
	between := w.polled + (now-w.polled)/2
	if q := w.current; q != nil && (done != w.done || !running) {
		if w.sawBegin && w.polled > q.read && done-w.done <= 1 {
			q.settle(between, between-q.accounted, false, nil)
			q.answered = between
			t.finished = append(t.finished, q)
		}
		w.current = nil
	}
	if w.current == nil && running {
		w.sawBegin = w.polled != 0
		if !w.sawBegin {
			between = now
		}
		w.current = &request{fd: -1, weight: w.weight, began: between, read: now, accounted: between, main: w.worker}
	}
	w.done, w.polled = done, now
}

func (t *tasks) due(now time.Duration) (due []*request) {
	for _, w := range t.workers {
		if w.current != nil && w.current.nextLook <= now {
			due = append(due, w.current)
		}
	}
	return due
}

// busyWorkers lists the executors' threads that work, apart from those whose requests the sockets time.
func (c *Collector) busyWorkers(report *profile.ThreadReport) (busy []worker) {
	const someCPU = 2
	var addresses []uint64
	for i := 0; i < len(report.Threads) && len(addresses) < 16*maxWorkers; i++ {
		t := &report.Threads[i]
		works := t.CPU() >= someCPU || t.Stall.On != profile.OnNothing && t.Stall.For < time.Minute && t.Work.For < time.Minute
		if works && t.Role == profile.AppThread && t.Java != nil && !t.Virtual && !c.readers[profile.GroupName(t.Name)] {
			addresses = append(addresses, t.Java.Address)
		}
	}
	c.fields.Attempt(func() {
		for _, thread := range c.looker.threads.Locate(addresses) {
			w := taskWorker{worker: worker{stacks.Runner{TID: thread.InnerTID}, thread.Address}}
			w.find(c.fields)
			if w.counter != nil {
				busy = append(busy, w.worker)
			}
		}
	})
	return busy
}
