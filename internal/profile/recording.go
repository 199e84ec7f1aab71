package profile

import "time"

// Tables hold what the ids stand for.
type Tables struct {
	Methods []Method
	Frames  []Frame
	Nodes   []Node // Nodes[EmptyStack] is the root and has no frame
	Threads []Thread
}

// Key says whose weight a row holds.
type Key struct {
	Stack  StackID
	Thread ThreadID
	Event  Event
	State  State
}

// Row is the sum of the samples with one key in one moment.
type Row struct {
	Key
	Count  uint32 // samples; for Alloc and Live, objects
	Weight int64  // in the event's unit
}

// Moment is one step of the history. Recent moments last a second, older ones longer.
type Moment struct {
	Second  int // since Recording.Start
	Seconds int
	Rows    []Row
	Vitals  Vitals
}

// FirstSecond returns the second at which the history begins.
func (r *Recording) FirstSecond() int {
	if len(r.Moments) == 0 {
		return 0
	}
	return r.Moments[0].Second
}

// End is the first second after the moment.
func (m *Moment) End() int { return m.Second + m.Seconds }

// Vitals are the figures kept for every moment.
type Vitals struct {
	Threads ThreadVitals `json:"threads"`
	Heap    HeapVitals   `json:"heap"`
	JVM     JVMVitals    `json:"jvm,omitzero"`
	Peaks   Peaks        `json:"peaks,omitzero"` // of the moments that were merged into this one
}

// Peaks are the highest figures of any one second, which a mean would hide.
type Peaks struct {
	CPU    float64 `json:"cpu"`            // in percent of one core
	Paused float64 `json:"paused_percent"` // of the time, by collections
}

func (p Peaks) higher(other Peaks) Peaks {
	return Peaks{CPU: max(p.CPU, other.CPU), Paused: max(p.Paused, other.Paused)}
}

// Peaks returns the moment's peaks, however long it is.
func (m *Moment) Peaks() Peaks {
	means := Peaks{CPU: m.Vitals.Threads.CPU, Paused: 100 * m.Vitals.Heap.Paused.Seconds() / float64(m.Seconds)}
	peaks := means.higher(m.Vitals.Peaks)
	peaks.Paused = min(peaks.Paused, 100) // a file can claim more
	return peaks
}

// Reports hold the latest readings. A writer replaces a report and never changes one that
// it has published. A nil report has not been read.
type Reports struct {
	Target        Target         `json:"target"`
	Status        Status         `json:"status"`
	ThreadReport  *ThreadReport  `json:"threads,omitempty"`
	HeapReport    *HeapReport    `json:"heap,omitempty"`
	JVMReport     *JVMReport     `json:"jvm,omitempty"`
	TimingReport  *TimingReport  `json:"timing,omitempty"`
	RequestReport *RequestReport `json:"requests,omitempty"`
	HolderReport  *HolderReport  `json:"holders,omitempty"`
	DeathReport   *DeathReport   `json:"death,omitempty"`
	Application   *Application   `json:"application,omitempty"`
}

// Recording is all that jtop knows of a JVM at one instant. It never changes.
type Recording struct {
	Tables
	Reports
	ThreadHistory ThreadHistory

	Start   time.Time
	Moments []Moment // oldest first; the last may be still filling
	Sampled Period   // zero unless it is known more exactly than from the moments
}

// Period is the time during which samples were taken.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// End is the first second after the recording.
func (r *Recording) End() int {
	if len(r.Moments) == 0 {
		return 0
	}
	return r.Moments[len(r.Moments)-1].End()
}

// Leaf returns the innermost frame of a stack other than EmptyStack.
func (t *Tables) Leaf(stack StackID) Frame { return t.Frames[t.Nodes[stack].Frame] }

// AppendFrames appends a stack's frames, innermost first.
func (t *Tables) AppendFrames(frames []FrameID, stack StackID) []FrameID {
	for ; stack != EmptyStack; stack = t.Nodes[stack].Parent {
		frames = append(frames, t.Nodes[stack].Frame)
	}
	return frames
}

// Calls resolves frames, keeping their order.
func (t *Tables) Calls(frames []FrameID) []Call {
	calls := make([]Call, len(frames))
	for i, id := range frames {
		frame := t.Frames[id]
		calls[i] = Call{Method: t.Methods[frame.Method], Line: frame.Line, Tier: frame.Tier}
	}
	return calls
}

// MergeVitals returns the vitals of one or more moments in a row, as if they were one.
func MergeVitals(moments []Moment) Vitals {
	merged, seconds := moments[0].Vitals, moments[0].Seconds
	merged.Peaks = moments[0].Peaks()
	for _, later := range moments[1:] {
		later.Vitals.Peaks = merged.Peaks.higher(later.Peaks())
		seconds += later.Seconds
		later.Vitals.Threads = merged.Threads.merge(later.Vitals.Threads, float64(later.Seconds)/float64(seconds))
		later.Vitals.Heap = merged.Heap.merge(later.Vitals.Heap)
		later.Vitals.JVM = merged.JVM.merge(later.Vitals.JVM)
		merged = later.Vitals
	}
	return merged
}
