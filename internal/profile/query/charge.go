package query

import (
	"iter"

	"jtop/internal/profile"
)

// Charge says to which method all of a stack's weight goes.
type Charge uint8

// The charges.
const (
	ToInnermost Charge = iota
	ToSite             // the innermost of the application, or else of Java
)

// Charged is a row with the method that it is charged to.
type Charged struct {
	Moment int // an index of the recording's moments
	Method profile.MethodID
	Weight int64
	Count  uint32
}

// Source returns what the profile was made from.
func (p *Profile) Source() (*profile.Recording, profile.Query) { return p.recording, p.query }

// Charged yields the profile's rows that have a stack.
func (p *Profile) Charged(charge Charge) iter.Seq[Charged] {
	return func(yield func(Charged) bool) {
		for moment, row := range p.recording.Rows(p.query) {
			if c := p.chainOf(row.Stack); c != 0 && !yield(Charged{moment, p.chargedWith(c, charge), p.weight(row), row.Count}) {
				return
			}
		}
	}
}

func (p *Profile) chargedWith(c int32, charge Charge) profile.MethodID {
	if charge == ToInnermost {
		return p.method(p.lastOf(c))
	}
	p.prepareSites()
	return p.methodOf[p.chainSite(c)]
}

// Only returns the tree of the stacks that are charged to some methods. It serves for costs, branches and sites.
func (p *Profile) Only(charge Charge, keep func(*profile.Method) bool) *Profile {
	before := make([]int64, len(p.before))
	for c := int32(1); int(c) < len(p.chains); c++ {
		before[c+1] = before[c]
		if self := p.self(p.lastOf(c)); self != 0 && keep(&p.Methods[p.chargedWith(c, charge)]) {
			before[c+1] += self
		}
	}
	only := *p
	only.before, only.costs, only.costIndex = before, nil, nil
	only.Total = only.total(0)
	return &only
}
