package verdict

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// heapLeak reports a heap in which more and more outlives the collections.
func heapLeak(s *window) []Finding {
	if s.vitals.Heap.Used == 0 && s.vitals.Heap.Live == 0 && !s.IsGCLog() {
		return s.lacks(noHeap)
	}
	if walks := s.walks(); walks != nil {
		if f, found := s.growingHolder(walks); found && !s.slowFinalizer().found() {
			return []Finding{f}
		}
	}
	var worst []Finding
	for t := range s.heapTrends() {
		if f, grows := s.judgeHeap(t); grows && (worst == nil || f.Severity > worst[0].Severity) {
			worst = []Finding{f}
			if f.Severity > Note {
				break
			}
		}
	}
	if worst == nil && s.lacking == "" && s.vitals.Heap.Live == 0 {
		return s.lacks("there was no collection, which alone shows what stays")
	}
	return worst
}

// heapTrends judges a GC log only where a run ends. By then it shows whether an earlier rise was garbage.
func (s *window) heapTrends() iter.Seq[trend.Trend] {
	if !s.IsGCLog() {
		return s.trends(trend.Retained)
	}
	if s.End() < trend.FewestPoints {
		s.lacks(tooShort)
	}
	for _, end := range s.HeapReport.RunEnds {
		if s.from < end && end <= s.to {
			return trend.InLog(s.Recording, end)
		}
	}
	return trend.Series{}.Rises(s.to)
}

// heapGrowth is how the heap grew during a trend.
type heapGrowth struct {
	rises     int     // moments in which it did so noticeably
	ongoing   bool    // the last of them is recent
	survival  float64 // the share of what collections looked at that stayed
	perSecond float64
	// confirmed means that collections of the whole heap have left more each time. Others leave old garbage behind.
	confirmed bool
	fell      bool // noticeably, at some time
}

func (s *window) measureHeap(t trend.Trend) (g heapGrowth) {
	var allocated float64
	var fell [3]bool
	for i, p := range t.Points[1:] {
		allocated += float64(p.Vitals.Heap.Allocated)
		switch step := p.Level - t.Points[i].Level; {
		case step > t.Growth()/float64(2*len(t.Points)):
			g.rises, g.ongoing = g.rises+1, 5*(i+1) >= 3*len(t.Points)
		case step < -t.Growth()/10:
			fell[3*i/len(t.Points)], g.fell = true, true
		}
	}
	freed := max(allocated-float64(t.Last().Vitals.Heap.Used-t.Points[0].Vitals.Heap.Used), 0)
	g.survival = t.Growth() / (t.Growth() + freed)
	g.perSecond = g.survival * allocated / t.Seconds()
	if t.Steady() && g.rises >= trend.FewestPoints || allocated == 0 {
		g.perSecond = t.PerSecond
	}
	g.confirmed = t.Steady() && (fell[0] && fell[2] || s.collectedAll(t.Points[:len(t.Points)/2]) && s.collectedAll(t.Points[len(t.Points)/2:]))
	return g
}

// collectedAll reports whether a collection of the whole heap ended during some moments.
func (s *window) collectedAll(points trend.Series) bool {
	if s.HeapReport == nil {
		return false
	}
	for _, collection := range s.HeapReport.Collections {
		second := int(collection.Time.Sub(s.Start) / time.Second)
		if second >= points[0].Second && second < points[len(points)-1].End() && contains(collection.Kind, "Full", "Cycle", "Major", "Marking") {
			return true
		}
	}
	return false
}

func (s *window) judgeHeap(t trend.Trend) (f Finding, grows bool) {
	const (
		least   = 4 * mib
		much    = 12 * mib
		telling = 0.10
		most    = 0.5
		day     = 24 * time.Hour
	)
	const several, near = 4, 15 * time.Minute
	if t.Growth() < least || t.First().Level < mib { // the first collection finds all that a program starts with
		return f, false
	}
	g := s.measureHeap(t)
	left := trend.TimeToFill(float64(s.vitals.Heap.Max)-t.Last().Level, g.perSecond)
	if s.vitals.Heap.Max == 0 { // a log need not name the limit
		left = day
	}
	isBurst := !t.Steady() && (g.survival < most || t.Growth() < much || !g.ongoing && g.rises > 1)
	if isBurst || g.perSecond <= 0 || left > max(day, 10*time.Duration(t.Seconds())*time.Second) {
		return f, false
	}
	f = Finding{
		Began:  t.First().Second,
		Title:  fmt.Sprintf("The heap after GC grows by %s a minute", bytes(60*g.perSecond)),
		Advice: "Find what keeps those objects with `jtop heap --holders`, and bound or empty it.",
	}
	f.say("It went from %s to %s in %s.", bytes(t.First().Level), bytes(t.Last().Level), watched(t))
	if limit := s.vitals.Heap.Max; limit > 0 {
		f.Title += ", and will be full in about " + span(left)
		f.Evidence[0] += fmt.Sprintf(" The limit is %s.", text.Bytes(limit))
	}
	guessed := s.during(t).blameGrowth(&f, g)
	large := t.Growth() >= much && g.rises > 1
	relentless := t.Steady() && !g.fell && g.rises >= several && left < near
	likely := large && t.Steady() && left < 2*time.Minute && !g.fell || (large && g.survival >= telling || relentless) && !s.hasSurvivedSuch(g)
	switch walks := s.walks(); {
	case walks != nil && onlyGarbage(walks, g.perSecond) && !s.slowFinalizer().found():
		f.say("What fields and threads lead to has not grown like that. So it is garbage, or only soft references or native code keep it.")
		f.Focus.Site, f.Advice = profile.Call{}, "Watch for longer to see a collection of the old generation take it away."
	case large && g.confirmed, likely && !s.IsGCLog():
		f.Severity, f.symptoms = Warning, []string{"gc-pressure", "allocation"}
		f.raise(Critical, left < soon && s.vitals.Heap.Max > 0)
		s.excuseWarmUp(&f)
	default:
		f.say("It may still be garbage that the collector has not looked at. A longer look will tell.")
		if guessed { // neither the leak nor the line is sure
			f.Focus.Site = profile.Call{}
		}
	}
	return f, true
}

// hasSurvivedSuch reports whether the JVM is so old that growth at this pace would have filled its heap several
// times. Then collections of the old generation most likely take it away again, as with an expiring cache.
func (s *window) hasSurvivedSuch(g heapGrowth) bool {
	const times, settled = 3, 10 * time.Minute
	age := s.Start.Add(time.Duration(s.to) * time.Second).Sub(s.Target.Started)
	return !s.Target.Started.IsZero() && age > settled && g.perSecond*age.Seconds() > times*float64(s.vitals.Heap.Max)
}

// blameGrowth reports whether the site rests on no more than a likeness of rates, and of estimated ones.
func (s *window) blameGrowth(f *Finding, g heapGrowth) (guessed bool) {
	if slow := s.slowFinalizer(); slow.found() {
		f.Focus.Site = slow.Call
		f.say("The finalizer thread is never idle, and objects stay until it gets to them. It is in %s.", slow)
		f.Advice = "Replace finalize with close(), and never wait in it."
		return false
	}
	if kept := s.blame(s.growthOf(profile.Live)); kept.found() {
		f.point(kept, profile.Live)
		f.say("%s makes %s of what stays, mostly as %s.", kept, percent(kept.share), s.commonestClass(kept.stacks))
		return false
	}
	// Threads, connections and classes that pile up keep objects too, and their rules have the line for certain.
	f.Basis, f.causes = Inferred, []string{"thread-leak", "descriptor-leak", "class-leak"}
	f.say("Of what is allocated, %s stays.", percent(g.survival))
	weights, event := s.allocations()
	suspect := s.blame(s.closestShare(weights, g.survival))
	suspect.share = suspect.weight / max(weights.total(), 1)
	source{suspect, event}.tell(s, f)
	// Where the two shares overlap, part of what stays must be the suspect's.
	if suspect.found() && suspect.share+g.survival < 1.2 {
		f.say("That only makes it the likeliest site. The event live tells for certain, with --attach.")
		guessed = event != profile.Alloc && event != profile.TLAB
	}
	f.Focus.View = HeapView
	return guessed
}

// slowFinalizer returns where the finalizer thread is, if it has no rest.
func (s *window) slowFinalizer() culprit {
	finalizing := s.weigh(profile.Wall, 0).where(func(stack profile.StackID) bool { return s.runs(stack, "Finalizer.runFinalizer") })
	if s.cores(finalizing.total()) < oneThread {
		return culprit{}
	}
	return s.blameWait(finalizing)
}

// closestShare returns the samples of the application's method whose share is nearest to the given one. A site that
// leaks keeps most of what it allocates, while the one that allocates most often makes only garbage.
func (s *window) closestShare(weights samples, share float64) samples {
	byMethod, total := map[string]float64{}, weights.total()
	method := func(stack profile.StackID) profile.Method { site, _ := s.sites.Of(stack); return site.Method }
	for stack, weight := range weights {
		if site := method(stack); s.Application.Owns(site) {
			byMethod[site.Name] += weight / total
		}
	}
	closeness := map[string]float64{}
	for name, part := range byMethod {
		if part >= share/2 {
			closeness[name] = min(part/share, share/part)
		}
	}
	if len(closeness) == 0 {
		return weights
	}
	closest := heaviest(closeness, strings.Compare)
	return weights.where(func(stack profile.StackID) bool { return method(stack).Name == closest })
}
