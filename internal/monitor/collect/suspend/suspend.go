// Package suspend holds threads of the JVM still, through the agent.
package suspend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// Threads finds the threads that a command names.
type Threads interface {
	ReadThreads() *profile.ThreadReport
	ThreadPattern(pattern string) (string, error)
}

// Collector publishes the threads that this jtop holds. The agent resumes them when its connection ends.
type Collector struct {
	env     collect.Env
	link    *agentlink.Link
	threads Threads

	// mutex is held while the agent is told, and guards the rest.
	mutex collect.Mutex
	agent *jvmattach.Agent
	held  map[int64]profile.Thread // by Java id
}

// New does nothing to the JVM yet.
func New(env collect.Env, link *agentlink.Link, threads Threads) *Collector {
	env.Store.Update(func(r *history.Recorder) { r.Status.Suspended = nil })
	return &Collector{env: env, link: link, threads: threads, mutex: collect.NewMutex()}
}

// Cost says what Suspend does to the JVM.
func (c *Collector) Cost(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return strings.TrimSpace("The thread stops where it is and keeps its locks, so others, or the whole JVM, may come to " +
		"wait for it. It goes on at `resume`, when jtop ends, or when jtop has been stopped for 5 s. " + c.link.Cost())
}

// Suspend is the command suspend.
func (c *Collector) Suspend(ctx context.Context, call *command.Call) error {
	thread, err := c.find(strings.Join(call.Args, " "))
	if err != nil {
		return err
	}
	session, err := c.link.Attach(ctx)
	if err != nil {
		return err
	}
	return c.mutex.Do(ctx, func() error {
		// Once asked, the agent will do it, so the answer is awaited even if the caller has given up.
		if err := session.Agent.Suspend(c.env.Life, thread.Java.ID); err != nil {
			return fmt.Errorf("cannot suspend %s: %w", text.Clean(thread.Name), err)
		}
		if c.agent != session.Agent {
			c.agent, c.held = session.Agent, map[int64]profile.Thread{}
		}
		c.held[thread.Java.ID] = thread.Thread
		return c.tell(call, "suspended", thread.Thread)
	})
}

// find returns the one Java thread that a pattern names.
func (c *Collector) find(name string) (*profile.ThreadInfo, error) {
	if name == "" {
		return nil, errors.New("no thread is named: write its name, or tid=TID")
	}
	threads := c.threads.ReadThreads().Threads
	pattern, err := c.threads.ThreadPattern(name)
	if err != nil {
		return nil, err
	}
	var found []*profile.ThreadInfo
	for i := range threads {
		if threads[i].Java != nil && !threads[i].Virtual && threads[i].Matches(pattern) {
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

// Resume is the command resume.
func (c *Collector) Resume(ctx context.Context, call *command.Call) error {
	pattern := "*"
	if len(call.Args) > 0 {
		var err error
		pattern, err = c.threads.ThreadPattern(strings.Join(call.Args, " "))
		if err != nil {
			return err
		}
	}
	return c.mutex.Do(ctx, func() error { return c.resume(call, pattern) })
}

func (c *Collector) resume(call *command.Call, pattern string) error {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(c.held)), func(id int64) bool { return !c.held[id].Matches(pattern) })
	if len(ids) == 0 || c.agent.Err() != nil {
		return errors.New("this jtop holds no such thread suspended")
	}
	for _, id := range ids {
		thread := c.held[id]
		if err := c.agent.Resume(c.env.Life, id); err != nil {
			return err
		}
		delete(c.held, id)
		if err := c.tell(call, "resumed", thread); err != nil {
			return err
		}
	}
	return nil
}

// Tick notices that the agent has let the threads go. It does not wait for a command that waits for the JVM.
func (c *Collector) Tick(time.Time) {
	c.mutex.TryDo(func() {
		if len(c.held) > 0 && c.agent.Err() != nil {
			clear(c.held)
			c.publish("the suspended threads were resumed when the connection to the agent ended")
		}
	})
}

// Close ends the connection if it has been used to suspend, which lets all threads go.
func (c *Collector) Close() {
	_ = c.mutex.Do(context.Background(), func() error {
		if c.agent != nil {
			c.agent.Close()
		}
		return nil
	})
}

func (c *Collector) publish(event string) {
	held := slices.SortedFunc(maps.Values(c.held), func(a, b profile.Thread) int { return a.TID - b.TID })
	c.env.Store.Update(func(r *history.Recorder) { r.Status.Suspended = held })
	c.env.Store.Log(profile.LogThread, event)
}

func (c *Collector) tell(call *command.Call, verb string, thread profile.Thread) error {
	line := fmt.Sprintf("%s %s (%s)", verb, text.Clean(thread.Name), profile.TIDPattern(thread.TID))
	c.publish(line)
	_, err := fmt.Fprintln(call.Out, line)
	return err
}
