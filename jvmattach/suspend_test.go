package jvmattach

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

func (p *timed) heart() int64 {
	id, err := strconv.ParseInt(p.Ask("heart"), 10, 64)
	must(p.t, err)
	return id
}

func (p *timed) awaitBeat() {
	p.t.Helper()
	before := p.Ask("beats")
	testjvm.Eventually(p.t, func() error {
		if p.Ask("beats") == before {
			return errors.New("the thread does not run")
		}
		return nil
	})
}

func checkSuspension(p *timed) {
	ctx, heart, other := p.t.Context(), p.heart(), p.connect(p.t)
	must(p.t, p.agent.Suspend(ctx, heart))
	before := p.Ask("beats")
	p.Ask("sleeps 1") // as long as fifty beats
	p.expect("beats", before)

	_, addErr := other.timer.Add(ctx, "Timed.leaf")
	for want, err := range map[string]error{
		"suspended already": other.agent.Suspend(ctx, heart), "has not suspended": other.agent.Resume(ctx, heart),
		"has ended": p.agent.Suspend(ctx, 1<<40), "resume it": addErr,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			p.t.Errorf("got %v, want %q", err, want)
		}
	}
	must(p.t, p.agent.Resume(ctx, heart))
	p.awaitBeat()

	must(p.t, other.agent.Suspend(ctx, heart))
	other.agent.Close()
	p.awaitBeat()
}

func TestSilenceEndsSuspensionAndTiming(t *testing.T) {
	t.Parallel()
	p := startTimed(t, testjvm.Newest(t))
	p.add("Timed.marker")
	must(t, p.agent.Suspend(t.Context(), p.heart()))
	p.agent.sending.Lock() // no heartbeat gets out, as from a stopped jtop
	defer p.agent.sending.Unlock()
	p.awaitBeat()
	p.awaitOriginal()
}

// A thread whose every allocation is sampled is nearly always inside a callback, which the end of a connection
// waits for.
func TestAThreadSuspendedInACallbackIsResumed(t *testing.T) {
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		program := attachee(jdk)
		program.Main = "Litterer"
		p := &timed{JVM: testjvm.Start(t, jdk, program), t: t}
		target, heart := targetOf(t, p.PID), p.heart()
		for range 10 {
			agent := attach(t, target)
			var samples collector[string]
			agent.OnAllocation(func(sample Allocation) { samples.add(sample.ThreadName) }, nil)
			// The connection before this one may still hold the right to sample.
			testjvm.Eventually(t, func() error { return agent.SampleAllocations(t.Context(), AllocationSampling{Interval: 1}) })
			samples.await(t, func() {}, func(thread string) bool { return thread == "heart" })
			must(t, agent.Suspend(t.Context(), heart))
			agent.Close()
			p.awaitBeat()
		}
	})
}
