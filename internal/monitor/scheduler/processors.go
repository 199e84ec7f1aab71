// Package scheduler keeps Go's scheduler from costing more than the work, while jtop mostly sleeps.
package scheduler

import (
	"os"
	"runtime"
	"sync"
	"time"
)

// Below the first share of a core jtop keeps to one processor, and above the second it takes all. With more than one,
// each goroutine that wakes has Go wake another thread, to look for work.
const lightLoad, heavyLoad = 0.03, 0.06

// Processors is the choice for the whole process.
var Processors Choice

// Choice is between one processor and all. Its methods are safe for concurrent use.
type Choice struct {
	mu      sync.Mutex
	single  bool
	holds   int
	checked time.Time
	used    time.Duration
}

// Fit takes the CPU time that jtop has used so far.
func (c *Choice) Fit(now time.Time, used time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	elapsed := now.Sub(c.checked)
	if elapsed < time.Second/2 || os.Getenv("GOMAXPROCS") != "" {
		return
	}
	if load := float64(used-c.used) / float64(elapsed); !c.checked.IsZero() && c.holds == 0 {
		c.set(load < lightLoad || c.single && load < heavyLoad)
	}
	c.checked, c.used = now, used
}

// Reset gives jtop all processors, until the next Fit.
func (c *Choice) Reset() { c.HoldAll()() }

// HoldAll is for long work, which would keep all else waiting for a single processor.
func (c *Choice) HoldAll() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holds++
	c.set(false)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.holds--
	}
}

func (c *Choice) set(single bool) {
	switch {
	case single == c.single:
	case single:
		runtime.GOMAXPROCS(1)
		setTimerSlack(max(pollerSlack, usualSlack))
	default:
		setTimerSlack(usualSlack)
		runtime.SetDefaultGOMAXPROCS()
	}
	c.single = single
}
