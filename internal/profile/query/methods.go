package query

import (
	"cmp"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// MethodCost is one method's part of a profile.
type MethodCost struct {
	*profile.Method
	Cost
	ID   profile.MethodID
	Tier profile.Tier // the one in which it has most weight
	// Approximate is the part of Self that may belong to a method inlined here.
	Approximate int64
	Overloaded  bool // another Java method in the profile has the same name
	// Within is, for a function without a symbol, the named one of its library that most of its weight is under, or "".
	Within string
}

// TopMethods returns the methods in the query's rows, the most self weight first, and the rows' total weight.
func TopMethods(r *profile.Recording, query profile.Query) (methods []MethodCost, total int64) {
	p := NewProfile(r, query, Shape{})
	methods = slices.Clone(p.MethodCosts())
	slices.SortFunc(methods, func(a, b MethodCost) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), strings.Compare(a.Name, b.Name))
	})
	return methods, p.Total
}

// MethodCosts returns every method that has weight, in no particular order. The caller must not change them.
func (p *Profile) MethodCosts() []MethodCost {
	if p.costIndex == nil {
		p.sumMethods()
	}
	return p.costs
}

// CostOf returns the cost of one method, which is zero if it has no weight.
func (p *Profile) CostOf(id profile.MethodID) MethodCost {
	if costs := p.MethodCosts(); p.costIndex[id] > 0 {
		return costs[p.costIndex[id]-1]
	}
	return MethodCost{Method: &p.Methods[id], ID: id}
}

// Find returns the id that a method has in this profile, if it has weight.
func (p *Profile) Find(method profile.Method) (id profile.MethodID, found bool) {
	for _, cost := range p.MethodCosts() {
		if *cost.Method == method {
			return cost.ID, true
		}
	}
	return 0, false
}

func (p *Profile) sumMethods() {
	byFrame, totals := p.sumFrames()
	p.costIndex = make([]int32, len(p.Methods))
	for id, total := range totals {
		if total != 0 {
			p.costs = append(p.costs, MethodCost{Method: &p.Methods[id], Cost: Cost{Total: total}, ID: profile.MethodID(id)})
			p.costIndex[id] = int32(len(p.costs))
		}
	}
	tiers := make([][profile.JNI + 1]int64, len(p.costs))
	for id, weight := range byFrame {
		if weight.total == 0 || p.costIndex[p.methodOf[id]] == 0 {
			continue
		}
		frame, i := p.recording.Frames[id], p.costIndex[p.methodOf[id]]-1
		cost := &p.costs[i]
		tiers[i][frame.Tier] += weight.total
		if tiers[i][frame.Tier] > tiers[i][cost.Tier] {
			cost.Tier = frame.Tier
		}
		cost.Self += weight.self
		if frame.Approximate {
			cost.Approximate += weight.self
		}
	}
	markOverloads(p.costs)
	if slices.ContainsFunc(p.costs, func(cost MethodCost) bool { return cost.Nameless() }) {
		p.placeNameless()
	}
}

// placeNameless sets Within. A caller in another library would say little: for a thread of a stripped JVM, it is start_thread.
func (p *Profile) placeNameless() {
	type pair struct{ nameless, named profile.MethodID }
	nameless, weights := make([]bool, len(p.Methods)), map[pair]*Cost{}
	for _, cost := range p.costs {
		nameless[cost.ID] = cost.Nameless()
	}
	named := make([]profile.MethodID, len(p.chains)) // the last method with a name down to each chain's end, plus one
	for c := range p.weighty {
		named[c] = named[p.chains[c].parent]
		for i, frame := range p.framesOf(c) {
			method := p.methodOf[frame]
			if !nameless[method] {
				named[c] = method + 1
			} else if named[c] != 0 {
				key := pair{method, named[c] - 1}
				if weights[key] == nil {
					weights[key] = &Cost{}
				}
				weights[key].add(p, spot{c, p.chains[c].first + int32(i)})
			}
		}
	}
	for key, weight := range weights {
		cost, caller := &p.costs[p.costIndex[key.nameless]-1], &p.Methods[key.named]
		if caller.Origin == profile.Native && caller.File != "" && strings.HasPrefix(cost.Name, caller.File+"+") && 2*weight.Total > cost.Total {
			cost.Within = caller.Name
		}
	}
}

type frameWeight struct{ self, total int64 }

// sumFrames returns each frame's weight, and each method's total, which counts once in a stack.
func (p *Profile) sumFrames() (byFrame []frameWeight, totals []int64) {
	byFrame = make([]frameWeight, len(p.methodOf))
	costs, methodOf := make([]Cost, len(p.Methods)), p.methodOf
	for c := range p.weighty {
		total, end, frames := p.total(c), p.chains[c].end, p.framesOf(c)
		for _, frame := range frames {
			byFrame[frame].total += total
			if cost := &costs[methodOf[frame]]; c >= cost.counted {
				cost.Total, cost.counted = cost.Total+total, end
			}
		}
		byFrame[frames[len(frames)-1]].self += p.before[c+1] - p.before[c]
	}
	totals = make([]int64, len(costs))
	for id := range costs {
		totals[id] = costs[id].Total
	}
	return byFrame, totals
}

func markOverloads(costs []MethodCost) {
	first := make(map[string]*MethodCost, len(costs))
	for i := range costs {
		cost := &costs[i]
		if cost.Descriptor == "" {
			continue
		}
		if other := first[cost.Name]; other != nil {
			cost.Overloaded, other.Overloaded = true, true
		} else {
			first[cost.Name] = cost
		}
	}
}

// EstimatedShare returns how much of a selection's weight is below HistoryFull, from 0 to 1.
func EstimatedShare(r *profile.Recording, selection profile.Query) float64 {
	p := NewProfile(r, selection, Shape{})
	marker, found := p.Find(profile.HistoryFull.Method())
	if !found || p.Total == 0 {
		return 0
	}
	return float64(p.CostOf(marker).Total) / float64(p.Total)
}
