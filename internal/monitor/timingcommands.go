package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/command"
	"jtop/internal/export"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
)

func (t *timing) commands() command.Set {
	return append(command.Set{
		{Name: "trace", Usage: "METHOD...", Summary: "time every call of the methods; * stands for any text", Cost: t.cost, Run: t.trace},
		{Name: "callees", Usage: "METHOD...", Summary: "also time what the timed methods call", Cost: t.cost, Run: t.callees},
		{Name: "untrace", Usage: "[METHOD...]", Summary: "stop timing the methods, or all", Run: t.untrace},
		{Name: "timings", Usage: "[reset]", Summary: "print the figures of the timed methods, or set them to zero", Run: t.timings},
	}, t.suspensions.commands()...)
}

// cost is nothing for a call that will be turned down.
func (t *timing) cost(patterns []string) string {
	m := t.monitor
	if m.options.Attach == NeverAttach || jvmattach.CheckPatterns(patterns) != nil {
		return ""
	}
	discarded := "their compiled code"
	if m.vm.FirstRetransformDiscardsAll() && m.Recording().TimingReport == nil {
		discarded = "ALL its compiled code (the first time; later only theirs)"
	}
	return strings.TrimSpace(fmt.Sprintf("Timing rewrites the methods' classes, now and when it stops. Each time, JDK %v "+
		"pauses briefly and discards %s, and a loop that is running in one of those classes stays interpreted until its "+
		"method returns. Each timed call takes about 0.1 µs longer. %s", m.vm.Version, discarded, m.attachment.cost()))
}

func (t *timing) trace(ctx context.Context, call *command.Call) error {
	if err := jvmattach.CheckPatterns(call.Args); err != nil {
		return err
	}
	return t.inTurn(ctx, func(ctx context.Context) error {
		if err := t.connect(ctx); err != nil {
			return err
		}
		change, err := t.timer.Add(ctx, call.Args...)
		if err != nil {
			t.unread = ctx.Err() != nil
			return err
		}
		if err := t.noteAdded(ctx, change); err != nil {
			return err
		}
		if len(change.Methods) == 0 && len(change.Refused) > 0 {
			return errors.New(strings.TrimSpace(refusals(change.Refused)))
		}
		return sayAdded(call.Out, change, "timed already")
	})
}

func (t *timing) callees(ctx context.Context, call *command.Call) error {
	if err := jvmattach.CheckPatterns(call.Args); err != nil {
		return err
	}
	return t.inTurn(ctx, func(ctx context.Context) error {
		if len(t.running) == 0 {
			return errNotTiming
		}
		change, err := t.timer.AddCallees(ctx, call.Args...)
		if err != nil {
			return err
		}
		if err := t.noteAdded(ctx, change); err != nil {
			return err
		}
		return sayAdded(call.Out, change, "no more callees to time; those in java.lang and java.util are left out")
	})
}

func (t *timing) noteAdded(ctx context.Context, change jvmattach.TimingChange) error {
	t.refused, t.unread = change.Refused, true
	return t.read(ctx)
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

func (t *timing) untrace(ctx context.Context, call *command.Call) error {
	patterns := call.Args
	if len(patterns) == 0 {
		patterns = []string{"*.*"}
	}
	return t.inTurn(ctx, func(ctx context.Context) error {
		if len(t.running) == 0 {
			return errNotTiming
		}
		if err := t.read(ctx); err != nil { // the last figures
			return err
		}
		change, err := t.timer.Remove(ctx, patterns...)
		if err != nil {
			return err
		}
		if err := t.read(ctx); err != nil {
			return err
		}
		_, err = fmt.Fprintln(call.Out, "stopped timing", nameOrCount(change.Methods))
		return err
	})
}

func (t *timing) timings(ctx context.Context, call *command.Call) error {
	if slices.Equal(call.Args, []string{"reset"}) {
		return t.reset(ctx)
	}
	if len(call.Args) > 0 {
		return errors.New("timings takes no argument but reset")
	}
	return t.inTurn(ctx, func(ctx context.Context) error {
		if len(t.running) > 0 {
			_ = t.read(ctx) // a failure shows as the report's problem
		}
		report := t.monitor.Recording().TimingReport
		if report == nil || len(report.Methods) == 0 {
			return errNotTiming
		}
		return export.WriteTimings(call.Out, report)
	})
}
