package calls

import "time"

// A trap takes one to two microseconds. The rates are for each core that the JVM keeps busy, and for at least one.
const (
	trapsPerSecond = 15_000
	// Frees cannot be followed only now and then, as every one that is missed would look like a leak.
	freesPerSecond = 75_000
	// A trap that is single-stepped counts as so many.
	slowTrap = 5

	// burst is the time whose traps can be saved up, so that a short storm is counted whole.
	burst = 2 * time.Second
	// Setting and removing a breakpoint has its own cost.
	shortestRest, longestRest = 500 * time.Millisecond, 2 * time.Second
)

// budget keeps the time that the breakpoints take from the JVM to a few percent.
type budget struct {
	at           time.Time
	traps, frees float64 // spent beyond what time has repaid, in seconds of their rates

	cores    float64
	measured time.Time
	used     time.Duration
}

// spend takes the traps since its last call. It says how long to do without the breakpoints, or that those on frees
// cost too much by themselves.
func (b *budget) spend(now time.Time, traps, frees uint64, cpuTime func() (time.Duration, error)) (rest time.Duration, hopeless bool) {
	if since := now.Sub(b.measured); since >= time.Second {
		used, _ := cpuTime() // that of a JVM that has ended does not matter
		b.cores, b.measured, b.used = max((used-b.used).Seconds()/since.Seconds(), 1), now, used
	}
	passed := min(now.Sub(b.at), 2*longestRest).Seconds()
	b.at = now
	b.traps = max(b.traps+float64(traps)/(trapsPerSecond*b.cores)-passed, 0)
	b.frees = max(b.frees+float64(frees)/(freesPerSecond*b.cores)-passed, 0)
	if b.traps > burst.Seconds() {
		rest = min(max(time.Duration(b.traps*float64(time.Second))-burst, shortestRest), longestRest)
		b.traps = min(b.traps, (burst + longestRest).Seconds()) // a debt from long ago is no reason to rest
	}
	return rest, b.frees > burst.Seconds()
}
