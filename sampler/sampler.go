// Package sampler takes raw samples of one process with perf events. A BPF program copies each sample, or, where
// none can be loaded, the events do so themselves.
package sampler

import (
	"fmt"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/sampler/unwind"
)

// Method is a way to take samples.
type Method string

// The methods.
const (
	Auto Method = ""     // BPF where it loads, and otherwise Perf
	BPF  Method = "bpf"  // a BPF program copies the stack, with the JVM's state at that instant
	Perf Method = "perf" // plain perf events copy the registers and the top of the stack
)

// Check refuses a name that is no method's.
func (m Method) Check() error {
	if m != Auto && m != BPF && m != Perf {
		return fmt.Errorf("there is no sampler %q: use %s or %s", string(m), BPF, Perf)
	}
	return nil
}

// Config says what to sample.
type Config struct {
	Process *proc.Process
	Probe   hotspot.Probe
	Event   profile.Event
	Period  uint64 // between samples, in the event's unit
	// MaxStackBytes is how much of a stack is copied, at most 4 MiB. Perf copies at most 64 KiB.
	MaxStackBytes int
	// MaxRingBytes lowers the limit on the ring's size, if it is not 0.
	MaxRingBytes int
	Method       Method
}

// perSecond is how many samples to expect from a busy CPU.
func (c *Config) perSecond() int {
	if c.Event == profile.CPU {
		return int(1e9 / c.Period)
	}
	return 1000
}

// Sample is one raw sample. It and its slices are valid only during the call that is given it, and are read-only.
type Sample struct {
	unwind.Input
	Period uint64
	// TID is the id in the target's PID namespace. It is negative if Perf could not learn that before the thread ended.
	TID     int
	Thread  uint64 // the JVM's Thread, or 0
	Comm    [16]byte
	Virtual hotspot.Mounted
}

// Backlog is the bytes that wait in the ring, or in the fullest of several.
type Backlog int

// eventSet keeps the events that cover the target.
type eventSet interface {
	// replace puts events of a period on the CPUs, in place of all others. On an error the old period stays.
	replace(period uint64, cpus []int) error
	followCPUs(now time.Time)
	close()
}

// source is where the samples of a Method wait.
type source interface {
	backlog() Backlog
	capacity() int
	drain(Backlog, func(*Sample))
	ringFull() uint64
	close()
}

// Sampler samples one event on every online CPU. The kernel ends all of it when the process dies.
// It is not safe for concurrent use.
type Sampler struct {
	source  source
	events  eventSet
	traits  Traits
	stopped bool
}

// Traits say how a Sampler works, and what its samples lack.
type Traits struct {
	Method Method
	// UserOnly is true if the kernel gives no sample while a thread runs in it.
	UserOnly bool
	// Lacks lists what BPF would give and this Sampler does not, in a few words. It is empty for BPF.
	Lacks string
	// WhyNotBPF is the reason for which Auto chose Perf, with the cure.
	WhyNotBPF error
}

// String names the sampler, and what it lacks.
func (t Traits) String() string {
	if t.Lacks == "" {
		return fmt.Sprintf("the %s sampler", t.Method)
	}
	return fmt.Sprintf("the %s sampler lacks %s", t.Method, t.Lacks)
}

// Open starts to sample.
func Open(config Config) (*Sampler, error) {
	if err := config.Method.Check(); err != nil {
		return nil, err
	}
	var whyNotBPF error
	if config.Method != Perf {
		opened, err := openBPF(config)
		if err == nil {
			return &Sampler{source: opened, events: &opened.events, traits: Traits{Method: BPF}}, nil
		}
		whyNotBPF = err
		if config.Method == BPF {
			return nil, err
		}
	}
	opened, err := openPlain(config)
	if err != nil {
		return nil, err
	}
	traits := Traits{Method: Perf, UserOnly: opened.userOnly(), Lacks: opened.lacks(), WhyNotBPF: whyNotBPF}
	return &Sampler{source: opened, events: opened.events, traits: traits}, nil
}

// Traits describes the sampler.
func (s *Sampler) Traits() Traits { return s.traits }

// Backlog returns what waits now. About once a second it also looks for CPUs that have come online.
func (s *Sampler) Backlog() Backlog {
	s.events.followCPUs(time.Now())
	return s.source.backlog()
}

// Fill returns the share of the ring that a backlog takes.
func (s *Sampler) Fill(backlog Backlog) float64 {
	return float64(backlog) / float64(s.source.capacity())
}

// Drain visits the samples of the latest backlog, and none that came after it was measured.
func (s *Sampler) Drain(backlog Backlog, visit func(*Sample)) { s.source.drain(backlog, visit) }

// SetPeriod changes the rate. Each sample carries the period at which it was taken. On an error the old rate stays.
func (s *Sampler) SetPeriod(period uint64) error {
	if s.stopped {
		return nil
	}
	cpus, err := onlineCPUs()
	if err == nil {
		err = s.events.replace(period, cpus)
	}
	if err != nil {
		return fmt.Errorf("change the sampling rate: %w", err)
	}
	return nil
}

// RingFull returns how many samples have been lost because the ring had no room.
func (s *Sampler) RingFull() (lost uint64) { return s.source.ringFull() }

// Stop ends the sampling. What is in the ring can still be drained.
func (s *Sampler) Stop() {
	s.stopped = true
	s.events.close()
}

// Close releases everything.
func (s *Sampler) Close() {
	s.Stop()
	s.source.close()
}
