package profile

import (
	"slices"
	"time"
)

// Recorder builds a history. It is not safe for concurrent use.
//
// Its tables only grow between compactions, so a Recording can share them without a copy.
type Recorder struct {
	Tables
	Reports
	Vitals Vitals // of the open moment

	start      time.Time
	generation int
	methodIDs  map[Method]MethodID
	frameIDs   map[Frame]FrameID
	threadIDs  map[Thread]ThreadID
	children   nodeIndex
	moments    []Moment
	second     int
	rows       []Row
	rowIndex   map[Key]int
}

// NewRecorder returns an empty history whose second 0 begins at start.
func NewRecorder(start time.Time) *Recorder {
	return &Recorder{
		Tables:    Tables{Nodes: []Node{{}}},
		start:     start,
		methodIDs: map[Method]MethodID{},
		frameIDs:  map[Frame]FrameID{},
		threadIDs: map[Thread]ThreadID{},
		children:  newNodeIndex(),
		rowIndex:  map[Key]int{},
	}
}

// Generation changes whenever Seal or Reset has renumbered the tables. All older ids are then void.
func (r *Recorder) Generation() int { return r.generation }

// Method interns a method.
func (r *Recorder) Method(method Method) MethodID { return intern(r.methodIDs, &r.Methods, method) }

// Frame interns a frame.
func (r *Recorder) Frame(frame Frame) FrameID { return intern(r.frameIDs, &r.Frames, frame) }

// PlainFrame interns the frame of a method that has no lines or tiers.
func (r *Recorder) PlainFrame(method Method) FrameID {
	return r.Frame(Frame{Method: r.Method(method), BCI: NoBCI})
}

// Thread interns a thread.
func (r *Recorder) Thread(thread Thread) ThreadID { return intern(r.threadIDs, &r.Threads, thread) }

func intern[T comparable, ID ~uint32](ids map[T]ID, table *[]T, value T) ID {
	id, known := ids[value]
	if !known {
		id = ID(len(*table))
		ids[value] = id
		*table = append(*table, value)
	}
	return id
}

// Stack interns frames, given innermost first. It does not allocate for a known stack.
func (r *Recorder) Stack(frames []FrameID) StackID {
	stack := EmptyStack
	for _, frame := range slices.Backward(frames) {
		stack = r.children.intern(&r.Nodes, Node{Parent: stack, Frame: frame})
	}
	return stack
}

// Add adds samples to the open moment.
func (r *Recorder) Add(key Key, count uint32, weight int64) {
	i, known := r.rowIndex[key]
	if !known {
		i = len(r.rows)
		r.rowIndex[key] = i
		r.rows = append(r.rows, Row{Key: key})
	}
	r.rows[i].Count += count
	r.rows[i].Weight += weight
}

// Seal closes the open moment and opens the one that begins at the given, later second.
func (r *Recorder) Seal(second int) {
	r.moments = append(r.moments, r.openMoment(second-r.second))
	r.second = second
	r.rows = r.rows[:0]
	clear(r.rowIndex)
	r.Vitals = Vitals{}
}

// Reset forgets the history. Reports and the clock go on.
func (r *Recorder) Reset() {
	fresh := NewRecorder(r.start)
	fresh.Reports, fresh.Vitals, fresh.second, fresh.generation = r.Reports, r.Vitals, r.second, r.generation+1
	*r = *fresh
}

func (r *Recorder) openMoment(seconds int) Moment {
	return Moment{Second: r.second, Seconds: seconds, Rows: slices.Clone(r.rows), Vitals: r.Vitals}
}

// Recording returns the history so far. It ends with the open moment, unless that is empty.
func (r *Recorder) Recording() *Recording {
	moments := slices.Clone(r.moments)
	if len(r.rows) > 0 {
		moments = append(moments, r.openMoment(1))
	}
	return &Recording{Tables: r.Tables, Reports: r.Reports, Start: r.start, Moments: moments}
}
