// Package agentlink is jtop's one way to the JVM's attach socket and to the agent, with the state of that connection.
package agentlink

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/jvmattach"
	"jtop/symbols"
)

// watchPatience is how long the agent gets to report the existing code.
const watchPatience = 20 * time.Second

// ErrReadOnly refuses all that needs the attach socket, under the policy Never.
var ErrReadOnly = errors.New("this needs to attach to the JVM, which --read-only forbids: start jtop without it")

// Policy says whether jtop may load its agent and use the attach socket.
type Policy int

// The policies.
const (
	IfHarmless Policy = iota // at once where that has no side effects, else when a command needs it
	Now
	OnDemand // only when a command needs it
	Never
)

// Link is safe for concurrent use. Only an attempt to attach waits for another.
type Link struct {
	// Target is for files that the JVM is to write.
	Target *jvmattach.Target

	env     collect.Env
	policy  Policy
	code    *symbols.Table
	mutex   collect.Mutex // at attaching
	session atomic.Pointer[Session]
	// retry is set when attaching may work again by itself: the JVM was stopped, or jtop was.
	retry atomic.Bool
}

// New does nothing to the JVM yet. The agent's reports on compiled code go to the table.
func New(env collect.Env, policy Policy, code *symbols.Table) *Link {
	l := &Link{Target: jvmattach.NewTarget(env.Process, env.VM), env: env, policy: policy, code: code, mutex: collect.NewMutex()}
	var reason string
	switch harm := env.VM.AgentHarm(); {
	case policy == Never:
		reason = "--read-only was given"
	case policy == OnDemand:
		reason = "nothing has needed the agent"
	case policy == IfHarmless && harm != "":
		reason = harm + ": A or --attach loads it anyway"
	}
	l.setMode(profile.ReadOnly, reason)
	return l
}

// ReadOnly reports whether jtop may do nothing to the JVM.
func (l *Link) ReadOnly() bool { return l.policy == Never }

func (l *Link) setMode(mode profile.Mode, reason string) {
	l.env.Store.Update(func(r *history.Recorder) {
		r.Status.Mode, r.Status.ModeReason = mode, reason
		r.Status.Precise = r.Status.Precise && mode == profile.Attached
	})
}

// Begin attaches in the background, if the policy says so.
func (l *Link) Begin() {
	switch vm := l.env.VM; {
	case l.policy == Now, l.policy == IfHarmless && vm.AgentHarm() == "":
		l.setMode(profile.Attaching, "")
		l.attachInBackground()
	case l.policy == IfHarmless && vm.WarnsOfAgents() && l.Target.HasAgent():
		l.attachInBackground() // the harm has been done
	}
}

func (l *Link) attachInBackground() {
	l.env.Go(func() { _, _ = l.Attach(l.env.Life) }) // a failure shows as the mode's reason
}

// allowed refuses under --read-only, and otherwise returns a context that also ends with jtop.
func (l *Link) allowed(ctx context.Context) (context.Context, context.CancelFunc, error) {
	if l.ReadOnly() {
		return nil, nil, ErrReadOnly
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.env.Life, cancel)
	return ctx, func() { stop(); cancel() }, l.env.Life.Err()
}

// Attach returns the session, and attaches first if need be. A command that calls it should include Cost in its own.
// The session can end at any time, and a later call then gives a new one.
func (l *Link) Attach(ctx context.Context) (session *Session, err error) {
	ctx, cancel, err := l.allowed(ctx)
	if err != nil {
		return nil, err
	}
	defer cancel()
	err = l.mutex.Do(ctx, func() error {
		session = l.Current()
		if session != nil {
			return nil
		}
		l.retireSession()
		l.setMode(profile.Attaching, "")
		session, err = l.connect(ctx)
		l.retry.Store(errors.Is(err, jvmattach.ErrStopped))
		if err != nil {
			l.setMode(profile.ReadOnly, err.Error())
			return fmt.Errorf("cannot attach: %w", err)
		}
		l.setMode(profile.Attached, "")
		l.session.Store(session)
		return nil
	})
	return session, err
}

func (l *Link) connect(ctx context.Context) (*Session, error) {
	agent, err := l.Target.Attach(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, watchPatience, errors.New("the agent does not answer: the JVM may be hung"))
	defer cancel()
	session := newSession(l.env, agent, l.code)
	if err := session.start(ctx); err != nil {
		session.end()
		return nil, err
	}
	return session, nil
}

// Current returns the session, or nil. It never waits.
func (l *Link) Current() *Session {
	if session := l.session.Load(); session != nil && session.Agent.Err() == nil {
		return session
	}
	return nil
}

// retireSession tidies up after a session that has ended, if there is one. It needs the turn.
func (l *Link) retireSession() {
	if session := l.session.Load(); session != nil && session.Agent.Err() != nil {
		l.session.Store(nil)
		session.end()
		l.setMode(profile.ReadOnly, session.Agent.Err().Error())
		l.retry.Store(errors.Is(session.Agent.Err(), jvmattach.ErrDetached))
	}
}

// Tick notices the end of a session, and attaches again where that may work.
func (l *Link) Tick(time.Time) {
	if session := l.session.Load(); session != nil {
		session.countDropped()
		session.limitReports()
	}
	l.mutex.TryDo(l.retireSession)
	if l.Current() == nil && l.retry.Swap(false) {
		l.attachInBackground()
	}
}

// Cost says what attaching would do to the JVM, or "" if nothing that matters or nothing new.
func (l *Link) Cost() string {
	vm := l.env.VM
	harm := vm.AgentHarm()
	if harm == "" || l.ReadOnly() || l.Current() != nil || vm.WarnsOfAgents() && l.Target.HasAgent() {
		return ""
	}
	return "This loads jtop's agent, which stays until the JVM ends. " + harm + "."
}

// Close ends the session, upon which the agent undoes all that jtop has turned on.
func (l *Link) Close() {
	_ = l.mutex.Do(context.Background(), func() error { // an attempt to attach ends with jtop
		if session := l.session.Load(); session != nil {
			session.Agent.Close()
		}
		return nil
	})
}
