// Package push keeps JVMs under watch without end, and sends what it sees to a collector of OpenTelemetry.
package push

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"jtop/internal/jvm/discover"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/push/otlp"
	"jtop/sampler"
)

const (
	// The queues hold compressed requests, of some kilobytes for each JVM and interval.
	profileQueueBytes, findingQueueBytes = 32 << 20, 1 << 20
	// lastPatience is how long jtop's end waits for the collector.
	lastPatience             = 3 * time.Second
	firstRetry, longestRetry = 15 * time.Second, time.Hour
	// With many JVMs, each is read this seldom, and keeps only what the verdict looks back on.
	fleetInterval = 5 * time.Second
	historyBytes  = history.MinBudget
)

// Options say what to record, and where to send it.
type Options struct {
	To     string // overrules the variables of OpenTelemetry
	Every  time.Duration
	Events []profile.Event
	Rate   monitor.Rate
	Note   func(string) // is told what happens; it must be safe for concurrent use
}

// Fleet is the JVMs under watch, and the queues that they share.
type Fleet struct {
	options            Options
	host               otlp.Attributes
	profiles, findings *otlp.Queue

	mu      sync.Mutex
	members map[int]*member
}

// New checks the settings. It connects to nothing yet.
func New(options Options) (*Fleet, error) {
	profiles, err := otlp.NewClient(otlp.Profiles, options.To)
	if err != nil {
		return nil, err
	}
	f := &Fleet{options: options, profiles: otlp.NewQueue(profiles, profileQueueBytes, options.Note), members: map[int]*member{}}
	// An endpoint may be set for profiles alone.
	if logs, err := otlp.NewClient(otlp.Logs, options.To); err == nil {
		f.findings = otlp.NewQueue(logs, findingQueueBytes, options.Note)
	} else if !errors.Is(err, otlp.ErrNoEndpoint) {
		return nil, err
	}
	f.host, err = hostAttributes()
	return f, err
}

// Counts says what has become of the profiles.
func (f *Fleet) Counts() otlp.Counts { return f.profiles.Counts() }

// FindingCounts says what has become of the findings.
func (f *Fleet) FindingCounts() otlp.Counts {
	if f.findings == nil {
		return otlp.Counts{}
	}
	return f.findings.Counts()
}

// sending runs the queues during some work, and for a moment after it.
func (f *Fleet) sending(work func() error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	closing := make(chan struct{})
	var senders sync.WaitGroup
	for _, queue := range []*otlp.Queue{f.profiles, f.findings} {
		if queue != nil {
			senders.Go(func() { queue.Run(ctx, closing) })
		}
	}
	err := work()
	close(closing)
	defer time.AfterFunc(lastPatience, cancel).Stop()
	senders.Wait()
	return err
}

// FollowOne sends until the context or the JVM ends. The monitor must not be running yet.
func (f *Fleet) FollowOne(ctx context.Context, m *monitor.Monitor) error {
	return f.sending(func() error { return f.follow(ctx, m, ownServiceName()) })
}

// FollowAll watches every JVM that there is or comes to be, read-only, until the context ends.
func (f *Fleet) FollowAll(ctx context.Context, base monitor.Options) error {
	if err := checkSampling(base); err != nil {
		return err
	}
	base.Attach, base.MinInterval = monitor.NeverAttach, max(min(fleetInterval, f.options.Every/2).Truncate(time.Second), time.Second)
	if base.HistoryBytes == history.DefaultBudget {
		base.HistoryBytes = historyBytes
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30) // most of the heap is tables that stay
	}
	return f.sending(func() error {
		var following sync.WaitGroup
		defer following.Wait()
		var arrivals discover.Arrivals
		defer arrivals.Close()
		for {
			for _, pid := range arrivals.Next() {
				options := base
				options.PID = pid
				following.Go(func() { f.followNew(ctx, options) })
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(base.MinInterval):
			}
		}
	})
}

// checkSampling ends a service that could never take a sample, which would otherwise stay up and send nothing.
func checkSampling(options monitor.Options) error {
	self, err := proc.Open(os.Getpid())
	if err != nil {
		return err
	}
	defer self.Close()
	trial, err := sampler.Open(sampler.Config{
		Process: self, Event: profile.CPU, Period: uint64(time.Second), MaxStackBytes: os.Getpagesize(), Method: options.Sampler,
	})
	if err == nil {
		trial.Close()
	}
	return err
}

// followNew lets no JVM end the watch of the others. It tries again, ever more seldom, for as long as the JVM lives.
func (f *Fleet) followNew(ctx context.Context, options monitor.Options) {
	process, err := proc.Open(options.PID)
	if err != nil {
		return
	}
	defer process.Close()
	for pause := firstRetry; ctx.Err() == nil && !process.Exited(); pause = min(2*pause, longestRetry) {
		m, err := monitor.Open(options)
		if err == nil {
			bug := m.Guard(func() { err = f.follow(ctx, m, "") })
			m.Close()
			err = errors.Join(err, bug)
		}
		if err == nil {
			return
		}
		f.options.Note(fmt.Sprintf("leaving out %d for %v: %v", options.PID, pause, err))
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (f *Fleet) setMember(pid int, joined *member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members[pid] = joined
	if joined == nil {
		delete(f.members, pid)
	}
}

func (f *Fleet) membersByPID() (members []*member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, pid := range slices.Sorted(maps.Keys(f.members)) {
		members = append(members, f.members[pid])
	}
	return members
}
