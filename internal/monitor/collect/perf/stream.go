package perf

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/cputime"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler"
)

const (
	minHz = 11 // that jtop lowers a rate to

	// LostRingFull is the reason under which the status counts samples that the ring had no room for.
	LostRingFull = "ring full"
	// LostSamples stands for them in the profile, so that its total stays true.
	LostSamples profile.Gap = "[lost samples]"
)

var missedCPU = store.Topic{Rank: store.Degraded, Name: "missed cpu"}

// stream is one event on its way from the ring to the history.
type stream struct {
	*Collector
	sampler   *sampler.Sampler
	event     profile.Event
	rate      collect.Rate
	usual     uint64 // the period, unless overload has raised it
	trailOnly bool   // its samples stay out of the history

	// draining guards the rest, and the sampler.
	draining  sync.Mutex
	closed    bool
	period    uint64
	drains    drainPace
	gaps      map[profile.Gap]uint64 // not yet published
	lost      uint64
	weight    uint64 // of all samples so far: recorded, filtered or lost
	pace      pace
	audit     audit
	nextAudit time.Time

	stop context.CancelFunc
	done chan struct{}
}

func newStream(c *Collector, opened *sampler.Sampler, event profile.Event, rate collect.Rate, period uint64, stop context.CancelFunc) *stream {
	s := &stream{
		Collector: c, sampler: opened, event: event, rate: rate, usual: period, period: period,
		gaps: map[profile.Gap]uint64{}, stop: stop, done: make(chan struct{}), trailOnly: event == profile.CPU && !c.cpuOn,
	}
	s.drains = drainPace{
		slowest: s.slowestDrain(), inFleet: c.env.MinInterval > 0, born: c.env.Store.Reports().Target.Started,
		last: time.Now(), pause: collect.Beat / 2,
	}
	c.env.Store.SetProblem(s.lowered(), "")
	return s
}

func (s *stream) lowered() store.Topic {
	return store.Topic{Rank: store.Degraded, Name: "rate of " + s.event.String()}
}

func (s *stream) run(life context.Context) {
	defer close(s.done)
	defer s.whileOpen(func() {
		s.closed = true
		s.sampler.Close()
	})
	timer := time.NewTimer(fastDrain)
	for {
		select {
		case <-life.Done():
			s.whileOpen(func() {
				s.sampler.Stop()
				s.drain()
				s.countLoss()
			})
			return
		case <-timer.C:
			s.whileOpen(func() { timer.Reset(s.env.UntilBeat(s.round(time.Now()))) })
		}
	}
}

func (s *stream) whileOpen(work func()) {
	s.draining.Lock()
	defer s.draining.Unlock()
	if !s.closed {
		work()
	}
}

// round drains the ring, and returns the pause until the next time.
func (s *stream) round(now time.Time) time.Duration {
	used, auditing := s.cpuTimeForAudit(now)
	s.drain()
	if lost := s.countLoss(); s.rate == (collect.Rate{}) {
		s.adjustRate(now, lost)
	}
	if auditing {
		s.env.Store.SetProblem(missedCPU, s.audit.add(used, time.Duration(s.weight), time.Duration(s.period)))
	}
	return s.drains.next(now)
}

// slowestDrain leaves the ring room for a sudden burst of deep stacks on every CPU.
func (s *stream) slowestDrain() time.Duration {
	const recordBytes = 32 << 10
	if s.event != profile.CPU { // the others have no highest rate
		return collect.Beat
	}
	perSecond := s.sampler.Fill(sampler.Backlog(runtime.NumCPU() * hzOf(s.usual) * recordBytes))
	longest := slowDrain
	if s.sampler.Traits().Method != sampler.BPF { // its samples do not always tell when they have come too late
		longest = collect.Beat
	}
	return max(collect.Beat, min(max(longest, s.env.MinInterval/2), time.Duration(float64(time.Second)/perSecond)))
}

// cpuTimeForAudit reads the JVM's own CPU time once a second, or more seldom where the kernel must sum it over
// thousands of threads.
func (s *stream) cpuTimeForAudit(now time.Time) (used time.Duration, due bool) {
	if s.event != profile.CPU || s.trailOnly || now.Before(s.nextAudit) {
		return 0, false
	}
	read := s.env.Process.CPUTime
	if s.sampler.Traits().UserOnly {
		read = s.env.Process.UserTime
	}
	const rest = 3000
	var err error
	cost := cputime.Of(func() { used, err = read() })
	s.nextAudit = now.Add(max(time.Second, rest*cost))
	return used, err == nil
}

func (s *stream) drain() {
	backlog := s.sampler.Backlog()
	if backlog == 0 {
		return
	}
	nameReads := s.names.Reads()
	s.walker.WithBatch(func(batch *stacks.Batch) {
		batch.Begin()
		s.sampler.Drain(backlog, func(sample *sampler.Sample) { s.record(batch, sample) })
	})
	if !s.trailOnly {
		s.env.Store.CountGaps(s.gaps)
	}
	s.drains.note(drained{fill: s.sampler.Fill(backlog), tooLate: s.gaps[profile.Unloaded] > 0, newThreads: s.names.Reads() != nameReads})
	clear(s.gaps)
}

func (s *stream) record(batch *stacks.Batch, sample *sampler.Sample) {
	s.weight += sample.Period
	thread, admitted := s.names.Identify(threadnames.Sample{TID: sample.TID, JavaThread: sample.Thread, Comm: sample.Comm, Virtual: sample.Virtual})
	if !admitted {
		return
	}
	frames, gap := batch.Unwinder.Walk(&sample.Input)
	if gap != "" {
		s.gaps[gap]++
	}
	s.env.Store.Update(func(r *history.Recorder) {
		stack := batch.Intern(r, frames, sample.TID)
		if !s.trailOnly {
			s.add(r, thread, stack, 1, sample.Period)
			r.Status.Samples++
		}
		if s.event == profile.CPU {
			s.names.Sampled(r, sample.TID, sample.Virtual, stack)
			s.walker.Trail.Add(r, stacks.RunnerOf(sample.TID, sample.Virtual.ID), sample.Time, stack)
		}
	})
}

// add gives CPU time to the wall clock too, whose time on a CPU has no other source.
func (s *stream) add(r *history.Recorder, thread profile.Thread, stack profile.StackID, count uint32, weight uint64) {
	key := profile.Key{Stack: stack, Thread: r.Thread(thread), Event: s.event, State: profile.Running}
	r.Add(key, count, int64(weight))
	if s.event == profile.CPU && slices.Contains(r.Status.Events, profile.Wall) {
		key.Event = profile.Wall
		r.Add(key, count, int64(weight))
	}
}

// countLoss reports whether samples have been lost since the last time.
func (s *stream) countLoss() bool {
	lost := s.sampler.RingFull() - s.lost
	if lost == 0 {
		return false
	}
	s.lost, s.weight = s.lost+lost, s.weight+lost*s.period
	if s.trailOnly {
		return true
	}
	s.env.Store.CountLost(LostRingFull, lost)
	if s.names.Filter().IsZero() { // else nobody knows whether they were wanted
		s.env.Store.Update(func(r *history.Recorder) {
			stack := r.Stack([]profile.FrameID{r.PlainFrame(LostSamples.Method())})
			s.add(r, profile.Thread{Name: string(LostSamples)}, stack, uint32(min(lost, math.MaxUint32)), lost*s.period)
		})
	}
	return true
}

// adjustRate halves the rate under overload, and doubles it again afterwards.
func (s *stream) adjustRate(now time.Time, lost bool) {
	period := s.period
	switch {
	case lost && s.pace.overloaded(now):
		period = 2*period + 1
	case period > s.usual && s.pace.recovered(now):
		period /= 2
	}
	if period == s.period || s.event == profile.CPU && hzOf(period) < minHz || s.sampler.SetPeriod(period) != nil {
		return
	}
	s.period = period
	rate := fmt.Sprintf("one in %d %v", period, s.event)
	if s.event == profile.CPU {
		rate = fmt.Sprintf("%d Hz", hzOf(period))
	}
	var problem string
	if period > s.usual {
		problem = "samples came faster than jtop could take them, so it lowered the rate to " + rate
	}
	s.env.Store.SetProblem(s.lowered(), problem)
	if s.event == profile.CPU {
		s.env.Store.Update(func(r *history.Recorder) { r.Status.Hz = hzOf(period) })
	}
}
