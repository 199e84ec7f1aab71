package monitor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"jtop/internal/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// maxFilterPatterns bounds the work for each new thread.
const maxFilterPatterns = 1000

func (w *threadWatch) commands() command.Set {
	return command.Set{
		{
			Name: "filter", Usage: "[in|out PATTERN | clear]", Run: w.filterCommand,
			Summary: "record only some threads: by name with * for any text, by tid=OS-ID or by id=JAVA-ID",
		},
		{
			Name: "ignore", Usage: "[STATE... | none]", Run: w.ignoreCommand,
			Summary: "record nothing of threads in these states: " + strings.Join(profile.StateNames(), ", "),
		},
	}
}

// FilterThreads sets which threads and states are recorded from now on.
func (m *Monitor) FilterThreads(filter profile.ThreadFilter) {
	m.update(func(r *profile.Recorder) { m.threads.setFilter(r, filter) })
}

func (w *threadWatch) setFilter(r *profile.Recorder, filter profile.ThreadFilter) {
	w.names.setFilter(filter)
	if r.ThreadReport != nil {
		report := *r.ThreadReport
		report.Filter = filter
		r.ThreadReport = &report
	}
}

// changeFilter answers with the filter that results.
func (w *threadWatch) changeFilter(call *command.Call, change func(profile.ThreadFilter) profile.ThreadFilter) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var filter profile.ThreadFilter
	if w.offCPU.recording() {
		w.sweep()
	}
	w.monitor.update(func(r *profile.Recorder) {
		w.offCPU.settle(r) // the time so far falls under the old filter
		if filter = change(w.names.filter); len(filter.Include)+len(filter.Exclude) <= maxFilterPatterns {
			w.setFilter(r, filter)
		}
	})
	if len(filter.Include)+len(filter.Exclude) > maxFilterPatterns {
		return fmt.Errorf("the filter is full at %d patterns: use * in a name, or `filter clear`", maxFilterPatterns)
	}
	_, err := fmt.Fprintln(call.Out, "recording", text.Clean(filter.String()))
	return err
}

func (w *threadWatch) filterCommand(_ context.Context, call *command.Call) error {
	switch args := call.Args; {
	case len(args) == 0:
		return w.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter { return f })
	case len(args) == 1 && args[0] == "clear":
		return w.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter {
			return profile.ThreadFilter{Ignored: f.Ignored}
		})
	case len(args) >= 2 && (args[0] == "in" || args[0] == "out"):
		pattern, err := w.monitor.ThreadPattern(strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return w.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter {
			if args[0] == "in" {
				return f.Including(pattern)
			}
			return f.Excluding(pattern)
		})
	}
	return errors.New("filter takes `in PATTERN`, `out PATTERN` or `clear`, as in `filter in http-*`")
}

// ThreadPattern checks a user's pattern for a profile.ThreadFilter. It turns id=JAVA-ID into that thread's OS id.
func (m *Monitor) ThreadPattern(pattern string) (string, error) {
	kind, number, _ := strings.Cut(pattern, "=")
	if kind != "tid" && kind != "id" {
		return pattern, nil
	}
	id, err := strconv.Atoi(number)
	if err != nil || id <= 0 {
		return "", fmt.Errorf("%q names no thread: put a number after %s=", pattern, kind)
	}
	if kind == "tid" {
		return profile.TIDPattern(id), nil
	}
	w := m.threads
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refreshAll()
	for _, t := range w.table.threads {
		if t.java != nil && t.java.ID == int64(id) {
			return profile.TIDPattern(t.task.TID), nil
		}
	}
	return "", fmt.Errorf("no platform thread has the Java id %d: `jtop threads` lists them; filter a virtual thread by name", id)
}

func (w *threadWatch) ignoreCommand(_ context.Context, call *command.Call) error {
	if len(call.Args) == 0 {
		return w.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter { return f })
	}
	states, err := profile.ParseStates(call.Args)
	if err != nil {
		return err
	}
	return w.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter {
		f.Ignored = states
		return f
	})
}
