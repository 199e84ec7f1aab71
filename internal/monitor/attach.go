package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"jtop/internal/command"
	"jtop/internal/profile"
	"jtop/jvmattach"
)

// watchPatience is how long the agent gets to report the existing code.
const watchPatience = 20 * time.Second

var errReadOnly = errors.New("this needs to attach to the JVM, which --read-only forbids: start jtop without it")

// attachment is the monitor's way to the attach socket and the agent.
type attachment struct {
	monitor *Monitor
	target  *jvmattach.Target
	turn    chan struct{} // holds a token during an attempt to attach
	// retry is set when attaching may work again by itself: the JVM was stopped, or jtop was.
	retry atomic.Bool

	mu      sync.Mutex
	session *codeWatch // nil unless attached
	dropped uint64     // of the session's dropped events, those in the status
}

func newAttachment(m *Monitor) *attachment {
	a := &attachment{monitor: m, target: jvmattach.NewTarget(m.process, m.vm), turn: make(chan struct{}, 1)}
	switch harm := m.vm.AgentHarm(); {
	case m.options.Attach == NeverAttach:
		a.setMode(profile.ReadOnly, "--read-only was given")
	case m.options.Attach == AttachOnDemand:
		a.setMode(profile.ReadOnly, "nothing has needed the agent")
	case m.options.Attach == AttachIfHarmless && harm != "":
		a.setMode(profile.ReadOnly, harm+": A or --attach loads it anyway")
	}
	return a
}

func (a *attachment) setMode(mode profile.Mode, reason string) {
	a.monitor.update(func(r *profile.Recorder) {
		r.Status.Mode, r.Status.ModeReason = mode, reason
		r.Status.Precise = r.Status.Precise && mode == profile.Attached
	})
}

// begin attaches in the background, if the policy says so.
func (a *attachment) begin() {
	m := a.monitor
	switch policy := m.options.Attach; {
	case policy == AttachNow, policy == AttachIfHarmless && m.vm.AgentHarm() == "":
		a.setMode(profile.Attaching, "")
		a.attachInBackground()
	case policy == AttachIfHarmless && m.vm.WarnsOfAgents() && a.target.HasAgent():
		a.attachInBackground() // the harm has been done
	}
}

func (a *attachment) attachInBackground() {
	a.monitor.spawn(func() { _, _ = a.agent(a.monitor.life) }) // a failure shows as the mode's reason
}

// allowed refuses under --read-only, and otherwise returns a context that also ends with the monitor.
func (a *attachment) allowed(ctx context.Context) (context.Context, context.CancelFunc, error) {
	if a.monitor.options.Attach == NeverAttach {
		return nil, nil, errReadOnly
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.monitor.life, cancel)
	return ctx, func() { stop(); cancel() }, a.monitor.life.Err()
}

// jcmd runs a diagnostic command through the attach socket. It loads no agent.
func (a *attachment) jcmd(ctx context.Context, line string) (string, error) {
	ctx, cancel, err := a.allowed(ctx)
	if err != nil {
		return "", err
	}
	defer cancel()
	return a.target.Jcmd(ctx, line)
}

// agent returns the connection to the agent, and attaches first if need be. A command that calls it should
// include cost in its own. The connection can end at any time, and a later call then gives a new one.
func (a *attachment) agent(ctx context.Context) (*jvmattach.Agent, error) {
	session, err := a.attached(ctx)
	if err != nil {
		return nil, err
	}
	return session.agent, nil
}

func (a *attachment) attached(ctx context.Context) (*codeWatch, error) {
	ctx, cancel, err := a.allowed(ctx)
	if err != nil {
		return nil, err
	}
	defer cancel()
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if session := a.current(); session != nil {
		return session, nil
	}
	a.setMode(profile.Attaching, "")
	session, err := a.connect(ctx)
	a.retry.Store(errors.Is(err, jvmattach.ErrStopped))
	if err != nil {
		a.setMode(profile.ReadOnly, err.Error())
		return nil, fmt.Errorf("cannot attach: %w", err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session, a.dropped = session, 0
	a.setMode(profile.Attached, "")
	return session, nil
}

func (a *attachment) connect(ctx context.Context) (*codeWatch, error) {
	agent, err := a.target.Attach(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, watchPatience, errors.New("the agent does not answer: the JVM may be hung"))
	defer cancel()
	session := newCodeWatch(a.monitor, agent)
	if err := session.start(ctx); err != nil {
		session.end()
		return nil, err
	}
	return session, nil
}

// current returns the session, or nil. It is also where the end of a session is noticed.
func (a *attachment) current() *codeWatch {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil {
		return nil
	}
	if dropped := a.session.agent.Dropped(); dropped > a.dropped {
		a.monitor.update(func(r *profile.Recorder) { countLost(r, "agent's buffer full", dropped-a.dropped) })
		a.dropped = dropped
	}
	if err := a.session.agent.Err(); err != nil {
		a.session.end()
		a.session = nil
		a.setMode(profile.ReadOnly, err.Error())
		a.retry.Store(errors.Is(err, jvmattach.ErrDetached))
	}
	return a.session
}

func (a *attachment) tick(time.Time) {
	if a.current() == nil && a.retry.Swap(false) {
		a.attachInBackground()
	}
}

// cost says what attaching would do to the JVM, or "" if nothing that matters or nothing new.
func (a *attachment) cost() string {
	m := a.monitor
	harm := m.vm.AgentHarm()
	if harm == "" || m.options.Attach == NeverAttach || a.current() != nil || m.vm.WarnsOfAgents() && a.target.HasAgent() {
		return ""
	}
	return "This loads jtop's agent, which stays until the JVM ends. " + harm + "."
}

func (a *attachment) commands() command.Set {
	return command.Set{{
		Name:    "attach",
		Summary: "load the agent into the JVM",
		Cost:    func([]string) string { return a.cost() },
		Run: func(ctx context.Context, call *command.Call) error {
			if err := noArguments("attach", call); err != nil {
				return err
			}
			if _, err := a.agent(ctx); err != nil {
				return err
			}
			_, err := fmt.Fprintln(call.Out, "attached")
			return err
		},
	}}
}

func (a *attachment) close() {
	a.turn <- struct{}{}
	defer func() { <-a.turn }()
	if session := a.current(); session != nil {
		session.agent.Close()
	}
}

// countLost replaces the map, because published statuses share it.
func countLost(r *profile.Recorder, reason string, count uint64) {
	lost := map[string]uint64{}
	maps.Copy(lost, r.Status.Lost)
	lost[reason] += count
	r.Status.Lost = lost
}
