package jvmattach

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
)

const (
	// patience is how long the JVM gets to open its attach socket, or to load the agent.
	patience = 10 * time.Second
	// startAllowance is the age up to which a JVM may still be starting.
	startAllowance = 8 * time.Second
	pollInterval   = 2 * time.Millisecond
)

// ErrStopped means that the JVM cannot answer until it is continued.
var ErrStopped = errors.New("the JVM is stopped: it can be attached to after `kill -CONT`")

var (
	errDisabled = errors.New("the JVM runs with -XX:+DisableAttachMechanism")
	errSilent   = errors.New("the JVM does not answer attach requests: it may be hung, or its heap full")
	errNoSignal = errors.New("the JVM has no attach socket, and cannot be asked for one as it does not handle SIGQUIT (-Xrs)")
)

// poll calls try until it is done or fails.
func poll(ctx context.Context, try func() (done bool, err error)) error {
	for pause := pollInterval; ; pause = min(2*pause, 25*pollInterval) {
		if done, err := try(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// attachSocket is the place where a JVM's attach socket is, or will be.
type attachSocket struct {
	*Target
	owner *owner
	tmp   *os.File
}

func (t *Target) dialAttachSocket(ctx context.Context) (*net.UnixConn, error) {
	owner, err := t.owner()
	if err != nil {
		return nil, err
	}
	tmp, err := owner.openFolder("/tmp")
	if err != nil {
		return nil, fmt.Errorf("the JVM has no /tmp for its attach socket: %w", err)
	}
	defer tmp.Close()
	socket := attachSocket{Target: t, owner: owner, tmp: tmp}
	if err := socket.summon(ctx); err != nil {
		return nil, err
	}
	return socket.dial()
}

func (s attachSocket) name() string { return fmt.Sprint(".java_pid", s.owner.InnerPID) }

func (s attachSocket) exists() bool {
	return unix.Fstatat(int(s.tmp.Fd()), s.name(), new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil
}

func (s attachSocket) dial() (*net.UnixConn, error) {
	file, err := openAt(s.tmp, s.name(), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("the JVM's /tmp/%s is not a socket: remove it", s.name())
	}
	conn, err := s.owner.dial(fmt.Sprint("/proc/self/fd/", file.Fd()))
	if err != nil {
		return nil, fmt.Errorf("connect to the JVM's /tmp/%s: %w", s.name(), err)
	}
	return conn, nil
}

// summon makes the JVM open its socket, if it has none. That takes a trigger file and SIGQUIT, which kills
// a process without the handler, and makes a JVM print its threads unless it sees the file and lacks the socket.
func (s attachSocket) summon(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	if err := s.awaitSocketOrHandler(ctx); err != nil || s.exists() {
		return err
	}
	name := fmt.Sprint(".attach_pid", s.owner.InnerPID)
	trigger, err := s.owner.create(s.tmp, name, 0)
	if err != nil {
		return fmt.Errorf("the JVM's user cannot write to its /tmp, where the attach socket must be: %w", err)
	}
	defer trigger.Close()
	// The lock keeps two jtops from sending a signal each.
	err = poll(ctx, func() (bool, error) { return unix.Flock(int(trigger.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil, nil })
	handled := s.watchDispatcher()
	if err == nil && !s.exists() {
		err = s.signal(ctx)
	}
	// While the signal may yet arrive the file stays, or the JVM would print its threads.
	if err == nil || handled() || s.process.Exited() {
		s.owner.remove(s.tmp, name)
	}
	return err
}

// watchDispatcher returns a test of whether the JVM's thread for signals has run since, and waits for the next.
func (t *Target) watchDispatcher() (handled func() bool) {
	files := t.process.TaskFiles()
	tasks, _ := files.Tasks(nil)
	i := slices.IndexFunc(tasks, func(task proc.Task) bool { return strings.HasPrefix(task.Comm.String(), "Signal ") })
	if i < 0 {
		return func() bool { return false }
	}
	before, rested := files.Resting(tasks[i].TID)
	return func() bool {
		now, _ := files.Resting(tasks[i].TID)
		return rested && now == before && files.Runtime(tasks[i].TID) > tasks[i].Runtime
	}
}

func (s attachSocket) signal(ctx context.Context) error {
	if err := s.process.Signal(unix.SIGQUIT); err != nil {
		return err
	}
	// Whoever gives up at once would leave the trigger file behind, and the JVM needs only milliseconds.
	ctx, cancel := lingering(ctx)
	defer cancel()
	return poll(ctx, func() (bool, error) {
		if s.process.Exited() {
			return false, proc.ErrExited
		}
		return s.exists(), nil
	})
}

// lingering returns a context that ends a moment after ctx does.
func lingering(ctx context.Context) (context.Context, func()) {
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(200*time.Millisecond, func() { cancel(context.Cause(ctx)) })
	})
	return later, func() { stop(); cancel(nil) }
}

func (s attachSocket) awaitSocketOrHandler(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		// The status comes first: once the handler is there, the flags have their final values.
		status, err := s.status()
		if err != nil {
			return false, err
		}
		disabled, known := s.vm.BoolFlag("DisableAttachMechanism")
		if disabled {
			return false, errDisabled
		}
		if s.exists() {
			return true, nil
		}
		if !known {
			return false, errors.New("jtop cannot read whether this JVM allows attach, so it sends no signal: run `jcmd PID VM.version` first")
		}
		if reduced, _ := s.vm.BoolFlag("ReduceSignalUsage"); !reduced {
			return status.Catches(unix.SIGQUIT) && s.hasStarted(), nil
		}
		// Such a JVM opens its socket by itself, once, as it starts.
		if time.Since(s.process.Started()) > startAllowance {
			return false, errNoSignal
		}
		return false, nil
	})
}

// hasStarted reports whether the JVM is past the point where it clears away stale sockets, and with them one
// that an early signal has made it open. Every JDK starts its service thread after that.
func (t *Target) hasStarted() bool {
	if time.Since(t.process.Started()) > startAllowance {
		return true
	}
	tasks, _ := t.process.TaskFiles().Tasks(nil)
	return slices.ContainsFunc(tasks, func(task proc.Task) bool { return task.Comm.String() == "Service Thread" })
}

// status fails unless the JVM can answer.
func (t *Target) status() (proc.Status, error) {
	status, err := t.process.Status()
	switch {
	case t.process.Exited():
		return status, proc.ErrExited
	case status.State == 'T' || status.State == 't':
		return status, ErrStopped
	}
	return status, err
}
