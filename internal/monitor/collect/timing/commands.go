package timing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/report"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// Cost says what Trace and Callees do to the JVM. It is nothing for a call that will be turned down.
func (c *Collector) Cost(patterns []string) string {
	if jvmattach.CheckPatterns(patterns) != nil {
		return ""
	}
	discarded := "their compiled code"
	if c.env.VM.FirstRetransformDiscardsAll() && c.env.Store.Reports().TimingReport == nil {
		discarded = "ALL its compiled code (the first time; later only theirs)"
	}
	return strings.TrimSpace(fmt.Sprintf("Timing rewrites the methods' classes, now and when it stops. Each time, JDK %v "+
		"pauses briefly and discards %s, and a loop that is running in one of those classes stays interpreted until its "+
		"method returns. Each timed call takes about 0.1 µs longer. %s", c.env.VM.Version, discarded, c.link.Cost()))
}

// Trace is the command trace.
func (c *Collector) Trace(ctx context.Context, call *command.Call) error {
	if err := jvmattach.CheckPatterns(call.Args); err != nil {
		return err
	}
	return c.mutex.Do(ctx, func() error {
		if err := c.connect(ctx); err != nil {
			return err
		}
		c.beginLooks()
		change, err := c.timer.Add(ctx, call.Args...)
		if err != nil {
			c.unread = ctx.Err() != nil
			return err
		}
		if err := c.noteAdded(ctx, change); err != nil {
			return err
		}
		if len(change.Methods) == 0 && len(change.Refused) > 0 {
			return errors.New(strings.TrimSpace(refusals(change.Refused)))
		}
		return sayAdded(call.Out, change, "timed already")
	})
}

// Callees is the command callees.
func (c *Collector) Callees(ctx context.Context, call *command.Call) error {
	if err := jvmattach.CheckPatterns(call.Args); err != nil {
		return err
	}
	return c.mutex.Do(ctx, func() error {
		if len(c.running) == 0 {
			return errNotTiming
		}
		change, err := c.timer.AddCallees(ctx, call.Args...)
		if err != nil {
			return err
		}
		if err := c.noteAdded(ctx, change); err != nil {
			return err
		}
		return sayAdded(call.Out, change, "no more callees to time; those in java.lang and java.util are left out")
	})
}

func (c *Collector) noteAdded(ctx context.Context, change jvmattach.TimingChange) error {
	c.refused, c.unread = change.Refused, true
	return c.read(ctx)
}

func sayAdded(out io.Writer, change jvmattach.TimingChange, ifNone string) error {
	summary := ifNone
	if len(change.Methods) > 0 {
		summary = "timing " + nameOrCount(change.Methods)
	}
	_, err := io.WriteString(out, summary+"\n"+refusals(change.Refused))
	return err
}

func nameOrCount(methods []profile.Method) string {
	if len(methods) == 1 {
		return text.Signature(methods[0])
	}
	return fmt.Sprint(len(methods), " methods")
}

func refusals(refused []profile.Refusal) string {
	var lines strings.Builder
	for _, refusal := range refused {
		fmt.Fprintf(&lines, "cannot time %s: %s\n", text.Signature(refusal.Method), text.Clean(refusal.Reason))
	}
	return lines.String()
}

// Untrace is the command untrace.
func (c *Collector) Untrace(ctx context.Context, call *command.Call) error {
	patterns := call.Args
	if len(patterns) == 0 {
		patterns = []string{"*.*"}
	}
	return c.mutex.Do(ctx, func() error {
		if len(c.running) == 0 {
			return errNotTiming
		}
		if err := c.read(ctx); err != nil { // the last figures
			return err
		}
		change, err := c.timer.Remove(ctx, patterns...)
		if err != nil {
			return err
		}
		if err := c.read(ctx); err != nil {
			return err
		}
		_, err = fmt.Fprintln(call.Out, "stopped timing", nameOrCount(change.Methods))
		return err
	})
}

// Timings is the command timings.
func (c *Collector) Timings(ctx context.Context, call *command.Call) error {
	if slices.Equal(call.Args, []string{"reset"}) {
		return c.Reset(ctx)
	}
	if len(call.Args) > 0 {
		return errors.New("timings takes no argument but reset")
	}
	ctx, cancel := context.WithTimeout(ctx, resetPatience)
	defer cancel()
	_ = c.mutex.Do(ctx, func() error { // a failure shows as the report's problem
		if len(c.running) == 0 {
			return nil
		}
		return c.read(ctx)
	})
	timed := c.env.Store.Current().TimingReport
	if timed == nil || len(timed.Methods) == 0 {
		return errNotTiming
	}
	if ctx.Err() != nil {
		timed = new(*timed)
		timed.Problem = "The JVM does not answer, so these are the last figures that it gave."
	}
	return report.WriteTimings(call.Out, timed)
}
