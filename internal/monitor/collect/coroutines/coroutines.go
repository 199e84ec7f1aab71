// Package coroutines finds Kotlin's suspended coroutines by a walk of the heap, and adds them to the report on threads.
package coroutines

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/known"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/cputime"
	"jtop/internal/monitor/scheduler"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// Budget is the share of a core that repeated searches may take. With none, jtop searches only when asked to.
type Budget float64

// The budgets.
const (
	Lasting Budget = 0.03
	Brief   Budget = 0.3
)

// ErrNotLoaded means that the JVM can have no coroutines.
var ErrNotLoaded = errors.New("this JVM has not loaded " + known.Coroutine.Package)

// Collector is safe for concurrent use.
type Collector struct {
	env    collect.Env
	latest atomic.Pointer[result] // nil until a search begins

	// searching guards the rest.
	searching collect.Mutex
	frames    map[frameKey]*frame
	since     map[ticket]time.Time
	numbers   numbers
}

// result is what a search has found. It does not change.
type result struct {
	rows   []*row
	at     time.Time
	caveat string
}

// New searches in the background, once the JVM has loaded the library.
func New(env collect.Env, budget Budget) *Collector {
	c := &Collector{env: env, searching: collect.NewMutex(), frames: map[frameKey]*frame{}}
	if budget > 0 {
		env.Go(func() { c.repeat(budget) })
	}
	return c
}

// Tick does nothing, as the collector of platform threads calls Extend.
func (c *Collector) Tick(time.Time) {}

// Close has nothing to undo.
func (c *Collector) Close() {}

func (c *Collector) repeat(budget Budget) {
	const longest, nice = 30 * time.Second, 10
	for !c.env.Store.Reports().Application.Has(known.Coroutine.Package) {
		if !collect.Sleep(c.env.Life, time.Second/2) {
			return
		}
	}
	defer scheduler.Processors.HoldAll()()
	if budget <= Lasting {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		was, _ := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()) // which counts down from 20
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), max(nice, 20-was))
		defer func() { _ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 20-was) }()
	}
	c.leaveOut("the walk of the heap that finds them has not ended yet")
	for pause := time.Duration(0); collect.Sleep(c.env.Life, pause); {
		ctx, cancel := context.WithTimeout(c.env.Life, longest)
		var err error
		cost := cputime.Of(func() { err = c.Search(ctx) })
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			c.leaveOut(fmt.Sprintf("a walk of this heap takes over %s, so run `jtop threads --coroutines`", text.Duration(longest)))
		case errors.Is(err, ErrNotLoaded):
			c.latest.Store(nil)
		case err != nil:
			c.leaveOut(err.Error())
		}
		pause = max(time.Duration(float64(cost)/float64(budget))-cost, time.Second/2)
	}
}

func (c *Collector) leaveOut(reason string) {
	c.latest.Store(&result{caveat: "coroutines are left out: " + reason})
}

// Extend adds the last search's rows to a report that is not yet published. It returns the stacks that it has appended.
func (c *Collector) Extend(report *profile.ThreadReport) []*stacks.Stack {
	const old = 10 * time.Second
	found := c.latest.Load()
	if found == nil {
		return nil
	}
	caveats := []string{report.Problem, found.caveat}
	if age := time.Since(found.at); len(found.rows) > 0 && age >= old {
		caveats = append(caveats, fmt.Sprintf("coroutines are as they were %s ago, since a walk of this heap costs too much to repeat sooner", text.Duration(age.Truncate(time.Second))))
	}
	report.Problem = joined(caveats...)
	return addRows(report, found.rows)
}

func joined(caveats ...string) (all string) {
	for _, caveat := range caveats {
		if caveat != "" {
			all += "; " + caveat
		}
	}
	return strings.TrimPrefix(all, "; ")
}
