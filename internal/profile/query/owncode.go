package query

import (
	"slices"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/owncode"
)

// The markers that take the weight of stacks without an application frame.
var (
	OnlyLibraries = profile.Method{Name: "[libraries and JDK alone]", Origin: profile.Marker}
	OnlyJVM       = profile.Method{Name: "[JVM and native code alone]", Origin: profile.Marker}
)

// OwnCode returns the query's rows with only the application's frames in their stacks, so that a library's time
// counts for the line that called it. A recursion appears once. The copy has no history of threads.
func OwnCode(r *profile.Recording, query profile.Query) *profile.Recording {
	p, to := NewProfile(r, query, Shape{OwnCode: true}), history.NewRecorder(r.Start)
	to.Nodes = slices.Grow(to.Nodes, len(p.frames)) // growing by steps would copy five times as much
	frames, stacks := make([]profile.FrameID, len(p.methodOf)), make([]profile.StackID, len(p.chains))
	for c := int32(1); int(c) < len(p.chains); c++ {
		stacks[c] = stacks[p.chains[c].parent]
		for _, old := range p.framesOf(c) {
			if frames[old] == 0 { // they are kept plus one
				frame := p.recording.Frames[old]
				frame.Method = to.Method(p.Methods[frame.Method])
				frames[old] = to.Frame(frame) + 1
			}
			stacks[c] = to.Child(stacks[c], frames[old]-1)
		}
	}
	own := &profile.Recording{Reports: r.Reports, Start: r.Start, Sampled: r.Sampled, Moments: slices.Clone(r.Between(query.From, query.To))}
	for i := range own.Moments {
		own.Moments[i].Rows = nil
	}
	first, _ := r.Span(query.From, query.To)
	for moment, row := range p.history() {
		cut := *row
		cut.Stack = stacks[p.chainOf(row.Stack)]
		own.Moments[moment-first].Rows = append(own.Moments[moment-first].Rows, cut)
	}
	own.Tables, own.Threads = to.Tables, r.Threads
	return own
}

// ownTree is a tree of only the application's frames.
type ownTree struct {
	*tree
	application *profile.Application
	frameTable  []profile.Frame // the recording's, and those of the two markers
}

const (
	// longestCycle is the most methods in a recursion that is folded.
	longestCycle = 8
	// longestOwnChain bounds what each folded recursion repeats of the tree.
	longestOwnChain = 32

	// The first chains that a cutter makes are the markers.
	onlyJVM, onlyLibraries = 1, 2
)

// cutter makes the chains of an own tree, parents first. Stacks that become equal stay apart, as every query goes by method.
type cutter struct {
	*tree
	at     int32              // the chain at whose end the stack under way ends
	closed int32              // the chains before this one stand for other stacks too, and must not change
	tail   []profile.MethodID // the stack's last methods, or none if they must be looked up
}

// ownOf cuts a plain tree.
func ownOf(plain *tree, r *profile.Recording) *ownTree {
	t := &tree{nodes: plain.nodes, ends: plain.ends, plain: plain, shape: Shape{OwnCode: true}}
	t.own = &ownTree{t, r.Application, slices.Clip(r.Frames)}
	t.Methods, t.methodOf = slices.Clip(plain.Methods), slices.Clip(plain.methodOf)
	t.frames, t.chains = make([]profile.FrameID, 0, len(plain.frames)+2), append(make([]chain, 0, len(plain.chains)+2), chain{last: -1})
	c := &cutter{tree: t}
	for _, marker := range []profile.Method{OnlyJVM, OnlyLibraries} {
		frame, method := profile.FrameID(len(t.methodOf)), profile.MethodID(len(t.Methods))
		t.Methods, t.methodOf = append(t.Methods, marker), append(t.methodOf, method)
		t.own.frameTable = append(t.own.frameTable, profile.Frame{Method: method})
		c.begin(0)
		c.push(frame)
	}
	sites, moved := owncode.NewSites(r), make([]int32, len(plain.chains))
	moved[0] = onlyJVM
	for old := int32(1); int(old) < len(plain.chains); old++ {
		c.begin(moved[plain.chains[old].parent])
		for _, frame := range plain.framesOf(old) {
			c.take(frame, sites.Rank(t.methodOf[frame]))
		}
		moved[old] = c.at
	}
	t.orderDepthFirst(t.chains)
	ordered := t.chainAt
	t.chainAt = make([]int32, len(plain.chainAt))
	for rank, old := range plain.chainAt {
		t.chainAt[rank] = ordered[moved[old]]
	}
	return t.own
}

func (c *cutter) begin(at int32) { c.at, c.closed, c.tail = at, int32(len(c.chains)), c.tail[:0] }

func (c *cutter) take(frame profile.FrameID, rank owncode.SiteRank) {
	method := c.methodOf[frame]
	switch {
	case rank == owncode.OwnSite:
		if c.at <= onlyLibraries {
			c.at = 0
		}
		c.fold(method)
		c.push(frame)
	case c.at != onlyJVM:
	case rank == owncode.ForeignSite:
		c.at = onlyLibraries
	case c.Methods[method].Origin == profile.Marker: // the missing frames may be the application's
		c.at = 0
		c.push(frame)
	}
}

func (c *cutter) push(frame profile.FrameID) {
	next := int32(len(c.frames))
	if c.at < c.closed || next-c.chains[c.at].first >= longestOwnChain {
		c.chains = append(c.chains, chain{parent: c.at, first: next})
		c.at = int32(len(c.chains) - 1)
	}
	c.frames, c.chains[c.at].last = append(c.frames, frame), next
}

// fold shortens the stack by one run of methods if a call would repeat that whole run, as in a b a + b. No method
// leaves the stack, so every total stays exact.
func (c *cutter) fold(called profile.MethodID) {
	if len(c.tail) == 0 {
		for at := c.lastOf(c.at); at.chain != 0 && len(c.tail) < 2*longestCycle; at = c.caller(at) {
			c.tail = append(c.tail, c.method(at))
		}
		slices.Reverse(c.tail)
	}
	tail, end := c.tail, len(c.tail)
	for length := 1; length <= min(longestCycle, (end+1)/2); length++ {
		if tail[end-length] == called && slices.Equal(tail[end-length+1:], tail[end-2*length+1:end-length]) {
			c.drop(int32(length))
			return
		}
	}
	c.tail = append(tail, called)
}

func (c *cutter) drop(frames int32) {
	for frames > 0 {
		rest := c.chains[c.at]
		dropped := min(frames, rest.last-rest.first+1)
		frames, rest.last = frames-dropped, rest.last-dropped
		if c.at >= c.closed {
			c.chains, c.frames = c.chains[:c.at], c.frames[:rest.last+1]
		}
		wasClosed := c.at < c.closed
		c.at = rest.parent
		if rest.last >= rest.first {
			c.chains, c.at = append(c.chains, rest), int32(len(c.chains))
			if wasClosed { // it shares that chain's frames
				c.closed = c.at + 1
			}
		}
	}
	c.tail = c.tail[:0]
}
