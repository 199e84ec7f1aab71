package ui

import (
	"slices"

	"jtop/internal/profile"
)

var eventChoices = []struct {
	event       profile.Event
	key, detail string
}{
	{profile.CPU, "c", "time on a CPU"},
	{profile.Wall, "w", "time on and off a CPU"},
	{profile.Lock, "l", "time waited for locks"},
	{profile.Alloc, "a", "bytes allocated"},
	{profile.Live, "v", "bytes allocated and still alive"},
	{profile.PageFaults, "p", "page faults"},
	{profile.ContextSwitches, "s", "context switches"},
	{profile.Cycles, "y", "CPU cycles, if the CPU counts them"},
	{profile.CacheMisses, "m", "cache misses, if the CPU counts them"},
	{profile.Samples, "i", "imported samples"},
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
	recorded := d.rec.RecordedEvents()
	var choices []choice
	for _, c := range eventChoices {
		if slices.Contains(recorded, c.event) || d.canStart() && c.event != profile.Samples {
			if slices.Contains(d.rec.Status.Events, c.event) && d.canStart() {
				c.detail += " (on)"
			}
			choices = append(choices, choice{c.key, c.event.String(), c.detail, func() { d.showEvent(c.event) }})
		}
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
