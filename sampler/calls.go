package sampler

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/rlimit"

	"jtop/bpf"
	"jtop/bpf/calls"
)

// Calls samples calls of the target's functions, through breakpoints that the kernel sets and removes again when
// jtop ends in any way. It is not safe for concurrent use.
type Calls struct {
	pid     int
	objects calls.ProgramObjects
	source  bpfSource

	addresses, serials []uint64
}

// OpenCalls loads the program, which samples nothing until Hook. The config's Period is the least step between
// samples: a count of calls, or of bytes.
func OpenCalls(config Config) (*Calls, error) {
	// Without this the library would turn to tracefs, where a breakpoint outlives the process that set it.
	if _, err := os.Stat("/sys/bus/event_source/devices/uprobe"); err != nil {
		return nil, fmt.Errorf("this needs a kernel with CONFIG_UPROBE_EVENTS, and /sys mounted (%w)", err)
	}
	c := &Calls{pid: config.Process.PID, source: bpfSource{chunks: map[uint32]*chunks{}}}
	spec, err := calls.LoadProgram()
	if err == nil {
		err = spec.Variables["step"].Set(config.Period)
	}
	if err == nil {
		err = loadSampling(spec, config, ringBytes(config, 1), &c.objects)
	}
	if err != nil {
		return nil, err
	}
	if c.source.ring, err = mapBPFRing(c.objects.Ring); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Hook sets a breakpoint at an offset in a file that the target has mapped. Other processes that map it get none.
func (c *Calls) Hook(file *os.File, offset uint64, role calls.ProgramRole) (io.Closer, error) {
	code, err := link.OpenExecutable(fmt.Sprint("/proc/self/fd/", file.Fd()))
	if err != nil {
		return nil, err
	}
	attach := code.Uprobe
	if role == calls.ProgramRoleROLE_RETURN {
		attach = code.Uretprobe
	}
	hook, err := attach("jtop", c.objects.Call, &link.UprobeOptions{Address: offset, PID: c.pid, Cookie: uint64(role)})
	if errors.Is(err, fs.ErrPermission) {
		return nil, errors.New("no permission to set a breakpoint: run jtop with sudo (in a container, it needs CAP_SYS_ADMIN)")
	}
	return hook, err
}

// Pause stops or resumes the sampling at once, whatever hooks there are.
func (c *Calls) Pause(paused bool) { _ = c.objects.Paused.Set(bit(paused)) } // cannot fail while c is open

// Backlog returns what waits in the ring now.
func (c *Calls) Backlog() Backlog { return c.source.backlog() }

// Drain visits the samples of a backlog, each with the detail that its role gives.
// The step between samples, which grows with each few dozen, begins anew.
func (c *Calls) Drain(backlog Backlog, visit func(sample *Sample, detail [2]uint64)) {
	c.source.drainRecords(backlog, func(header *bpf.SamplerHeader) { visit(&c.source.sample, header.Detail) })
	_ = c.objects.RecentSamples.Set(uint64(0)) // cannot fail while c is open
}

// CallCounts are totals since OpenCalls.
type CallCounts struct {
	Traps, Frees uint64 // hits of the breakpoints: those that follow frees, and all others
	Lost         uint64 // samples that the ring or the table of blocks had no room for
}

// Counts returns the totals.
func (c *Calls) Counts() CallCounts {
	read := func(counter *ebpf.Variable) (count uint64) {
		_ = counter.Get(&count) // cannot fail while c is open
		return count
	}
	return CallCounts{Traps: read(c.objects.Traps), Frees: read(c.objects.Frees), Lost: read(c.objects.RingFull) + read(c.objects.Untracked)}
}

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

// Close releases everything but the hooks.
func (c *Calls) Close() {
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
