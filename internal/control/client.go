package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/format"
	"jtop/internal/monitor/commands"
	"jtop/internal/monitor/commands/command"
)

const greetingPatience = 10 * time.Second

var (
	// ErrNotServed means that no jtop takes commands for the JVM.
	ErrNotServed = errors.New("no jtop serves this JVM")
	// ErrEnded means that the connection is of no more use.
	ErrEnded = errors.New("the jtop that served this JVM has ended, or the JVM has")
)

// Client runs commands on another jtop, or on a monitor of its own. It is not safe for concurrent use.
type Client struct {
	// Note takes warnings and progress.
	Note func(string)
	// Agree asks the user whether a grave command may run. If it is nil, such a command needs --yes.
	Agree func(question string) bool
	// Binary allows answers that are not text.
	Binary bool

	conn  net.Conn
	ended chan struct{} // nil unless the session runs in this process
}

// Dial connects to the jtop that serves a JVM: root's, or else the caller's own. It trusts no other user's.
func Dial(pid int) (*Client, error) {
	conn, err := dialJtopOf(0, pid)
	if errors.Is(err, ErrNotServed) {
		conn, err = dialJtopOf(os.Geteuid(), pid)
	}
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn}
	return c, c.awaitGreeting()
}

// Direct connects to a monitor in this process, with all rights.
func Direct(m Monitor) (*Client, error) {
	near, far := net.Pipe()
	c := &Client{conn: near, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		(&session{monitor: m, conn: far}).run(context.Background())
	}()
	return c, c.awaitGreeting()
}

func (c *Client) awaitGreeting() error {
	_ = c.conn.SetReadDeadline(time.Now().Add(greetingPatience)) // if the connection is closed, the read says so
	k, body, err := receive(c.conn)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = errors.New("the jtop that serves this JVM does not answer: if it is stopped, let it go on with fg or SIGCONT")
	case err != nil:
		err = ErrEnded
	case k == kindFailure:
		err = errors.New(string(body))
	case k != kindGreeting || string(body) != greeting:
		err = errProtocol
	default:
		return c.conn.SetReadDeadline(time.Time{})
	}
	c.Close()
	return err
}

// Close ends the connection, and with it a command that is under way.
func (c *Client) Close() {
	c.conn.Close()
	if c.ended != nil {
		<-c.ended
	}
}

// Run runs one command, of at least one word. If the context ends, so does the connection.
func (c *Client) Run(ctx context.Context, words []string, out io.Writer) error {
	defer context.AfterFunc(ctx, func() { c.conn.Close() })()
	if words[0] == "dump" {
		return c.dump(words[1:], out)
	}
	err := c.exchange(words, out)
	asked, isQuestion := errors.AsType[question](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%s was interrupted", words[0])
	case !isQuestion:
		return err
	case c.Agree == nil:
		return fmt.Errorf("%w To go on, add --yes", asked)
	case !c.Agree(string(asked)):
		return errors.New("nothing was done")
	}
	return c.exchange(slices.Concat(words, []string{"--yes"}), out)
}

func (c *Client) exchange(words []string, out io.Writer) error {
	folder, _ := os.Getwd() // the server says so if it needs one
	body, err := request{folder: folder, words: words}.encode()
	if err != nil {
		return err
	}
	if send(c.conn, kindRequest, body) != nil {
		return ErrEnded
	}
	var outErr error
	for {
		k, body, err := receive(c.conn)
		if err != nil {
			return ErrEnded
		}
		switch k {
		case kindNote:
			c.Note(string(body))
		case kindData:
			if outErr == nil {
				_, outErr = out.Write(body)
			}
		case kindCheck, kindSave:
			if err := c.serveFile(k, body); err != nil {
				return err
			}
		case kindDone:
			return outErr
		case kindFailure:
			return errors.New(string(body))
		case kindQuestion:
			return question(body)
		default:
			return errProtocol
		}
	}
}

// dump fetches a snapshot, and does the rest here.
func (c *Client) dump(args []string, out io.Writer) error {
	fd, err := unix.MemfdCreate("snapshot", unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("make room for the snapshot: %w", err)
	}
	snapshot := os.NewFile(uintptr(fd), "snapshot")
	defer snapshot.Close()
	if err := c.exchange([]string{"dump"}, snapshot); err != nil {
		return err
	}
	recording, err := format.Open("/proc/self/fd/" + strconv.Itoa(fd))
	if err != nil {
		return err
	}
	return commands.Dump(recording, &command.Call{Args: args, Out: out}, c.Binary)
}
