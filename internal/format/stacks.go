package format

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/profile"
)

// label is a frame as the formats without lines show it.
type label struct {
	name   string
	origin profile.Origin
	own    bool // the application's
}

// path is a stack of labels, root first, with all its weight.
type path struct {
	labels []uint32
	weight int64
}

// pathSet has the stacks that a query picks. Those that read the same are one. They are sorted by
// name, so the stacks below any frame are neighbours.
type pathSet struct {
	labels []label
	all    []path
}

func collectPaths(r *profile.Recording, options Options) pathSet {
	r = r.WithInlinedMarkers()
	weights := map[profile.Key]int64{}
	for _, row := range r.Rows(options.Query) {
		key := profile.Key{Stack: row.Stack}
		if options.Threads {
			key.Thread = row.Thread
		}
		weights[key] += row.Weight
	}

	labels, ranks := rankLabels(r, &options)
	threadRanks, emptyRank := ranks[len(r.Methods):], ranks[len(ranks)-1]
	all := make([]path, 0, len(weights))
	var stack []uint32
	for key, weight := range weights {
		if weight == 0 {
			continue
		}
		stack = stack[:0]
		for node := key.Stack; node != profile.EmptyStack; node = r.Nodes[node].Parent {
			stack = append(stack, ranks[r.Leaf(node).Method])
		}
		if len(stack) == 0 {
			stack = append(stack, emptyRank)
		}
		if options.Threads && r.Threads[key.Thread] != profile.UnknownThread {
			stack = append(stack, threadRanks[key.Thread])
		}
		slices.Reverse(stack)
		all = append(all, path{slices.Clone(stack), weight})
	}
	slices.SortFunc(all, func(a, b path) int { return slices.Compare(a.labels, b.labels) })
	collected := pathSet{labels, mergeEqual(all)}
	collected.dropUnusedLabels()
	return collected
}

// fitsSpelledOut reports whether the queries' stacks, one for each thread, have at most so many frames together.
func fitsSpelledOut(r *profile.Recording, queries []profile.Query, room int) bool {
	seen := map[profile.Key]bool{}
	for _, query := range queries {
		for _, row := range r.Rows(query) {
			if seen[row.Key] {
				continue
			}
			seen[row.Key] = true
			for node := row.Stack; node != profile.EmptyStack; node = r.Nodes[node].Parent {
				room--
			}
			if room < 0 {
				return false
			}
		}
	}
	return true
}

// dropUnusedLabels keeps the names of other events and threads out of a file that may be shared.
func (p *pathSet) dropUnusedLabels() {
	ranks := make([]uint32, len(p.labels))
	for _, path := range p.all {
		for _, label := range path.labels {
			ranks[label] = 1
		}
	}
	used := p.labels[:0]
	for i, label := range p.labels {
		if ranks[i] != 0 {
			ranks[i], used = uint32(len(used)), append(used, label)
		}
	}
	p.labels = used
	for _, path := range p.all {
		for i, label := range path.labels {
			path.labels[i] = ranks[label]
		}
	}
}

func (p *pathSet) total() (weight int64) {
	for _, path := range p.all {
		weight += path.weight
	}
	return weight
}

// rankLabels returns the distinct labels in order, and the place among them of each method, then of
// each thread, and last of the empty stack.
func rankLabels(r *profile.Recording, options *Options) (sorted []label, ranks []uint32) {
	labels := make([]label, 0, len(r.Methods)+len(r.Threads)+1)
	for _, method := range r.Methods {
		labels = append(labels, label{cmp.Or(options.nameOf(&method), "[unnamed]"), method.Origin, r.Application.Owns(method)})
	}
	for _, thread := range r.Threads {
		labels = append(labels, label{fmt.Sprintf("[%s tid=%d]", thread.Name, thread.TID), profile.Marker, false})
	}
	labels = append(labels, label{"[no frames]", profile.Marker, false})

	byName := func(a, b label) int { return cmp.Compare(a.name, b.name) }
	sorted = slices.Clone(labels)
	slices.SortStableFunc(sorted, byName)
	sorted = slices.CompactFunc(sorted, func(a, b label) bool { return a.name == b.name })
	ranks = make([]uint32, len(labels))
	for i, label := range labels {
		rank, _ := slices.BinarySearchFunc(sorted, label, byName)
		ranks[i] = uint32(rank)
	}
	return sorted, ranks
}

func mergeEqual(sorted []path) []path {
	merged := sorted[:0]
	for _, path := range sorted {
		if last := len(merged) - 1; last >= 0 && slices.Equal(merged[last].labels, path.labels) {
			merged[last].weight += path.weight
		} else {
			merged = append(merged, path)
		}
	}
	return merged
}
