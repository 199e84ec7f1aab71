package hotspot

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// setCost is about how many threads can be read in the time that it takes to find a set.
	setCost       = 16
	maxScopeDepth = 32
	// fairSample is the number of threads from which a set's own size corrects the luck of the draw.
	fairSample = 16
)

// Coverage says what a Sample left out.
type Coverage struct {
	// Missed is about how many threads could not be read, scaled as the others are.
	Missed float64
	// Untracked is the number of threads that the JDK only counts, under -Djdk.trackAllThreads=false.
	Untracked int
	// Sampled is true if threads were passed over because of the limit.
	Sampled bool
}

// Sample visits the living virtual threads: about limit of them, picked at random, or all if limit is 0. The forks
// of structured scopes can take as many again. It spends up to patience on reading again what the collector moved.
func (v *VirtualReader) Sample(ctx context.Context, limit int, patience time.Duration, visit VirtualVisitor) Coverage {
	v.patience = patience
	pass := samplePass{VirtualReader: v, ctx: ctx, visit: visit}
	sets, untracked, rootRead := v.rootSet()
	executors, executorsRead := v.executorSets(setsFor(limit))
	pass.Untracked = untracked
	if !rootRead || !executorsRead {
		// Nothing tells how many there are, but for the last look.
		pass.Missed = max(v.lastTotal-totalOf(sets)-totalOf(executors), 1)
	}
	sets = slices.Concat(sets, executors, v.platformScopeSets(limit == 0))
	v.sets, v.lastTotal = nil, totalOf(sets)+pass.Missed
	for depth := 0; len(sets) > 0 && depth < maxScopeDepth; depth++ {
		v.sets, pass.owners = append(v.sets, sets...), nil
		quota := quotaFor(sets, limit)
		for _, set := range sets {
			pass.Sampled = pass.Sampled || set.Weight > 1
			pass.read(set, strideFor(set.size, quota))
		}
		limit = (limit + 1) / 2
		sets = pass.forks(setsFor(limit))
	}
	return pass.Coverage
}

func setsFor(limit int) int {
	const fewest = 12 // the JDK's and a server's own pools are sets too, if empty ones
	if limit == 0 {
		return 0
	}
	return max(limit/setCost, fewest)
}

func totalOf(sets []*VirtualSet) (threads float64) {
	for _, set := range sets {
		threads += set.Weight * float64(set.size)
	}
	return threads
}

// quotaFor returns the most threads to read of any one set, so that small sets are read whole.
func quotaFor(sets []*VirtualSet, limit int) int {
	if limit == 0 {
		return 0
	}
	sizes := make([]int, len(sets))
	for i, set := range sets {
		sizes[i] = set.size
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := limit / (len(sizes) - i); size > share {
			return max(share, 1)
		}
		limit -= size
	}
	return 0
}

type samplePass struct {
	*VirtualReader
	Coverage
	ctx    context.Context
	visit  VirtualVisitor
	owners []VirtualRef // of structured scopes
}

func (p *samplePass) read(set *VirtualSet, stride int) {
	var seen, missed float64
	for _, bins := range sampleBins(set.bins, stride) {
		if p.ctx.Err() != nil {
			return
		}
		entries, failures, located := p.readBins(set, bins, nil, func(t *reading) bool {
			if !p.visit(&t.VirtualThread) {
				return false
			}
			if t.hasScope {
				p.owners = append(p.owners, t.VirtualRef)
			}
			return true
		})
		seen, missed = seen+float64(entries), missed+float64(failures)
		if !located {
			var count uint64
			for _, run := range bins {
				count += run.to - run.from
			}
			expected := float64(set.size) * float64(count) / float64(set.bins)
			seen, missed = seen+expected, missed+expected
		}
	}
	if stride > 1 && seen >= fairSample {
		set.Weight *= float64(set.size) / seen
	} else {
		set.Weight *= float64(stride)
	}
	p.Missed, p.Sampled = p.Missed+missed*set.Weight, p.Sampled || stride > 1
}

// forks returns the sets of the scopes that about limit of the owners have open.
func (p *samplePass) forks(limit int) (sets []*VirtualSet) {
	stride := strideFor(len(p.owners), limit)
	for i := rand.N(stride); i < len(p.owners) && p.ctx.Err() == nil; i += stride {
		owner := p.owners[i]
		weight := owner.Set.Weight * float64(stride)
		own, ok := p.scopeSets(func(r *reader) uint64 { return p.threadObject(r, owner) }, weight)
		sets = append(sets, own...)
		if !ok {
			p.Missed += weight
		}
	}
	p.Sampled = p.Sampled || stride > 1
	return sets
}

// readBins visits the threads in some bins of a set, or only those with the wanted hashes. It returns how many
// entries there were and how many of them failed, unless the set itself could not be located.
func (v *VirtualReader) readBins(set *VirtualSet, bins []binRange, wanted map[uint32]bool, visit func(*reading) bool) (count, failures int, located bool) {
	done := map[int64]bool{}
	v.persist(func(undisturbed func() bool) bool {
		r := v.fresh()
		m := v.hashMapAt(r, set.locate(r))
		if r.err != nil {
			return false
		}
		// Another scope may have taken the place of one that was closed.
		if m.bins < set.bins {
			located = undisturbed()
			return located
		}
		entries, broken := v.entries(m, set.bins, bins)
		if wanted != nil {
			entries = slices.DeleteFunc(entries, func(entry hashEntry) bool { return !wanted[entry.hash] })
		}
		count, failures, located = len(entries)+broken, broken+v.readBatch(set, entries, done, undisturbed, visit), true
		return failures == 0 && undisturbed()
	})
	return count, failures, located
}

// Find visits those of some threads that still live. One without a Set is sought in those of the last Sample.
func (v *VirtualReader) Find(refs []VirtualRef, patience time.Duration, visit VirtualVisitor) {
	const batch = 256
	v.patience = patience
	bySet := map[*VirtualSet][]int64{}
	for _, ref := range refs {
		bySet[ref.Set] = append(bySet[ref.Set], ref.ID)
	}
	// Sets of two samples can be the same one, so a thread can be met twice.
	met := map[int64]bool{}
	findIn := func(set *VirtualSet, ids []int64) {
		for ids := range slices.Chunk(ids, batch) {
			wanted, bins := map[uint32]bool{}, make([]binRange, 0, len(ids))
			for _, id := range ids {
				hash := spread(uint32(id))
				bin := uint64(hash) & (set.bins - 1)
				wanted[hash] = true
				if !slices.Contains(bins, binRange{bin, bin + 1}) {
					bins = append(bins, binRange{bin, bin + 1})
				}
			}
			v.readBins(set, bins, wanted, func(t *reading) bool {
				met[t.ID] = met[t.ID] || visit(&t.VirtualThread)
				return met[t.ID]
			})
		}
	}
	for set, ids := range bySet {
		if set != nil {
			findIn(set, ids)
		}
	}
	homeless := bySet[nil]
	for _, set := range v.sets {
		homeless = slices.DeleteFunc(homeless, func(id int64) bool { return met[id] })
		if len(homeless) == 0 {
			break
		}
		findIn(set, homeless)
	}
}
