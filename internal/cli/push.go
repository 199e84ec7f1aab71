package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/monitor"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/events"
	"jtop/internal/profile"
	"jtop/internal/push"
	"jtop/internal/push/otlp"
	"jtop/internal/text"
)

const (
	// pushHz is prime, and low enough to leave on.
	pushHz = 19
	// maxEvery keeps an interval within the part of the history that has single seconds.
	maxEvery = 10 * time.Minute
	// fleetDepth keeps each JVM's ring small.
	fleetDepth = 512
)

// pushJob is one run of `jtop push`.
type pushJob struct {
	target  *targetFlags
	options push.Options
	all     bool

	every, length, metrics string
	eventNames             []string
}

func pushCommand(target *targetFlags) *cobra.Command {
	job := &pushJob{target: target}
	cmd := &cobra.Command{
		Use:   "push --to URL (-p PID | --all)",
		Short: "Send profiles and findings to an OpenTelemetry Collector, without end",
		Long: `Send a JVM's profiles by OTLP, with its findings as log records, until Ctrl-C or the JVM's exit.
The standard variables OTEL_EXPORTER_OTLP_* set the endpoint, headers and certificates.`,
		Example: `  sudo jtop push --to http://localhost:4318 -p 4242
  sudo jtop push --to grpc://localhost:4317 --all --metrics :9464`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return job.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&job.options.To, "to", "", "the collector's `URL`: http, https, grpc or grpcs")
	flags.BoolVar(&job.all, "all", false, "follow every JVM on this host as they come and go, read-only")
	flags.StringVar(&job.every, "every", "10s", "the time that each profile covers")
	flags.IntVarP(&job.options.Rate.Hz, "frequency", "F", pushHz, "samples a second")
	flags.StringSliceVarP(&job.eventNames, "event", "e", []string{"cpu"}, "what to record: "+strings.Join(profile.EventNames(), ", "))
	flags.StringVarP(&job.length, "duration", "d", "", "end after so long")
	flags.StringVar(&job.metrics, "metrics", "", "serve /metrics for Prometheus at this `address` on loopback, such as :9464")
	return cmd
}

func (j *pushJob) check() (err error) {
	var rest []string
	j.options.Events, rest, err = events.Parse(j.eventNames)
	if err != nil {
		return err
	}
	every, err := text.ParseDuration(j.every)
	j.options.Every = every.Truncate(time.Second)
	switch touches := func(event profile.Event) bool { return event.Info().Agent || event.Info().Hooks != "" }; {
	case len(rest) > 0 || len(j.options.Events) == 0:
		return errors.New("-e takes events: use one of " + strings.Join(profile.EventNames(), ", "))
	case err != nil || every < time.Second || every > maxEvery:
		return fmt.Errorf("--every %s is no time from 1s to 10m", j.every)
	case j.options.Rate.Hz < 1 || j.options.Rate.Hz > collect.MaxHz:
		return fmt.Errorf("-F %d is out of range: give a rate from 1 to %d", j.options.Rate.Hz, collect.MaxHz)
	case j.all == (j.target.process != ""):
		return errors.New("push needs either -p PID or --all")
	case j.all && (j.target.attach || slices.ContainsFunc(j.options.Events, touches)):
		return errors.New("--all only reads, so it takes neither --attach nor an event that needs the agent or breakpoints: use -p")
	}
	return nil
}

func (j *pushJob) run(cmd *cobra.Command) error {
	if err := j.check(); err != nil {
		return err
	}
	ctx := cmd.Context()
	if j.length != "" {
		duration, err := text.ParseDuration(j.length)
		if err != nil {
			return fmt.Errorf("-d: %w", err)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, duration)
		defer cancel()
	}
	j.options.Note = func(line string) { notef(cmd, "%s", line) }
	jvms, err := push.New(j.options)
	if err != nil {
		return err
	}
	if j.metrics != "" {
		address, stop, err := jvms.ServeMetrics(j.metrics)
		if err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
		defer stop()
		notef(cmd, "serving http://%v/metrics", address)
	}
	if err := j.follow(ctx, cmd, jvms); err != nil {
		return err
	}
	counts := jvms.Counts()
	summary := fmt.Sprintf("sent %d profiles; %d refused, %d dropped, %d left unsent", counts.Sent, counts.Rejected, counts.Dropped, counts.Waiting)
	if findings := jvms.FindingCounts(); findings != (otlp.Counts{}) {
		summary += fmt.Sprintf("; sent %d findings, and lost %d", findings.Sent, findings.Rejected+findings.Dropped+findings.Waiting)
	}
	if counts.Sent == 0 && counts.Rejected+counts.Dropped+counts.Waiting > 0 {
		return errors.New(summary)
	}
	notef(cmd, "%s", summary)
	return nil
}

func (j *pushJob) follow(ctx context.Context, cmd *cobra.Command, jvms *push.Fleet) error {
	if j.all {
		options, err := j.target.options(monitor.NeverAttach)
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("depth") {
			options.Depth = fleetDepth
		}
		return jvms.FollowAll(ctx, options)
	}
	m, err := j.target.open(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	defer m.Close()
	if j.target.attach {
		warnOfAttach(cmd, m)
	}
	noteLines(cmd, m.Commands().Find("start").Cost(j.eventNames))
	return jvms.FollowOne(ctx, m)
}
