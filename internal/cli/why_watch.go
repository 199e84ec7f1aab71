package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/profile"
	"jtop/internal/text"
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

func watchForVerdict(cmd *cobra.Command, target *targetFlags, length string) (*profile.Recording, error) {
	duration, err := text.ParseDuration(length)
	if err != nil {
		return nil, fmt.Errorf("-d: %w", err)
	}
	target.virtual, target.virtualTime = virtual.Thorough, true
	m, err := target.open(monitor.AttachOnDemand)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if target.attach {
		warnOfAttach(cmd, m)
	}
	watch := &inquiry{Monitor: m, mayAttach: target.attach}
	m.Run()
	if isTerminal(os.Stderr) {
		notef(cmd, "watching %s for %v", m.Recording().Target.Name, duration)
	}
	// On an overloaded machine it takes a while to start an event, and to read a second at its end.
	const lateness, leastLook = 5 * time.Second, 2 * time.Second
	ctx, cancel := context.WithDeadline(cmd.Context(), m.Recording().Start.Add(duration+lateness))
	defer cancel()
	if err := m.Start(ctx, profile.CPU, monitor.Rate{}); err != nil {
		notef(cmd, "going on without CPU samples: %v", err)
	}
	_ = m.Start(ctx, profile.Wall, monitor.Rate{}) // without it, the readings of the threads divide the time
	m.TimeRequests()
	for end := duration; stillRunning(ctx, m, time.Second/5) && !hasRead(m.Recording(), end); {
		if time.Since(m.Recording().Start) < duration && watch.lookCloser(ctx) {
			end = max(end, (time.Since(m.Recording().Start) + leastLook).Truncate(time.Second))
		}
	}
	events := m.Recording().Status.Events
	m.StopAll()
	recording := m.Recording()
	recording.Status.Events = events
	return recording, nil
}

// hasRead reports whether the seconds up to a time have their figures.
func hasRead(recording *profile.Recording, duration time.Duration) bool {
	last := int((duration - 1) / time.Second)
	return slices.ContainsFunc(recording.Between(last, recording.End()), func(moment profile.Moment) bool {
		return moment.Vitals.Threads.Total > 0 && moment.Vitals.Heap.RSS > 0 && time.Since(recording.Start) >= duration
	})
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
