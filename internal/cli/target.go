package cli

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"jtop/internal/jvm/discover"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile/history"
	"jtop/internal/text"
	"jtop/sampler"
)

// targetFlags choose the JVM, and what jtop may do to it. They go with every command.
type targetFlags struct {
	process  string // a PID, a main class or a jar
	attach   bool
	readOnly bool
	depth    int
	sampler  string
	history  string
	app      appFlag

	opened *monitor.Monitor // whose history a panic must not lose

	// Commands set these.
	virtual     virtual.Detail
	virtualTime bool
	coroutines  coroutines.Budget
	onlyStacks  bool
}

func (f *targetFlags) declare(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&f.process, "pid", "p", "", "the JVM: its process id, main class or jar")
	flags.BoolVar(&f.attach, "attach", false, "load jtop's agent, even where the JVM warns of that")
	flags.BoolVar(&f.readOnly, "read-only", false, "only read the JVM: no signal, no file, no agent")
	flags.Var(&f.app, "app", "take only this `PACKAGE` for your own code; repeat it, or use commas")
	flags.StringVar(&f.sampler, "sampler", "", "take CPU samples with bpf or perf (default: bpf where it loads)")
	flags.IntVar(&f.depth, "depth", stacks.DefaultDepth, "frames to keep of each stack")
	flags.StringVar(&f.history, "history", text.Bytes(history.DefaultBudget), "memory for the history of samples: a `SIZE` such as 256m")
}

// options returns the monitor's options but for the PID. The policy holds unless a flag overrides it.
func (f *targetFlags) options(policy monitor.AttachPolicy) (monitor.Options, error) {
	switch {
	case f.attach && f.readOnly:
		return monitor.Options{}, errors.New("--attach and --read-only contradict each other: drop one")
	case f.attach:
		policy = monitor.AttachNow
	case f.readOnly:
		policy = monitor.NeverAttach
	}
	if err := stacks.CheckDepth(f.depth); err != nil {
		return monitor.Options{}, fmt.Errorf("--depth: %w", err)
	}
	if err := sampler.Method(f.sampler).Check(); err != nil {
		return monitor.Options{}, fmt.Errorf("--sampler: %w", err)
	}
	past, err := text.ParseBytes(f.history)
	if err == nil && (past < history.MinBudget || past > history.MaxBudget) {
		err = fmt.Errorf("%s is out of range: use %s to %s", f.history, text.Bytes(history.MinBudget), text.Bytes(history.MaxBudget))
	}
	if err != nil {
		return monitor.Options{}, fmt.Errorf("--history: %w", err)
	}
	return monitor.Options{
		Attach: policy, Depth: f.depth, HistoryBytes: past, Sampler: sampler.Method(f.sampler), Application: f.app, Virtual: f.virtual, VirtualTime: f.virtualTime,
		Coroutines: f.coroutines, OnlyStacks: f.onlyStacks,
	}, checkArchitecture(runtime.GOARCH)
}

// open opens a monitor on the JVM that -p names.
func (f *targetFlags) open(policy monitor.AttachPolicy) (*monitor.Monitor, error) {
	options, err := f.options(policy)
	if err != nil {
		return nil, err
	}
	if f.process == "" {
		return nil, errors.New("no JVM is named: add -p PID; `jtop list` shows the running ones")
	}
	options.PID, err = discover.Resolve(f.process)
	if err != nil {
		return nil, err
	}
	f.opened, err = monitor.Open(options)
	return f.opened, err
}

func checkArchitecture(architecture string) error {
	if architecture != "amd64" && architecture != "arm64" {
		return fmt.Errorf("this machine is %s, and jtop reads JVMs only on x86-64 and arm64: "+
			"record on such a host; `jtop open` and `jtop convert` work here", architecture)
	}
	return nil
}

// execute runs one of the monitor's commands and returns its answer. The user has named the action, so its
// cost is a warning and not a question.
func execute(cmd *cobra.Command, m *monitor.Monitor, name string, args ...string) (string, error) {
	note := func(line string) { notef(cmd, "%s", line) }
	action := m.Commands().Find(name)
	if action.Cost != nil {
		if cost := action.Cost(args); cost != "" {
			note(cost)
		}
	}
	var answer strings.Builder
	err := action.Run(cmd.Context(), &command.Call{Args: args, Out: &answer, Progress: note})
	return answer.String(), err
}
