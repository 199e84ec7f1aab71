package proc

import (
	"encoding/binary"
	"net/netip"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

// From linux/inet_diag.h and linux/tcp.h.
const (
	tcpCloseWait, tcpListen = 8, 10
	// Established, connecting, closed by the peer, and listening.
	wantedStates = 1<<1 | 1<<2 | 1<<tcpCloseWait | 1<<tcpListen
	diagInfo     = 2

	socketIDBytes, diagMessageBytes = 48, 72
	lastSentAt, lastReceivedAt      = 44, 52   // in tcp_info
	segmentsInAt, segmentsOutAt     = 152, 156 // those with data
)

// maxSockets bounds the table of a host that has millions.
const maxSockets = 1 << 16

// tcpSocket is the kernel's account of one socket.
type tcpSocket struct {
	family, state uint8
	id            [socketIDBytes]byte
	inode         uint32
	localPort     uint16
	peer          netip.AddrPort

	sinceSent, sinceReceived time.Duration
	sent, received           bool // any data at all
}

// socketDiag asks the kernel about the TCP sockets of one network namespace, as ss does.
type socketDiag struct {
	fd     int
	buffer []byte
}

func openSocketDiag(process *Process) (*socketDiag, error) {
	namespace, err := os.Open(process.Path("ns/net"))
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	theirs, _ := namespace.Stat()
	ours, _ := os.Stat("/proc/self/ns/net")
	d, opened := &socketDiag{buffer: make([]byte, 32<<10)}, make(chan error)
	go func() {
		var err error
		if !os.SameFile(theirs, ours) {
			runtime.LockOSThread() // for good, so that the thread ends with this goroutine
			err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		}
		if err == nil {
			d.fd, err = unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
		}
		opened <- err
	}()
	if err := <-opened; err != nil {
		return nil, err
	}
	return d, nil
}

func (d *socketDiag) close() { unix.Close(d.fd) }

// each visits every socket, and returns the CPU time that this took.
func (d *socketDiag) each(visit func(tcpSocket)) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before)
	room := maxSockets
	for _, family := range []uint8{unix.AF_INET6, unix.AF_INET} {
		d.ask(tcpSocket{family: family}, wantedStates, unix.NLM_F_DUMP, func(socket tcpSocket) {
			room--
			if room >= 0 || socket.state == tcpListen {
				visit(socket)
			}
		})
	}
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}

// listeners spares the kernel a walk of its whole table of connections.
func (d *socketDiag) listeners() (ports []uint16) {
	for _, family := range []uint8{unix.AF_INET6, unix.AF_INET} {
		d.ask(tcpSocket{family: family}, 1<<tcpListen, unix.NLM_F_DUMP, func(socket tcpSocket) { ports = append(ports, socket.localPort) })
	}
	return ports
}

// again returns a socket as it is now, or nothing if it is gone.
func (d *socketDiag) again(socket tcpSocket) (now tcpSocket) {
	d.ask(socket, wantedStates, 0, func(answer tcpSocket) { now = answer })
	return now
}

// ask needs no waiting, because the kernel answers within the call that sends or receives.
func (d *socketDiag) ask(about tcpSocket, states uint32, flags uint16, visit func(tcpSocket)) {
	request := make([]byte, unix.NLMSG_HDRLEN, unix.NLMSG_HDRLEN+8+socketIDBytes)
	native.PutUint32(request, uint32(cap(request)))
	native.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	native.PutUint16(request[6:], unix.NLM_F_REQUEST|flags)
	request = native.AppendUint32(append(request, about.family, unix.IPPROTO_TCP, 1<<(diagInfo-1), 0), states)
	if _, err := unix.Write(d.fd, append(request, about.id[:]...)); err != nil {
		return
	}
	for {
		n, err := unix.Read(d.fd, d.buffer)
		if err != nil {
			return
		}
		messages, _ := syscall.ParseNetlinkMessage(d.buffer[:n])
		for _, message := range messages {
			if message.Header.Type == unix.SOCK_DIAG_BY_FAMILY && len(message.Data) >= diagMessageBytes {
				visit(parseSocket(message.Data))
			}
		}
	}
}

func parseSocket(message []byte) tcpSocket {
	socket := tcpSocket{family: message[0], state: message[1], id: [socketIDBytes]byte(message[4:]), inode: native.Uint32(message[68:])}
	peer := netip.AddrFrom16([16]byte(socket.id[20:]))
	if socket.family == unix.AF_INET {
		peer = netip.AddrFrom4([4]byte(socket.id[20:]))
	}
	socket.localPort, socket.peer = binary.BigEndian.Uint16(socket.id[:]), netip.AddrPortFrom(peer, binary.BigEndian.Uint16(socket.id[2:]))
	for rest := message[diagMessageBytes:]; len(rest) >= unix.SizeofRtAttr; {
		size := int(native.Uint16(rest))
		if size < unix.SizeofRtAttr || size > len(rest) {
			break
		}
		if info := rest[unix.SizeofRtAttr:size]; native.Uint16(rest[2:]) == diagInfo && len(info) >= segmentsOutAt+4 {
			socket.sinceSent = time.Duration(native.Uint32(info[lastSentAt:])) * time.Millisecond
			socket.sinceReceived = time.Duration(native.Uint32(info[lastReceivedAt:])) * time.Millisecond
			socket.sent, socket.received = native.Uint32(info[segmentsOutAt:]) > 0, native.Uint32(info[segmentsInAt:]) > 0
		}
		rest = rest[min((size+3)&^3, len(rest)):]
	}
	return socket
}
