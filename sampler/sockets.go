package sampler

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"jtop/bpf/sockets"
)

// SocketEventKind says what a thread did.
type SocketEventKind uint16

// The kinds. A client is the other side of a connection to a listening port, and a peer that of any other.
const (
	Asked    = SocketEventKind(sockets.ProgramEventKindEVENT_ASKED)    // read from a client
	Answered = SocketEventKind(sockets.ProgramEventKindEVENT_ANSWERED) // wrote to a client
	Called   = SocketEventKind(sockets.ProgramEventKindEVENT_CALLED)   // wrote to a peer
	Returned = SocketEventKind(sockets.ProgramEventKindEVENT_RETURNED) // read from a peer
	Woke     = SocketEventKind(sockets.ProgramEventKindEVENT_WOKE)     // woke another thread, while it served a request
)

// SocketEvent is one read, write or waking.
type SocketEvent struct {
	Kind    SocketEventKind
	Time    time.Duration // by proc.Monotonic
	TID     int           // in the JVM's PID namespace
	Virtual int64         // the Java id of the mounted virtual thread, or 0
	Woken   int
	// Thread is the JVM's record. It and the counters are of the thread that is woken, if any is.
	Thread uint64
	Counters

	FD, Bytes int
	Remote    netip.AddrPort // of a client, only the port
	Unread    time.Duration  // for how long a client's bytes had been there, at least
	OneIn     int            // so many requests share one that is followed
}

// Counters are the kernel's, over a thread's life.
type Counters struct {
	Runtime, RunQueue time.Duration
	Sleeps            uint32
}

// Sockets follows a JVM's TCP traffic through the kernel's tracepoints, which change nothing in the JVM.
// It is not safe for concurrent use.
type Sockets struct {
	objects sockets.ProgramObjects
	links   []link.Link
	ring    bpfRing
	wakeUps *os.File // the ring, for Go's poller
	ports   []uint16
	tick    time.Duration
}

// OpenSockets needs only the process and its probe of the config.
func OpenSockets(config Config, listening []uint16) (*Sockets, error) {
	const ringBytes = 2 << 20
	spec, err := sockets.LoadProgram()
	if err != nil {
		return nil, err
	}
	var tick unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &tick) // every kernel has that clock
	s := &Sockets{tick: time.Duration(tick.Nano())}
	if err := loadSampling(spec, config, ringBytes, &s.objects); errors.Is(err, ebpf.ErrNotSupported) {
		return nil, errors.New("the kernel has no tracepoints for sockets: that takes Linux 6.3")
	} else if err != nil {
		return nil, err
	}
	s.Listen(listening)
	s.ring, err = mapBPFRing(s.objects.Ring)
	if err == nil {
		s.wakeUps, err = pollable(s.objects.Ring.FD())
	}
	for _, program := range []*ebpf.Program{s.objects.Sent, s.objects.Waking, s.objects.Received} {
		attached, attachErr := link.AttachTracing(link.TracingOptions{Program: program})
		if attachErr != nil {
			err = fmt.Errorf("attach to the kernel's tracepoints: %w", attachErr)
			break
		}
		s.links = append(s.links, attached)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// pollable returns a file for which a goroutine can wait without keeping a thread.
func pollable(fd int) (*os.File, error) {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(own, true) // fails only for a descriptor that is not open
	return os.NewFile(uintptr(own), "ring"), nil
}

// Listen says which local ports take clients.
func (s *Sockets) Listen(ports []uint16) {
	if slices.Equal(ports, s.ports) {
		return
	}
	s.ports = ports
	var set [1 << 16 / 8]byte
	for _, port := range ports {
		set[port/8] |= 1 << (port % 8)
	}
	_ = s.objects.Listening.Set(set) // like the others, it cannot fail while the program is loaded
}

// Thin follows one request in so many, and only the calls of threads that serve those. 0 follows all.
func (s *Sockets) Thin(oneIn int) { _ = s.objects.OneIn.Set(uint32(oneIn)) }

// Counts returns how often the JVM has passed a tracepoint, and how many events have been lost.
func (s *Sockets) Counts() (hits, lost uint64) {
	var byCPU []uint64
	_, _ = s.objects.Hits.Lookup(uint32(0), &byCPU), s.objects.RingFull.Get(&lost)
	for _, count := range byCPU {
		hits += count
	}
	return hits, lost
}

// Await sleeps until a request begins, or the time is up.
func (s *Sockets) Await(patience time.Duration) (begun bool) {
	_ = s.objects.Waiting.Set(uint32(1))
	conn, err := s.wakeUps.SyscallConn()
	if err == nil {
		_ = s.wakeUps.SetReadDeadline(time.Now().Add(patience))
		err = conn.Read(func(uintptr) bool { return s.ring.waiting() > 0 })
	}
	var waiting uint32
	_, _ = s.objects.Waiting.Get(&waiting), s.objects.Waiting.Set(uint32(0))
	return err == nil && waiting == 0
}

// Drain visits the events so far, each of which is valid only during the call.
func (s *Sockets) Drain(visit func(*SocketEvent)) {
	var event SocketEvent
	s.ring.read(s.ring.waiting(), func(record []byte) {
		e := (*sockets.ProgramEvent)(unsafe.Pointer(&record[0]))
		event = SocketEvent{
			Kind: SocketEventKind(e.Kind), Time: time.Duration(e.Time), TID: int(e.Tid), Virtual: int64(e.VirtualId), Thread: e.Thread,
			Counters: Counters{time.Duration(e.Runtime), time.Duration(e.RunQueue), e.Switches},
			FD:       int(e.Subject), Woken: int(e.Subject), Bytes: int(e.Bytes), OneIn: max(int(e.OneIn), 1),
			Remote: netip.AddrPortFrom(netip.AddrFrom16(e.Address).Unmap(), e.Port),
			Unread: max(time.Duration(int32(e.UnreadTicks)-1)*s.tick, time.Duration(int32(e.UnreadMicros))*time.Microsecond, 0),
		}
		visit(&event)
	})
}

// Close takes the program out.
func (s *Sockets) Close() {
	for _, attached := range s.links {
		attached.Close()
	}
	_ = s.wakeUps.Close() // fails for nil
	s.ring.close()
	s.objects.Close()
}
