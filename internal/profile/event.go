package profile

import (
	"fmt"
	"strings"
)

// Event is what a sample measures. Snapshots store the number: append only.
type Event uint8

// The events.
const (
	CPU Event = iota
	Wall
	Lock
	Alloc
	Live // sampled objects that are still alive: a level, so moments do not add up
	PageFaults
	ContextSwitches
	Cycles
	CacheMisses
	Samples // imported stacks that do not say what they measure
	eventCount
)

// Unit is what an event's weights count.
type Unit string

// The units, as pprof spells them.
const (
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
	Count       Unit = "count"
)

var events = [eventCount]struct {
	name string
	unit Unit
}{
	CPU:             {"cpu", Nanoseconds},
	Wall:            {"wall", Nanoseconds},
	Lock:            {"lock", Nanoseconds},
	Alloc:           {"alloc", Bytes},
	Live:            {"live", Bytes},
	PageFaults:      {"page-faults", Count},
	ContextSwitches: {"context-switches", Count},
	Cycles:          {"cycles", Count},
	CacheMisses:     {"cache-misses", Count},
	Samples:         {"samples", Count},
}

// Valid reports whether this version of jtop knows the event.
func (e Event) Valid() bool { return e < eventCount }

func (e Event) String() string { return events[e].name }

// Unit returns what the event's weights count.
func (e Event) Unit() Unit { return events[e].unit }

// MarshalText returns the event's name.
func (e Event) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText accepts the name of any event.
func (e *Event) UnmarshalText(name []byte) error {
	for event := range eventCount {
		if event.String() == string(name) {
			*e = event
			return nil
		}
	}
	return fmt.Errorf("unknown event %q: use one of %s", name, strings.Join(EventNames(), ", "))
}

// EventNames lists the events that jtop can record.
func EventNames() []string {
	var names []string
	for event := range Samples {
		names = append(names, event.String())
	}
	return names
}
