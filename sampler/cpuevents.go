package sampler

import (
	"encoding/binary"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

const cpuCheckInterval = 5 * time.Second

// cpuEvents keeps one event on every online CPU, for whatever runs there.
type cpuEvents struct {
	open    func(period uint64, cpu int) (perfEvent, error) // gives an event that is not yet enabled
	period  uint64
	byCPU   map[int]*cpuEvent // empty once closed
	checked time.Time
}

type cpuEvent struct {
	perfEvent
	enabledFor uint64 // nanoseconds, at the last check
}

// replace puts new events in place of all, or of none. PERF_EVENT_IOC_PERIOD would be shorter, but after it the
// kernel's timer goes on reporting the old period with each sample.
func (c *cpuEvents) replace(period uint64, cpus []int) error {
	fresh := &cpuEvents{open: c.open, period: period, byCPU: map[int]*cpuEvent{}, checked: time.Now()}
	for _, cpu := range cpus {
		err := fresh.add(cpu)
		if wentOffline := errors.Is(err, unix.ENODEV) && len(fresh.byCPU) > 0; err != nil && !wentOffline {
			fresh.close()
			return err
		}
	}
	for cpu, event := range fresh.byCPU {
		if old := c.byCPU[cpu]; old != nil {
			_ = old.control(unix.PERF_EVENT_IOC_DISABLE, 0) // closing it would stop it too, but more slowly
		}
		_ = event.control(unix.PERF_EVENT_IOC_ENABLE, 0) // followCPUs replaces an event that does not run
	}
	c.close()
	*c = *fresh
	return nil
}

func (c *cpuEvents) add(cpu int) error {
	event, err := c.open(c.period, cpu)
	if err == nil {
		c.byCPU[cpu] = &cpuEvent{perfEvent: event}
	}
	return err
}

// followCPUs gives an event to each CPU that has come online. What fails is tried again at the next check.
func (c *cpuEvents) followCPUs(now time.Time) {
	if len(c.byCPU) == 0 || now.Sub(c.checked) < cpuCheckInterval {
		return
	}
	c.checked = now
	cpus, _ := onlineCPUs()
	for _, cpu := range cpus {
		old := c.byCPU[cpu]
		if old != nil && old.runs() || c.add(cpu) != nil {
			continue
		}
		if old != nil {
			old.close()
		}
		_ = c.byCPU[cpu].control(unix.PERF_EVENT_IOC_ENABLE, 0)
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
	for _, event := range c.byCPU {
		event.close()
	}
	clear(c.byCPU)
}
