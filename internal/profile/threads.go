package profile

// State is what a thread was doing. Snapshots store the number: append only.
type State uint8

// The states.
const (
	Running State = iota // on a CPU
	Queued               // wants a CPU
	Idle                 // RUNNABLE to Java, asleep to the OS
	Blocked
	Waiting
	TimedWaiting
)

// ThreadVitals are a moment's figures on threads. CPU is in percent of one core.
type ThreadVitals struct {
	CPU    float64 `json:"cpu"`
	AppCPU float64 `json:"app_cpu"`
	GCCPU  float64 `json:"gc_cpu"`
	JITCPU float64 `json:"jit_cpu"`

	Total   int `json:"total"`
	Running int `json:"running"`
	Blocked int `json:"blocked"`
	Waiting int `json:"waiting"`
}

// ThreadReport is the state of every thread.
type ThreadReport struct{}

// ThreadFilter picks threads and states. Its zero value lets everything through.
type ThreadFilter struct {
	Only *Thread // narrows to one thread
}

// Admits reports whether the filter lets the thread through.
func (f *ThreadFilter) Admits(thread Thread) bool { return f.Only == nil || *f.Only == thread }

// AdmitsState reports whether the filter lets the state through.
func (f *ThreadFilter) AdmitsState(State) bool { return true }

// merge returns the vitals of two moments in a row; share is the later one's part of their time.
func (v ThreadVitals) merge(later ThreadVitals, share float64) ThreadVitals {
	later.CPU = blend(v.CPU, later.CPU, share)
	later.AppCPU = blend(v.AppCPU, later.AppCPU, share)
	later.GCCPU = blend(v.GCCPU, later.GCCPU, share)
	later.JITCPU = blend(v.JITCPU, later.JITCPU, share)
	later.Blocked = max(v.Blocked, later.Blocked)
	return later
}

func blend(earlier, later, share float64) float64 { return earlier + (later-earlier)*share }
