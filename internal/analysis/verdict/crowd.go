package verdict

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
)

// crowd is seats that have something in common.
type crowd []*seat

func (s *scene) crowd(in func(*seat) bool) (c crowd) {
	for i := range s.seats {
		if in(&s.seats[i]) {
			c = append(c, &s.seats[i])
		}
	}
	return c
}

func (s *scene) waitingOn(obstacles ...profile.WaitReason) crowd {
	return s.crowd(func(t *seat) bool { return slices.Contains(obstacles, t.stall.On) })
}

func (c crowd) where(in func(*seat) bool) crowd {
	return slices.DeleteFunc(slices.Clone(c), func(t *seat) bool { return !in(t) })
}

// maxCrowds bounds the crowds that a rule looks into, each of which may take a pass over all threads.
const maxCrowds = 8

// split returns the largest crowds of seats with the same key, largest first.
func split[K comparable](c crowd, key func(*seat) K) []crowd {
	var parts []crowd
	index := map[K]int{}
	for _, t := range c {
		k := key(t)
		if _, known := index[k]; !known {
			index[k], parts = len(parts), append(parts, nil)
		}
		parts[index[k]] = append(parts[index[k]], t)
	}
	slices.SortStableFunc(parts, func(a, b crowd) int { return cmp.Compare(b.mean(), a.mean()) })
	return parts[:min(len(parts), maxCrowds)]
}

func (c crowd) sum(figure func(*seat) float64) (sum float64) {
	for _, t := range c {
		sum += figure(t)
	}
	return sum
}

// mean is how many threads the crowd had, on average over the whole scene.
func (c crowd) mean() float64 { return c.sum(func(t *seat) float64 { return t.threads }) }

func (c crowd) when() (when uint64) {
	for _, t := range c {
		when |= t.when
	}
	return when
}

// latest is the part of the crowd that was there in the last of its readings.
func (c crowd) latest() crowd {
	when := c.when()
	return c.where(func(t *seat) bool { return t.when&(when&-when) != 0 })
}

// size is how many threads the crowd had while it was there.
func (s *scene) size(c crowd) float64 {
	return c.mean() * float64(len(s.readings)) / float64(max(bits.OnesCount64(c.when()), 1))
}

// lasting reports whether a crowd is still there, and has been for most of the scene or for its last seconds.
func (s *scene) lasting(c crowd) bool {
	const fewestReadings, lastFive = 3, 0b11111
	when := c.when()
	seen := bits.OnesCount64(when)
	if len(s.readings) < fewestReadings {
		return seen == len(s.readings) && (s.seconds >= fewestReadings || c.stuck() > 0)
	}
	return when&0b11 != 0 && 10*seen >= 7*len(s.readings) || when&lastFive == lastFive
}

// stuck counts the threads that are stuck at the scene's end.
func (c crowd) stuck() float64 {
	return c.where(func(t *seat) bool { return t.when&1 != 0 && t.stall.Stuck() }).sum((*seat).size)
}

// longest returns the longest of the waits that still go on.
func (c crowd) longest() (longest profile.Stall) {
	for _, t := range c {
		if t.when&1 != 0 && t.stall.For > longest.For {
			longest = t.stall
		}
	}
	return longest
}

// soFar ends a title with how long the wait has lasted, if that is long.
func (c crowd) soFar() string {
	switch longest := c.longest(); {
	case longest.For < 2*time.Second:
		return ""
	case longest.Longer:
		return ", for at least " + span(longest.For)
	default:
		return ", for " + span(longest.For) + " so far"
	}
}

func (c crowd) samples() samples {
	weights := samples{}
	for _, t := range c {
		weights[t.stack] += t.threads
	}
	return weights
}

// tids lists the crowd's threads, each once.
func (c crowd) tids() []int {
	tids := make([]int, len(c))
	for i, t := range c {
		tids[i] = t.TID
	}
	slices.Sort(tids)
	return slices.Compact(tids)
}

// commonest returns the value that most of the crowd has, leaving out the empty one.
func (c crowd) commonest(value func(*seat) string) string {
	weights := map[string]float64{}
	for _, t := range c {
		weights[value(t)] += t.threads
	}
	delete(weights, "")
	return heaviest(weights, strings.Compare)
}

func poolOf(t *seat) string {
	if t.pool == "" {
		t.pool = profile.PoolName(t.Name)
	}
	return t.pool
}

// poolOf returns the name and all seats of the pool that most of a crowd is from.
func (s *scene) poolOf(c crowd) (name string, members crowd) {
	name = c.commonest(poolOf)
	stem, _, _ := strings.Cut(name, "*")
	return name, s.crowd(func(t *seat) bool { return strings.HasPrefix(t.Name, stem) && poolOf(t) == name })
}

// shareOfPool says how much of its pool a crowd is.
func (s *scene) shareOfPool(c crowd) float64 {
	_, pool := s.poolOf(c)
	return min(s.size(c)/max(pool.mean(), 1), 1)
}

// who names a crowd as the subject of a verb: "20 of 25 http-exec-* threads wait".
func (s *scene) who(c crowd, verbOfOne, verbOfMany string) string {
	name, pool := s.poolOf(c)
	size := whole(s.size(c))
	if len(c.tids()) == 1 && size == 1 {
		return fmt.Sprintf("Thread %s %s", c[0].Name, verbOfOne)
	}
	verb, inPool := agree(size, verbOfOne, verbOfMany), c.where(func(t *seat) bool { return poolOf(t) == name })
	switch all := whole(pool.mean()); {
	case inPool.mean() < 0.9*c.mean() || name == "":
		return fmt.Sprintf("%d %s %s", size, agree(size, "thread", "threads"), verb)
	case name == profile.UnnamedVirtual:
		return fmt.Sprintf("%d virtual %s %s", size, agree(size, "thread", "threads"), verb)
	case all <= size:
		return fmt.Sprintf("All %d %s threads %s", size, name, verbOfMany)
	default:
		return fmt.Sprintf("%d of %d %s threads %s", size, all, name, verb)
	}
}

// doing says what most of a crowd does, after a comma: ", waiting on socket 10.0.0.7:443".
func (c crowd) doing() string {
	return c.commonest(func(t *seat) string {
		switch {
		case t.running():
			return ", running"
		case t.stall.On == profile.OnTimer:
			return ", asleep"
		case t.stall.Peer != "":
			return ", waiting on " + t.stall.What()
		case t.stall.On.HoldsUp():
			return ", waiting on a " + string(t.stall.On)
		}
		return ""
	})
}

// halted reports whether a crowd is so large and has waited so long that its pool has stopped working.
func (s *scene) halted(c crowd) bool {
	const long, several = 5 * time.Second, 3
	return c.longest().For >= long && c.stuck() >= several && s.shareOfPool(c) >= 0.5
}
