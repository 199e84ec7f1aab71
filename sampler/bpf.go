package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"jtop/bpf"
	"jtop/internal/profile"
)

const (
	minRingBytes = 4 << 20 // with less, one busy thread has it drained ten times a second
	maxRingBytes = 16 << 20
	// The ring has room for a fifth of a second of stacks of this size, with every CPU busy.
	typicalRecordBytes = 12 << 10
)

// bpfSource is the method BPF.
type bpfSource struct {
	event   profile.Event
	objects bpf.SamplerObjects
	events  cpuEvents
	ring    bpfRing
	sample  Sample
	chunks  map[uint32]*chunks // by CPU
}

func openBPF(config Config) (*bpfSource, error) {
	cpus, err := onlineCPUs()
	if err != nil {
		return nil, err
	}
	s := &bpfSource{event: config.Event, chunks: map[uint32]*chunks{}}
	s.events.open = s.open
	if err = s.load(config, ringBytes(config, len(cpus))); err == nil {
		err = s.events.replace(config.Period, cpus)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// open opens an event that runs the program.
func (s *bpfSource) open(period uint64, cpu int) (perfEvent, error) {
	attributes, err := attributesOf(s.event, period)
	if err != nil {
		return 0, err
	}
	event, err := openEvent(&attributes, everyProcess, cpu)
	if errors.Is(err, fs.ErrPermission) {
		return 0, errors.New("no permission to open perf events on every CPU: run jtop with sudo " +
			"(in a container, it needs CAP_PERFMON, and a seccomp profile that allows perf_event_open; " +
			"CAP_SYS_ADMIN where kernel.perf_event_paranoid is above 2)")
	} else if err != nil {
		return 0, explainOpen(s.event, err)
	}
	if err := event.control(unix.PERF_EVENT_IOC_SET_BPF, s.objects.Sample.FD()); err != nil {
		event.close()
		return 0, fmt.Errorf("attach the sampler to CPU %d: %w", cpu, err)
	}
	return event, nil
}

func ringBytes(config Config, cpus int) uint32 {
	size := min(max(cpus*config.perSecond()/5*typicalRecordBytes, minRingBytes), maxRingBytes)
	if config.MaxRingBytes > 0 {
		size = min(size, config.MaxRingBytes)
	}
	// A record reserves up to 3.2 times its stack, and must fit after rounding to a power of two.
	return 1 << max(bits.Len(uint(size))-1, bits.Len(uint(4*config.MaxStackBytes-1)))
}

func (s *bpfSource) load(config Config, ringBytes uint32) error {
	spec, err := bpf.LoadSampler()
	if err != nil {
		return err
	}
	if err := loadSampling(spec, config, ringBytes, &s.objects); err != nil {
		return err
	}
	s.ring, err = mapBPFRing(s.objects.Ring)
	return err
}

func explainLoad(err error) error {
	const needs = "it needs Linux 5.15 or later with CONFIG_BPF_SYSCALL, CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF"
	_, refused := errors.AsType[*ebpf.VerifierError](err)
	switch {
	case errors.Is(err, unix.EPERM), errors.Is(err, fs.ErrPermission) && !refused:
		return errors.New("no permission to load a BPF program: run jtop with sudo " +
			"(in a container, it needs CAP_BPF and CAP_PERFMON, and a seccomp profile that allows bpf)")
	case errors.Is(err, unix.ENOSYS), errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, btf.ErrNotFound), refused:
		return fmt.Errorf("this kernel cannot run the BPF program: %s (%w)", needs, err)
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

func (s *bpfSource) ringFull() (lost uint64) {
	_ = s.objects.RingFull.Get(&lost) // cannot fail while the sampler is open
	return lost
}

func (s *bpfSource) close() {
	s.ring.close()
	s.objects.Close()
}
