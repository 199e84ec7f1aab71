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

// sightings is sightings that have something in common.
type sightings []*sighting

func (s *window) sightingsOf(in func(*sighting) bool) (c sightings) {
	for i := range s.seen {
		if in(&s.seen[i]) {
			c = append(c, &s.seen[i])
		}
	}
	return c
}

func (c sightings) where(in func(*sighting) bool) sightings {
	return slices.DeleteFunc(slices.Clone(c), func(t *sighting) bool { return !in(t) })
}

// maxParts bounds the sets that a rule looks into, each of which may take a pass over all threads.
const maxParts = 8

// split returns the largest sets of sightings with the same key, largest first.
func split[K comparable](c sightings, key func(*sighting) K) []sightings {
	var parts []sightings
	index := map[K]int{}
	for _, t := range c {
		k := key(t)
		i, known := index[k]
		if !known {
			i, index[k], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], t)
	}
	slices.SortStableFunc(parts, func(a, b sightings) int { return cmp.Compare(b.mean(), a.mean()) })
	return parts[:min(len(parts), maxParts)]
}

func (c sightings) sum(figure func(*sighting) float64) (sum float64) {
	for _, t := range c {
		sum += figure(t)
	}
	return sum
}

// mean is how many threads the set had, on average over the whole window.
func (c sightings) mean() float64 { return c.sum(func(t *sighting) float64 { return t.threads }) }

func (c sightings) when() (when uint64) {
	for _, t := range c {
		when |= t.when
	}
	return when
}

// latest is the part of the set that was there in the last of its readings.
func (c sightings) latest() sightings {
	when := c.when()
	return c.where(func(t *sighting) bool { return t.when&(when&-when) != 0 })
}

// size is how many threads the set had while it was there.
func (s *window) size(c sightings) float64 {
	return c.mean() * float64(len(s.readings)) / float64(max(bits.OnesCount64(c.when()), 1))
}

// lasting reports whether a set is still there, and has been for most of the window or for its last seconds.
func (s *window) lasting(c sightings) bool {
	const fewestReadings, lastFive = 3, 0b11111
	when := c.when()
	seen := bits.OnesCount64(when)
	if len(s.readings) < fewestReadings {
		return seen == len(s.readings) && (s.seconds >= fewestReadings || c.stuck() > 0)
	}
	return when&0b11 != 0 && 10*seen >= 7*len(s.readings) || when&lastFive == lastFive
}

// stuck counts the threads that are stuck at the window's end.
func (c sightings) stuck() float64 {
	return c.where(func(t *sighting) bool { return t.when&1 != 0 && t.stall.Stuck() }).sum((*sighting).size)
}

// longest returns the longest of the waits that still go on.
func (c sightings) longest() (longest profile.Stall) {
	for _, t := range c {
		if t.when&1 != 0 && t.stall.For > longest.For {
			longest = t.stall
		}
	}
	return longest
}

// soFar ends a title with how long the wait has lasted, if that is long.
func (c sightings) soFar() string {
	switch longest := c.longest(); {
	case longest.For < 2*time.Second:
		return ""
	case longest.Longer:
		return ", for at least " + span(longest.For)
	default:
		return ", for " + span(longest.For) + " so far"
	}
}

func (c sightings) samples() samples {
	weights := samples{}
	for _, t := range c {
		weights[t.stack] += t.threads
	}
	return weights
}

// tids lists the set's threads, each once.
func (c sightings) tids() []int {
	tids := make([]int, len(c))
	for i, t := range c {
		tids[i] = t.TID
	}
	slices.Sort(tids)
	return slices.Compact(tids)
}

// commonest returns the value that most of the set has, leaving out the empty one.
func (c sightings) commonest(value func(*sighting) string) string {
	weights := map[string]float64{}
	for _, t := range c {
		weights[value(t)] += t.threads
	}
	delete(weights, "")
	return heaviest(weights, strings.Compare)
}

func poolOf(t *sighting) string {
	if t.pool == "" {
		t.pool = profile.PoolName(t.Name)
	}
	return t.pool
}

// groupOf returns the name and all sightings of the group that most of a set is from.
func (s *window) groupOf(c sightings) (name string, members sightings) {
	name = c.commonest(groupOf)
	return name, s.sightingsOf(func(t *sighting) bool { return groupOf(t) == name })
}

// shareOfPool says how much of its pool a set is.
func (s *window) shareOfPool(c sightings) float64 {
	_, pool := s.groupOf(c)
	return min(s.size(c)/max(s.size(pool), 1), 1)
}

// noun is what most of a set are.
func (c sightings) noun() string {
	if c.where((*sighting).isCoroutine).mean() > c.mean()/2 {
		return "coroutine"
	}
	return "thread"
}

// who names a set as the subject of a verb: "20 of 25 http-exec-* threads wait".
func (s *window) who(c sightings, verbOfOne, verbOfMany string) string {
	name, pool := s.groupOf(c)
	size := whole(s.size(c))
	if c.noun() == "coroutine" {
		return fmt.Sprintf("%d %s %s", size, agree(size, "coroutine", "coroutines"), agree(size, verbOfOne, verbOfMany))
	}
	if len(c.tids()) == 1 && size == 1 {
		return fmt.Sprintf("Thread %s %s", c[0].Name, verbOfOne)
	}
	verb, inPool := agree(size, verbOfOne, verbOfMany), c.where(func(t *sighting) bool { return groupOf(t) == name })
	switch all := whole(s.size(pool)); {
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

// halted reports whether a set is so large and has waited so long that its pool has stopped working.
func (s *window) halted(c sightings) bool {
	const long, several = 5 * time.Second, 3
	return c.longest().For >= long && c.stuck() >= several && s.shareOfPool(c) >= 0.5
}

func groupOf(t *sighting) string {
	switch {
	case t.group != "":
	case t.Virtual:
		t.group = cmp.Or(poolOf(t), profile.UnnamedVirtual)
	default:
		t.group = profile.GroupName(t.Name)
	}
	return t.group
}

func (c sightings) peer() string {
	return c.commonest(func(t *sighting) string { return t.stall.Peer })
}

func (c sightings) used() float64 { return c.sum(func(t *sighting) float64 { return t.used }) }

// doing says what most of some threads do, after a comma: ", waiting on socket 10.0.0.7:443".
func (s *window) doing(c sightings) string {
	return c.commonest(func(t *sighting) string {
		switch kind := s.kindOf(t); {
		case t.running():
			return ", running"
		case t.isCoroutine() && t.stack != profile.EmptyStack:
			return ", suspended in " + s.Methods[s.Leaf(t.stack).Method].Name
		case t.stall.On == profile.OnTimer:
			return ", asleep"
		case t.stall.On == profile.OnNothing:
			return ", waiting for work"
		case kind == profile.AtProcess && t.stall.Peer != "":
			return ", waiting on " + t.stall.Peer
		case t.stall.Peer != "":
			return fmt.Sprint(", waiting on ", kind, " ", t.stall.Peer)
		case t.stall.On.HoldsUp():
			return fmt.Sprint(", waiting on a ", kind)
		}
		return ""
	})
}

// beginningOf returns the second in which the longest wait began, or else the first with a good part of the threads.
func (s *window) beginningOf(c sightings) int {
	if len(s.readings) == 0 {
		return s.from
	}
	began := s.to
	if longest := c.longest(); longest.For >= profile.StuckWait {
		began = int(s.readings[len(s.readings)-1]) - int(longest.For/time.Second)
	}
	for i, reading := range s.readings {
		there := c.where(func(t *sighting) bool { return t.when&(1<<(len(s.readings)-1-i)) != 0 })
		// A sighting's mean is over all of its readings.
		threads := there.sum(func(t *sighting) float64 { return t.threads / float64(bits.OnesCount64(t.when)) }) * float64(len(s.readings))
		if threads > 0 && threads >= c.mean()/2 {
			return min(began, max(int(reading)-1, s.from))
		}
	}
	return began
}
