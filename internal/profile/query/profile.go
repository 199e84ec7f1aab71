package query

import (
	"iter"

	"jtop/internal/profile"
	"jtop/internal/profile/owncode"
)

// Profile is the call tree of the rows that a query picks. It is not safe for concurrent use.
type Profile struct {
	*tree
	Unit  profile.Unit // of all weights
	Total int64
	Count int64 // samples; for Alloc and Live, objects

	recording *profile.Recording
	query     profile.Query
	counted   bool
	before    []int64 // before[i] is the self weight of all chains before i

	costs     []MethodCost
	costIndex []int32 // by MethodID: one more than its index in costs

	sites  *owncode.Sites    // nil until MainSites needs it
	siteOf []profile.FrameID // by chain, plus one
}

// NewProfile builds the call tree of the rows that the query picks.
func NewProfile(r *profile.Recording, query profile.Query, shape Shape) *Profile {
	return NewProfileAfter(r, nil, query, shape)
}

// NewProfileAfter is like Profile, but shares the tree of an earlier profile if that has all the stacks.
// Then only the weights are new, which is quicker and smaller. The earlier profile may be nil.
func NewProfileAfter(r *profile.Recording, earlier *Profile, query profile.Query, shape Shape) *Profile {
	p := &Profile{Unit: query.Event.Unit(), recording: r, query: query, counted: shape.Counted}
	if shape.Counted {
		p.Unit, shape.Counted = profile.Count, false
	}
	if earlier != nil && earlier.holds(&r.Tables, p.history()) {
		p.tree = earlier.tree
	} else {
		p.tree = layOut(&r.Tables, p.history())
	}
	p.tree = p.shaped(shape, r)
	if p.own != nil {
		p.recording = new(*r)
		p.recording.Methods, p.recording.Frames = p.own.Methods, p.own.frameTable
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
func (p *Profile) history() iter.Seq2[int, *profile.Row] {
	first, end := p.recording.Span(p.query.From, p.query.To)
	return p.recording.RowsOf(p.query, first, end)
}

func (p *Profile) weight(row *profile.Row) int64 {
	if p.counted {
		return int64(row.Count)
	}
	return row.Weight
}

func (p *Profile) total(c int32) int64 { return p.before[p.chains[c].end] - p.before[c] }

func (p *Profile) self(at spot) int64 {
	if at.index != p.chains[at.chain].last {
		return 0
	}
	return p.before[at.chain+1] - p.before[at.chain]
}

func (p *Profile) frame(at spot) profile.Frame { return p.recording.Frames[p.frames[at.index]] }

// weighty yields the chains below the root that have weight, in order.
func (p *Profile) weighty(yield func(int32) bool) {
	for c := int32(1); int(c) < len(p.chains); c++ {
		if p.total(c) == 0 {
			c = p.chains[c].end - 1
		} else if !yield(c) {
			return
		}
	}
}

// spotsOf yields a method's frames in depth-first order.
func (p *Profile) spotsOf(method profile.MethodID) iter.Seq[spot] {
	return func(yield func(spot) bool) {
		for c := range p.weighty {
			for i, frame := range p.framesOf(c) {
				if p.methodOf[frame] == method && !yield(spot{c, p.chains[c].first + int32(i)}) {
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
