package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"jtop/internal/profile"
	"jtop/sampler/unwind"
)

const (
	// maxPlainStack is the most that the kernel copies. Each sample takes all of it in the ring, used or not.
	maxPlainStack = 1<<16 - 8
	// The sizes of one CPU's ring. Any user may lock the usual one, unless kernel.perf_event_mlock_kb was lowered.
	smallestPlainRing, usualPlainRing, largestPlainRing = 64 << 10, 512 << 10, 8 << 20
	allPlainRings                                       = 32 << 20
	// inheritByThreads keeps an event from child processes. It came with Linux 5.13.
	inheritByThreads = 1 << 35
	userOnly         = unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitExcludeCallchainKernel
)

var errRingRefused = errors.New("no locked memory is left for the sampler's buffers: end your other profilers, " +
	"or raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb")

// plainSource is the method Perf.
type plainSource struct {
	config     Config
	attributes unix.PerfEventAttr // but for the period
	events     eventSet
	rings      map[int]*perfRing // by CPU
	ringBytes  int
	decoder    plainDecoder
}

func openPlain(config Config) (*plainSource, error) {
	cpus, err := onlineCPUs()
	if err != nil {
		return nil, err
	}
	s := &plainSource{config: config, rings: map[int]*perfRing{}, decoder: newPlainDecoder(config)}
	if err = s.openRings(cpus); err == nil {
		err = s.chooseEvents(cpus[0])
	}
	if err == nil {
		err = s.events.replace(config.Period, cpus)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// plainRingBytes aims at room for a fifth of a second.
func plainRingBytes(config Config, cpus int) int {
	size := max(min(config.perSecond()/5*min(config.MaxStackBytes, maxPlainStack), largestPlainRing, allPlainRings/cpus), usualPlainRing)
	if config.MaxRingBytes > 0 {
		size = min(size, max(config.MaxRingBytes/cpus, usualPlainRing/2))
	}
	return 1 << (bits.Len(uint(size)) - 1)
}

// openRings takes smaller rings until the limits on locked memory allow one for each CPU.
func (s *plainSource) openRings(cpus []int) (err error) {
	var locked unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &locked) == nil {
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: locked.Max, Max: locked.Max}) // if not, the rings are smaller
	}
	for s.ringBytes = plainRingBytes(s.config, len(cpus)); s.ringBytes >= max(smallestPlainRing, os.Getpagesize()); s.ringBytes /= 2 {
		for _, cpu := range cpus {
			_, err = s.ring(cpu)
			if err != nil {
				break
			}
		}
		if !errors.Is(err, errRingRefused) {
			return err
		}
		s.close()
	}
	return err
}

func (s *plainSource) ring(cpu int) (*perfRing, error) {
	if s.rings[cpu] == nil {
		ring, err := openPerfRing(cpu, s.ringBytes)
		if errors.Is(err, errRingRefused) {
			return nil, err
		} else if err != nil {
			return nil, explainOpen(profile.CPU, err)
		}
		s.rings[cpu] = ring
	}
	return s.rings[cpu], nil
}

// chooseEvents finds the best kind of event that the kernel allows.
//
// A timer on each CPU is best: it costs nothing for a thread or a context switch, and is fair to short threads. It
// also copies the stacks of other processes, which are passed over unread. That would be too dear at their page
// faults, so counted events always follow the target's threads.
func (s *plainSource) chooseEvents(cpu int) (err error) {
	s.attributes, err = attributesOf(s.config.Event, s.config.Period)
	if err != nil {
		return err
	}
	a := &s.attributes
	a.Sample_type, a.Sample_regs_user, a.Clockid = plainFields, unwind.PerfRegisterMask(), unix.CLOCK_MONOTONIC
	a.Sample_stack_user = uint32(min(s.config.MaxStackBytes, maxPlainStack, s.ringBytes/4)) &^ 7
	a.Bits |= unix.PerfBitUseClockID | unix.PerfBitComm | unix.PerfBitExcludeCallchainUser
	try := func(pid int, more uint64) error {
		tried := *a
		tried.Bits |= more
		event, err := openEvent(&tried, pid, cpu)
		if err == nil {
			event.close()
			*a = tried
		}
		return err
	}
	if s.config.Event == profile.CPU && try(everyProcess, unix.PerfBitExcludeIdle) == nil {
		before, _ := s.config.Process.CPUTime()
		s.decoder.losses = losses{cpuTime: s.config.Process.CPUTime, accounted: before}
		s.events = &cpuEvents{open: func(period uint64, cpu int) (perfEvent, error) { return s.open(period, everyProcess, cpu) }}
		return nil
	}
	err = try(os.Getpid(), unix.PerfBitInherit)
	if errors.Is(err, fs.ErrPermission) {
		if s.config.Event == profile.ContextSwitches {
			return fmt.Errorf("no permission to sample %v, which happen in the kernel: run jtop with sudo, "+
				"or `sudo sysctl kernel.perf_event_paranoid=1`", s.config.Event)
		}
		err = try(os.Getpid(), unix.PerfBitInherit|userOnly)
	}
	if err != nil {
		return explainOpen(s.config.Event, err)
	}
	_ = try(os.Getpid(), inheritByThreads) // without it, the samples of child processes are passed over
	// A thread that inherited an event before it was enabled could miss that.
	a.Bits &^= unix.PerfBitDisabled
	s.events = &threadEvents{process: s.config.Process, open: s.open, opening: s.decoder.beginOpening}
	return nil
}

// open opens an event that writes to its CPU's ring.
func (s *plainSource) open(period uint64, tid, cpu int) (perfEvent, error) {
	ring, err := s.ring(cpu)
	if err != nil {
		return 0, err
	}
	attributes := s.attributes
	attributes.Sample = period
	event, err := openEvent(&attributes, tid, cpu)
	if errors.Is(err, fs.ErrPermission) {
		return 0, s.config.Process.Refusal()
	} else if err != nil {
		return 0, explainOpen(s.config.Event, err)
	}
	var id uint64
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(event), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		err = errno
	} else {
		err = event.control(unix.PERF_EVENT_IOC_SET_OUTPUT, int(ring.owner))
	}
	if err != nil {
		event.close()
		return 0, fmt.Errorf("give the sampler its buffer on CPU %d: %w", cpu, err)
	}
	s.decoder.opened(id, period)
	return event, nil
}

func (s *plainSource) userOnly() bool { return s.attributes.Bits&unix.PerfBitExcludeKernel != 0 }

func (s *plainSource) lacks() string {
	lacks := fmt.Sprintf("virtual thread names, stacks over %d KiB", (s.attributes.Sample_stack_user+1023)>>10)
	if s.userOnly() {
		return "kernel frames, " + lacks
	}
	return lacks
}

func (s *plainSource) backlog() Backlog {
	s.decoder.beforeBacklog()
	fullest := 0
	for _, ring := range s.rings {
		fullest = max(fullest, ring.measure())
	}
	if fullest == 0 {
		s.decoder.drained()
	}
	return Backlog(fullest)
}

func (s *plainSource) capacity() int { return s.ringBytes }

func (s *plainSource) drain(_ Backlog, visit func(*Sample)) {
	d := &s.decoder
	// A thread can take its name on one CPU, and be sampled on another.
	for _, ring := range s.rings {
		ring.scan(unix.PERF_RECORD_COMM, false, &d.scratch, d.noteName)
		ring.scan(unix.PERF_RECORD_LOST, false, &d.scratch, d.noteLoss)
	}
	for cpu, ring := range s.rings {
		ring.scan(unix.PERF_RECORD_SAMPLE, true, &d.scratch, func(body []byte) {
			if d.decode(body, cpu) {
				visit(&d.sample)
			}
		})
	}
	d.drained()
}

func (s *plainSource) ringFull() uint64 { return s.decoder.losses.settled }

func (s *plainSource) close() {
	for _, ring := range s.rings {
		ring.close()
	}
	clear(s.rings)
}
