package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/format"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/death"
	"jtop/internal/monitor/events"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// recordJob is one run of `jtop record`.
type recordJob struct {
	cmd    *cobra.Command
	target *targetFlags
	output *outputFlags
	filter *threadFilterFlags

	eventNames []string
	hz         int
	interval   string
	length     string
	when       []string
	precise    bool

	// These follow from the flags above.
	events   []profile.Event // the first is the one that a format with room for one gets
	rate     monitor.Rate
	duration time.Duration // 0 for no end
	triggers []trigger

	began time.Time // when the first event was on
	child *child    // if the JVM itself is one
}

func recordCommand(target *targetFlags) *cobra.Command {
	job := &recordJob{target: target}
	cmd := &cobra.Command{
		Use:   "record [-p PID] [-o FILE] [-- PROGRAM...]",
		Short: "Record a profile to a file",
		Long: `Record a running JVM, or a program from its start, until the time is up, Ctrl-C or the JVM's exit.
Without -o, it saves a new snapshot in the current folder.`,
		Example: `  sudo jtop record -p 4242 -d 30s -o cpu.html
  sudo jtop record -p shop.jar -e wall,alloc -o shop.jtop
  sudo jtop record -p 4242 --when 'cpu>80' -o spike.jtop
  sudo jtop record -o start.jtop -- java -jar shop.jar`,
		RunE: func(_ *cobra.Command, program []string) error { return job.run(program) },
	}
	job.cmd, job.output, job.filter = cmd, declareOutput(cmd), declareThreadFilter(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.StringSliceVarP(&job.eventNames, "event", "e", []string{"cpu"}, "what to record: "+strings.Join(profile.EventNames(), ", "))
	flags.IntVarP(&job.hz, "frequency", "F", 0, fmt.Sprintf("samples a second; without it %d, and fewer under overload", profile.DefaultHz))
	flags.StringVar(&job.interval, "interval", "", "the step between samples of the first event: 10ms, 512k (bytes) or 1000 (a count)")
	flags.StringVarP(&job.length, "duration", "d", "", "how long to record, such as 30s; with --when, how long before and after (1m)")
	flags.StringSliceVar(&job.when, "when", nil, "wait for a `condition`: cpu>80 (% of a core), heap>90 (% of max), heap>2g, blocked>10, stuck>5")
	flags.BoolVar(&job.precise, "precise", false, "first compile hot code again, so that time in inlined methods is exact")
	target.declareVirtualTime(cmd)
	return cmd
}

func (j *recordJob) run(program []string) error {
	if err := j.checkTarget(program); err != nil {
		return err
	}
	for _, step := range []func() error{j.readEvents, j.readRate, j.readEnd, j.output.prepare} {
		if err := step(); err != nil {
			return err
		}
	}
	j.target.onlyStacks = !j.output.format.AllEvents && len(j.triggers) == 0
	// Ctrl-C also ends a `tee` that reads jtop's progress, and SIGPIPE would then end jtop before it has saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if len(program) > 0 {
		return j.launch(program)
	}
	m, err := j.target.open(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := j.configure(m); err != nil {
		return err
	}
	m.Run()
	if err := j.start(m); err != nil {
		return err
	}
	return j.finish(j.cmd.Context(), m, newProgress(j, isTerminal(os.Stderr)))
}

func (j *recordJob) checkTarget(program []string) error {
	switch {
	case len(program) == 0:
		return nil
	case j.target.process != "":
		return fmt.Errorf("both -p and the program %q name a JVM: drop one", program[0])
	case strings.Trim(program[0], "0123456789") == "":
		return fmt.Errorf("%q is no program to run: for a process id, write -p %[1]s", program[0])
	}
	return nil
}

func (j *recordJob) readEvents() error {
	for _, name := range j.eventNames {
		var event profile.Event
		if err := event.UnmarshalText([]byte(strings.TrimSpace(name))); err != nil {
			return err
		}
		if event.Info().Collector == "" {
			return fmt.Errorf("only imported files have the event %q: use one of %s", name, strings.Join(profile.EventNames(), ", "))
		}
		if !slices.Contains(j.events, event) {
			j.events = append(j.events, event)
		}
	}
	if len(j.events) == 0 {
		return errors.New("-e names no event: use one of " + strings.Join(profile.EventNames(), ", "))
	}
	if j.target.readOnly && (j.precise || slices.ContainsFunc(j.events, needsAgent)) {
		return errors.New("alloc, live and --precise need jtop's agent, which --read-only forbids: drop one")
	}
	return nil
}

func (j *recordJob) readRate() error {
	if j.cmd.Flags().Changed("frequency") {
		if j.hz < 1 || j.hz > collect.MaxHz {
			return fmt.Errorf("-F %d is out of range: give a rate from 1 to %d", j.hz, collect.MaxHz)
		}
		j.rate.Hz = j.hz
	}
	if j.interval == "" {
		return nil
	}
	rate, err := events.ParseRate(j.events[0], j.interval)
	if rate.Hz > 0 && j.rate.Hz > 0 {
		err = errors.New("-F sets the same rate: drop one")
	}
	if err != nil {
		return fmt.Errorf("--interval: %w", err)
	}
	j.rate = monitor.Rate{Hz: max(rate.Hz, j.rate.Hz), Interval: rate.Interval}
	return nil
}

func (j *recordJob) readEnd() (err error) {
	for _, condition := range j.when {
		trigger, err := parseTrigger(condition)
		if err != nil {
			return fmt.Errorf("--when: %w", err)
		}
		j.triggers, j.duration = append(j.triggers, trigger), time.Minute
	}
	if j.length != "" {
		j.duration, err = text.ParseDuration(j.length)
		if err != nil {
			return fmt.Errorf("-d: %w", err)
		}
	}
	return nil
}

// configure comes before the monitor runs, and so before any attach.
func (j *recordJob) configure(m *monitor.Monitor) error {
	// --precise has a warning of its own, which includes this one.
	if (j.target.attach || slices.ContainsFunc(j.events, needsAgent)) && !j.precise {
		warnOfAttach(j.cmd, m)
	}
	for _, event := range j.events {
		if !j.target.readOnly {
			noteLines(j.cmd, event.Info().Hooks)
		}
	}
	return j.filter.apply(m)
}

func needsAgent(event profile.Event) bool { return event.Info().Agent }

func warnOfAttach(cmd *cobra.Command, m *monitor.Monitor) {
	noteLines(cmd, m.Commands().Find("attach").Cost(nil))
}

// start returns when every event is being sampled.
func (j *recordJob) start(m *monitor.Monitor) error {
	if j.precise {
		answer, err := execute(j.cmd, m, "precise")
		if err != nil {
			return err
		}
		noteLines(j.cmd, answer)
	}
	if j.output.format.HoldsRequests() {
		m.TimeRequests()
	}
	return j.startEvents(m, func(profile.Event) bool { return true })
}

// startEvents starts those of the events that are wanted and not yet on.
func (j *recordJob) startEvents(m *monitor.Monitor, wanted func(profile.Event) bool) error {
	on := m.Recording().Status.Events
	for _, event := range slices.Backward(j.events) {
		rate := j.rate
		if event.Unit() != j.events[0].Unit() {
			rate.Interval = 0
		}
		if wanted(event) && !slices.Contains(on, event) {
			if err := m.Start(j.cmd.Context(), event, rate); err != nil {
				return err
			}
			j.began = cmp.Or(j.began, time.Now())
		}
	}
	return nil
}

// finish records until the end, and saves.
func (j *recordJob) finish(ctx context.Context, m *monitor.Monitor, progress *progress) error {
	from := 0
	if len(j.triggers) > 0 {
		from = j.awaitTrigger(ctx, m, progress)
	}
	if j.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.duration)
		defer cancel()
	}
	progress.begin(m.Recording())
	for stillRunning(ctx, m, m.UntilBeat(time.Second)) {
		progress.show(m.Recording())
	}
	progress.clear()

	sampled := profile.Period{From: j.began, To: time.Now()}
	m.AwaitDeathReport()
	m.StopAll()
	if process, _ := m.Target(); len(m.Recording().ThreadReport.Stacks) == 0 && !process.Exited() {
		m.ReadThreads() // the recording has ended before the first second's reading
	}
	recording := m.Recording()
	recording.Status.Events, recording.Sampled = j.events, sampled
	if report := recording.DeathReport; report != nil && j.child != nil && !report.Replaced {
		recording.DeathReport = death.WithStatus(*report, j.child.status()) // an older kernel tells only the parent
	}
	recording.Moments = recording.Between(from, recording.End())
	summarize(j.cmd, recording)
	j.noteVirtual(recording)
	return j.save(recording)
}

// stillRunning waits for a while, and reports false as soon as the context ends or the JVM does.
func stillRunning(ctx context.Context, m *monitor.Monitor, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-m.Exited():
		return false
	case <-time.After(pause):
		return true
	}
}

// save falls back on the folder for temporary files, since a recording cannot be made again.
func (j *recordJob) save(recording *profile.Recording) error {
	if len(j.events) > 1 && !j.output.format.AllEvents {
		notef(j.cmd, "this format holds only %v: a .jtop file holds every event", j.events[0])
	}
	err := j.output.save(j.cmd, recording, recording.Whole(j.events[0]))
	if err == nil {
		return nil
	}
	if path, spareErr := format.Rescue(os.TempDir(), recording); spareErr == nil {
		return fmt.Errorf("%w; the recording is safe in %s, for `jtop convert`", err, path)
	}
	return err
}
