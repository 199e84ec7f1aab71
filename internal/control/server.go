package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// maxGuests counts connections. Users with all rights have no limit, so guests cannot shut them out.
	maxGuests = 16
	// refusalPause bounds the work that a user can cause who connects without end.
	refusalPause = 5 * time.Millisecond
	claimPause   = time.Second
)

// Server takes the commands for one JVM.
type Server struct {
	monitor   Monitor
	listener  *net.UnixListener
	guests    chan struct{}
	guestTurn sync.Mutex
}

// Listen claims the JVM's socket. The caller must go on to Serve.
func Listen(m Monitor) (*Server, error) {
	pid := m.Result().Target.PID
	if os.Geteuid() != 0 {
		if conn, err := dialJtopOf(0, pid); err == nil { // clients would go there
			conn.Close()
			return nil, ErrTaken
		}
	}
	path := SocketPath(pid)
	listener, err := listen(path)
	switch {
	case errors.Is(err, ErrTaken):
		return nil, err
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to make %s: run jtop with sudo", path)
	case err != nil:
		return nil, fmt.Errorf("cannot make %s: %w", path, err)
	}
	return &Server{monitor: m, listener: listener, guests: make(chan struct{}, maxGuests)}, nil
}

// Serve returns when the context or the JVM has ended, and no command runs any more. It removes the socket.
func (s *Server) Serve(ctx context.Context) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sessions.Go(func() {
		select {
		case <-ctx.Done():
		case <-s.monitor.Exited(): // its PID may come to mean another JVM
		}
		s.listener.Close()
	})
	for {
		conn, err := s.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = s.welcome(ctx, conn, &sessions)
		}
		if err != nil {
			time.Sleep(refusalPause)
		}
	}
}

// welcome starts a session, or tells the client why not.
func (s *Server) welcome(ctx context.Context, conn *net.UnixConn, sessions *sync.WaitGroup) error {
	client := &session{monitor: s.monitor, conn: conn}
	guest, err := s.identify(conn)
	if err != nil {
		_ = send(conn, kindFailure, []byte(err.Error())) // the buffer is empty, so this does not wait
		conn.Close()
		return err
	}
	sessions.Go(func() {
		if guest {
			client.guestTurn = &s.guestTurn
			defer func() { <-s.guests }()
		}
		client.run(ctx)
	})
	return nil
}

// identify takes a place for a guest.
func (s *Server) identify(conn *net.UnixConn) (guest bool, err error) {
	uid, err := peerUID(conn)
	if err != nil {
		return false, err
	}
	guest, err = admit(uid, s.monitor)
	if !guest {
		return false, err
	}
	select {
	case s.guests <- struct{}{}:
		return true, nil
	default:
		return false, fmt.Errorf("the JVM's user has %d connections to jtop: close one first", maxGuests)
	}
}

// Offer serves in the background if it can. While another jtop serves the JVM, it waits to take over.
// Call stop before the monitor closes.
func Offer(m Monitor) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var background sync.WaitGroup
	background.Go(func() {
		server, err := Listen(m)
		for ; errors.Is(err, ErrTaken); server, err = Listen(m) {
			select {
			case <-ctx.Done():
				return
			case <-m.Exited():
				return
			case <-time.After(claimPause):
			}
		}
		if err == nil {
			server.Serve(ctx)
		}
	})
	return func() {
		cancel()
		background.Wait()
	}
}
