package ui

import (
	"slices"
	"strconv"
	"strings"

	"jtop/internal/profile"
)

// The dashboard's filter only hides samples, so it can be undone, and works on a file too. The commands
// filter and ignore keep samples from being recorded.

func (d *dashboard) threadFilterKeys() []binding {
	return []binding{
		{keys: "T", help: "choose threads by name, as in: http-*, !http-admin*", do: d.askThreadPatterns},
		{keys: "I", help: "ignore threads in a state, or heed them again", do: d.chooseIgnoredStates},
		{
			keys: "U", help: "clear the filters on threads and states", hint: "unfilter",
			when: func() bool { return !d.query.Threads.IsZero() || d.recordsSomeThreads() },
			do:   d.clearThreadFilters,
		},
	}
}

// threadScope names the threads that a filter lets through, or returns "" for all of them.
func threadScope(filter *profile.ThreadFilter) string {
	if filter.IsZero() {
		return ""
	}
	return filter.String()
}

func (d *dashboard) setThreadFilter(filter profile.ThreadFilter) {
	filter.Only = nil
	d.query.Threads = filter
	d.invalidate()
}

func (d *dashboard) recordsSomeThreads() bool {
	return d.canStart() && !d.threadReport().Filter.IsZero()
}

func (d *dashboard) clearThreadFilters() {
	d.setThreadFilter(profile.ThreadFilter{})
	if d.recordsSomeThreads() {
		d.runThen(func(string) { d.run("ignore", "none") }, "filter", "clear")
	}
}

// askThreadPatterns edits the patterns as one line. A name can hold spaces, so commas part them.
func (d *dashboard) askThreadPatterns() {
	patterns := slices.Clone(d.query.Threads.Include)
	for _, pattern := range d.query.Threads.Exclude {
		patterns = append(patterns, "!"+pattern)
	}
	d.ask("threads (http-*, !http-admin*): ", strings.Join(patterns, ", "), func(line string) {
		filter := profile.ThreadFilter{Ignored: d.query.Threads.Ignored}
		for pattern := range strings.SplitSeq(line, ",") {
			switch pattern, out := strings.CutPrefix(strings.TrimSpace(pattern), "!"); {
			case pattern == "":
			case out:
				filter.Exclude = append(filter.Exclude, pattern)
			default:
				filter.Include = append(filter.Include, pattern)
			}
		}
		d.setThreadFilter(filter)
	})
}

var stateMeanings = [...]string{
	profile.Running: "on a CPU", profile.Queued: "waiting for a CPU", profile.Idle: "asleep in I/O or native code",
	profile.Blocked: "waiting for a lock", profile.Waiting: "parked, or in Object.wait", profile.TimedWaiting: "the same, or asleep, with a timeout",
}

func (d *dashboard) chooseIgnoredStates() {
	var choices []choice
	for i, meaning := range stateMeanings {
		state := profile.State(i)
		heeded := d.query.Threads.AdmitsState(state)
		if !heeded {
			meaning += " (ignored)"
		}
		toggle := func() {
			d.query.Threads = d.query.Threads.Ignoring(state, heeded)
			d.invalidate()
		}
		choices = append(choices, choice{strconv.Itoa(i + 1), state.String(), meaning, toggle})
	}
	meaning := "wall-clock time between tasks"
	if !d.analysis.withIdle {
		meaning += " (ignored)"
	}
	choices = append(choices, choice{"0", "no work", meaning, func() {
		d.analysis.withIdle = !d.analysis.withIdle
		d.invalidate()
	}})
	d.choose("Ignore a state", "", choices...)
}
