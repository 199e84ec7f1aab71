package work

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/profile"
)

const (
	maxWorkers = 128 // whose tasks are timed
	maxQueues  = 8
)

// task is a worker's count of finished tasks, and since when that has not changed.
type task struct {
	done  int64
	since time.Time
}

// readExecutors reads the queues behind the busy workers, and times their tasks.
func (r *Reader) readExecutors(workers []*worker) (queues []profile.Queue, tasks map[int64]task) {
	tasks = map[int64]task{}
	now, met, groups := time.Now(), map[uint64]bool{}, map[string]bool{}
	groupName := profile.ForSiblings(profile.GroupName)
	for i, w := range workers {
		group := groupName(w.Name)
		// A carrier's queue is of virtual threads, which have rows of their own.
		hasQueue := !w.Virtual && w.duty != known.EventLoop && w.Java.Group != profile.CarrierGroup
		if !hasQueue || i >= maxWorkers && (groups[group] || len(groups) >= maxWorkers) {
			continue
		}
		groups[group] = true
		thread := r.fields.Thread(w.Java.Address)
		runnable := thread.Get(known.WorkerOfThread...)
		var executor known.Executor
		if i := slices.IndexFunc(known.Executors, func(e known.Executor) bool { return runnable.Is(e.Class) }); i >= 0 {
			executor = known.Executors[i]
		}
		if done, found := runnable.Int(executor.Done...); found {
			current, seen := r.tasks[w.Java.ID]
			if seen && current.done == done {
				w.Work.For = profile.RoundAge(now.Sub(current.since))
			} else {
				current = task{done, now}
			}
			tasks[w.Java.ID] = current
		}
		queue := runnable.Get(executor.Queue...)
		if queue.Address == 0 {
			queue = thread.Get(known.ForkJoinQueues...)
		}
		if queue.Address != 0 && !met[queue.Address] {
			met[queue.Address] = true
			queues = addQueue(queues, r.measure(group, queue))
		}
	}
	slices.SortStableFunc(queues, func(a, b profile.Queue) int { return cmp.Compare(b.Length, a.Length) })
	return queues[:min(len(queues), maxQueues)], tasks
}

func (r *Reader) measure(group string, queue hotspot.Object) profile.Queue {
	const longest, mostQueues = 1 << 30, 256
	length, found := queue.Int(known.QueueLength...)
	if !found {
		for _, part := range queue.Elements(mostQueues) {
			top, _ := part.Int("top")
			base, _ := part.Int("base")
			length += int64(max(int32(top-base), 0))
		}
	}
	measured := profile.Queue{Group: group, Length: int(min(length, longest))}
	// A scheduled executor's tasks wait for their time, and not for a thread, until the first is due.
	if due, scheduled := queue.Int(known.FirstDue); scheduled {
		late := proc.Monotonic() - time.Duration(due)
		if late < profile.SlowWait || r.process == nil {
			return profile.Queue{}
		}
		measured.Late = profile.RoundAge(late)
	}
	return measured
}

// addQueue adds up the executors whose threads have the same names.
func addQueue(queues []profile.Queue, queue profile.Queue) []profile.Queue {
	i := slices.IndexFunc(queues, func(q profile.Queue) bool { return q.Group == queue.Group })
	switch {
	case queue.Length <= 0:
	case i < 0:
		return append(queues, queue)
	default:
		queues[i].Length, queues[i].Late = queues[i].Length+queue.Length, max(queues[i].Late, queue.Late)
	}
	return queues
}
