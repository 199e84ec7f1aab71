package requests

import (
	"time"

	"jtop/internal/analysis/waits"
)

// seenInThreads lists the requests in a reading of the threads that began before they could be timed.
func (w *window) seenInThreads() (requests []Request) {
	threads, at := w.ThreadReport, w.to
	if w.to < w.report.To {
		threads, _ = w.ThreadsAt(int(w.to / time.Second))
	} else if w.report.To == 0 {
		at = time.Duration(w.End()) * time.Second
	}
	if threads == nil {
		return nil
	}
	for i := range threads.Threads {
		t := &threads.Threads[i]
		age := max(t.Work.For, t.Stall.For)
		isOlder := w.report.To == 0 || t.Stall.Longer || age > at-w.report.From
		if t.Work.Endpoint == "" || !isOlder {
			continue
		}
		stack := threads.StackOf(t)
		site, _ := w.Application.Where(stack)
		wait := Part{
			Kind: waits.KindOf(t.Stall.On, stack), Site: site.Spelled(), Spent: t.Stall.For, Peer: t.Stall.Peer, Statement: t.Work.Statement,
			Call: site, Stack: stack, From: age - t.Stall.For, To: age,
		}
		requests = append(requests, Request{Endpoint: t.Work.Endpoint, Duration: age, Began: at - age, Parts: []Part{wait}})
	}
	return requests
}
