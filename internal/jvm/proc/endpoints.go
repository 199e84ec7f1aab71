package proc

import (
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
)

// Endpoint is what lies behind a descriptor.
type Endpoint struct {
	// Name is a file's path, a TCP peer's address, or the kernel's word for anything else, such as "pipe". It is
	// empty if the descriptor is closed.
	Name string
	// Pending marks a socket that is newer than the last listing of them. Ask again later.
	Pending bool
	// The rest is known of TCP connections only.
	TCP     bool
	Inbound bool // a client has opened it
	Asked   bool // the process has sent something and has had nothing since, or has never had anything
	Ended   bool // the other side has closed it
	Quiet   time.Duration
}

// Unasked reports whether what comes next on a TCP connection comes in its own time, and not as an answer.
func (e Endpoint) Unasked() bool { return e.TCP && (e.Inbound || !e.Asked) }

// Endpoints looks into a process's descriptors without touching them. It is not safe for concurrent use.
type Endpoints struct {
	process *Process
	diag    *socketDiag // nil until it is needed, or if it cannot be had
	tried   bool

	sockets   map[uint32]tcpSocket // by inode
	listening map[uint16]bool      // by port
	listedAt  time.Time
	nextList  time.Time
}

// Endpoints returns a reader of the process's descriptors. Close it.
func (p *Process) Endpoints() *Endpoints { return &Endpoints{process: p} }

// Close releases the reader.
func (e *Endpoints) Close() {
	if e.diag != nil {
		e.diag.close()
		e.diag = nil
	}
}

// Of describes a descriptor.
func (e *Endpoints) Of(fd int) Endpoint {
	target, _ := os.Readlink(e.process.Path("fd/" + strconv.Itoa(fd)))
	if strings.HasPrefix(target, "/") {
		return Endpoint{Name: target}
	}
	kind, number, _ := strings.Cut(target, ":")
	if kind == "anon_inode" {
		return Endpoint{Name: strings.Trim(number, "[]")}
	}
	inode, _ := strconv.ParseUint(strings.Trim(number, "[]"), 10, 32)
	if kind == "socket" {
		return e.ofSocket(uint32(inode))
	}
	return Endpoint{Name: kind}
}

func (e *Endpoints) ofSocket(inode uint32) Endpoint {
	socket, pending := e.find(inode)
	if socket.inode != inode || socket.state == tcpListen {
		return Endpoint{Name: "socket", Pending: pending}
	}
	return Endpoint{
		Name: netip.AddrPortFrom(socket.peer.Addr().Unmap(), socket.peer.Port()).String(), TCP: true,
		Inbound: e.listening[socket.localPort], Ended: socket.state == tcpCloseWait,
		Asked: !socket.received || socket.sent && socket.sinceSent <= socket.sinceReceived,
		Quiet: min(socket.sinceSent, socket.sinceReceived),
	}
}

func (e *Endpoints) open() {
	if !e.tried {
		e.tried = true
		e.diag, _ = openSocketDiag(e.process) // without it, sockets have no peers
	}
}

// find asks for a known socket alone. To learn of a new one it must list them all, which it does seldom enough to
// cost a small part of a core.
func (e *Endpoints) find(inode uint32) (socket tcpSocket, pending bool) {
	const current, rest = 100 * time.Millisecond, 400
	e.open()
	socket, known := e.sockets[inode]
	switch now := time.Now(); {
	case e.diag == nil || now.Sub(e.listedAt) < current:
		return socket, false
	case known:
		return e.diag.again(socket), false
	case now.Before(e.nextList):
		return socket, true
	}
	cost := e.list()
	e.listedAt, e.nextList = time.Now(), time.Now().Add(rest*cost)
	return e.sockets[inode], false
}

func (e *Endpoints) list() (cost time.Duration) {
	e.sockets, e.listening = map[uint32]tcpSocket{}, map[uint16]bool{}
	return e.diag.each(func(socket tcpSocket) {
		e.sockets[socket.inode] = socket
		if socket.state == tcpListen {
			e.listening[socket.localPort] = true
		}
	})
}

// Awaited returns the descriptor that a thread sleeps on, if its system call is one that takes a descriptor first,
// like read, or if it may be polling, a list of them.
func (f *TaskFiles) Awaited(tid int, mayPoll bool) (fd int, found bool) {
	const mostDescriptors = 1 << 24
	columns := strings.Fields(string(f.read(tid, "syscall")))
	if len(columns) <= 3 { // it runs, or is in no system call
		return 0, false
	}
	argument, err := strconv.ParseUint(columns[1], 0, 64)
	if err == nil && argument >= mostDescriptors && mayPoll {
		var first [4]byte
		err = f.process.Read(argument, first[:])
		argument = uint64(native.Uint32(first[:]))
	}
	return int(argument), err == nil && argument < mostDescriptors
}

// Listening returns the ports on which anything in the process's network listens.
func (e *Endpoints) Listening() []uint16 {
	e.open()
	if e.diag == nil {
		return nil
	}
	return e.diag.listeners()
}
