package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"jtop/internal/format"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// Monitor is what the commands go to.
type Monitor interface {
	Commands() command.Set
	Result() *profile.Recording
	Owner() (uid int, err error)
	Exited() <-chan struct{}
	// Guard turns a panic into an error.
	Guard(work func()) error
}

// question is what a grave command would do, for a client that has not said yes.
type question string

func (q question) Error() string { return string(q) }

// session is the server's side of one connection.
type session struct {
	monitor Monitor
	conn    net.Conn
	// guestTurn is nil for a user with all rights. Guests take turns, which bounds the memory and time that they take.
	guestTurn *sync.Mutex
	replies   chan fileReply // the client's, on its files
}

// run answers requests until the client or the context ends. Either of those ends a command that is under way.
func (s *session) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { s.conn.Close() })
	if send(s.conn, kindGreeting, []byte(greeting)) != nil {
		return
	}
	requests := make(chan request)
	s.replies = make(chan fileReply, 1)
	go func() {
		defer close(requests)
		defer cancel()
		for {
			next, err := s.nextRequest()
			if err != nil {
				return
			}
			requests <- next
		}
	}()
	for next := range requests {
		if ctx.Err() == nil && s.answer(ctx, next) != nil {
			cancel()
		}
	}
}

// nextRequest passes the client's replies on, until a request comes.
func (s *session) nextRequest() (request, error) {
	for {
		k, body, err := receive(s.conn)
		if err != nil {
			return request{}, err
		}
		if k != kindFileReply {
			return parseRequest(k, body)
		}
		var reply fileReply
		if json.Unmarshal(body, &reply) != nil || len(s.replies) > 0 {
			return request{}, errProtocol
		}
		s.replies <- reply
	}
}

func (s *session) answer(ctx context.Context, r request) error {
	var failure error
	if bug := s.monitor.Guard(func() { failure = s.execute(ctx, r) }); bug != nil {
		failure = bug
	}
	if asked, ok := errors.AsType[question](failure); ok {
		return send(s.conn, kindQuestion, []byte(asked))
	}
	if failure != nil {
		return send(s.conn, kindFailure, []byte(failure.Error()))
	}
	return send(s.conn, kindDone, nil)
}

func (s *session) execute(ctx context.Context, r request) error {
	verb, err := s.monitor.Commands().Need(r.words[0])
	if err != nil {
		return err
	}
	call := &command.Call{Out: dataWriter{s.conn}, Progress: s.note, Files: &clientFiles{ctx: ctx, session: s}, Guest: s.guestTurn != nil}
	if call.Guest && !verb.Guest {
		return fmt.Errorf("permission denied: the JVM's user may only control profiling, and %s does more: use sudo", verb.Name)
	}
	if call.Guest && !verb.Urgent {
		s.guestTurn.Lock()
		defer s.guestTurn.Unlock()
	}
	// The client converts and saves the snapshot: with its own rights, in its own folder, and in its own memory.
	if verb.Name == "dump" {
		return format.Snapshot.Write(call.Out, s.monitor.Result(), export.Options{})
	}
	var agreed bool
	call.Args, agreed = command.CutFlag(r.words[1:], "--yes")
	if verb.Takes.Names == command.File {
		call.Args, err = inFolder(r.folder, call.Args)
		if err != nil {
			return err
		}
	}
	var cost string
	if verb.Cost != nil {
		cost = verb.Cost(call.Args)
	}
	if !agreed && verb.NeedsYes {
		return question(cmp.Or(cost, "This would "+verb.Summary+"."))
	}
	if cost != "" {
		s.note(cost)
	}
	return verb.Run(ctx, call)
}

// note drops what is meant for a guest, who could hold up a command by not reading.
func (s *session) note(line string) {
	if s.guestTurn == nil {
		_ = send(s.conn, kindNote, []byte(line)) // if the client has gone, the reader ends the session
	}
}

// inFolder makes the one argument that is no flag an absolute path. If there is none, it adds the folder.
func inFolder(folder string, args []string) ([]string, error) {
	i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if i < 0 {
		i, args = len(args), append(args, "")
	}
	if !filepath.IsAbs(args[i]) {
		if !filepath.IsAbs(folder) {
			return nil, errors.New("the current folder is gone: give an absolute path")
		}
		args[i] = strings.TrimSuffix(folder, "/") + "/" + args[i]
	}
	return args, nil
}
