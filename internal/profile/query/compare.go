package query

import (
	"slices"
	"strings"

	"jtop/internal/profile"
)

// Identity is what makes a method the same in two profiles. Files do not count: other tools leave them out.
type Identity struct{ Name, Descriptor string }

// IdentityOf returns what the method is matched by in another profile.
func IdentityOf(m *profile.Method) Identity { return Identity{m.Name, m.Descriptor} }

// Change is a method's cost in a profile and in a baseline.
type Change struct {
	MethodCost
	Base Cost
	Gone bool // only the baseline has it, so its ID is void
}

// Changes returns the methods of both profiles, in no particular order.
func (p *Profile) Changes(base *Profile) []Change {
	changes := make([]Change, len(p.MethodCosts()))
	for i, cost := range p.MethodCosts() {
		changes[i].MethodCost = cost
	}
	index := make(map[Identity]int, len(changes))
	for i := range changes {
		index[IdentityOf(changes[i].Method)] = i
	}
	for _, before := range base.MethodCosts() {
		if i, both := index[IdentityOf(before.Method)]; both {
			changes[i].Base.Self += before.Self
			changes[i].Base.Total += before.Total
			continue
		}
		gone := MethodCost{Method: before.Method, Tier: before.Tier, Overloaded: before.Overloaded}
		changes = append(changes, Change{MethodCost: gone, Base: before.Cost, Gone: true})
	}
	return changes
}

// TellsOverloadsApart reports whether Java methods have whole descriptors. Where only one of two
// recordings does, they must be compared ByName.
func TellsOverloadsApart(t *profile.Tables) bool {
	return slices.ContainsFunc(t.Methods, func(method profile.Method) bool {
		return method.Descriptor != "" && !strings.HasSuffix(method.Descriptor, ")")
	})
}

// Child returns the branch below this one for a method of any profile, or nil. The receiver may be nil.
func (b *Branch) Child(method Identity) *Branch {
	if b == nil {
		return nil
	}
	for _, child := range b.Children() {
		if IdentityOf(&b.profile.Methods[child.Method]) == method {
			return child
		}
	}
	return nil
}
