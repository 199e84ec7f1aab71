// Package diff compares the cost of each method in two profiles, and tells a real change from noise.
package diff

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"jtop/internal/analysis/requests"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
)

const (
	// falseAlarms is how often two recordings of the same behaviour may show a significant change.
	falseAlarms = 0.01
	// LeastChange is the smallest that counts, as a share of all cost.
	LeastChange = 0.01
	// mostDrift is the factor by which a machine's speed or its load may move all methods alike without singling any out.
	mostDrift = 4.0 / 3
	// wellSampled is how many samples a method needs on both sides to tell how they all have moved.
	wellSampled = 50
)

// Basis says what costs are divided by.
type Basis string

// The bases.
const (
	PerSecond  Basis = "second"
	PerRequest Basis = "request"
	// Proportion is for files that do not say how long they were recorded, or in what unit.
	Proportion Basis = "proportion"
	// Level is for amounts at the end of a recording.
	Level Basis = "level"
)

// Change is the cost of a method, or of them all, in the event's unit for each second.
type Change struct {
	Method        profile.Method
	Before, After float64
	Delta

	excess float64 // the part of the rise or fall that no common factor explains
}

// Comparison is what differs between two profiles. It is not safe for concurrent use.
type Comparison struct {
	Basis Basis
	// Real has the significant changes, the largest first.
	Real []Change
	All  Change
	// Counted is true if a side has too few seconds to show how they vary, so that only the luck of sampling is allowed for.
	Counted bool
	// Requests are those of a second, if the basis is PerRequest.
	RequestsBefore, RequestsAfter float64

	before, after *side
	charge        query.Charge
	scale         float64 // makes a cost before comparable to one after
	drift         float64
	compared      map[query.Identity]bool
	significant   map[query.Identity]bool
}

// Compare takes two profiles of one shape. The one before must have weight.
func Compare(before, after *query.Profile, charge query.Charge) *Comparison {
	c := &Comparison{before: newSide(before, charge), after: newSide(after, charge), charge: charge, significant: map[query.Identity]bool{}}
	c.Counted = !c.before.varies() || !c.after.varies()
	c.drift, c.compared = c.chooseBasis(), map[query.Identity]bool{}
	c.All = c.judge(c.before.all, c.after.all, 1, falseAlarms)
	for _, s := range []*side{c.before, c.after} {
		for id := range s.large {
			c.compared[id] = true
		}
	}
	c.before.follow(c.compared)
	c.after.follow(c.compared)
	for id := range c.compared {
		if change := c.changeOf(id); change.Significant {
			c.Real, c.significant[id] = append(c.Real, change), true
		}
	}
	slices.SortFunc(c.Real, moreTelling)
	return c
}

func (c *Comparison) changeOf(id query.Identity) Change {
	change := c.judge(c.before.costOf(id), c.after.costOf(id), c.drift, falseAlarms/float64(max(len(c.compared), 1)))
	change.Method, change.Significant = cmp.Or(c.after.costs[id], c.before.costs[id]).method, change.Significant && c.compared[id]
	return change
}

// Changes returns every method that is charged with anything: the significant first, and then by size.
func (c *Comparison) Changes() (changes []Change) {
	for id := range c.after.costs {
		changes = append(changes, c.changeOf(id))
	}
	for id := range c.before.costs {
		if c.after.costs[id] == nil {
			changes = append(changes, c.changeOf(id))
		}
	}
	slices.SortFunc(changes, moreTelling)
	return changes
}

func moreTelling(a, b Change) int {
	return cmp.Or(Delta{a.excess, a.Significant}.Compare(Delta{b.excess, b.Significant}), a.Compare(b.Delta),
		strings.Compare(a.Method.Name, b.Method.Name), strings.Compare(a.Method.Descriptor, b.Method.Descriptor))
}

// chooseBasis sets the scale, and returns the factor by which most methods have moved beyond that.
func (c *Comparison) chooseBasis() (drift float64) {
	const fewestToAgree = 3
	before, after := c.before, c.after
	typical, methods := typicalRatio(before, after)
	c.Basis, c.scale = PerSecond, 1
	switch loadBefore, loadAfter := before.load(), after.load(); {
	case before.isLevel && after.isLevel:
		c.Basis = Level
		return 1
	case !before.isTimed || !after.isTimed || before.profile.Unit != after.profile.Unit:
		c.Basis, c.scale = Proportion, typical
		isUnclear := methods == 0 || methods < fewestToAgree && before.profile.Unit != after.profile.Unit
		if isUnclear && after.all.weight > 0 {
			c.scale = after.rate(after.all) / before.rate(before.all)
		}
		return 1
	case loadBefore > 0 && loadAfter > 0:
		c.Basis, c.scale, c.RequestsBefore, c.RequestsAfter = PerRequest, loadAfter/loadBefore, loadBefore, loadAfter
	}
	if methods < fewestToAgree {
		return 1
	}
	return min(max(typical/c.scale, 1/mostDrift), mostDrift)
}

// load returns the requests of a second, or 0 if they are too few or too light to account for the cost.
func (s *side) load() float64 {
	const fewest = 100
	recording, selection := s.profile.Source()
	load := requests.LoadOf(recording, s.from, selection.To)
	isIncidental := s.profile.Unit == profile.Nanoseconds && load.Busy*1e9 < s.rate(s.all)/10
	if load.Requests < fewest || isIncidental {
		return 0
	}
	return load.PerSecond
}

// typicalRatio is the median over the methods of their cost after to that before. Of two in the middle it takes the
// one that has changed less.
func typicalRatio(before, after *side) (ratio float64, methods int) {
	var ratios []float64
	for id, was := range before.large {
		if is := after.large[id]; is != nil && min(was.samples(), is.samples()) >= wellSampled {
			ratios = append(ratios, after.rate(is)/before.rate(was))
		}
	}
	if len(ratios) == 0 {
		return 1, 0
	}
	slices.Sort(ratios)
	low, high := ratios[(len(ratios)-1)/2], ratios[len(ratios)/2]
	if math.Abs(math.Log(low)) < math.Abs(math.Log(high)) {
		return low, len(ratios)
	}
	return high, len(ratios)
}

// judge takes a cost to be unchanged anywhere between what it was and what the drift makes of that.
func (c *Comparison) judge(before, after *cost, drift, falseAlarms float64) Change {
	change := Change{Before: c.before.rate(before), After: c.after.rate(after), Delta: Delta{Share: c.share(before.weight, after.weight)}}
	was := c.scale * change.Before
	nearest := min(max(change.After, min(was, was*drift)), max(was, was*drift))
	change.excess = math.Abs(change.After - nearest)
	if change.excess >= LeastChange*c.scale*c.before.rate(c.before.all) {
		change.Significant = chanceOf(change.excess, c.before.noiseOf(before).times(c.scale), c.after.noiseOf(after)) < falseAlarms
	}
	return change
}

// share gives the rise between two weights as a share of all cost before.
func (c *Comparison) share(before, after float64) float64 {
	return (after/c.after.seconds/c.scale - before/c.before.seconds) / c.before.rate(c.before.all)
}

// Rise is what a build is gated on: the significant rises together, or the rise of all cost if that is significant and
// larger. A method that is gone counts against the rises, so that a new name is none.
func (c *Comparison) Rise() (share float64) {
	for _, change := range c.Real {
		if change.Share > 0 || change.After == 0 {
			share += change.Share
		}
	}
	if c.All.Significant && c.Basis != Proportion {
		share = max(share, c.All.Share)
	}
	return max(share, 0)
}
