package calls

import (
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/sampler"
)

// allowance is the share of a thread's time that an event's hooks may take.
type allowance struct {
	sampling float64
	// Frees cannot be followed only now and then, as every one that is missed would look like a leak.
	freeing float64
	// burst is the time whose allowance can be saved up, so that a short storm is counted whole.
	burst time.Duration
	// rest is the least time without the hooks after they have taken too much.
	rest time.Duration
	// eachCore gives that much to each core that the JVM keeps busy. Otherwise all threads share it, so that it holds for each.
	eachCore bool
}

var (
	asked = allowance{sampling: 0.03, freeing: 0.10, burst: 2 * time.Second, rest: time.Second / 2, eachCore: true}
	// With several events and the CPU samples, this stays under 2% in any second.
	unasked = allowance{sampling: 0.0025, freeing: 0.005, burst: time.Second, rest: time.Second}
)

// longestRest forgives older debts, which would leave seconds without a figure.
const longestRest = 2 * time.Second

func allowanceFor(event profile.Event, isUnasked bool) allowance {
	a := asked
	if isUnasked {
		a = unasked
	}
	if event == profile.Descriptor { // whose one hook follows closes too
		a.sampling = min(2*a.sampling, a.freeing)
	}
	return a
}

// budgets scales the allowance to the cores that the JVM has.
func (a allowance) budgets(busy, quota float64) (sampling, freeing sampler.Budget) {
	cores := 1.0
	if a.eachCore {
		cores = max(busy, 1)
	}
	if quota > 0 {
		cores = min(cores, quota)
	}
	return sampler.Budget{Cores: a.sampling * cores, Burst: a.burst}, sampler.Budget{Cores: a.freeing * cores, Burst: a.burst}
}

// restUntil says when hooks that went out at a time may go in again.
func (a allowance) restUntil(ended time.Duration, balance sampler.Balance) time.Duration {
	return min(max(balance.Due, ended)+a.rest, ended+longestRest)
}

// coreMeter measures how many cores a process keeps busy.
type coreMeter struct{ at, used time.Duration }

// measure gives no figure more than once a second, and 0 at first.
func (m *coreMeter) measure(process *proc.Process) (cores float64, due bool) {
	now := proc.Monotonic()
	if now-m.at < time.Second {
		return 0, false
	}
	used, _ := process.CPUTime() // that of a JVM that has ended does not matter
	if m.at > 0 {
		cores = (used - m.used).Seconds() / (now - m.at).Seconds()
	}
	m.at, m.used = now, used
	return cores, true
}
