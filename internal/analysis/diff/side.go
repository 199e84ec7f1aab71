package diff

import (
	"cmp"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/query"
)

// side is one of the two profiles.
type side struct {
	profile *query.Profile
	charge  query.Charge
	costs   map[query.Identity]*cost
	large   map[query.Identity]*cost // those that could show a change that counts
	byID    []*cost
	all     *cost

	from             int // the second
	seconds          float64
	isTimed, isLevel bool
	// whole are the moments that were recorded from end to end, and first is the index of the first of them.
	whole []profile.Moment
	first int

	real *query.Profile // nil until it is needed
}

// cost is what is charged to one method.
type cost struct {
	method   profile.Method
	weight   float64
	squares  float64   // the sum of the squared weights of its samples
	byMoment []float64 // over side.whole; nil unless it is followed
}

func (c *cost) samples() float64 { return c.weight * c.weight / max(c.squares, 1) }

func newSide(p *query.Profile, charge query.Charge) *side {
	s := &side{
		profile: p, charge: charge, costs: make(map[query.Identity]*cost, len(p.Methods)), large: map[query.Identity]*cost{},
		byID: make([]*cost, len(p.Methods)), all: &cost{},
	}
	s.measureTime()
	_, selection := p.Source()
	for row := range p.Charged(charge) {
		weight := float64(row.Weight)
		// An event that is not time is sampled by its interval, and its rows count objects or calls.
		each := float64(max(selection.Event.Info().Interval, 1))
		if p.Unit == profile.Nanoseconds {
			each = weight / float64(max(row.Count, 1))
		} else if p.Unit != selection.Event.Unit() {
			each = 1
		}
		for _, c := range [...]*cost{s.all, s.costFor(row.Method)} {
			c.weight, c.squares = c.weight+weight, c.squares+weight*each
		}
	}
	for id, c := range s.costs {
		if c.weight >= LeastChange/2*s.all.weight {
			s.large[id] = c
		}
	}
	s.all.byMoment = make([]float64, len(s.whole))
	s.sumByMoment(func(profile.MethodID) *cost { return s.all })
	return s
}

func (s *side) measureTime() {
	recording, selection := s.profile.Source()
	selection.From = startOf(recording, selection)
	s.from = selection.From
	first, end := recording.Span(selection.From, selection.To)
	_, length := export.TimeSpan(recording, selection)
	s.isLevel, s.seconds = selection.Event.Info().Level, cmp.Or(length.Seconds(), 1)
	if s.isLevel {
		s.seconds = 1
		return
	}
	s.isTimed = len(recording.Moments) > 1 || s.seconds != 1
	// A recording begins and ends within a second.
	first, end = max(first, 1), min(end, len(recording.Moments)-1)
	if first < end {
		s.whole, s.first = recording.Moments[first:end], first
	}
}

// startOf allows for an event that was started later than the recording, which shows as samples in every moment from then on.
func startOf(r *profile.Recording, selection profile.Query) (second int) {
	moments := r.Between(selection.From, selection.To)
	has := func(m profile.Moment) bool { return m.Has(selection.Event) }
	first := slices.IndexFunc(moments, has)
	if selection.Event == profile.CPU || first <= 0 || len(moments)-first <= fewestMoments {
		return selection.From
	}
	if slices.ContainsFunc(moments[first:len(moments)-1], func(m profile.Moment) bool { return !has(m) }) {
		return selection.From
	}
	return moments[first].Second
}

func (s *side) costFor(method profile.MethodID) *cost {
	if s.byID[method] == nil {
		id := query.IdentityOf(&s.profile.Methods[method])
		if s.costs[id] == nil {
			s.costs[id] = &cost{method: s.profile.Methods[method]}
		}
		s.byID[method] = s.costs[id]
	}
	return s.byID[method]
}

func (s *side) costOf(id query.Identity) *cost { return cmp.Or(s.costs[id], &cost{}) }

func (s *side) rate(c *cost) float64 { return c.weight / s.seconds }

// follow notes the cost in each moment of some methods.
func (s *side) follow(wanted map[query.Identity]bool) {
	for id := range wanted {
		if c := s.costs[id]; c != nil {
			c.byMoment = make([]float64, len(s.whole))
		}
	}
	s.sumByMoment(s.costFor)
}

func (s *side) sumByMoment(costOf func(profile.MethodID) *cost) {
	for row := range s.profile.Charged(s.charge) {
		if c, i := costOf(row.Method), row.Moment-s.first; 0 <= i && i < len(c.byMoment) {
			c.byMoment[i] += float64(row.Weight)
		}
	}
}
