package ui

import (
	"slices"
	"strconv"

	"jtop/internal/profile"
)

// eventLooks give the events their keys and meanings in the menu. One that is not here gets a digit.
var eventLooks = map[string]struct{ key, detail string }{
	"cpu":              {"c", "time on a CPU"},
	"wall":             {"w", "time on and off a CPU"},
	"lock":             {"l", "time waited for locks"},
	"alloc":            {"a", "bytes allocated"},
	"live":             {"v", "bytes allocated and still alive"},
	"exception":        {"x", "exceptions thrown"},
	"thread-start":     {"t", "threads started"},
	"native":           {"n", "native bytes not yet freed"},
	"descriptor":       {"d", "files and sockets not yet closed"},
	"class-define":     {"f", "classes defined"},
	"tlab":             {"b", "bytes allocated, roughly, with no agent"},
	"page-faults":      {"p", "page faults"},
	"context-switches": {"s", "context switches"},
	"cycles":           {"y", "CPU cycles, if the CPU counts them"},
	"cache-misses":     {"m", "cache misses, if the CPU counts them"},
	"samples":          {"i", "imported samples"},
}

// firstEvent returns the event to show at the start.
func firstEvent(rec *profile.Recording) profile.Event {
	recorded := rec.RecordedEvents()
	if asked := rec.Status.Events; len(asked) > 0 && (len(recorded) == 0 || slices.Contains(recorded, asked[0])) {
		return asked[0]
	}
	if len(recorded) > 0 {
		return recorded[0]
	}
	return profile.CPU
}

// followEvent shows an event that has just been started, by whatever command.
func (d *dashboard) followEvent(before, now []profile.Event) {
	if len(now) > 0 && len(now) >= len(before) && slices.Index(before, now[0]) != 0 {
		d.query.Event = now[0]
	}
}

func (d *dashboard) chooseEvent() {
	recorded, startable := d.rec.RecordedEvents(), profile.EventNames()
	var choices []choice
	unlisted := 0
	for event := profile.Event(0); event.Valid(); event++ {
		if !slices.Contains(recorded, event) && (!d.canStart() || !slices.Contains(startable, event.String())) {
			continue
		}
		look, listed := eventLooks[event.String()]
		if !listed {
			unlisted++
			look.key = strconv.Itoa(unlisted)
		}
		if slices.Contains(d.rec.Status.Events, event) && d.canStart() {
			look.detail += " (on)"
		}
		choices = append(choices, choice{look.key, event.String(), look.detail, func() { d.showEvent(event) }})
	}
	if len(choices) == 0 {
		d.complain("This recording has no samples of any event.")
		return
	}
	d.choose("Event", "", choices...)
}

func (d *dashboard) canStart() bool { return d.live && !d.rec.Status.Exited }

// showEvent has the views show an event, and starts recording it if need be.
func (d *dashboard) showEvent(event profile.Event) {
	show := func(string) {
		d.query.Event = event
		d.invalidate()
	}
	if d.canStart() && !slices.Contains(d.rec.Status.Events, event) {
		d.runThen(show, "start", event.String())
		return
	}
	show("")
}
