package history

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"jtop/internal/profile"
)

// estimated marks, between thinning and compaction, a stack that is to go below HistoryFull.
const estimated profile.StackID = 1 << 31

// leastToFold is how many threads must wait in one place before they are counted as one.
const leastToFold = 32

// thin returns about limit rows, with the same total count and weight for each event and state.
//
// Cutting stacks short would hide either the hot methods or their callers. So the heavy rows stay as
// they are, and a fair sample of the light ones stands for them all, as if the rate had been lower.
// That sample goes below HistoryFull, which shows in every view how much is an estimate.
func (r *Recorder) thin(rows []profile.Row, limit int) []profile.Row {
	rows = sumRows(r.foldWaiters(sumRows(slices.Clone(rows))))
	kinds := slices.Collect(runs(rows, kindOf))
	slices.SortStableFunc(kinds, func(a, b []profile.Row) int { return cmp.Compare(len(a), len(b)) })
	var kept []profile.Row
	for i, kind := range kinds { // what a small kind does not need goes to the larger ones
		share := max((limit-len(kept))/(len(kinds)-i), min(limit, 1))
		kept = append(kept, r.sampleRows(kind, share)...)
	}
	return slices.Clone(kept)
}

// foldWaiters gives the rows of threads that wait in a crowd to OtherThreads. The rows must be sorted.
func (r *Recorder) foldWaiters(rows []profile.Row) []profile.Row {
	for run := range runs(rows, placeOf) {
		if len(run) >= leastToFold && run[0].State != profile.Running {
			others := r.Thread(profile.OtherThreads)
			for i := range run {
				run[i].Thread = others
			}
		}
	}
	return rows
}

// runs yields the stretches of neighbours that agree in a part of their key.
func runs(rows []profile.Row, part func(profile.Key) uint64) iter.Seq[[]profile.Row] {
	return func(yield func([]profile.Row) bool) {
		for first, i := 0, 1; i <= len(rows); i++ {
			if i == len(rows) || part(rows[i].Key) != part(rows[first].Key) {
				if !yield(rows[first:i]) {
					return
				}
				first = i
			}
		}
	}
}

// sampleRows reduces rows of one kind to at most limit, or with no room at all to one without frames.
func (r *Recorder) sampleRows(rows []profile.Row, limit int) []profile.Row {
	if len(rows) <= limit {
		return rows
	}
	light := profile.Row{Key: rows[0].Key}
	for _, row := range rows {
		addToRow(&light, row.Count, row.Weight)
	}
	if limit == 0 {
		light.Stack, light.Thread = profile.EmptyStack|estimated, r.Thread(profile.OtherThreads)
		return []profile.Row{light}
	}
	slices.SortFunc(rows, func(a, b profile.Row) int { return cmp.Compare(b.Weight, a.Weight) })
	heavy := 0
	for ; heavy < limit-1 && rows[heavy].Weight > light.Weight/int64(limit-heavy); heavy++ {
		light.Count -= min(light.Count, rows[heavy].Count)
		light.Weight -= rows[heavy].Weight
	}
	return append(rows[:heavy], r.pickEvenly(rows[heavy:], light, limit-heavy)...)
}

// pickEvenly lays rows end to end and picks one at each of n even steps, to share their total. In the
// order of their innermost methods, each method's own weight is off by less than one step.
func (r *Recorder) pickEvenly(rows []profile.Row, total profile.Row, n int) []profile.Row {
	type leafRow struct {
		leaf profile.MethodID
		*profile.Row
	}
	byLeaf := make([]leafRow, len(rows))
	for i := range rows {
		byLeaf[i] = leafRow{math.MaxUint32, &rows[i]}
		if stack := rows[i].Stack &^ estimated; stack != profile.EmptyStack {
			byLeaf[i].leaf = r.Leaf(stack).Method
		}
	}
	slices.SortFunc(byLeaf, func(a, b leafRow) int { return cmp.Compare(a.leaf, b.leaf) })

	picked := make([]profile.Row, n)
	step := float64(total.Weight) / float64(n)
	offset := r.random.Float64()
	var passed int64
	for i := range picked {
		for len(byLeaf) > 1 && float64(passed+byLeaf[0].Weight) <= (float64(i)+offset)*step {
			passed, byLeaf = passed+byLeaf[0].Weight, byLeaf[1:]
		}
		left := n - i
		picked[i] = profile.Row{Key: byLeaf[0].Key, Count: total.Count / uint32(left), Weight: total.Weight / int64(left)}
		picked[i].Stack |= estimated
		total.Count, total.Weight = total.Count-picked[i].Count, total.Weight-picked[i].Weight
	}
	return picked
}
