package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/holders"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor"
	"jtop/internal/profile"
)

// closeHz finds the line of something rare by CPU samples alone. It is for a JVM that uses little CPU. Where an interrupt
// is dear, as in a virtual machine, it takes 1% of a busy thread's time.
const closeHz = 499

// inquiry watches a JVM for a verdict, and looks closer at whatever grows.
type inquiry struct {
	*monitor.Monitor
	mayAttach bool
	tried     []profile.Event
}

func (q *inquiry) watch(ctx context.Context, m *monitor.Monitor, duration time.Duration) {
	const leastLook = 2 * time.Second
	q.Monitor = m
	_ = m.Start(ctx, profile.Wall, monitor.Rate{}) // without it, the readings of the threads divide the time
	m.TimeRequests()
	walking, stopWalking := context.WithCancel(ctx)
	var walks sync.WaitGroup
	defer walks.Wait()
	defer stopWalking()
	walks.Go(func() { q.walkHeap(walking, duration) })
	for end := duration; stillWatching(ctx, m, end); {
		if time.Since(m.Recording().Start) < duration && q.lookCloser(ctx) {
			end = max(end, (time.Since(m.Recording().Start) + leastLook).Truncate(time.Second))
		}
	}
}

// walkHeap spreads three walks over the watch, which tell steady growth from a burst. A heap on which one takes too
// long, or fails, is judged by its figures.
func (q *inquiry) walkHeap(ctx context.Context, duration time.Duration) {
	const walks, first, spare = 3, 1200 * time.Millisecond, 300 * time.Millisecond
	start, next := q.Recording().Start, first
	for left := time.Duration(walks - 1); left >= 0 && collect.Sleep(ctx, time.Until(start.Add(next))); left-- {
		began := time.Since(start)
		if q.WalkHeap(ctx, holders.Request{Quick: true}) != nil && left < walks-1 {
			return
		}
		last := duration - spare - 3*(time.Since(start)-began)/2
		next = began + (last-began)/max(left, 1)
	}
}

// lookCloser starts each event that the rules want, once. Where one cannot be had, more samples of the kinds that
// only read make up for it.
func (q *inquiry) lookCloser(ctx context.Context) (started bool) {
	recording, before := q.Recording(), len(q.tried)
	for _, event := range verdict.Wanted(recording) {
		if slices.Contains(q.tried, event) || event.Info().Agent && !q.mayAttach {
			continue
		}
		q.tried = append(q.tried, event)
		if q.Start(ctx, event, rateToTell(event, recording)) == nil || event == profile.Exception || event == profile.NativeAlloc {
			continue
		}
		if event == profile.TLAB {
			_ = q.Start(ctx, profile.PageFaults, monitor.Rate{}) // the rules say what they lack
		}
		if usesLittleCPU(recording) {
			_ = q.Start(ctx, profile.CPU, monitor.Rate{Hz: closeHz})
		}
	}
	return len(q.tried) > before
}

// rateToTell gives a slow leak enough samples, and a fast one no more than usual.
func rateToTell(event profile.Event, recording *profile.Recording) monitor.Rate {
	const samplesPerSecond, finest = 500, 64 << 10
	if event != profile.Live {
		return monitor.Rate{Unasked: true}
	}
	allocated := recording.HeapActivity(0, recording.End()).AllocationRate
	return monitor.Rate{Interval: min(max(allocated/samplesPerSecond, finest), event.Info().Interval)}
}

func usesLittleCPU(recording *profile.Recording) bool {
	return !slices.ContainsFunc(recording.Moments, func(moment profile.Moment) bool { return moment.Vitals.Threads.CPU > 100 })
}
