package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"jtop/internal/profile"
	"jtop/jvmattach"
)

// resetPatience keeps a JVM that is stopped or hung from holding up the commands that come after a reset.
const resetPatience = 5 * time.Second

var (
	errNotTiming       = errors.New("no method is being timed: start with `trace METHOD`")
	errResetUnanswered = errors.New("the JVM does not answer, so the timed methods may keep their figures: run `timings reset` once it does")
)

// timing times the calls of chosen methods, and holds threads suspended.
type timing struct {
	monitor     *Monitor
	suspensions *suspensions
	reading     atomic.Bool // a tick's reading is under way

	// turn holds a token while someone talks to the agent or touches the fields below.
	turn    chan struct{}
	agent   *jvmattach.Agent
	timer   *jvmattach.Timer // of that agent, or nil
	running []profile.MethodTiming
	stopped []profile.MethodTiming // the last figures of methods no longer timed, oldest first
	refused []profile.Refusal
	unread  bool // methods may have been added by a command that gave up waiting
}

func newTiming(m *Monitor) *timing {
	return &timing{monitor: m, suspensions: &suspensions{monitor: m}, turn: make(chan struct{}, 1)}
}

func (t *timing) tick(time.Time) {
	t.suspensions.tick()
	if t.reading.CompareAndSwap(false, true) {
		t.monitor.spawn(func() {
			defer t.reading.Store(false)
			// A failure shows as the report's problem.
			_ = t.inTurn(t.monitor.life, func(ctx context.Context) error {
				if len(t.running) == 0 && !t.unread {
					return nil
				}
				return t.read(ctx)
			})
		})
	}
}

// close has nothing to do: the agent undoes it all when the connection ends.
func (t *timing) close() {}

func (t *timing) inTurn(ctx context.Context, work func(context.Context) error) error {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
		return work(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// connect makes sure of a timer on the present connection to the agent.
func (t *timing) connect(ctx context.Context) error {
	agent, err := t.monitor.attachment.agent(ctx)
	if err != nil || agent == t.agent {
		return err
	}
	timer, err := agent.NewTimer(ctx)
	if err != nil {
		return err
	}
	t.retire(nil)
	t.agent, t.timer = agent, timer
	return nil
}

// read publishes the latest figures.
func (t *timing) read(ctx context.Context) error {
	if t.timer == nil {
		return errNotTiming
	}
	running, err := t.timer.Report(ctx)
	switch {
	case err == nil:
		t.retire(running)
		t.unread = false
		t.publish("")
	case ctx.Err() != nil:
	case t.agent.Err() != nil:
		t.retire(nil)
		t.agent, t.timer, t.unread = nil, nil, false
		t.publish("Timing ended with the connection to the agent, so the calls of its last second are missing.")
	default:
		t.publish(err.Error())
	}
	return err
}

// retire takes the methods that are timed now, and keeps the last figures of those that no longer are.
func (t *timing) retire(running []profile.MethodTiming) {
	isRunning := map[profile.Method]bool{}
	for _, method := range running {
		isRunning[method.Method] = true
	}
	for _, method := range t.running {
		method.Stopped = true
		t.stopped = append(t.stopped, method)
	}
	t.stopped = slices.DeleteFunc(t.stopped, func(m profile.MethodTiming) bool { return isRunning[m.Method] })
	t.stopped = slices.Delete(t.stopped, 0, max(0, len(t.stopped)-jvmattach.MaxTimedMethods))
	t.running = running
}

func (t *timing) publish(problem string) {
	report := &profile.TimingReport{Methods: []profile.MethodTiming{}, Refused: t.refused, Problem: problem}
	report.Methods = append(append(report.Methods, t.running...), t.stopped...)
	slices.SortFunc(report.Methods, func(a, b profile.MethodTiming) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Descriptor, b.Descriptor))
	})
	t.monitor.update(func(r *profile.Recorder) { r.TimingReport = report })
}

// reset sets the figures to zero, and forgets the methods that are no longer timed.
func (t *timing) reset(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, resetPatience, errResetUnanswered)
	defer cancel()
	return t.inTurn(ctx, func(ctx context.Context) error {
		if t.timer == nil && len(t.stopped) == 0 {
			return nil
		}
		t.stopped, t.refused = nil, nil
		if len(t.running) == 0 {
			t.publish("")
			return nil
		}
		if err := t.timer.Reset(ctx); err != nil {
			return err
		}
		return t.read(ctx)
	})
}
