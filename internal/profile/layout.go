package profile

import "math/bits"

// stackSet is a set of StackIDs that can number its members.
type stackSet struct {
	words []uint64
	ranks []int32 // the members before each word
}

func newStackSet(size int) stackSet { return stackSet{words: make([]uint64, size/64+1)} }

func (s *stackSet) add(id StackID)      { s.words[id/64] |= 1 << (id % 64) }
func (s *stackSet) has(id StackID) bool { return s.words[id/64]&(1<<(id%64)) != 0 }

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
func (s *stackSet) rank(id StackID) int32 {
	return s.ranks[id/64] + int32(bits.OnesCount64(s.words[id/64]&(1<<(id%64)-1)))
}

// layOut copies the stacks in use into chains. It goes through the recording's nodes in order and
// skips those not in use, so a short window of a long history is cheap.
func (p *Profile) layOut() {
	frameCount := p.findEnds()
	p.orderDepthFirst(p.cutChains(frameCount))
	// Every query reads the frames in this order, which is several times faster than jumping about.
	ordered := make([]FrameID, 0, frameCount)
	for c := int32(1); int(c) < len(p.chains); c++ {
		first := len(ordered)
		ordered = append(ordered, p.framesOf(c)...)
		p.chains[c].first, p.chains[c].last = int32(first), int32(len(ordered)-1)
	}
	p.frames = ordered
}

// findEnds marks the stacks that have a row or fork, and returns the number of frames in use.
func (p *Profile) findEnds() (frameCount int) {
	nodes := p.recording.Nodes
	used := newStackSet(len(nodes))
	p.ends = newStackSet(len(nodes))
	p.ends.add(EmptyStack)
	for _, row := range p.history() {
		p.ends.add(row.Stack)
	}
	copy(used.words, p.ends.words)
	for word := len(used.words) - 1; word >= 0; word-- {
		// Children come after parents, so going down meets each node when all its children have been met.
		for id := StackID(min(64*word+63, len(nodes)-1)); used.words[word] != 0 && int(id) >= max(1, 64*word); id-- {
			if !used.has(id) {
				continue
			}
			if parent := nodes[id].Parent; used.has(parent) {
				p.ends.add(parent)
			} else {
				used.add(parent)
			}
			frameCount++
		}
	}
	return frameCount
}

// cutChains fills frames, and returns the chains by the rank of their ends, so parents first.
func (p *Profile) cutChains(frameCount int) []chain {
	nodes := p.recording.Nodes
	chains := make([]chain, 1, p.ends.number())
	chains[0] = chain{last: -1}
	frames, next := make([]FrameID, frameCount), int32(frameCount)
	for i, word := range p.ends.words {
		for ; word != 0; word &= word - 1 {
			id, last := StackID(64*i+bits.TrailingZeros64(word)), next-1
			if id == EmptyStack {
				continue
			}
			for more := true; more; more = !p.ends.has(id) {
				next--
				frames[next], id = nodes[id].Frame, nodes[id].Parent
			}
			chains = append(chains, chain{parent: p.ends.rank(id), first: next, last: last})
		}
	}
	p.frames = frames
	return chains
}

func (p *Profile) orderDepthFirst(ranked []chain) {
	sizes := make([]int32, len(ranked)) // of subtrees, less one
	for i := len(ranked) - 1; i > 0; i-- {
		sizes[ranked[i].parent] += sizes[i] + 1
	}
	p.chains, p.chainAt = make([]chain, len(ranked)), make([]int32, len(ranked))
	p.chains[0] = chain{end: 1, last: -1}
	for i := 1; i < len(ranked); i++ {
		c := ranked[i]
		c.parent = p.chainAt[c.parent]
		at := p.chains[c.parent].end // an end grows as the children take their places
		p.chains[c.parent].end += sizes[i] + 1
		c.end = at + 1
		p.chains[at], p.chainAt[i] = c, at
	}
}
