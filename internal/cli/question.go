package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// question is a command that watches a JVM for a while or reads a file, and prints an answer.
type question struct {
	cmd    *cobra.Command
	target *targetFlags
	length string
	asJSON bool
	output outputFlags
}

// watcher starts what a question needs besides CPU samples, and returns when the time is up.
type watcher func(ctx context.Context, m *monitor.Monitor, duration time.Duration)

func declareQuestion(cmd *cobra.Command, target *targetFlags) *question {
	q, flags := &question{cmd: cmd, target: target}, cmd.Flags()
	flags.StringVarP(&q.length, "duration", "d", "10s", "how long to watch")
	flags.BoolVar(&q.asJSON, "json", false, "print JSON")
	flags.StringVarP(&q.output.path, "output", "o", "", "also save what was seen to a `file`, such as incident.jtop or report.html")
	return q
}

// recording reads the files that the arguments name, or else watches the JVM.
func (q *question) recording(args []string, watch watcher) (*profile.Recording, error) {
	if err := q.checkTarget(args); err != nil {
		return nil, err
	}
	if q.output.path != "" {
		if err := q.output.prepare(); err != nil {
			return nil, err
		}
	}
	if len(args) > 0 {
		return openRecording(q.cmd, args...)
	}
	return q.record(watch)
}

func (q *question) checkTarget(args []string) error {
	switch {
	case q.output.path == "-":
		return errors.New("the answer goes to standard output: name a file with -o")
	case len(args) == 0 && q.target.process == "":
		return fmt.Errorf("%s needs a JVM or a file: `jtop %[1]s -p PID` or `jtop %[1]s FILE`; `jtop list` shows the running JVMs", q.cmd.Name())
	case len(args) == 0:
		return nil
	case q.target.process != "":
		return fmt.Errorf("both -p and the file %q are given: drop one", args[0])
	case q.cmd.Flags().Changed("duration"):
		return errors.New("-d is for a running JVM, and a file is judged whole: drop it")
	}
	if _, err := os.Stat(args[0]); err != nil && strings.Trim(args[0], "0123456789") == "" {
		return fmt.Errorf("there is no file %q: for a process id, write -p %[1]s", args[0])
	}
	return nil
}

func (q *question) record(watch watcher) (*profile.Recording, error) {
	duration, err := text.ParseDuration(q.length)
	if err != nil {
		return nil, fmt.Errorf("-d: %w", err)
	}
	m, err := q.target.open(monitor.AttachOnDemand)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if q.target.attach {
		warnOfAttach(q.cmd, m)
	}
	m.Run()
	if isTerminal(os.Stderr) {
		notef(q.cmd, "watching %s for %v", m.Recording().Target.Name, duration)
	}
	// On an overloaded machine it takes a while to start an event, and to read a second at its end.
	const lateness = 5 * time.Second
	ctx, cancel := context.WithDeadline(q.cmd.Context(), m.Recording().Start.Add(duration+lateness))
	defer cancel()
	if err := m.Start(ctx, profile.CPU, monitor.Rate{}); err != nil {
		notef(q.cmd, "going on without CPU samples: %v", err)
	}
	watch(ctx, m, duration)
	events := m.Recording().Status.Events
	m.AwaitDeathReport()
	m.StopAll()
	recording := m.Recording()
	recording.Status.Events = events
	return recording, nil
}

// stillWatching waits a little, and reports whether the seconds up to a time still lack their figures.
func stillWatching(ctx context.Context, m *monitor.Monitor, duration time.Duration) bool {
	if !stillRunning(ctx, m, time.Second/5) {
		return false
	}
	recording, last := m.Recording(), int((duration-1)/time.Second)
	return !slices.ContainsFunc(recording.Between(last, recording.End()), func(moment profile.Moment) bool {
		return moment.Vitals.Threads.Total > 0 && moment.Vitals.Heap.RSS > 0 && time.Since(recording.Start) >= duration
	})
}

// answer prints the value as JSON or else the text, and then saves the recording if -o asks for that.
func (q *question) answer(recording *profile.Recording, value any, writeText func(io.Writer) error) error {
	write := writeText
	if q.asJSON {
		write = func(to io.Writer) error {
			encoder := text.NewJSONEncoder(to)
			encoder.SetIndent("", "  ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(value)
		}
	}
	if err := write(q.cmd.OutOrStdout()); err != nil || q.output.path == "" {
		return err
	}
	return q.output.save(q.cmd, recording, recording.Whole(profile.CPU))
}
