package sampler

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"jtop/internal/profile"
)

const cpuCheckInterval = time.Second

// cpuEvents keeps one event on every online CPU, each of which runs the BPF program.
type cpuEvents struct {
	event   profile.Event
	program *ebpf.Program
	period  uint64
	open    map[int]*cpuEvent // by CPU; empty once closed
	checked time.Time
}

type cpuEvent struct {
	perfEvent
	enabledFor uint64 // nanoseconds, at the last check
}

// replace puts new events in place of all, or of none. PERF_EVENT_IOC_PERIOD would be shorter, but after it the
// kernel's timer goes on reporting the old period with each sample.
func (c *cpuEvents) replace(period uint64, cpus []int) error {
	fresh := &cpuEvents{event: c.event, program: c.program, period: period, open: map[int]*cpuEvent{}, checked: time.Now()}
	for _, cpu := range cpus {
		err := fresh.add(cpu)
		if wentOffline := errors.Is(err, unix.ENODEV) && len(fresh.open) > 0; err != nil && !wentOffline {
			fresh.close()
			return err
		}
	}
	for cpu, event := range fresh.open {
		if old := c.open[cpu]; old != nil {
			_ = old.control(unix.PERF_EVENT_IOC_DISABLE, 0) // closing it would stop it too, but more slowly
		}
		_ = event.control(unix.PERF_EVENT_IOC_ENABLE, 0) // followCPUs replaces an event that does not run
	}
	c.close()
	*c = *fresh
	return nil
}

// add opens an event that is not yet enabled.
func (c *cpuEvents) add(cpu int) error {
	attributes, err := attributesOf(c.event, c.period)
	if err != nil {
		return err
	}
	attributes.Read_format = unix.PERF_FORMAT_TOTAL_TIME_ENABLED
	fd, err := unix.PerfEventOpen(&attributes, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return explainOpen(c.event, err)
	}
	event := perfEvent(fd)
	if err := event.control(unix.PERF_EVENT_IOC_SET_BPF, c.program.FD()); err != nil {
		event.close()
		return fmt.Errorf("attach the sampler to CPU %d: %w", cpu, err)
	}
	c.open[cpu] = &cpuEvent{perfEvent: event}
	return nil
}

// followCPUs gives an event to each CPU that has come online. What fails is tried again at the next check.
func (c *cpuEvents) followCPUs(now time.Time) {
	if len(c.open) == 0 || now.Sub(c.checked) < cpuCheckInterval {
		return
	}
	c.checked = now
	cpus, _ := onlineCPUs()
	for _, cpu := range cpus {
		old := c.open[cpu]
		if old != nil && old.runs() || c.add(cpu) != nil {
			continue
		}
		if old != nil {
			old.close()
		}
		_ = c.open[cpu].control(unix.PERF_EVENT_IOC_ENABLE, 0)
	}
}

// runs reports whether the event has run since the last call. The kernel ends it for good when its CPU goes
// offline, however briefly.
func (e *cpuEvent) runs() bool {
	var counts [16]byte // the count, and the time enabled
	if _, err := unix.Read(int(e.perfEvent), counts[:]); err != nil {
		return false
	}
	before := e.enabledFor
	e.enabledFor = binary.NativeEndian.Uint64(counts[8:])
	return e.enabledFor > before
}

func (c *cpuEvents) close() {
	for _, event := range c.open {
		event.close()
	}
	clear(c.open)
}
