// Package holders walks the live heap when asked to, and publishes which fields hold it and how they grow.
package holders

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/analysis/holders"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/scheduler"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

// Collector keeps the sizes of the last few walks.
type Collector struct {
	env    collect.Env
	walker *stacks.Walker

	// walking guards the rest.
	walking collect.Mutex
	earlier []holders.Sizes
}

// New returns a collector that has not walked yet.
func New(env collect.Env, walker *stacks.Walker) *Collector {
	return &Collector{env: env, walker: walker, walking: collect.NewMutex()}
}

// Tick does nothing: a walk takes a core while it lasts.
func (c *Collector) Tick(time.Time) {}

// Close has nothing to undo.
func (c *Collector) Close() {}

// Request says how to walk.
type Request struct {
	// Quick takes samples of large collections.
	Quick    bool
	Progress func(string) // may be nil
}

// Walk publishes a report, with the growth since the walks before. It only reads the JVM.
func (c *Collector) Walk(ctx context.Context, request Request) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.env.Life, cancel)()
	c.awaitApplication(ctx)
	return c.walking.Do(ctx, func() error {
		return c.atLowPriority(func() error {
			const attempts = 6
			err := c.walkOnce(ctx, request)
			if c.env.Process == nil && errors.Is(err, holders.ErrMoved) { // a core file stays as it is
				return errors.New("the JVM was moving its objects when the core was written: use another core, or a heap dump")
			}
			for i := 1; i < attempts && errors.Is(err, holders.ErrMoved); i++ {
				err = c.walkOnce(ctx, request)
			}
			if errors.Is(err, holders.ErrMoved) {
				return fmt.Errorf("%w, so %d walks could not be trusted: try again, or take a dump with `jtop heap --retained`", err, attempts)
			}
			return err
		})
	})
}

// awaitApplication matters to a monitor that has just opened. Walks are compared by the application's fields, so two that
// disagree on which those are would show growth that is not there.
func (c *Collector) awaitApplication(ctx context.Context) {
	const patience, pause = 2 * time.Second, 10 * time.Millisecond
	isKnown := func() bool {
		application := c.env.Store.Reports().Application
		return application != nil && len(application.Packages) > 0
	}
	for c.env.Process != nil && !isKnown() && time.Since(c.env.Store.Start()) < patience && collect.Sleep(ctx, pause) {
		continue
	}
}

// atLowPriority does not take the lowest of all, which could keep a lock on the JVM's memory map for long.
func (c *Collector) atLowPriority(work func() error) error {
	const nice = 10
	defer scheduler.Processors.HoldAll()()
	result := make(chan error, 1)
	started := c.env.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread := unix.Gettid()
		was, _ := unix.Getpriority(unix.PRIO_PROCESS, thread) // which counts down from 20
		_ = unix.Setpriority(unix.PRIO_PROCESS, thread, max(nice, 20-was))
		func() {
			err := errors.New("the walk has failed")
			defer func() { result <- err }()
			err = work()
		}()
		// Only root can raise it again. To end the thread would kill a program that it has started.
		if unix.Setpriority(unix.PRIO_PROCESS, thread, 20-was) != nil {
			<-c.env.Life.Done()
		}
	})
	if !started {
		return context.Canceled
	}
	return <-result
}

func (c *Collector) walkOnce(ctx context.Context, request Request) error {
	const sample, remembered = 16_384, 4
	began, application := time.Now(), c.env.Store.Reports().Application
	usage, err := c.env.VM.Heap()
	if err != nil {
		return err
	}
	heap, err := c.env.VM.NewLiveHeap(application.OwnsClass)
	if err != nil {
		return err
	}
	heap.Frames = c.frames
	options := holders.Options{Capacity: max(usage.Max, usage.Committed), Room: room(), Progress: progressTo(request.Progress, usage.Used)}
	if request.Quick {
		options.Sample = sample
	}
	tree, err := holders.Walk(ctx, heap, options)
	if c.env.Process != nil && c.env.Process.Exited() {
		return proc.ErrExited
	}
	if err != nil {
		return err
	}
	tree.Took = time.Since(began)
	if c.env.Process != nil {
		tree.At = began.Sub(c.env.Store.Start()) + tree.Took/2
	}
	c.earlier = append(c.earlier[max(len(c.earlier)-remembered+1, 0):], tree.Sizes())
	report := &profile.HolderReport{Holders: []profile.Holder{}}
	for _, sizes := range c.earlier {
		report.Walks = append(report.Walks, sizes.Walk)
	}
	for _, found := range tree.Holders(c.earlier) {
		report.Holders = append(report.Holders, describe(heap, found, application))
	}
	c.env.Store.Update(func(r *history.Recorder) { r.HolderReport = report })
	return nil
}

// room is half of what jtop's cgroup has left, which the JVM may share.
func room() int64 { return (&proc.Process{PID: os.Getpid()}).Cgroup().Room() / 2 }

func progressTo(show func(string), used int64) func(int64) {
	if show == nil {
		return nil
	}
	var shown time.Time
	return func(bytes int64) {
		if time.Since(shown) > time.Second/4 {
			shown = time.Now()
			show(fmt.Sprintf("walking the heap: %s of at most %s", text.Bytes(bytes), text.Bytes(max(used, bytes))))
		}
	}
}

// frames gives each thread's references to its innermost method of the application. A thread that runs Java code has
// no frames to read, so any word near the base of its stack may be one.
func (c *Collector) frames(yield func(place string, pointers []hotspot.Pointer)) {
	const mostThreads = 4000
	list, err := c.env.VM.ThreadList()
	if err != nil {
		return
	}
	addresses, _ := list.Addresses() // the other roots lead to nearly all
	application := c.env.Store.Reports().Application
	for _, thread := range list.Locate(addresses[:min(len(addresses), mostThreads)]) {
		if look := c.walker.LookAtBlocked(thread.Address); look.Stack != nil {
			site, _ := application.Where(look.Stack.Calls)
			yield(site.Name, look.Pointers)
		} else {
			yield("a running thread", c.wordsOf(thread))
		}
	}
}

func (c *Collector) wordsOf(thread hotspot.JavaThread) (words []hotspot.Pointer) {
	stack := make([]byte, 8<<10)
	if c.walker.Memory().Read(thread.StackBase-uint64(len(stack)), stack) != nil {
		return nil
	}
	for word := range slices.Chunk(stack, 8) {
		words = append(words, hotspot.Pointer{Value: binary.LittleEndian.Uint64(word)})
	}
	return words
}
