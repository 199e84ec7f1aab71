package verdict

import (
	"fmt"

	"jtop/internal/profile"
)

// allocation reports a site that does little but make garbage.
func allocation(s *window) []Finding {
	const (
		notable  = 100 * mib
		fast     = 200 * mib
		perCore  = 1000 * mib
		dominant = 0.5
	)
	rate := float64(s.vitals.Heap.Allocated) / s.seconds
	if rate == 0 && s.timed {
		rate = s.weigh(profile.Alloc, 0).total() / s.seconds
	}
	switch {
	case rate == 0 && s.vitals.Heap.Used == 0 && !s.sampled(profile.Alloc):
		return s.lacks(noHeap)
	case rate < notable && (s.timed || !s.sampled(profile.Alloc)):
		return nil
	}
	source := s.allocators()
	if !source.found() || source.share < dominant {
		return nil
	}
	f := Finding{
		Title:  fmt.Sprintf("The application allocates %s a second, most of it in %s", bytes(rate), short(source.Name)),
		Advice: "Reuse those objects, or make fewer or smaller ones.",
	}
	if rate == 0 {
		f.Title = "Most of what is allocated comes from " + short(source.Name)
	}
	source.tell(s, &f)
	cores := max(s.vitals.Threads.AppCPU/100, s.cores(s.cpu.total()))
	if heap := s.vitals.Heap; heap.Collections > 0 {
		f.say("That causes %s collections a minute, whose pauses take %s of the time.",
			count(60*float64(heap.Collections)/s.seconds), percent(s.share(heap.Paused)))
	}
	// All Java code allocates, and a batch that does so harms nobody.
	// Where it takes a core to make a gigabyte, the code does mostly something else.
	f.raise(Warning, rate >= fast && rate >= perCore*cores && source.stacks.where(s.serves).total() > source.weight/2)
	s.explain(&f, source.stacks)
	if s.share(s.vitals.Heap.Paused) < heavyPauses && s.fullness() < roomyHeap && !s.forcedCollections() {
		f.symptoms = []string{"gc-pressure"}
	}
	return []Finding{f}
}

// source is the site that allocates most.
type source struct {
	culprit
	event profile.Event // that shows it
}

func (a source) tell(s *window, f *Finding) {
	if !a.found() {
		f.say("No sample shows who allocates.")
		return
	}
	f.point(a.culprit, a.event)
	switch class := s.commonestClass(a.stacks); {
	case a.event == profile.TLAB:
		f.say("%s allocates about %s of it all.", a.culprit, percent(a.share))
	case a.event != profile.Alloc:
		f.Basis = Inferred
		f.say("%s allocates about %s of it all, going by its threads' counts and samples.", a.culprit, percent(a.share))
	case class != "":
		f.say("%s allocates %s of it all, mostly as %s.", a.culprit, percent(a.share), class)
	default:
		f.say("%s allocates %s of it all.", a.culprit, percent(a.share))
	}
}

// allocators finds who allocates most. Without samples of allocation, the JVM still counts each thread's bytes, and
// the thread's other samples say where it does that.
func (s *window) allocators() source {
	weights, event := s.allocations()
	return source{s.blame(weights), event}
}

func (s *window) allocations() (samples, profile.Event) {
	if sampled := s.weigh(profile.Alloc, 0); len(sampled) > 0 {
		return sampled, profile.Alloc
	}
	if refills := s.weigh(profile.TLAB, 0); s.countOf(profile.TLAB, refills) >= enoughRefills {
		return refills, profile.TLAB
	}
	weights := samples{}
	for _, pool := range split(s.sightingsOf(func(t *sighting) bool { return t.allocated > 0 }).byAllocation(), poolOf) {
		where := s.placesOfAllocation(pool)
		scale := pool.mean() / where.total()
		for stack, weight := range where {
			weights[stack] += weight * scale
		}
	}
	if len(weights) == 0 {
		weights = s.with(s.cpu, allocating)
	}
	return weights, s.cpuEvent
}

// enoughRefills is how many new buffers tell who allocates. Each goes to the account of the one object that needs it.
const enoughRefills = 20

// byAllocation returns the set with each sighting's allocation as its weight.
func (c sightings) byAllocation() sightings {
	weighed := make(sightings, len(c))
	for i, t := range c {
		weighed[i] = new(*t)
		weighed[i].threads = t.allocated
	}
	return weighed
}

// placesOfAllocation takes the best evidence that some threads have left. The JVM's slow path of allocation comes
// once for so many bytes, and so does the first touch of a page. Plain CPU time is only a hint.
func (s *window) placesOfAllocation(threads sightings) samples {
	const enough = 4
	tids, virtual := map[int]bool{}, false
	for _, t := range threads {
		// A carrier counts what its virtual threads allocate, and their samples do not bear its id.
		tids[t.TID], virtual = true, virtual || t.Java.Group == profile.CarrierGroup
	}
	for _, evidence := range []struct {
		event  profile.Event
		marks  mark
		fewest uint32
	}{{profile.TLAB, inJava, enough}, {profile.CPU, allocating, enough}, {profile.PageFaults, inJava, 4 * enough}, {profile.CPU, inJava, 1}} {
		found, seen := samples{}, uint32(0)
		for row := range s.rows(evidence.event) {
			if thread := s.Threads[row.Thread]; (tids[thread.TID] || virtual && thread.Virtual) && s.marksOf(row.Stack)&evidence.marks != 0 {
				found[row.Stack] += float64(row.Weight)
				seen += row.Count
			}
		}
		if seen >= evidence.fewest && found.total() > 0 {
			return found
		}
	}
	return threads.samples()
}
