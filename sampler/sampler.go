// Package sampler takes raw samples of one process with perf events and a BPF program.
package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/ringbuf"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"

	"jtop/bpf"
	"jtop/internal/hotspot"
	"jtop/internal/proc"
	"jtop/internal/profile"
)

// The ring is mapped twice, and counts twice in jtop's RSS.
const (
	minRingBytes = 4 << 20
	maxRingBytes = 16 << 20
	// The ring has room for a fifth of a second of stacks of this size, with every CPU busy.
	typicalRecordBytes = 12 << 10
)

// Config says what to sample.
type Config struct {
	Process *proc.Process
	Probe   hotspot.Probe
	Event   profile.Event
	Period  uint64 // between samples, in the event's unit
	// MaxStackBytes is how much of a stack is copied, at most 4 MiB.
	MaxStackBytes int
	// MaxRingBytes lowers the limit on the ring's size, if it is not 0.
	MaxRingBytes int
}

// Sampler samples one event on every online CPU. The kernel ends all of it when the process dies.
// It is not safe for concurrent use.
type Sampler struct {
	objects bpf.SamplerObjects
	events  *cpuEvents
	ring    *ringbuf.Reader
	record  ringbuf.Record
	sample  Sample
	chunks  map[uint32]*chunks // by CPU
}

// Open starts to sample.
func Open(config Config) (*Sampler, error) {
	cpus, err := onlineCPUs()
	if err != nil {
		return nil, err
	}
	s := &Sampler{chunks: map[uint32]*chunks{}}
	if err = s.load(config, ringBytes(config, len(cpus))); err == nil {
		s.events = &cpuEvents{event: config.Event, program: s.objects.Sample}
		err = s.events.replace(config.Period, cpus)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func ringBytes(config Config, cpus int) uint32 {
	perSecond := 1000
	if config.Event == profile.CPU {
		perSecond = int(1e9 / config.Period)
	}
	size := min(max(cpus*perSecond/5*typicalRecordBytes, minRingBytes), maxRingBytes)
	if config.MaxRingBytes > 0 {
		size = min(size, config.MaxRingBytes)
	}
	// A record reserves up to 3.2 times its stack, and must fit after rounding to a power of two.
	return 1 << max(bits.Len(uint(size))-1, bits.Len(uint(4*config.MaxStackBytes-1)))
}

func (s *Sampler) load(config Config, ringBytes uint32) error {
	spec, err := bpf.LoadSampler()
	if err != nil {
		return err
	}
	settings, err := settingsOf(config)
	if err != nil {
		return err
	}
	if err := spec.Variables["config"].Set(settings); err != nil {
		return err
	}
	spec.Maps["ring"].MaxEntries = ringBytes
	_ = rlimit.RemoveMemlock() // if the limit matters and stays, the load says so
	if err := spec.LoadAndAssign(&s.objects, nil); err != nil {
		return explainLoad(err)
	}
	s.ring, err = ringbuf.NewReader(s.objects.Ring)
	return err
}

func explainLoad(err error) error {
	const needs = "jtop needs Linux 5.15 or later with CONFIG_BPF_SYSCALL, CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF"
	_, refused := errors.AsType[*ebpf.VerifierError](err)
	switch {
	case errors.Is(err, unix.EPERM), errors.Is(err, fs.ErrPermission) && !refused:
		return errors.New("no permission to load a BPF program: run jtop with sudo " +
			"(in a container, it needs CAP_BPF and CAP_PERFMON, and a seccomp profile that allows bpf)")
	case errors.Is(err, unix.ENOSYS), errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, btf.ErrNotFound), refused:
		return fmt.Errorf("this kernel cannot run the sampler: %s (%w)", needs, err)
	}
	return fmt.Errorf("load the sampler's BPF program: %s (%w)", needs, err)
}

func settingsOf(config Config) (bpf.SamplerSettings, error) {
	status, err := config.Process.Status()
	if err != nil {
		return bpf.SamplerSettings{}, err
	}
	var namespace unix.Stat_t
	if err := unix.Stat(config.Process.Path("ns/pid"), &namespace); err != nil {
		return bpf.SamplerSettings{}, fmt.Errorf("find the JVM's PID namespace: %w", err)
	}
	const kernelMinorBits = 20
	probe, virtual := config.Probe, config.Probe.Virtual
	return bpf.SamplerSettings{
		NamespaceDevice: uint64(unix.Major(namespace.Dev))<<kernelMinorBits | uint64(unix.Minor(namespace.Dev)),
		NamespaceInode:  namespace.Ino,
		Pid:             uint64(status.InnerPID),
		MaxStackBytes:   uint64(config.MaxStackBytes),

		ThreadSlot: probe.ThreadSlot, Anchor: probe.Anchor, StackBase: probe.StackBase,
		Deoptimizing: probe.Deoptimizing, Compilations: probe.Compilations, ClassUnloads: probe.ClassUnloads,
		OsThread: probe.OSThread, Pthread: probe.Pthread,

		ContinuationEntry: virtual.ContinuationEntry, Carrier: virtual.Carrier, Mounted: virtual.Mounted,
		ThreadId: virtual.ThreadID, Continuation: virtual.Continuation, Tail: virtual.Tail,
		ChunkParent: virtual.ChunkParent, ChunkSize: virtual.ChunkSize, ChunkSp: virtual.ChunkSP,
		ChunkEnd: virtual.ChunkEnd, ChunkStack: virtual.ChunkStack, ChunkEndCountsBack: bit(virtual.ChunkEndCountsBack),
		ReferenceBytes: virtual.ReferenceBytes, ReferenceBase: virtual.ReferenceBase,
		ReferenceShift: virtual.ReferenceShift, Coloured: bit(virtual.Coloured),
	}, nil
}

func bit(on bool) uint64 {
	if on {
		return 1
	}
	return 0
}

// SetPeriod changes the rate. Each sample carries the period at which it was taken. On an error the old rate stays.
func (s *Sampler) SetPeriod(period uint64) error {
	if len(s.events.open) == 0 {
		return nil // stopped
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
func (s *Sampler) RingFull() (lost uint64) {
	_ = s.objects.RingFull.Get(&lost) // cannot fail while the sampler is open
	return lost
}

// Stop ends the sampling. What is in the ring can still be drained.
func (s *Sampler) Stop() {
	if s.events != nil {
		s.events.close()
	}
}

// Close releases everything.
func (s *Sampler) Close() {
	s.Stop()
	if s.ring != nil {
		s.ring.Close()
	}
	s.objects.Close()
}
