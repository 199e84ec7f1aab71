package sampler

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/rlimit"

	"jtop/bpf"
	"jtop/bpf/calls"
)

// Calls samples calls of the target's functions through hooks: breakpoints, or the tracepoint of system calls. They go
// out when they cost too much, and when jtop stops or ends in any way. It is not safe for concurrent use.
type Calls struct {
	pid         int
	breakpoints []Breakpoint
	objects     calls.ProgramObjects
	source      bpfSource
	keeper      *keeper

	addresses, serials []uint64
}

// OpenCalls loads the program, which samples nothing until SetBudgets and Hook. Without breakpoints it follows
// descriptors. The config's Period is the least step between samples: a count of calls, or of bytes.
func OpenCalls(config Config, breakpoints []Breakpoint) (*Calls, error) {
	// Without this the library would turn to tracefs, where a breakpoint outlives the process that set it.
	if _, err := os.Stat("/sys/bus/event_source/devices/uprobe"); err != nil && len(breakpoints) > 0 {
		return nil, fmt.Errorf("this needs a kernel with CONFIG_UPROBE_EVENTS, and /sys mounted (%w)", err)
	}
	c := &Calls{pid: config.Process.PID, breakpoints: breakpoints, source: bpfSource{chunks: map[uint32]*chunks{}}}
	if err := c.load(config); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Calls) load(config Config) error {
	spec, err := calls.LoadProgram()
	if err != nil {
		return err
	}
	for name, value := range map[string]any{
		"step": config.Period, "prices": startingPrices(c.breakpoints),
		"allocated_at": config.Probe.Allocated, "buffer_start_at": config.Probe.BufferStart, "buffer_top_at": config.Probe.BufferTop,
	} {
		if err := spec.Variables[name].Set(value); err != nil {
			return err
		}
	}
	if RemovesAtOnce() {
		spec.Programs["call"].AttachType = ebpf.AttachTraceUprobeMulti
	}
	if err := loadSampling(spec, config, ringBytes(config, 1), &c.objects); err != nil {
		return err
	}
	c.source.ring, err = mapBPFRing(c.objects.Ring)
	if err != nil {
		return err
	}
	c.keeper, err = startKeeper(c.objects.Alarms)
	return err
}

// Pause stops or resumes the sampling at once, whatever hooks there are.
func (c *Calls) Pause(paused bool) { _ = c.objects.Paused.Set(bit(paused)) } // cannot fail while c is open

// Backlog returns what waits in the ring now.
func (c *Calls) Backlog() Backlog { return c.source.backlog() }

// CallDetail is what a sample of a call has beyond its stack.
type CallDetail struct {
	// Words are the head of an exception, or the address and serial of a block.
	Words [2]uint64
	// Serial counts exceptions, sampled or not. Allocated is how many bytes of the heap their thread has allocated, or 0.
	Serial, Allocated int64
}

// Drain visits the samples of a backlog. The step between samples, which grows with each few dozen, begins anew.
func (c *Calls) Drain(backlog Backlog, visit func(*Sample, CallDetail)) {
	c.source.drainRecords(backlog, func(header *bpf.SamplerHeader) {
		visit(&c.source.sample, CallDetail{header.Detail, int64(header.Serial), int64(header.Allocated)})
	})
	_ = c.objects.RecentSamples.Set(uint64(0)) // cannot fail while c is open
}

// Offered sums the counts or bytes of all calls that could have been sampled.
func (c *Calls) Offered() (sum uint64) {
	_ = c.objects.Offered.Get(&sum) // cannot fail while c is open
	return sum
}

// Lost counts the samples that the ring or the table of blocks had no room for.
func (c *Calls) Lost() uint64 {
	var ringFull, untracked uint64
	_, _ = c.objects.RingFull.Get(&ringFull), c.objects.Untracked.Get(&untracked) // cannot fail while c is open
	return ringFull + untracked
}

// Forget stops following a block.
func (c *Calls) Forget(address uint64) { _ = c.objects.Blocks.Delete(address) } // it may have been freed just now

// Blocks visits the sampled blocks of memory that have not been freed.
func (c *Calls) Blocks(visit func(address, serial uint64)) error {
	const batch = 4096
	if c.addresses == nil {
		c.addresses, c.serials = make([]uint64, batch), make([]uint64, batch)
	}
	for cursor := new(ebpf.MapBatchCursor); ; {
		count, err := c.objects.Blocks.BatchLookup(cursor, c.addresses, c.serials, nil)
		for i := range count {
			visit(c.addresses[i], c.serials[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Close releases everything.
func (c *Calls) Close() {
	if c.keeper != nil {
		c.keeper.close()
	}
	c.source.ring.close()
	c.objects.Close()
}

// loadSampling loads a program that includes sample.h.
func loadSampling(spec *ebpf.CollectionSpec, config Config, ringBytes uint32, objects any) error {
	settings, err := settingsOf(config)
	if err != nil {
		return err
	}
	if err := spec.Variables["config"].Set(settings); err != nil {
		return err
	}
	spec.Maps["ring"].MaxEntries = ringBytes
	_ = rlimit.RemoveMemlock() // if the limit matters and stays, the load says so
	if err := spec.LoadAndAssign(objects, nil); err != nil {
		return explainLoad(err)
	}
	return nil
}
