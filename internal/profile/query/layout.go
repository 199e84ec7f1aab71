package query

import (
	"iter"
	"math/bits"

	"jtop/internal/profile"
)

// stackSet is a set of StackIDs that can number its members.
type stackSet struct {
	words []uint64
	ranks []int32 // the members before each word
}

func newStackSet(size int) stackSet { return stackSet{words: make([]uint64, size/64+1)} }

func (s *stackSet) add(id profile.StackID)      { s.words[id/64] |= 1 << (id % 64) }
func (s *stackSet) has(id profile.StackID) bool { return s.words[id/64]&(1<<(id%64)) != 0 }

// number makes rank work, and returns the number of members.
func (s *stackSet) number() (count int32) {
	s.ranks = make([]int32, len(s.words))
	for i, word := range s.words {
		s.ranks[i] = count
		count += int32(bits.OnesCount64(word))
	}
	return count
}

// rank returns the number of members below id.
func (s *stackSet) rank(id profile.StackID) int32 {
	return s.ranks[id/64] + int32(bits.OnesCount64(s.words[id/64]&(1<<(id%64)-1)))
}

// layOut copies the stacks in use into chains. It goes through the recording's nodes in order and
// skips those not in use, so a short window of a long history is cheap.
func layOut(tables *profile.Tables, rows iter.Seq2[int, *profile.Row]) *tree {
	t := &tree{Methods: tables.Methods, methodOf: make([]profile.MethodID, len(tables.Frames)), nodes: tables.Nodes}
	t.plain = t
	for id, frame := range tables.Frames {
		t.methodOf[id] = frame.Method
	}
	frameCount := t.findEnds(rows)
	t.orderDepthFirst(t.cutChains(frameCount))
	// Every query reads the frames in this order, which is several times faster than jumping about.
	ordered := make([]profile.FrameID, 0, frameCount)
	for c := int32(1); int(c) < len(t.chains); c++ {
		first := len(ordered)
		ordered = append(ordered, t.framesOf(c)...)
		t.chains[c].first, t.chains[c].last = int32(first), int32(len(ordered)-1)
	}
	t.frames = ordered
	return t
}

// findEnds marks the stacks that have a row or fork, and returns the number of frames in use.
func (t *tree) findEnds(rows iter.Seq2[int, *profile.Row]) (frameCount int) {
	nodes := t.nodes
	used := newStackSet(len(nodes))
	t.ends = newStackSet(len(nodes))
	t.ends.add(profile.EmptyStack)
	for _, row := range rows {
		t.ends.add(row.Stack)
	}
	copy(used.words, t.ends.words)
	for word := len(used.words) - 1; word >= 0; word-- {
		// Children come after parents, so going down meets each node when all its children have been met.
		for id := profile.StackID(min(64*word+63, len(nodes)-1)); used.words[word] != 0 && int(id) >= max(1, 64*word); id-- {
			if !used.has(id) {
				continue
			}
			if parent := nodes[id].Parent; used.has(parent) {
				t.ends.add(parent)
			} else {
				used.add(parent)
			}
			frameCount++
		}
	}
	return frameCount
}

// cutChains fills frames, and returns the chains by the rank of their ends, so parents first.
func (t *tree) cutChains(frameCount int) []chain {
	nodes := t.nodes
	chains := make([]chain, 1, t.ends.number())
	chains[0] = chain{last: -1}
	frames, next := make([]profile.FrameID, frameCount), int32(frameCount)
	for i, word := range t.ends.words {
		for ; word != 0; word &= word - 1 {
			id, last := profile.StackID(64*i+bits.TrailingZeros64(word)), next-1
			if id == profile.EmptyStack {
				continue
			}
			for more := true; more; more = !t.ends.has(id) {
				next--
				frames[next], id = nodes[id].Frame, nodes[id].Parent
			}
			chains = append(chains, chain{parent: t.ends.rank(id), first: next, last: last})
		}
	}
	t.frames = frames
	return chains
}

func (t *tree) orderDepthFirst(ranked []chain) {
	sizes := make([]int32, len(ranked)) // of subtrees, less one
	for i := len(ranked) - 1; i > 0; i-- {
		sizes[ranked[i].parent] += sizes[i] + 1
	}
	t.chains, t.chainAt = make([]chain, len(ranked)), make([]int32, len(ranked))
	t.chains[0] = chain{end: 1, last: -1}
	for i := 1; i < len(ranked); i++ {
		c := ranked[i]
		c.parent = t.chainAt[c.parent]
		at := t.chains[c.parent].end // an end grows as the children take their places
		t.chains[c.parent].end += sizes[i] + 1
		c.end = at + 1
		t.chains[at], t.chainAt[i] = c, at
	}
}
