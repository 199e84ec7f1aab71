package profile

import (
	"iter"
	"slices"
)

// Profile is the call tree of the rows that a query picks. It is not safe for concurrent use.
//
// Most frames of a large tree have one child and no weight of their own, so the tree is made of
// chains of such frames. The chains lie in depth-first order, so a subtree is a range. That makes a
// subtree's weight one subtraction, and lets one pass count a recursive method once.
type Profile struct {
	// Methods is what the profile's MethodIDs index: the recording's methods, or their groups.
	Methods []Method
	Unit    Unit // of all weights
	Total   int64
	Count   int64 // samples; for Alloc and Live, objects

	recording *Recording
	query     Query
	counted   bool
	methodOf  []MethodID // by FrameID

	frames  []FrameID // of all chains, each from caller to callee
	chains  []chain   // chains[0] is the root, and alone has no frames
	before  []int64   // before[i] is the self weight of all chains before i
	ends    stackSet  // the stacks at which a chain ends
	chainAt []int32   // by rank in ends

	costs     []MethodCost
	costIndex []int32 // by MethodID: one more than its index in costs
}

// chain is a run of frames with no fork. Only its last frame has self weight.
type chain struct {
	parent      int32
	end         int32 // the first chain after its subtree
	first, last int32 // in frames
}

// spot is one frame of the tree.
type spot struct{ chain, index int32 }

// Profile builds the call tree of the rows that the query picks.
func (r *Recording) Profile(query Query, shape Shape) *Profile {
	p := &Profile{Methods: r.Methods, Unit: query.Event.Unit(), recording: r, query: query, counted: shape.Counted}
	if shape.Counted {
		p.Unit = Count
	}
	p.methodOf = make([]MethodID, len(r.Frames))
	for id, frame := range r.Frames {
		p.methodOf[id] = frame.Method
	}
	p.layOut()
	if shape.Grouping != ByMethod || shape.FoldNative {
		p.reshape(shape)
	}
	p.before = make([]int64, len(p.chains)+1)
	for _, row := range r.Rows(query) {
		p.before[p.chainOf(row.Stack)+1] += p.weight(row)
		p.Count += int64(row.Count)
	}
	for i := range p.chains {
		p.before[i+1] += p.before[i]
	}
	p.Total = p.total(0)
	return p
}

// history yields the rows of every moment in the query, also those that a level leaves out.
func (p *Profile) history() iter.Seq2[int, *Row] {
	first, end := p.recording.span(p.query.From, p.query.To)
	return p.recording.rowsOf(p.query, first, end)
}

func (p *Profile) weight(row *Row) int64 {
	if p.counted {
		return int64(row.Count)
	}
	return row.Weight
}

func (p *Profile) chainOf(stack StackID) int32 { return p.chainAt[p.ends.rank(stack)] }

func (p *Profile) framesOf(c int32) []FrameID {
	return p.frames[p.chains[c].first : p.chains[c].last+1]
}

func (p *Profile) total(c int32) int64 { return p.before[p.chains[c].end] - p.before[c] }

func (p *Profile) self(at spot) int64 {
	if at.index != p.chains[at.chain].last {
		return 0
	}
	return p.before[at.chain+1] - p.before[at.chain]
}

func (p *Profile) frame(at spot) Frame     { return p.recording.Frames[p.frames[at.index]] }
func (p *Profile) method(at spot) MethodID { return p.methodOf[p.frames[at.index]] }
func (p *Profile) lastOf(c int32) spot     { return spot{c, p.chains[c].last} }

// caller returns the frame above, which is in chain 0 if there is none.
func (p *Profile) caller(at spot) spot {
	if c := &p.chains[at.chain]; at.index == c.first {
		return p.lastOf(c.parent)
	}
	return spot{at.chain, at.index - 1}
}

// callees yields the frames below one.
func (p *Profile) callees(at spot) iter.Seq[spot] {
	return func(yield func(spot) bool) {
		c := &p.chains[at.chain]
		if at.index < c.last {
			yield(spot{at.chain, at.index + 1})
			return
		}
		for child := at.chain + 1; child < c.end && yield(spot{child, p.chains[child].first}); {
			child = p.chains[child].end
		}
	}
}

// spotsOf yields in depth-first order the frames of the methods that are wanted.
func (p *Profile) spotsOf(wanted func(MethodID) bool) iter.Seq[spot] {
	isWanted := make([]bool, len(p.methodOf))
	for frame, method := range p.methodOf {
		isWanted[frame] = wanted(method)
	}
	return func(yield func(spot) bool) {
		for c := range int32(len(p.chains)) {
			for i, frame := range p.framesOf(c) {
				if isWanted[frame] && !yield(spot{c, p.chains[c].first + int32(i)}) {
					return
				}
			}
		}
	}
}

// Cost is the weight that something has itself, and together with all that it calls.
type Cost struct {
	Self, Total int64
	counted     int32 // Total includes every chain before this one
}

// add counts a frame. Frames must come in depth-first order; one below a counted frame adds to Self alone.
func (c *Cost) add(p *Profile, at spot) {
	c.Self += p.self(at)
	if at.chain >= c.counted {
		c.Total += p.total(at.chain)
		c.counted = p.chains[at.chain].end
	}
}

// Search returns the weight of the stacks that have a matching method, and the heaviest path from
// the root to one.
func (p *Profile) Search(matches func(*Method) bool) (weight int64, path []MethodID) {
	matched := map[MethodID]bool{}
	for _, cost := range p.MethodCosts() {
		matched[cost.ID] = matches(cost.Method)
	}
	var cost Cost
	var heaviest spot
	for at := range p.spotsOf(func(id MethodID) bool { return matched[id] }) {
		cost.add(p, at)
		if heaviest.chain == 0 || p.total(at.chain) > p.total(heaviest.chain) {
			heaviest = at
		}
	}
	for at := heaviest; at.chain != 0; at = p.caller(at) {
		path = append(path, p.method(at))
	}
	slices.Reverse(path)
	return cost.Total, path
}
