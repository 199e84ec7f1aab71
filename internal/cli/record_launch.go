package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"jtop/internal/jvm/discover"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/sudo"
)

// child is a program that jtop has started.
type child struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// startChild runs a program on jtop's own streams, as whoever ran sudo, and passes signals on to it.
func startChild(program []string) (*child, error) {
	c := &child{cmd: exec.Command(program[0], program[1:]...), ended: make(chan struct{})}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if invoker := sudo.Invoker(); invoker != nil {
		c.cmd.SysProcAttr = &syscall.SysProcAttr{}
		c.cmd.SysProcAttr.Credential, c.cmd.Env = invoker.Become()
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	if err := c.cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%q is not on the PATH, which sudo may have changed: give its full path", program[0])
	} else if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", program[0], errors.Unwrap(err))
	}
	go func() {
		_ = c.cmd.Wait()
		signal.Stop(signals)
		close(signals)
		close(c.ended)
	}()
	go func() {
		for received := range signals {
			_ = c.cmd.Process.Signal(received)
		}
	}()
	return c, nil
}

func (c *child) status() syscall.WaitStatus {
	<-c.ended
	return c.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// wait returns the program's exit status as a shell would.
func (c *child) wait() ExitStatus {
	if status := c.status(); status.Signaled() {
		return ExitStatus(128 + status.Signal())
	}
	return ExitStatus(c.cmd.ProcessState.ExitCode())
}

// launch records a program from its start, and ends as the program does.
func (j *recordJob) launch(program []string) error {
	options, err := j.target.options(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	child, err := startChild(program)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(j.cmd.Context())
	defer cancel()
	go func() { <-child.ended; cancel() }()

	release := func() {} // a JVM that cannot be held is recorded from a little later
	jvm := discover.Await(ctx, child.cmd.Process.Pid, func(jvm *proc.Process) {
		if letGo, err := jvm.Hold(); err == nil {
			release = letGo
		}
	})
	if jvm == nil {
		return j.missed(child)
	}
	defer jvm.Close()
	if jvm.PID == child.cmd.Process.Pid {
		j.child = child
	}
	m, err := j.startWith(jvm, release, options)
	if errors.Is(err, proc.ErrExited) || errors.Is(err, hotspot.ErrNotJVM) { // an exiting process has no mappings
		return j.missed(child)
	}
	if err != nil {
		_ = jvm.Signal(syscall.SIGTERM)
		<-child.ended
		return err
	}
	err = j.finish(ctx, m, newProgress(j, false)) // the program shares the terminal
	m.Close()
	status := child.wait()
	if err != nil || status == 0 {
		return err
	}
	return status
}

// missed ends a run in which there was never a JVM to sample.
func (j *recordJob) missed(program *child) ExitStatus {
	status := program.wait()
	notef(j.cmd, "%s ended with status %d before there was a JVM to sample: nothing was recorded", program.cmd.Args[0], int(status))
	return max(status, 1)
}

// startWith lets a held JVM go on once sampling is set up, which takes longer than the JVM needs to
// reach its main method. What needs the agent can only begin once the JVM runs again.
func (j *recordJob) startWith(jvm *proc.Process, release func(), options monitor.Options) (*monitor.Monitor, error) {
	options.PID = jvm.PID
	m, err := monitor.Open(options)
	j.target.opened = m
	if err == nil {
		err = j.configure(m)
	}
	if err == nil {
		err = j.startEvents(m, func(event profile.Event) bool { return !needsAgent(event) })
	}
	release()
	if m == nil {
		return nil, err
	}
	if err == nil {
		m.Run()
		err = j.start(m)
	}
	if err != nil {
		m.Close()
	}
	return m, err
}
