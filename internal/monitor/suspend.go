package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"jtop/internal/command"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// suspensions are the threads that this jtop holds. The agent resumes them when its connection ends.
type suspensions struct {
	monitor *Monitor

	mu    sync.Mutex
	agent *jvmattach.Agent
	held  map[int64]profile.Thread // by Java id
}

func (s *suspensions) commands() command.Set {
	return command.Set{
		{Name: "suspend", Usage: "THREAD", Summary: "stop a thread until resume, or until jtop ends", Cost: s.cost, Run: s.suspend},
		{Name: "resume", Usage: "[THREAD]", Summary: "let a suspended thread, or all, go on", Run: s.resume},
	}
}

func (s *suspensions) cost(args []string) string {
	if len(args) == 0 || s.monitor.options.Attach == NeverAttach {
		return ""
	}
	return strings.TrimSpace("The thread stops where it is and keeps its locks, so others, or the whole JVM, may come to " +
		"wait for it. It goes on at `resume`, when jtop ends, or when jtop has been stopped for 5 s. " + s.monitor.attachment.cost())
}

func (s *suspensions) suspend(ctx context.Context, call *command.Call) error {
	thread, err := s.find(strings.Join(call.Args, " "))
	if err != nil {
		return err
	}
	agent, err := s.monitor.attachment.agent(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Once asked, the agent will do it, so the answer must be awaited whatever becomes of the caller.
	if err := agent.Suspend(s.monitor.life, thread.Java.ID); err != nil {
		return fmt.Errorf("cannot suspend %s: %w", text.Clean(thread.Name), err)
	}
	if s.agent != agent {
		s.agent, s.held = agent, map[int64]profile.Thread{}
	}
	s.held[thread.Java.ID] = thread.Thread
	return s.tell(call, "suspended", thread.Thread)
}

// find returns the one Java thread that a pattern names.
func (s *suspensions) find(name string) (*profile.ThreadInfo, error) {
	if name == "" {
		return nil, errors.New("no thread is named: write its name, or tid=TID")
	}
	threads := s.monitor.ReadThreads().Threads
	pattern, err := s.monitor.ThreadPattern(name)
	if err != nil {
		return nil, err
	}
	var found []*profile.ThreadInfo
	for i := range threads {
		if threads[i].Java != nil && threads[i].Matches(pattern) {
			found = append(found, &threads[i])
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no Java thread matches %q: `jtop threads` lists them", name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d threads match %q: name one, as in %s", len(found), name, profile.TIDPattern(found[0].TID))
}

func (s *suspensions) resume(_ context.Context, call *command.Call) error {
	pattern := "*"
	if len(call.Args) > 0 {
		var err error
		if pattern, err = s.monitor.ThreadPattern(strings.Join(call.Args, " ")); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.held)), func(id int64) bool { return !s.held[id].Matches(pattern) })
	if len(ids) == 0 || s.agent.Err() != nil {
		return errors.New("this jtop holds no such thread suspended")
	}
	for _, id := range ids {
		thread := s.held[id]
		if err := s.agent.Resume(s.monitor.life, id); err != nil {
			return err
		}
		delete(s.held, id)
		if err := s.tell(call, "resumed", thread); err != nil {
			return err
		}
	}
	return nil
}

// tick notices that the agent has let the threads go. It does not wait for a command that waits for the JVM.
func (s *suspensions) tick() {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if len(s.held) > 0 && s.agent.Err() != nil {
		clear(s.held)
		s.publish("the suspended threads were resumed when the connection to the agent ended")
	}
}

func (s *suspensions) publish(event string) {
	held := slices.SortedFunc(maps.Values(s.held), func(a, b profile.Thread) int { return a.TID - b.TID })
	s.monitor.update(func(r *profile.Recorder) { r.Status.Suspended = held })
	s.monitor.logEvent(profile.LogThread, event)
}

func (s *suspensions) tell(call *command.Call, verb string, thread profile.Thread) error {
	line := fmt.Sprintf("%s %s (%s)", verb, text.Clean(thread.Name), profile.TIDPattern(thread.TID))
	s.publish(line)
	_, err := fmt.Fprintln(call.Out, line)
	return err
}
