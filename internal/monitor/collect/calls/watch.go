package calls

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler"
)

// watch is one event on its way from the hooks to the history.
type watch struct {
	*Collector
	event     profile.Event
	step      uint64
	allowance allowance
	finder    finder
	classes   *hotspot.ClassNamer
	stop      context.CancelFunc
	drained   chan struct{}

	// These belong to the watch's goroutine.
	cores         coreMeter
	look          look
	allocated     map[int]int64 // by each thread, at its last sample
	lost, offered uint64

	// mu guards the program, which is nil once closed, and the blocks.
	mu      sync.Mutex
	program *sampler.Calls
	blocks  *blocks // nil unless the event is a level
}

var errManyFrees = errors.New("the JVM frees memory too often to be followed cheaply")

func openWatch(c *Collector, config sampler.Config, unasked bool) (*watch, error) {
	w := &watch{
		Collector: c, event: config.Event, step: config.Period, allowance: allowanceFor(config.Event, unasked),
		classes: c.env.VM.NewClassNamer(), drained: make(chan struct{}),
		finder: finder{process: c.env.Process, libraries: map[uint64]*library{}},
	}
	if w.event.Info().Level {
		w.blocks = newBlocks()
	}
	if err := w.open(config, unasked); err != nil {
		w.close()
		return nil, err
	}
	c.env.Store.SetProblem(w.topic(), "")
	return w, nil
}

func (w *watch) open(config sampler.Config, unasked bool) error {
	breakpoints, err := w.finder.find(functions[w.event])
	if err == nil && unasked {
		err = checkUnasked(w.env, w.event, breakpoints)
	}
	if err == nil && w.event == profile.NativeAlloc {
		err = checkReturnHooks(w.env)
	}
	if err != nil {
		return err
	}
	w.program, err = sampler.OpenCalls(config, breakpoints)
	if err != nil {
		return err
	}
	w.fitBudgets()
	// Frees go first, so that no block is freed unseen.
	if err := w.program.Hook(sampler.Freeing); err != nil {
		return err
	}
	if unasked && w.event == profile.NativeAlloc {
		wait(w.env.Life, collect.Beat) // to see what they cost, before the dearer breakpoints go in
		if !w.program.Hooked(sampler.Freeing) {
			return errManyFrees
		}
	}
	return w.resume()
}

func (w *watch) topic() store.Topic {
	return store.Topic{Rank: store.Remark, Name: "calls of " + w.event.String()}
}

func (w *watch) fitBudgets() {
	if busy, due := w.cores.measure(w.env.Process); due {
		w.program.SetBudgets(w.allowance.budgets(busy, w.env.Process.Cgroup().CPU().Cores))
	}
}

// resume begins a look, which stands for the rest since the last.
func (w *watch) resume() error {
	w.program.Pause(w.event == profile.NativeAlloc) // a call counts only with both its entry and its return
	began := proc.Monotonic()
	err := w.program.Hook(sampler.Sampling)
	if w.event == profile.NativeAlloc {
		began = proc.Monotonic()
		w.program.Pause(false)
	}
	if w.look.ended > 0 {
		w.look.rested = began - w.look.ended
	}
	w.look.began = began
	return err
}

func (w *watch) close() {
	w.mu.Lock()
	program := w.program
	w.program = nil
	w.mu.Unlock()
	if program != nil {
		program.Close()
	}
	w.finder.close()
}

// run looks for a beat at a time. Hooks that pass their budget go out for a while, and the first look after that
// stands for the rest too. The look before would overstate a burst.
func (w *watch) run(life context.Context) {
	defer w.close()
	defer close(w.drained)
	defer w.publishBlocks()
	for {
		if w.look.rested > 0 {
			wait(w.env.Life, collect.Beat) // after a stop too
		} else {
			wait(life, w.env.UntilBeat(collect.Beat))
		}
		w.fitBudgets()
		if !w.program.Hooked(sampler.Freeing) {
			w.giveUp(life)
			return
		}
		ending, hooked := life.Err() != nil, w.program.Hooked(sampler.Sampling)
		w.program.Pause(ending || !hooked)
		w.endLook(hooked)
		if ending || !hooked && !w.rest(life) {
			return
		}
	}
}

func wait(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}

// ended reports whether the watch has given up or failed.
func (w *watch) ended() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.program == nil
}

// rest reports whether the sampling goes on afterwards.
func (w *watch) rest(life context.Context) bool {
	w.program.Unhook(sampler.Sampling)
	w.env.Store.SetProblem(w.topic(), fmt.Sprintf("to spare the JVM, jtop looked only now and then for %v, so those figures are estimates", w.event))
	balance := w.program.Balance(sampler.Sampling)
	until := w.allowance.restUntil(w.look.ended, balance)
	wait(life, until-proc.Monotonic())
	if w.env.Life.Err() != nil || w.env.Process.Exited() {
		return false
	}
	w.program.SetBalance(sampler.Sampling, sampler.Balance{Due: min(balance.Due, until-w.allowance.rest)})
	err := w.resume()
	if err != nil {
		w.env.Store.SetProblem(w.topic(), fmt.Sprintf("%v is no longer recorded: %v", w.event, err))
	}
	return err == nil
}

// giveUp keeps showing the blocks as they were last known, until the event is stopped.
func (w *watch) giveUp(life context.Context) {
	w.publishBlocks()
	reason := errManyFrees.Error()
	if w.program.Balance(sampler.Freeing).Overdrawn == 0 {
		reason = "the hooks went out while jtop was stopped"
	}
	w.env.Store.SetProblem(w.topic(), fmt.Sprintf("%s, so %v stands still as it was at %s", reason, w.event, time.Now().Format(time.TimeOnly)))
	w.close()
	<-life.Done()
}

// endLook puts the samples of the look in the history, and begins the next.
func (w *watch) endLook(hooked bool) {
	l := &w.look
	l.ended = proc.Monotonic()
	if overdrawn := w.program.Balance(sampler.Sampling).Overdrawn; overdrawn != 0 {
		l.ended = overdrawn
	}
	if lost := w.program.Lost(); lost > w.lost {
		w.env.Store.CountLost("no room for a sample of "+w.event.String(), lost-w.lost)
		w.lost = lost
	}
	scale := w.drain()
	if seen := scale * l.weight(); seen > 0 {
		scale *= 1 + l.unseen(seen, w.allocated)/seen
	}
	for i := range l.hits {
		l.hits[i].weight = int64(scale*float64(l.hits[i].weight) + rand.Float64())
	}
	w.record(l.hits)
	if w.event == profile.Descriptor && !hooked {
		w.doubtDescriptors(l.ended)
	}
	if len(l.hits) > 0 {
		w.allocated = l.allocated()
	}
	*l = look{began: l.ended, ended: l.ended, hits: l.hits[:0]}
}

// drain returns the factor that takes the chance out of the total of a storm's samples.
func (w *watch) drain() (correction float64) {
	before := w.offered
	w.offered = w.program.Offered()
	backlog := w.program.Backlog()
	if backlog == 0 {
		return 1
	}
	var sampled uint64
	thinned := false
	gaps := map[profile.Gap]uint64{}
	w.walker.WithBatch(func(batch *stacks.Batch) {
		batch.Begin()
		w.program.Drain(backlog, func(sample *sampler.Sample, detail sampler.CallDetail) {
			sampled, thinned = sampled+sample.Period, thinned || sample.Period > 1
			thread, admitted := w.names.Identify(threadnames.Sample{TID: sample.TID, JavaThread: sample.Thread, Comm: sample.Comm, Virtual: sample.Virtual})
			if !admitted {
				return
			}
			frames, gap := batch.Unwinder.Walk(&sample.Input)
			if gap != "" {
				gaps[gap]++
			}
			if w.event == profile.Exception {
				frames = atThrower(batch.Tables, frames, w.classes.Name(detail.Words))
			}
			if stack := batch.Keep(frames); stack != nil {
				w.look.hits = append(w.look.hits, hit{site{stack, thread}, detail, sample.TID, sample.Time, int64(sample.Period)})
			}
		})
	})
	w.env.Store.CountGaps(gaps)
	if !thinned || w.blocks != nil || w.event.Unit() != profile.Count {
		return 1
	}
	return float64(w.offered-before) / float64(sampled)
}

func (w *watch) record(hits []hit) {
	if len(hits) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.env.Store.Update(func(r *history.Recorder) {
		r.Status.Samples += uint64(len(hits))
		for i := range hits {
			if w.blocks != nil {
				w.blocks.add(&hits[i])
			} else {
				hits[i].addTo(r, w.event)
			}
		}
	})
}

// atThrower puts an exception's class in the place of its constructors, so that the next frame is the one that made it.
func atThrower(tables *history.Recorder, frames []profile.FrameID, class string) []profile.FrameID {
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
	if w.program != nil {
		w.dropClosedUnseen()
	}
	w.env.Store.Update(func(r *history.Recorder) { w.blocks.publish(r, w.event) })
}
