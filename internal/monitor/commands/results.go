package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"jtop/internal/format"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/events"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

const dumpUsage = "[EVENT] [--threads] [--signatures] [--own-code] [--append] [--format NAME] [FILE | -]"

// Result is the history, with a status that still names the events that ran after they have stopped.
func (p *Parts) Result() *profile.Recording {
	recording := p.Store.Current()
	recording.Status.Events = p.Events.Latest()
	return recording
}

// CountSamples adds to the samples that were taken those that time off the CPU stands for.
func CountSamples(r *profile.Recording) uint64 {
	count := r.Status.Samples
	for i := range r.Moments {
		for _, row := range r.Moments[i].Rows {
			if row.Event == profile.Lock || row.Event == profile.Wall && row.State != profile.Running {
				count += uint64(row.Count)
			}
		}
	}
	return count
}

func (p *Parts) status(_ context.Context, call *command.Call) error {
	r := p.Store.Current()
	var answer []byte
	say := func(key string, value any) {
		if line := text.Clean(fmt.Sprint(value)); line != "" {
			answer = fmt.Appendf(answer, "%-11s %s\n", key+":", line)
		}
	}
	say("jvm", fmt.Sprintf("%d %s, JDK %s", r.Target.PID, r.Target.Name, r.Target.JDK))
	say("mode", r.Status.Mode)
	say("reason", r.Status.ModeReason)
	say("recording", p.Events.Describe())
	if r.ThreadReport != nil {
		say("threads", r.ThreadReport.Filter.String())
	}
	say("depth", p.Stacks.Depth())
	say("samples", CountSamples(r))
	say("lost", r.Status.TotalLost())
	say("unfinished", r.Status.TotalUnfinished())
	say("problem", r.Status.Problem)
	_, err := call.Out.Write(answer)
	return err
}

// listing makes a command that lists the heaviest of something.
func (p *Parts) listing(write func(io.Writer, *profile.Recording, profile.Query, int) error, usual int) func(context.Context, *command.Call) error {
	return func(_ context.Context, call *command.Call) error {
		const most = 1000
		named, rest, err := events.Parse(call.Args)
		if err != nil {
			return err
		}
		count := usual
		if len(rest) > 0 {
			count, _ = strconv.Atoi(strings.Join(rest, " "))
		}
		if count < 1 || count > most || len(named) > 1 {
			return fmt.Errorf("give at most one event and a count from 1 to %d, and not %q", most, strings.Join(call.Args, " "))
		}
		r := p.Result()
		event := append(named, r.Status.Events...)[0]
		if !slices.Contains(r.RecordedEvents(), event) {
			_, err := fmt.Fprintf(call.Out, "There are no %v samples. `status` shows what is being recorded.\n", event)
			return err
		}
		return write(call.Out, r, r.Whole(event), count)
	}
}

// Dump runs the command dump on a Result. A format that is not text goes to call.Out only if binary is set.
func Dump(r *profile.Recording, call *command.Call, binary bool) error {
	d, err := parseDumpArguments(call.Args)
	if err != nil {
		return err
	}
	if d.appends {
		if earlier, err := format.Open(d.path); err == nil {
			r = history.Join(earlier, r)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	options := d.options
	options.Query, options.OneEvent = r.Whole(append(d.events, r.Status.Events...)[0]), len(d.events) > 0
	switch d.path {
	case "-":
		if d.format.Binary && !binary {
			return errors.New("that format is not text: name a file, or redirect the output of `jtop ctl`")
		}
		return d.format.Write(call.Out, r, options)
	case "":
		d.path, err = d.format.SaveNew(".", r, options)
	default:
		err = d.format.Save(d.path, r, options)
	}
	if err == nil {
		_, err = fmt.Fprintln(call.Out, "wrote", text.Clean(d.path))
	}
	return err
}

type dumpArguments struct {
	events  []profile.Event // at most one
	options export.Options
	format  *format.Format
	path    string
	appends bool
}

func parseDumpArguments(args []string) (d dumpArguments, err error) {
	args, d.options.Threads = command.CutFlag(args, "--threads")
	args, d.options.Signatures = command.CutFlag(args, "--signatures")
	args, d.appends = command.CutFlag(args, "--append")
	args, d.options.OwnCode = command.CutFlag(args, "--own-code")
	if i := slices.Index(args, "--format"); i >= 0 && i+1 < len(args) {
		d.format, err = format.Named(args[i+1])
		if err != nil {
			return d, err
		}
		args = slices.Delete(args, i, i+2)
	}
	if len(args) > 0 && slices.Contains(profile.EventNames(), args[0]) {
		d.events, _, _ = events.Parse(args[:1])
		args = args[1:]
	}
	if len(args) > 1 || len(args) == 1 && args[0] != "-" && strings.HasPrefix(args[0], "-") {
		return d, fmt.Errorf("dump does not take %q: the usage is `dump %s`", strings.Join(args, " "), dumpUsage)
	}
	d.path = strings.Join(args, "")
	switch {
	case d.path == "":
		d.format = cmp.Or(d.format, format.Snapshot)
	case d.path == "-":
		d.format = cmp.Or(d.format, format.Collapsed)
	case d.format == nil:
		d.format, err = format.Of(d.path)
	}
	if d.appends && (d.format != format.Snapshot || d.path == "" || d.path == "-") {
		return d, errors.New("--append adds to a snapshot: name a .jtop file")
	}
	return d, err
}
