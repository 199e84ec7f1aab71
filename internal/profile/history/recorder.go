// Package history builds a recording second by second, within a budget of memory.
package history

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"jtop/internal/profile"
)

// Recorder builds a history. It is not safe for concurrent use.
//
// Its tables only grow between compactions, so a Recording can share them without a copy.
type Recorder struct {
	profile.Tables
	profile.Reports
	ThreadHistory profile.ThreadHistory
	Vitals        profile.Vitals // of the open moment

	start      time.Time
	budget     int64
	random     *rand.Rand
	generation int
	methodIDs  map[profile.Method]profile.MethodID
	frameIDs   map[profile.Frame]profile.FrameID
	threadIDs  map[profile.Thread]profile.ThreadID
	factIDs    map[profile.ThreadFacts]uint32
	children   nodeIndex
	moments    []profile.Moment
	second     int
	rows       []profile.Row
	rowIndex   map[profile.Key]int
	weights    profile.Weights // no less than those of the history
}

// NewRecorder returns an empty history whose second 0 begins at start.
func NewRecorder(start time.Time) *Recorder {
	return &Recorder{
		Tables:    profile.Tables{Nodes: []profile.Node{{}}},
		start:     start,
		budget:    DefaultBudget,
		random:    rand.New(rand.NewPCG(1, 1)),
		methodIDs: map[profile.Method]profile.MethodID{},
		frameIDs:  map[profile.Frame]profile.FrameID{},
		threadIDs: map[profile.Thread]profile.ThreadID{},
		factIDs:   map[profile.ThreadFacts]uint32{},
		children:  newNodeIndex(),
		rowIndex:  map[profile.Key]int{},
	}
}

// Generation changes whenever Seal or Reset has renumbered the tables. All older ids are then void.
func (r *Recorder) Generation() int { return r.generation }

// Second returns the second at which the open moment began.
func (r *Recorder) Second() int { return r.second }

// Method interns a method.
func (r *Recorder) Method(method profile.Method) profile.MethodID {
	return Intern(r.methodIDs, &r.Methods, method)
}

// Frame interns a frame.
func (r *Recorder) Frame(frame profile.Frame) profile.FrameID {
	return Intern(r.frameIDs, &r.Frames, frame)
}

// PlainFrame interns the frame of a method that has no lines or tiers.
func (r *Recorder) PlainFrame(method profile.Method) profile.FrameID {
	return r.Frame(profile.Frame{Method: r.Method(method), BCI: profile.NoBCI})
}

// Thread interns a thread.
func (r *Recorder) Thread(thread profile.Thread) profile.ThreadID {
	return Intern(r.threadIDs, &r.Threads, thread)
}

// Intern returns the index of a value in a table, to which it adds a new one.
func Intern[T comparable, ID ~uint32](ids map[T]ID, table *[]T, value T) ID {
	id, known := ids[value]
	if !known {
		id = ID(len(*table))
		ids[value] = id
		*table = append(*table, value)
	}
	return id
}

// Stack interns frames, given innermost first. It does not allocate for a known stack.
func (r *Recorder) Stack(frames []profile.FrameID) profile.StackID {
	stack := profile.EmptyStack
	for _, frame := range slices.Backward(frames) {
		if node := (profile.Node{Parent: stack, Frame: frame}); followsParent(&r.Tables, node) { // Child, spelled out to save the call
			stack++
		} else {
			stack = r.children.intern(&r.Nodes, node)
		}
	}
	return stack
}

// Child interns the stack that has one more frame than its parent.
func (r *Recorder) Child(parent profile.StackID, frame profile.FrameID) profile.StackID {
	node := profile.Node{Parent: parent, Frame: frame}
	if followsParent(&r.Tables, node) {
		return parent + 1
	}
	return r.children.intern(&r.Nodes, node)
}

func followsParent(t *profile.Tables, node profile.Node) bool {
	next := int(node.Parent) + 1
	return next < len(t.Nodes) && t.Nodes[next] == node
}

// Add adds samples to the open moment.
func (r *Recorder) Add(key profile.Key, count uint32, weight int64) {
	i, known := r.rowIndex[key]
	if !known {
		i = len(r.rows)
		r.rowIndex[key] = i
		r.rows = append(r.rows, profile.Row{Key: key})
	}
	addToRow(&r.rows[i], count, weight)
	r.weights[key.Event] += min(weight, math.MaxInt64-r.weights[key.Event])
}

// OpenRows returns the rows of the moment that is still filling. They are valid until the next Add.
func (r *Recorder) OpenRows() []profile.Row { return r.rows }

func addToRow(r *profile.Row, count uint32, weight int64) {
	r.Count += min(count, math.MaxUint32-r.Count)
	r.Weight += weight
}

// Seal closes the open moment and opens the one that begins at the given, later second.
// It keeps the history within its budget, which may change the Generation.
func (r *Recorder) Seal(second int) {
	if second <= r.second {
		return
	}
	r.moments = append(r.moments, r.openMoment(second-r.second))
	r.spreadPause()
	r.second = second
	r.rows = r.rows[:0]
	clear(r.rowIndex)
	r.Vitals = profile.Vitals{}
	r.fitWeights()
	r.coarsen()
	r.fitBudget()
}

// spreadPause moves what the last moment cannot hold of its pause to the ones before. A pause can be known only once
// it has ended, and the heap is not read at the very end of a second.
func (r *Recorder) spreadPause() {
	var excess time.Duration
	for i := len(r.moments) - 1; i >= 0; i-- {
		paused := &r.moments[i].Vitals.Heap.Paused
		total := *paused + excess
		*paused = min(total, time.Duration(r.moments[i].Seconds)*time.Second)
		excess = total - *paused
		if excess == 0 {
			return
		}
	}
}

// Reset forgets the history. Reports and the clock go on.
func (r *Recorder) Reset() { *r = *r.successor() }

// successor returns the empty recorder of the next generation.
func (r *Recorder) successor() *Recorder {
	next := NewRecorder(r.start)
	next.Reports, next.Vitals, next.second, next.weights = r.Reports, r.Vitals, r.second, r.weights
	next.budget, next.random, next.generation = r.budget, r.random, r.generation+1
	return next
}

func (r *Recorder) openMoment(seconds int) profile.Moment {
	return profile.Moment{Second: r.second, Seconds: seconds, Rows: slices.Clone(r.rows), Vitals: r.Vitals}
}

// Recording returns the history so far. It ends with the open moment, unless that is empty.
func (r *Recorder) Recording() *profile.Recording {
	moments := slices.Clone(r.moments)
	if len(r.rows) > 0 {
		moments = append(moments, r.openMoment(1))
	}
	return &profile.Recording{Tables: r.Tables, Reports: r.Reports, ThreadHistory: r.ThreadHistory, Start: r.start, Moments: moments}
}
