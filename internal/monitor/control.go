package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"jtop/internal/command"
	"jtop/internal/export"
	"jtop/internal/proc"
	"jtop/internal/profile"
	"jtop/internal/text"
)

func (m *Monitor) controlCommands() command.Set {
	return command.Set{
		{
			Name: "start", Usage: "[EVENT...] [INTERVAL] [--reset]", Run: m.startCommand, Cost: m.startCost,
			Summary: "record events, or those that ran last; INTERVAL is like 10ms, 999hz, 512k or 1000",
		},
		{Name: "stop", Usage: "[EVENT...]", Summary: "stop recording the events, or all; the history stays", Run: m.stopCommand},
		{Name: "reset", Summary: "forget the history, and go on recording", Run: m.resetCommand},
		{Name: "status", Summary: "show what is being recorded, and the number of samples", Run: m.statusCommand},
		{Name: "samples", Usage: "[EVENT] [COUNT]", Summary: "list the methods with most samples", Run: m.listing(export.WriteMethods, 20)},
		{Name: "traces", Usage: "[EVENT] [COUNT]", Summary: "list the stacks with most samples", Run: m.listing(export.WriteStacks, 10)},
		{
			Name: "dump", Usage: dumpUsage,
			Summary: "save the history in the format of FILE's extension; - prints it",
			Run:     func(_ context.Context, call *command.Call) error { return Dump(m.Result(), call, false) },
		},
		{Name: "depth", Usage: "[FRAMES]", Summary: "show or set how many frames are kept of a stack", Run: m.depthCommand},
		{Name: "exit", Summary: "end the JVM with SIGTERM", Run: m.exitCommand, Cost: m.exitCost},
		{Name: "help", Usage: "[COMMAND]", Summary: "list the commands, or explain one", Run: m.helpCommand},
	}
}

// Owner returns the user that the JVM runs as.
func (m *Monitor) Owner() (uid int, err error) {
	status, err := m.process.Status()
	if m.process.Exited() { // then the status may be another process's
		return 0, proc.ErrExited
	}
	return status.UID, err
}

func noArguments(name string, call *command.Call) error {
	return checkArguments(command.Command{Name: name}, call.Args)
}

func (m *Monitor) depth() (frames int) {
	m.update(func(*profile.Recorder) { frames = m.stacks.depth })
	return frames
}

func (m *Monitor) depthCommand(_ context.Context, call *command.Call) error {
	if len(call.Args) > 0 {
		frames, err := strconv.Atoi(strings.Join(call.Args, " "))
		if err != nil {
			return fmt.Errorf("depth takes a number of frames, and not %q", strings.Join(call.Args, " "))
		}
		if err := m.sampling.setDepth(frames); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(call.Out, "keeping %d frames of each stack\n", m.depth())
	return err
}

func (m *Monitor) exitCost(args []string) string {
	if len(args) > 0 || m.options.Attach == NeverAttach {
		return ""
	}
	return fmt.Sprintf("This ends %s (%d): it gets SIGTERM, and runs its shutdown hooks.",
		text.Clean(m.Recording().Target.Name), m.process.PID)
}

func (m *Monitor) exitCommand(_ context.Context, call *command.Call) error {
	if err := noArguments("exit", call); err != nil {
		return err
	}
	if m.options.Attach == NeverAttach {
		return errors.New("--read-only sends no signal: run jtop without it")
	}
	if err := m.process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot signal process %d: %w", m.process.PID, err)
	}
	_, err := fmt.Fprintf(call.Out, "sent SIGTERM to %d\n", m.process.PID)
	return err
}

func (m *Monitor) helpCommand(_ context.Context, call *command.Call) error {
	commands := m.Commands()
	if len(call.Args) > 0 {
		one, err := commands.Need(strings.Join(call.Args, " "))
		if err != nil {
			return err
		}
		commands = command.Set{*one}
	}
	var help strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&help, "%s\n    %s\n", c.Synopsis(), c.Summary)
	}
	_, err := io.WriteString(call.Out, help.String())
	return err
}
