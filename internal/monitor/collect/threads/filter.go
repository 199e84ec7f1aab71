package threads

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

// maxFilterPatterns bounds the work for each new thread.
const maxFilterPatterns = 1000

// ChangeFilter sets which threads and states are recorded from now on, and returns the filter that results.
func (c *Collector) ChangeFilter(change func(profile.ThreadFilter) profile.ThreadFilter) (filter profile.ThreadFilter, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	filter = change(c.names.Filter())
	if len(filter.Include)+len(filter.Exclude) > maxFilterPatterns {
		return filter, fmt.Errorf("the filter is full at %d patterns: use * in a name, or `filter clear`", maxFilterPatterns)
	}
	if c.offCPU.recording() {
		c.sweep()
	}
	c.env.Store.Update(func(r *history.Recorder) {
		c.offCPU.settle(r) // the time so far falls under the old filter
		c.names.SetFilter(filter)
		report := *r.ThreadReport
		report.Filter = filter
		r.ThreadReport = &report
	})
	return filter, nil
}

// changeFilter answers with the filter that results.
func (c *Collector) changeFilter(call *command.Call, change func(profile.ThreadFilter) profile.ThreadFilter) error {
	filter, err := c.ChangeFilter(change)
	if err == nil {
		_, err = fmt.Fprintln(call.Out, "recording", text.Clean(filter.String()))
	}
	return err
}

// Filter is the command filter.
func (c *Collector) Filter(_ context.Context, call *command.Call) error {
	switch args := call.Args; {
	case len(args) == 0:
		return c.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter { return f })
	case len(args) == 1 && args[0] == "clear":
		return c.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter {
			return profile.ThreadFilter{Ignored: f.Ignored}
		})
	case len(args) >= 2 && (args[0] == "in" || args[0] == "out"):
		pattern, err := c.Pattern(strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return c.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter {
			if args[0] == "in" {
				return f.Including(pattern)
			}
			return f.Excluding(pattern)
		})
	}
	return errors.New("filter takes `in PATTERN`, `out PATTERN` or `clear`, as in `filter in http-*`")
}

// Pattern is the function of that name for the JVM's threads as they are now.
func (c *Collector) Pattern(pattern string) (string, error) {
	return Pattern(pattern, func(id int64) int {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.refreshAll()
		for _, t := range c.table.threads {
			if t.java != nil && t.java.ID == id {
				return t.task.TID
			}
		}
		return 0
	})
}

// Pattern checks a user's pattern for a profile.ThreadFilter. It turns id=JAVA-ID into that thread's OS id.
func Pattern(pattern string, tidOf func(id int64) int) (string, error) {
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
	if tid := tidOf(int64(id)); tid > 0 {
		return profile.TIDPattern(tid), nil
	}
	return "", fmt.Errorf("no platform thread has the Java id %d: `jtop threads` lists them; filter a virtual thread by name", id)
}

// Ignore is the command ignore.
func (c *Collector) Ignore(_ context.Context, call *command.Call) error {
	if len(call.Args) == 0 {
		return c.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter { return f })
	}
	states, err := profile.ParseStates(call.Args)
	if err != nil {
		return err
	}
	return c.changeFilter(call, func(f profile.ThreadFilter) profile.ThreadFilter {
		f.Ignored = states
		return f
	})
}
