package calls

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"jtop/bpf/calls"
	"jtop/internal/collect"
	"jtop/internal/hotspot"
	"jtop/internal/profile"
	"jtop/internal/stacks"
	"jtop/internal/store"
	"jtop/internal/threadnames"
	"jtop/sampler"
)

// watch is one event on its way from the breakpoints to the history.
type watch struct {
	*Collector
	event   profile.Event
	step    uint64
	finder  finder
	places  []place
	classes *hotspot.ClassNamer
	stop    context.CancelFunc
	drained chan struct{}

	// These belong to the watch's goroutine.
	sampling, freeing []io.Closer
	budget            budget
	counts            sampler.CallCounts

	// mu guards the program, which is nil once closed, and the blocks.
	mu      sync.Mutex
	program *sampler.Calls
	blocks  *blocks // nil unless the event is a level
}

func openWatch(c *Collector, config sampler.Config) (w *watch, err error) {
	w = &watch{
		Collector: c, event: config.Event, step: config.Period, classes: c.env.VM.NewClassNamer(), drained: make(chan struct{}),
		finder: finder{process: c.env.Process, libraries: map[uint64]*library{}},
	}
	if w.event.Info().Level {
		w.blocks, err = newBlocks(), checkReturnHooks(c.env)
	}
	if err == nil {
		w.program, err = sampler.OpenCalls(config)
	}
	if err == nil {
		w.places, err = w.finder.find(functions[w.event])
	}
	if err == nil {
		w.freeing, err = w.hook(true) // first, so that no block is freed unseen
	}
	if err == nil {
		err = w.resume()
	}
	if err != nil {
		w.close()
		return nil, err
	}
	c.env.Store.SetProblem(w.topic(), "")
	return w, nil
}

func (w *watch) topic() store.Topic {
	return store.Topic{Rank: store.Remark, Name: "calls of " + w.event.String()}
}

// hook sets the breakpoints that follow frees, or all others. It returns those that it has set, on an error too.
func (w *watch) hook(frees bool) (hooks []io.Closer, err error) {
	for _, at := range w.places {
		if at.followsFrees() == frees {
			hook, err := w.program.Hook(at.file, at.offset, at.role)
			if err != nil {
				return hooks, err
			}
			hooks = append(hooks, hook)
		}
	}
	return hooks, nil
}

// unhook closes all at once, as the kernel waits for every CPU after each.
func unhook(hooks *[]io.Closer) {
	var closing sync.WaitGroup
	for _, hook := range *hooks {
		closing.Go(func() { hook.Close() })
	}
	closing.Wait()
	*hooks = nil
}

func (w *watch) resume() (err error) {
	w.program.Pause(true)
	w.sampling, err = w.hook(false)
	w.program.Pause(err != nil)
	return err
}

func (w *watch) close() {
	all := slices.Concat(w.sampling, w.freeing)
	unhook(&all)
	w.finder.close()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.program != nil {
		w.program.Close()
		w.program = nil
	}
}

// run looks for a beat at a time. Over the budget it takes the breakpoints out for a while, and the first look after
// that stands for the rest too. The look before would overstate a burst.
func (w *watch) run(life context.Context) {
	defer w.close()
	defer close(w.drained)
	defer w.publishBlocks()
	for began, rested := time.Now(), time.Duration(0); ; {
		if rested > 0 {
			wait(w.env.Life, collect.Beat) // after a stop too
		} else {
			wait(life, w.env.UntilBeat(collect.Beat))
		}
		now := time.Now()
		rest, hopeless := w.account(now)
		ending := life.Err() != nil || hopeless
		w.program.Pause(ending || rest > 0)
		if rest > 0 {
			unhook(&w.sampling) // before the drain, which may have to wait for the unwinder
		}
		w.drain(1 + rested.Seconds()/now.Sub(began).Seconds())
		if hopeless {
			w.giveUp(life)
		}
		if began, rested = now, 0; ending || rest > 0 && !w.rest(life, now.Add(rest)) {
			return
		}
		if rest > 0 {
			began = time.Now()
			rested = began.Sub(now)
		}
	}
}

func wait(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}

func (w *watch) account(now time.Time) (rest time.Duration, hopeless bool) {
	before := w.counts
	if w.counts = w.program.Counts(); w.counts.Lost > before.Lost {
		w.env.Store.CountLost("no room for a sample of "+w.event.String(), w.counts.Lost-before.Lost)
	}
	traps, frees := (w.counts.Traps-before.Traps)*w.trapCost(false), (w.counts.Frees-before.Frees)*w.trapCost(true)
	return w.budget.spend(now, traps, frees, w.env.Process.CPUTime)
}

func (at place) followsFrees() bool { return at.role >= calls.ProgramRoleROLE_FREE }

// trapCost goes by the first function of its kind, which is the one that is called most.
func (w *watch) trapCost(frees bool) uint64 {
	if i := slices.IndexFunc(w.places, func(at place) bool { return at.followsFrees() == frees }); i >= 0 && w.places[i].slow {
		return slowTrap
	}
	return 1
}

// ended reports whether the watch has given up or failed.
func (w *watch) ended() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.program == nil
}

// rest reports whether the sampling goes on afterwards.
func (w *watch) rest(life context.Context, until time.Time) bool {
	w.env.Store.SetProblem(w.topic(), fmt.Sprintf("to spare the JVM, jtop looked only now and then for %v, so those figures are estimates", w.event))
	if wait(life, time.Until(until)); w.env.Life.Err() != nil || w.env.Process.Exited() {
		return false
	}
	err := w.resume()
	if err != nil {
		w.env.Store.SetProblem(w.topic(), fmt.Sprintf("%v is no longer recorded: %v", w.event, err))
	}
	return err == nil
}

// giveUp keeps showing the blocks as they were last known, until the event is stopped.
func (w *watch) giveUp(life context.Context) {
	w.publishBlocks()
	w.env.Store.SetProblem(w.topic(), fmt.Sprintf("the JVM frees memory too often to be followed cheaply, so %v stands still as it was at %s",
		w.event, time.Now().Format(time.TimeOnly)))
	w.close()
	<-life.Done()
}

func (w *watch) drain(scale float64) {
	backlog := w.program.Backlog()
	if backlog == 0 {
		return
	}
	gaps := map[profile.Gap]uint64{}
	w.walker.Turn(func(batch *stacks.Batch) {
		w.mu.Lock()
		defer w.mu.Unlock()
		batch.Begin()
		w.program.Drain(backlog, func(sample *sampler.Sample, detail [2]uint64) {
			if gap := w.record(batch, sample, detail, int64(scale*float64(sample.Period)+rand.Float64())); gap != "" {
				gaps[gap]++
			}
		})
	})
	w.env.Store.CountGaps(gaps)
}

func (w *watch) record(batch *stacks.Batch, sample *sampler.Sample, detail [2]uint64, weight int64) profile.Gap {
	thread, admitted := w.names.Identify(threadnames.Sample{TID: sample.TID, JavaThread: sample.Thread, Comm: sample.Comm, Virtual: sample.Virtual})
	if !admitted {
		return ""
	}
	frames, gap := batch.Unwinder.Walk(&sample.Input)
	if w.event == profile.Exception {
		frames = atThrower(batch.Tables, frames, w.classes.Name(detail))
	}
	if w.blocks != nil {
		w.blocks.add(detail[0], detail[1], site{batch.Keep(frames), thread}, weight)
	}
	w.env.Store.Update(func(r *profile.Recorder) {
		if r.Status.Samples++; w.blocks == nil {
			key := profile.Key{Stack: batch.Intern(r, frames, sample.TID), Thread: r.Thread(thread), Event: w.event, State: profile.Running}
			count := uint32(min(weight, math.MaxUint32))
			if w.event.Unit() == profile.Bytes {
				count = 1
			}
			r.Add(key, count, weight)
		}
	})
	return gap
}

// atThrower puts an exception's class in the place of its constructors, so that the next frame is the one that made it.
func atThrower(tables *profile.Recorder, frames []profile.FrameID, class string) []profile.FrameID {
	if class == "" {
		return frames
	}
	made := frames
	for i, frame := range frames {
		method := tables.Methods[tables.Frames[frame].Method]
		if method.Name == class+".<init>" {
			made = frames[i+1:]
		} else if len(made) < len(frames) || method.Origin == profile.Java &&
			!strings.HasSuffix(method.Name, ".<init>") && !strings.HasSuffix(method.Name, ".fillInStackTrace") {
			break
		}
	}
	return append([]profile.FrameID{tables.PlainFrame(profile.Method{Name: class, Origin: profile.Class})}, made...)
}

func (w *watch) publishBlocks() {
	if w.blocks == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.program != nil && w.blocks.dropFreed(w.program.Blocks) != nil {
		return
	}
	w.env.Store.Update(func(r *profile.Recorder) { w.blocks.publish(r, w.event) })
}
