package requests

import (
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/profile"
)

// seenInThreads lists the requests in a reading of the threads that began before they could be timed.
func (w *window) seenInThreads(timed []Request) (requests []Request) {
	threads, at := w.ThreadReport, w.to
	if w.report.To == 0 {
		at = time.Duration(w.second) * time.Second
	}
	if w.second < w.End() {
		threads, _ = w.ThreadsAt(w.second)
	}
	if threads == nil {
		return nil
	}
	// A report that has lost its oldest part still has the requests that began there.
	kept := map[string]bool{}
	for _, q := range timed {
		kept[q.Endpoint] = kept[q.Endpoint] || q.Began < w.report.From
	}
	for i := range threads.Threads {
		t := &threads.Threads[i]
		age := max(t.Work.For, t.Stall.For)
		isOlder := w.report.To == 0 || t.Stall.Longer || age > at-w.report.From
		name := t.Work.Endpoint
		if name == "" && t.IsWorker() && t.Stall.On != profile.OnNothing && t.Stall.For >= profile.StuckWait {
			name = w.Application.FirstMethod(threads.StackOf(t))
		}
		if name == "" || !isOlder || kept[name] {
			continue
		}
		wait := w.partAt(threads.StackOf(t))
		wait.Kind, wait.Peer, wait.Statement = waits.KindOf(t.Stall.On, wait.Stack), t.Stall.Peer, t.Work.Statement
		wait.Spent, wait.From, wait.To = t.Stall.For, age-t.Stall.For, age
		requests = append(requests, Request{Endpoint: name, Task: t.Work.Endpoint == "", Duration: age, Began: at - age, Parts: []Part{wait}})
	}
	return requests
}
