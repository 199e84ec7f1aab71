package selfcheck

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/profile"
)

var misread = store.Topic{Rank: store.Broken, Name: "misread JVM"}

// longestInterval is what the time between two checks grows to. They go on since a young JVM has no compiled code yet.
const longestInterval = 5 * time.Minute

// Collector puts the doubts in the status, where the header, `record` and every snapshot show them.
type Collector struct {
	env      collect.Env
	walker   *stacks.Walker
	doubts   []Doubt
	next     time.Time
	interval time.Duration
}

// New returns a collector that checks at its first tick.
func New(env collect.Env, walker *stacks.Walker) *Collector {
	return &Collector{env: env, walker: walker, interval: max(time.Second, 24*env.MinInterval)}
}

// Tick checks when that is due, and holds the samples so far against their gaps.
func (c *Collector) Tick(now time.Time) {
	if !now.Before(c.next) {
		c.doubts = slices.DeleteFunc(Run(c.env.Process, c.env.VM, c.walker), func(d Doubt) bool {
			// A field that is missing is no misreading, and the sampler says what it does without it.
			var missing *hotspot.MissingError
			return d.Part == Stacks && errors.As(d.Reason, &missing)
		})
		c.next, c.interval = now.Add(c.interval), min(4*c.interval, longestInterval)
		if len(c.doubts) > 0 {
			c.next = now.Add(min(c.interval, collect.SurveyInterval))
		}
	}
	doubts := c.doubts
	if err := checkSamples(new(c.env.Store.Reports().Status)); err != nil && !slices.ContainsFunc(doubts, func(d Doubt) bool { return d.Part == Stacks }) {
		doubts = append([]Doubt{{Stacks, err}}, doubts...)
	}
	c.env.Store.SetProblem(misread, describe(doubts))
}

// Close has nothing to undo.
func (c *Collector) Close() {}

// checkSamples finds what only running code shows. On a JVM that jtop knows, these gaps are in one stack of thousands.
func checkSamples(status *profile.Status) error {
	const enough, tolerated = 100, 0.2
	var broken uint64
	for _, gap := range []profile.Gap{profile.BadCompiled, profile.BadInterpreted, profile.BadStub} {
		broken += status.Unfinished[gap]
	}
	if share := float64(broken) / float64(status.Samples); status.Samples >= enough && share > tolerated {
		return fmt.Errorf("%.0f%% of the samples do not reach their root", 100*share)
	}
	return nil
}
