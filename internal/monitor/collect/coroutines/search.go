package coroutines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/holders"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
)

// maxCoroutines bounds those that one search reads.
const maxCoroutines = 50_000

// search is the work on one result.
type search struct {
	*Collector
	heap    *hotspot.LiveHeap
	sources *hotspot.SourceMaps
	found   []*coroutine
	passed  map[uint64]bool // the scopes that are in the middle of some stack
	unread  int
	moved   bool
}

// Search walks the heap, and keeps what it finds for Extend. It only reads the JVM.
func (c *Collector) Search(ctx context.Context) error {
	return c.searching.Do(ctx, func() error {
		const attempts = 3
		s, err := c.walk(ctx)
		for i := 1; i < attempts && (errors.Is(err, holders.ErrMoved) || err == nil && s.moved && i == 1); i++ {
			s, err = c.walk(ctx)
		}
		if err != nil {
			return err
		}
		s.found = slices.DeleteFunc(s.found, func(co *coroutine) bool { return co.wait == known.InScope && s.passed[co.address] })
		s.timeWaits(ctx)
		c.latest.Store(&result{rows: c.numbers.give(group(s.found)), at: time.Now(), caveat: s.caveat()})
		return nil
	})
}

func (c *Collector) walk(ctx context.Context) (*search, error) {
	usage, err := c.env.VM.Heap()
	if err != nil {
		return nil, err
	}
	heap, err := c.env.VM.NewLiveHeap(func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	if len(c.frames) == 0 && !heap.HasLoaded(strings.ReplaceAll(known.Coroutine.Package, ".", "/")+"/Job") {
		return nil, ErrNotLoaded
	}
	s := &search{Collector: c, heap: heap, sources: c.env.VM.NewSourceMaps(), passed: map[uint64]bool{}}
	before := heap.Collections()
	_, err = holders.Walk(ctx, heap, holders.Options{
		Capacity: max(usage.Max, usage.Committed), Room: (&proc.Process{PID: os.Getpid()}).Cgroup().Room() / 2,
		Wanted: func(t *holders.Type) bool {
			return slices.Contains(known.Coroutine.Suspensions, t.Name) || slices.Contains(known.Coroutine.Scopes, t.Name)
		},
		Found: s.meet,
	})
	s.moved = heap.Collections() != before
	return s, err
}

func (s *search) meet(o holders.Object) {
	var co *coroutine
	if len(s.found) >= maxCoroutines || !s.heap.Inspect(o.Address, func(o hotspot.Object) { co = s.read(o) }) {
		s.unread++
	} else if co != nil {
		s.found = append(s.found, co)
	}
}

// timeWaits looks again at those in a queue, since searches are too far apart to tell a second from a millisecond.
func (s *search) timeWaits(ctx context.Context) {
	queued := slices.DeleteFunc(slices.Clone(s.found), func(co *coroutine) bool { return !co.queues() })
	now, before := time.Now(), s.since
	s.since = map[ticket]time.Time{}
	if len(queued) == 0 || !collect.Sleep(ctx, profile.SlowWait) {
		return
	}
	for _, co := range queued {
		since, seen := before[co.ticket]
		if !seen {
			since = now
		}
		var still bool
		if s.heap.Inspect(co.address, func(o hotspot.Object) { still = ticketOf(o) == co.ticket }) && still {
			co.waited = profile.SlowWait
		}
		co.waited += now.Sub(since)
		s.since[co.ticket] = since
	}
}

func (s *search) caveat() string {
	switch {
	case len(s.found) >= maxCoroutines:
		return fmt.Sprintf("only the first %d coroutines were read, of up to %d", len(s.found), len(s.found)+s.unread)
	case s.moved || s.unread > 0:
		return "a collection came during the search for coroutines, so their counts may be off"
	}
	return ""
}
