package query

import (
	"math/bits"
	"slices"

	"jtop/internal/profile"
)

// Trends returns the total weight of each method over the query's time, in at most the given number
// of steps: per second, or as a level for Live.
func (p *Profile) Trends(methods []profile.MethodID, steps int) [][]float64 {
	first, end := p.recording.Span(p.query.From, p.query.To)
	steps = min(steps, end-first)
	stepOf := func(moment int) int { return (moment - first) * steps / (end - first) }
	divisors := make([]float64, steps)
	for i := first; i < end; i++ {
		if moment := &p.recording.Moments[i]; !p.query.Event.Info().Level {
			divisors[stepOf(i)] += float64(moment.Seconds)
		} else if moment.Has(p.query.Event) {
			divisors[stepOf(i)]++
		}
	}
	trends := make([][]float64, 0, len(methods))
	for batch := range slices.Chunk(methods, 64) {
		onStack, sums := p.markStacks(batch), make([]float64, len(batch)*steps)
		// A stack can have most of the batch, so a step's rows are summed by each byte of their set, and only then by method.
		var byByte [8][256]int64
		last, step := -1, 0
		endStep := func() {
			for i := range (len(batch) + 7) / 8 {
				for members, weight := range &byByte[i] {
					for set := uint8(members); set != 0 && weight != 0; set &= set - 1 {
						sums[(8*i+bits.TrailingZeros8(set))*steps+step] += float64(weight) / divisors[step]
					}
				}
			}
			clear(byByte[:])
		}
		for moment, row := range p.history() {
			if moment != last && stepOf(moment) != step {
				endStep()
				step = stepOf(moment)
			}
			last = moment
			for i, set := 0, onStack[p.chainOf(row.Stack)]; set != 0; i, set = i+1, set>>8 {
				byByte[i][uint8(set)] += p.weight(row)
			}
		}
		endStep()
		for i := range batch {
			trends = append(trends, sums[i*steps:(i+1)*steps])
		}
	}
	return trends
}

// markStacks returns for each chain the set of the given methods, at most 64, that are on its stack.
func (p *Profile) markStacks(methods []profile.MethodID) []uint64 {
	bitOf := make([]uint64, len(p.Methods))
	for i, method := range methods {
		bitOf[method] |= 1 << i
	}
	frameBits := make([]uint64, len(p.methodOf))
	for frame, method := range p.methodOf {
		frameBits[frame] = bitOf[method]
	}
	marks := make([]uint64, len(p.chains))
	for c := range int32(len(p.chains)) {
		set := marks[p.chains[c].parent]
		for _, frame := range p.framesOf(c) {
			set |= frameBits[frame]
		}
		marks[c] = set
	}
	return marks
}
