package export

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/profile"
)

// Label is a frame as the formats without lines show it.
type Label struct {
	Name   string
	Origin profile.Origin
	Own    bool // the application's
}

// Path is a stack of labels, root first, with all its weight.
type Path struct {
	Labels []uint32
	Weight int64
}

// Paths has the stacks that a query picks. Those that read the same are one. They are sorted by
// name, so the stacks below any frame are neighbours.
type Paths struct {
	Labels []Label
	All    []Path
}

// CollectPaths spells out the stacks that the options pick.
func CollectPaths(r *profile.Recording, options Options) Paths {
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
	all := make([]Path, 0, len(weights))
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
		all = append(all, Path{slices.Clone(stack), weight})
	}
	slices.SortFunc(all, func(a, b Path) int { return slices.Compare(a.Labels, b.Labels) })
	collected := Paths{labels, mergeEqual(all)}
	collected.dropUnusedLabels()
	return collected
}

// FitsSpelledOut reports whether the queries' stacks, one for each thread, have at most so many frames together.
func FitsSpelledOut(r *profile.Recording, queries []profile.Query, room int) bool {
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
func (p *Paths) dropUnusedLabels() {
	ranks := make([]uint32, len(p.Labels))
	for _, path := range p.All {
		for _, label := range path.Labels {
			ranks[label] = 1
		}
	}
	used := p.Labels[:0]
	for i, label := range p.Labels {
		if ranks[i] != 0 {
			ranks[i], used = uint32(len(used)), append(used, label)
		}
	}
	p.Labels = used
	for _, path := range p.All {
		for i, label := range path.Labels {
			path.Labels[i] = ranks[label]
		}
	}
}

// Total is the weight of all paths.
func (p *Paths) Total() (weight int64) {
	for _, path := range p.All {
		weight += path.Weight
	}
	return weight
}

// rankLabels returns the distinct labels in order, and the place among them of each method, then of
// each thread, and last of the empty stack.
func rankLabels(r *profile.Recording, options *Options) (sorted []Label, ranks []uint32) {
	labels := make([]Label, 0, len(r.Methods)+len(r.Threads)+1)
	for _, method := range r.Methods {
		labels = append(labels, Label{cmp.Or(options.NameOf(&method), "[unnamed]"), method.Origin, r.Application.Owns(method)})
	}
	for _, thread := range r.Threads {
		labels = append(labels, Label{fmt.Sprintf("[%s tid=%d]", thread.Name, thread.TID), profile.Marker, false})
	}
	labels = append(labels, Label{"[no frames]", profile.Marker, false})

	byName := func(a, b Label) int { return cmp.Compare(a.Name, b.Name) }
	sorted = slices.Clone(labels)
	slices.SortStableFunc(sorted, byName)
	sorted = slices.CompactFunc(sorted, func(a, b Label) bool { return a.Name == b.Name })
	ranks = make([]uint32, len(labels))
	for i, label := range labels {
		rank, _ := slices.BinarySearchFunc(sorted, label, byName)
		ranks[i] = uint32(rank)
	}
	return sorted, ranks
}

func mergeEqual(sorted []Path) []Path {
	merged := sorted[:0]
	for _, path := range sorted {
		if last := len(merged) - 1; last >= 0 && slices.Equal(merged[last].Labels, path.Labels) {
			merged[last].Weight += path.Weight
		} else {
			merged = append(merged, path)
		}
	}
	return merged
}
