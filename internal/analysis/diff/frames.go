package diff

import (
	"cmp"
	"fmt"
	"math"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
)

// Delta is the rise of a part of the profile on the comparison's basis, as a share of all cost before.
type Delta struct {
	Share float64
	// Significant is true of a caller if significant changes make up most of its own.
	Significant bool
}

// String gives a percentage, in brackets unless it is significant.
func (d Delta) String() string {
	const unseen, wide = 0.0005, 1
	decimals := 1
	switch size := math.Abs(d.Share); {
	case size < unseen:
		return "0.0"
	case size >= wide:
		decimals = 0
	}
	if d.Significant {
		return fmt.Sprintf("%+.*f%%", decimals, 100*d.Share)
	}
	return fmt.Sprintf("(%+.*f)", decimals, 100*d.Share)
}

// Compare orders the significant first, and then the larger.
func (d Delta) Compare(other Delta) int {
	switch {
	case d.Significant == other.Significant:
		return cmp.Compare(math.Abs(other.Share), math.Abs(d.Share))
	case d.Significant:
		return -1
	}
	return 1
}

// weights are a part's before and after: in all, and in the stacks that are charged to a significant change.
type weights struct{ before, after, realBefore, realAfter int64 }

func (c *Comparison) delta(w weights) Delta {
	share, certain := c.share(float64(w.before), float64(w.after)), c.share(float64(w.realBefore), float64(w.realAfter))
	return Delta{share, share*certain > 0 && math.Abs(certain) >= max(math.Abs(share), LeastChange)/2}
}

func (c *Comparison) realOf(s *side) *query.Profile {
	if s.real == nil {
		s.real = s.profile.Only(c.charge, func(m *profile.Method) bool { return c.significant[query.IdentityOf(m)] })
	}
	return s.real
}

// Method is a row of a table of methods.
type Method struct {
	query.Change
	SelfDelta, TotalDelta Delta
}

// Methods returns the methods of both profiles, in no particular order.
func (c *Comparison) Methods() []Method {
	significant := map[query.Identity]query.Change{}
	for _, change := range c.realOf(c.after).Changes(c.realOf(c.before)) {
		significant[query.IdentityOf(change.Method)] = change
	}
	changes := c.after.profile.Changes(c.before.profile)
	methods := make([]Method, len(changes))
	for i, all := range changes {
		part := significant[query.IdentityOf(all.Method)]
		methods[i] = Method{
			all, c.delta(weights{all.Base.Self, all.Self, part.Base.Self, part.Self}), c.delta(weights{all.Base.Total, all.Total, part.Base.Total, part.Total}),
		}
	}
	return methods
}

// Frame is a path of methods from the root, in both profiles. The zero Frame is in neither.
type Frame struct {
	comparison                           *Comparison
	before, after, realBefore, realAfter *query.Branch
}

// Root returns the frame above all stacks.
func (c *Comparison) Root() Frame {
	return Frame{c, c.before.profile.TopDown(), c.after.profile.TopDown(), c.realOf(c.before).TopDown(), c.realOf(c.after).TopDown()}
}

// Child returns the frame of a callee.
func (f Frame) Child(method query.Identity) Frame {
	return Frame{f.comparison, f.before.Child(method), f.after.Child(method), f.realBefore.Child(method), f.realAfter.Child(method)}
}

// Delta returns the change of the frame with all that it calls.
func (f Frame) Delta() Delta {
	return f.comparison.delta(weights{totalOf(f.before), totalOf(f.after), totalOf(f.realBefore), totalOf(f.realAfter)})
}

// Relative returns the change as a share of the larger of the frame's two costs, from -1 to 1.
func (f Frame) Relative() float64 {
	c, before, after := f.comparison, float64(totalOf(f.before)), float64(totalOf(f.after))
	return c.share(before, after) / max(c.share(0, after), -c.share(before, 0), math.SmallestNonzeroFloat64)
}

func totalOf(branch *query.Branch) int64 {
	if branch == nil {
		return 0
	}
	return branch.Total
}

// Where returns the line at which a method that is charged as a site has changed most, and the innermost method there.
func (c *Comparison) Where(change Change) (site profile.Call, innermost profile.Method) {
	isIt := func(m *profile.Method) bool { return query.IdentityOf(m) == query.IdentityOf(&change.Method) }
	before, after := c.before.profile.Only(c.charge, isIt), c.after.profile.Only(c.charge, isIt)
	larger, smaller := after, before
	rise := func(leaf query.Change) float64 { return c.share(float64(leaf.Base.Self), float64(leaf.Self)) }
	if change.Share < 0 {
		larger, smaller = before, after
		rise = func(leaf query.Change) float64 { return -c.share(float64(leaf.Self), float64(leaf.Base.Self)) }
	}
	var most query.Change
	for _, leaf := range larger.Changes(smaller) {
		if leaf.Self > 0 && (most.Method == nil || rise(leaf) > rise(most)) {
			most = leaf
		}
	}
	if most.Method == nil {
		return profile.Call{Method: change.Method}, change.Method
	}
	if site = larger.MainSites([]profile.MethodID{most.ID})[0].Call; site.Name == "" {
		site.Method = change.Method
	}
	return site, *most.Method
}

// Counterpart returns the event of one recording that goes with an event of another. Imported stacks may be of anything.
func Counterpart(r *profile.Recording, event profile.Event) profile.Event {
	if events := r.RecordedEvents(); len(events) == 1 && (events[0] == profile.Samples || event == profile.Samples) {
		return events[0]
	}
	return event
}
