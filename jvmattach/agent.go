package jvmattach

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The agent ends a connection after 5 s without a message.
const heartbeatInterval = time.Second

// ErrDetached means that the connection to the agent has ended, and with it all that it had turned on.
var ErrDetached = errors.New("the connection to the agent has ended")

// Agent is a connection to the agent. Its methods are safe for concurrent use.
//
// The handlers of all events run on one goroutine, in the agent's order. They must not call the Agent.
type Agent struct {
	conn    net.Conn
	jdk     int
	alive   context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	dropped atomic.Uint64
	// turn holds the channel of the one command that awaits its reply.
	turn    chan chan reply
	sending sync.Mutex

	mu       sync.Mutex
	handlers map[kind]func(*decoder)
}

type reply struct {
	payload *decoder
	err     error
}

// greet takes over the connection, and checks that the agent is the expected build.
func greet(ctx context.Context, conn net.Conn, name string, jdk int) (*Agent, error) {
	a := &Agent{conn: conn, jdk: jdk, turn: make(chan chan reply, 1), handlers: map[kind]func(*decoder){}}
	a.alive, a.end = context.WithCancelCause(context.Background())
	context.AfterFunc(a.alive, func() { conn.Close() })
	a.subscribe(kindDropped, func(d *decoder) { a.dropped.Add(d.u64()) })
	a.running.Go(func() { a.end(a.receive()) })
	a.running.Go(a.beat)

	hello, err := a.call(ctx, opHello, nil)
	if errors.Is(err, ErrDetached) {
		err = errors.New("the agent refused the connection: it serves at most 8 jtops at a time")
	} else if err == nil && hello.string() != name {
		err = errors.New("the agent in the JVM is not the one of this jtop")
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close ends the connection, and the agent undoes all that it turned on. No handler runs after Close.
func (a *Agent) Close() error {
	a.end(ErrDetached)
	a.running.Wait()
	return nil
}

// Done is closed when the connection has ended.
func (a *Agent) Done() <-chan struct{} { return a.alive.Done() }

// Err says why the connection has ended, or is nil.
func (a *Agent) Err() error { return context.Cause(a.alive) }

// Dropped is the number of events that the agent had no room for.
func (a *Agent) Dropped() uint64 { return a.dropped.Load() }

// subscribe sets the handler of a kind of event. A payload that fails to decode ends the connection.
func (a *Agent) subscribe(what kind, handle func(*decoder)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handlers[what] = handle
}

// call sends a command and waits for its reply. The events sent before the reply have been handled by then.
func (a *Agent) call(ctx context.Context, command op, request []byte) (*decoder, error) {
	if len(request) > maxMessageBytes {
		return nil, errors.New("the command is too large for the agent")
	}
	answer := make(chan reply, 1)
	go a.exchange(ctx, command, request, answer)
	select {
	case reply := <-answer:
		return reply.payload, reply.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-a.Done():
		return nil, a.Err()
	}
}

// exchange runs apart from its caller, as the write blocks while the JVM is stopped.
func (a *Agent) exchange(ctx context.Context, command op, request []byte, answer chan reply) {
	select {
	case a.turn <- answer:
		a.send(command, request)
	case <-ctx.Done():
	case <-a.Done():
	}
}

func (a *Agent) send(command op, request []byte) {
	a.sending.Lock()
	defer a.sending.Unlock()
	if _, err := a.conn.Write(message(command, request)); err != nil {
		a.end(ErrDetached)
	}
}

func (a *Agent) beat() {
	for {
		select {
		case <-time.After(heartbeatInterval):
			a.send(opHeartbeat, nil)
		case <-a.Done():
			return
		}
	}
}

func (a *Agent) receive() error {
	messages := bufio.NewReaderSize(a.conn, 64<<10)
	var buffer []byte
	var d decoder
	for {
		what, payload, err := readMessage(messages, buffer)
		if errors.Is(err, errMalformed) {
			return err
		}
		if err != nil {
			return ErrDetached
		}
		buffer, d = payload, decoder{rest: payload}
		a.deliver(what, &d)
		if d.err != nil {
			return d.err
		}
	}
}

func (a *Agent) deliver(what kind, d *decoder) {
	switch what {
	case kindReply:
		a.answer(d, reply{payload: &decoder{rest: slices.Clone(d.rest)}})
	case kindFailure:
		a.answer(d, reply{err: decodeFailure(d)})
	default:
		a.mu.Lock()
		handle := a.handlers[what]
		a.mu.Unlock()
		if handle != nil {
			handle(d)
		}
	}
}

func (a *Agent) answer(d *decoder, with reply) {
	select {
	case answer := <-a.turn:
		answer <- with
	default:
		d.err = errMalformed
	}
}

func decodeFailure(d *decoder) error {
	what, cause := d.string(), d.string()
	if cause != "" {
		what += ": " + cause
	}
	quoted := quote(what)
	return fmt.Errorf("agent: %s", quoted[1:len(quoted)-1])
}
