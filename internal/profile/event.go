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
	ThreadStart
	Exception
	NativeAlloc // bytes from malloc and mmap that are not yet freed: a level, like Live
	ClassDefine
	Descriptor // files and sockets that are not yet closed: a level
	TLAB       // bytes of the heap that threads have taken to allocate in
	EventCount
)

// Unit is what an event's weights count.
type Unit string

// The units, as pprof spells them.
const (
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
	Count       Unit = "count"
)

// DefaultHz is the rate of the events that measure time. Like the default intervals of counted events it is prime,
// so that sampling does not fall in step with periodic work.
const DefaultHz = 199

// EventInfo is an event's entry in the one table of events.
type EventInfo struct {
	Name      string
	Unit      Unit
	Interval  int64  // between samples by default, unless the unit is time
	Collector string // the name of the one that records it, if any does
	Agent     bool   // it needs the agent in the JVM
	Level     bool   // each moment has the amount at its end, so moments do not add up
	// Hooks says what it costs to record the event, if that hooks the JVM's calls.
	Hooks string
}

// allocInterval is long because a sample costs tens of microseconds, as it finds the caches cold.
const allocInterval = 2 << 20

var events = [EventCount]EventInfo{
	CPU:             {Name: "cpu", Unit: Nanoseconds, Collector: "samples"},
	Wall:            {Name: "wall", Unit: Nanoseconds, Collector: "threads"},
	Lock:            {Name: "lock", Unit: Nanoseconds, Collector: "threads"},
	Alloc:           {Name: "alloc", Unit: Bytes, Interval: allocInterval, Collector: "allocations", Agent: true},
	Live:            {Name: "live", Unit: Bytes, Interval: allocInterval, Collector: "allocations", Agent: true, Level: true},
	PageFaults:      {Name: "page-faults", Unit: Count, Interval: 11, Collector: "samples"},
	ContextSwitches: {Name: "context-switches", Unit: Count, Interval: 11, Collector: "samples"},
	Cycles:          {Name: "cycles", Unit: Count, Interval: 15_000_017, Collector: "samples"},
	CacheMisses:     {Name: "cache-misses", Unit: Count, Interval: 100_003, Collector: "samples"},
	Samples:         {Name: "samples", Unit: Count},
	ThreadStart: {
		Name: "thread-start", Unit: Count, Interval: 1, Collector: "calls",
		Hooks: "Each start of a thread takes a few microseconds longer, for a breakpoint that ends with jtop.",
	},
	Exception: {
		Name: "exception", Unit: Count, Interval: 1, Collector: "calls",
		Hooks: "Each new exception takes a few microseconds longer, for a breakpoint that ends with jtop. " + backsOff,
	},
	NativeAlloc: {
		Name: "native", Unit: Bytes, Interval: 32 << 10, Collector: "calls", Level: true,
		Hooks: "Each malloc and free takes a few microseconds longer, for breakpoints that end with jtop. " + backsOff +
			" It gives up if the frees alone take a tenth.",
	},
	ClassDefine: {
		Name: "class-define", Unit: Count, Interval: 1, Collector: "calls",
		Hooks: "Each new class takes a few microseconds longer, for breakpoints that end with jtop.",
	},
	Descriptor: {
		Name: "descriptor", Unit: Count, Interval: 1, Collector: "calls", Level: true,
		Hooks: "Each system call takes a fraction of a microsecond longer, for a tracepoint that ends with jtop. " + backsOff,
	},
	TLAB: {
		Name: "tlab", Unit: Bytes, Interval: 64 << 10, Collector: "calls",
		Hooks: "Each new allocation buffer takes a few microseconds longer, for breakpoints that end with jtop. " + backsOff,
	},
}

const backsOff = "Past a few percent of the JVM's time, jtop looks only now and then."

// Info returns the event's entry in the table.
func (e Event) Info() EventInfo { return events[e] }

// Valid reports whether this version of jtop knows the event.
func (e Event) Valid() bool { return e < EventCount }

func (e Event) String() string { return events[e].Name }

// Unit returns what the event's weights count.
func (e Event) Unit() Unit { return events[e].Unit }

// MarshalText returns the event's name.
func (e Event) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText accepts the name of any event.
func (e *Event) UnmarshalText(name []byte) error {
	for event := range EventCount {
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
	for _, event := range events {
		if event.Collector != "" {
			names = append(names, event.Name)
		}
	}
	return names
}
