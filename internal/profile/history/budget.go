package history

import (
	"sort"
	"unsafe"

	"jtop/internal/profile"
)

// Budgets for the memory of a history. While it is being compacted, it takes up to twice as much.
const (
	DefaultBudget = 32 << 20
	MinBudget     = 2 << 20
	MaxBudget     = 512 << 20 // its snapshot is still within the limits on a file
)

// The bytes that one entry takes, with its share of the index and of the room to grow.
const (
	rowBytes    = int64(unsafe.Sizeof(profile.Row{}))
	momentBytes = int64(unsafe.Sizeof(profile.Moment{})) * 5 / 4
	spaceBytes  = int64(unsafe.Sizeof(profile.Space{}))
	nodeBytes   = int64(unsafe.Sizeof(profile.Node{})) * 3 / 2
	frameBytes  = int64(unsafe.Sizeof(profile.Frame{})) * 4
	methodBytes = int64(unsafe.Sizeof(profile.Method{})) * 4
	threadBytes = int64(unsafe.Sizeof(profile.Thread{})) * 4
)

// SetBudget sets how many bytes the history may take, from the next Seal on.
func (r *Recorder) SetBudget(bytes int64) { r.budget = max(bytes, MinBudget) }

// fitBudget first lets go of what no row uses, and only if that is not enough, of detail. It leaves
// a third of the budget free, so that it seldom runs.
func (r *Recorder) fitBudget() {
	if r.size() <= r.budget {
		return
	}
	target := r.budget / 3 * 2
	r.thinThreads()
	used := r.findUsed()
	for limit := maxRowLimit; used.bytes > target && limit > 0; used = r.findUsed() {
		limit = r.rowLimitFor(0.95*float64(target)/float64(used.bytes), limit)
		for i := range r.moments {
			if moment := &r.moments[i]; len(moment.Rows) > r.rowsAllowed(moment, limit) {
				moment.Rows = r.thin(moment.Rows, r.rowsAllowed(moment, limit))
			}
		}
	}
	r.compact(used)
}

const maxRowLimit = 1 << 24

// rowLimitFor returns the highest limit, below the last one, that keeps at most a share of the rows.
func (r *Recorder) rowLimitFor(share float64, last int) int {
	rowsUnder := func(limit int) (rows float64) {
		for i := range r.moments {
			rows += float64(min(len(r.moments[i].Rows), r.rowsAllowed(&r.moments[i], limit)))
		}
		return rows
	}
	wanted := share * rowsUnder(last)
	return sort.Search(last-1, func(limit int) bool { return rowsUnder(limit+1) > wanted })
}

// rowsAllowed favours the last minute, and above all the seconds that the live view shows.
func (r *Recorder) rowsAllowed(moment *profile.Moment, limit int) int {
	switch age := r.second - moment.End(); {
	case age < 12:
		return 256 * limit
	case age < 60:
		return 4 * limit
	default:
		return limit
	}
}

func (r *Recorder) size() int64 {
	bytes := r.momentsSize() + threadsSize(&r.ThreadHistory) + int64(len(r.Nodes))*nodeBytes + int64(len(r.Frames))*frameBytes
	for i := range r.Methods {
		bytes += methodSize(&r.Methods[i])
	}
	for i := range r.Threads {
		bytes += threadSize(&r.Threads[i])
	}
	return bytes
}

// momentsSize leaves out the heap's other lists, which many moments share.
func (r *Recorder) momentsSize() (bytes int64) {
	for i := range r.moments {
		bytes += momentBytes + int64(cap(r.moments[i].Rows))*rowBytes + int64(cap(r.moments[i].Vitals.Heap.Spaces))*spaceBytes
	}
	return bytes
}

func methodSize(m *profile.Method) int64 {
	return methodBytes + int64(len(m.Name)+len(m.Descriptor)+len(m.File))
}

func threadSize(t *profile.Thread) int64 { return threadBytes + int64(len(t.Name)) }
