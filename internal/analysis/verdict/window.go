package verdict

import (
	"slices"
	"sync"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/owncode"
)

// window is what the rules look at: some seconds of a recording, with what several of them need.
type window struct {
	*profile.Recording
	from, to int
	seconds  float64
	// timed is false for an imported profile that does not say how long it took.
	timed   bool
	moments []profile.Moment
	vitals  profile.Vitals // of the moments together

	sites       *owncode.Sites
	methodMarks map[profile.MethodID]mark
	stackMarks  map[profile.StackID]mark
	cpu         samples // of the threads that run Java code
	cpuEvent    profile.Event

	seen         []sighting
	vmThread     sightings    // which stops the others at safepoints
	notOwn       map[int]bool // the OS ids of the JVM's own threads
	reasons      map[situation]profile.WaitReason
	roles        map[profile.StackID]role
	methodRoles  map[profile.MethodID]role
	restingSites map[profile.StackID]profile.Call
	readings     []int32 // the seconds that the bits of sighting.when stand for

	onCPU        sightings // the same samples as cpu, by thread and second
	time         sightings // all that is not idle
	waitFindings func() []Finding
	losses       func() []loss

	lacking string // why the rule that is being checked cannot be
}

func newWindow(r *profile.Recording, to int) *window {
	s := &window{
		Recording: r, sites: owncode.NewSites(r), timed: true,
		methodMarks: map[profile.MethodID]mark{}, stackMarks: map[profile.StackID]mark{},
		restingSites: map[profile.StackID]profile.Call{}, notOwn: map[int]bool{},
		reasons: map[situation]profile.WaitReason{}, roles: map[profile.StackID]role{}, methodRoles: map[profile.MethodID]role{},
	}
	s.to = min(max(to, 0), r.End())
	// The last moment of a live recording is still filling, and its vitals come at its end.
	if n := len(r.Moments); n > 1 && s.to > r.Moments[n-1].Second && !hasVitals(&r.Moments[n-1]) && hasVitals(&r.Moments[n-2]) {
		s.to = r.Moments[n-2].End()
	}
	s.from, s.seconds = s.to, 1
	s.moments = r.Between(s.to-Window, s.to)
	if len(s.moments) > 0 {
		s.from, s.to = s.moments[0].Second, s.moments[len(s.moments)-1].End()
		s.vitals, s.seconds = vitalsOf(s.moments), float64(s.to-s.from)
	}
	if len(r.Moments) == 1 && !hasVitals(&r.Moments[0]) && r.Moments[0].Seconds == 1 {
		sampled := r.Sampled.To.Sub(r.Sampled.From)
		s.timed = sampled > 0
		if s.timed {
			s.seconds = sampled.Seconds()
		}
	}
	s.sampleCPU()
	s.readThreads()
	s.dateCPU()
	s.account()
	s.waitFindings, s.losses = sync.OnceValue(s.findWaits), sync.OnceValue(s.findLosses)
	return s
}

func hasVitals(moment *profile.Moment) bool {
	return moment.Vitals.Threads.Total > 0 || moment.Vitals.Heap.RSS > 0
}

// vitalsOf merges moments. On an overloaded machine a collector misses some, and those must not count as zeros.
func vitalsOf(moments []profile.Moment) profile.Vitals {
	among := func(lacks func(*profile.Vitals) bool) profile.Vitals {
		read := slices.DeleteFunc(slices.Clone(moments), func(m profile.Moment) bool { return lacks(&m.Vitals) })
		if len(read) == 0 {
			read = moments
		}
		return profile.MergeVitals(read)
	}
	return profile.Vitals{
		Threads: among(func(v *profile.Vitals) bool { return v.Threads.Total == 0 }).Threads,
		Heap:    among(func(v *profile.Vitals) bool { return v.Heap.Used == 0 && v.Heap.Paused == 0 && v.Heap.Periods == 0 }).Heap,
		JVM:     among(func(v *profile.Vitals) bool { return v.JVM == profile.JVMVitals{} }).JVM,
	}
}

// lacks notes that a rule cannot be checked. Its result is for the rule to return.
func (s *window) lacks(reason string) []Finding {
	s.lacking = reason
	return nil
}

// idleCores is the most CPU that a JVM uses which does nothing but wait.
const idleCores = 0.1

// The reasons that several rules give.
const (
	noCPU     = "there are no CPU samples"
	noThreads = "there are no readings of the threads' stacks"
	noHeap    = "there are no figures on the heap"
	tooShort  = "a trend needs at least 6 s"
)

// share returns how much of the window's time a duration is, from 0 to 1.
func (s *window) share(spent time.Duration) float64 { return min(spent.Seconds()/s.seconds, 1) }

// cores turns the weight of CPU samples into the number of cores that it kept busy.
func (s *window) cores(weight float64) float64 { return weight / 1e9 / s.seconds }

// warmingUp reports whether the JVM is still loading its program. Then everything grows, and code is slow.
func (s *window) warmingUp() bool {
	const classesOfAStart = 250
	for i := range s.moments {
		if first := s.moments[i].Vitals.JVM.Classes; first > 0 {
			return s.vitals.JVM.Classes-first >= classesOfAStart
		}
	}
	return false
}

// excuseWarmUp makes a note of a finding that a start explains.
func (s *window) excuseWarmUp(f *Finding) {
	if f.Severity > Note && s.warmingUp() {
		f.Severity = Note
		f.say("The JVM is still loading classes, so this may only be its warm-up.")
	}
}

// offHeap returns one of the areas outside the heap, or nothing.
func (s *window) offHeap(name string) profile.Usage {
	spaces := s.vitals.Heap.OffHeap
	if i := slices.IndexFunc(spaces, func(space profile.Space) bool { return space.Name == name }); i >= 0 {
		return spaces[i].Usage
	}
	return profile.Usage{}
}

// collections returns those that ended during the window, as far as the report on the heap still has them.
func (s *window) collections() (ended []profile.Collection) {
	if s.HeapReport == nil {
		return nil
	}
	for _, collection := range s.HeapReport.Collections {
		if second := collection.Time.Sub(s.Start).Seconds(); second >= float64(s.from) && second < float64(s.to+1) {
			ended = append(ended, collection)
		}
	}
	return ended
}
