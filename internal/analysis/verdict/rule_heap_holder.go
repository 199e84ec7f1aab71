package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// walks returns the report on the heap's holders if it tells of growth up to this window, or nil.
func (s *window) walks() *profile.HolderReport {
	r := s.HolderReport
	if r == nil || len(r.Walks) < 2 {
		return nil
	}
	if second := int(r.Last().At / time.Second); second < s.from || int(r.Walks[0].At/time.Second) > s.to {
		return nil
	}
	return r
}

// growingHolder reports the field that grows fastest. Unlike the heap's figures, a walk counts no garbage.
func (s *window) growingHolder(r *profile.HolderReport) (f Finding, found bool) {
	const (
		least = mib / 4
		much  = mib
		near  = 30 * time.Minute
		far   = 12 * time.Hour
	)
	seconds := (r.Last().At - r.Walks[0].At).Seconds()
	growing := slices.DeleteFunc(slices.Clone(r.Holders), func(h profile.Holder) bool {
		return float64(h.BytesPerSecond)*seconds < least || !h.Steady && len(r.Walks) > 2
	})
	if len(growing) == 0 {
		return f, false
	}
	room := float64(s.vitals.Heap.Max - r.Last().Bytes)
	h := slices.MaxFunc(growing, func(a, b profile.Holder) int {
		return cmp.Or(cmp.Compare(btoi(!fitsIn(a, room)), btoi(!fitsIn(b, room))), cmp.Compare(a.BytesPerSecond, b.BytesPerSecond))
	})
	left, grown := trend.TimeToFill(room, float64(h.BytesPerSecond)), float64(h.BytesPerSecond)*seconds
	f = Finding{
		Title: fmt.Sprintf("%s grows by %s a minute", h.ShortField(), bytes(60*float64(h.BytesPerSecond))), Focus: Focus{View: HeapView},
		Advice: "Remove entries when they are done with, or give the collection a bound.", Began: int(r.Walks[0].At / time.Second),
		causes: []string{"thread-leak", "class-leak", "descriptor-leak", "pool-exhausted"},
	}
	f.say("%s.", text.Holding(&h))
	if len(h.Path) > 1 {
		f.say("It is reached by %s.", strings.Join(h.Path[max(len(h.Path)-3, 0):], " → "))
	}
	s.blameAdder(&f, &h)
	switch {
	case fitsIn(h, room):
		f.say("It has a bound, %s, so it is probably still filling.", h.Bound)
		f.Advice = "Watch for longer to see it level off."
	case h.Emptier.Name != "" && s.hasBeenEmptied(&h, seconds):
		f.say("%s empties it, and it has less than this pace would have added, so it is probably a buffer.", h.Emptier.Spelled())
		f.Advice = "Watch for a minute to see it fall again."
	case left > far || s.vitals.Heap.Max == 0:
		return f, false
	case h.Steady && (grown >= much || left < near) || left < soon:
		f.Title += ", and the heap will be full in about " + span(left)
		f.Severity, f.symptoms, f.distant = Warning, []string{"gc-pressure", "allocation"}, left > 2*soon && s.holdsUpWork()
		f.raise(Critical, left < soon)
		if h.Bound != "" {
			f.say("Its bound, %s, allows more than the heap has room for.", h.Bound)
		}
		s.excuseWarmUp(&f)
	}
	return f, true
}

// hasBeenEmptied holds for a holder that is small for the JVM's age, until it has been seen to grow for long.
func (s *window) hasBeenEmptied(h *profile.Holder, watched float64) bool {
	const long, part = 45, 0.75
	age := s.Start.Add(s.HolderReport.Last().At).Sub(s.Target.Started)
	return watched < long && float64(h.Bytes) < part*float64(h.BytesPerSecond)*age.Seconds()
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// fitsIn reports whether a holder has a bound that the heap has room for, as far as that can be told.
func fitsIn(h profile.Holder, room float64) bool {
	switch entries := cmp.Or(h.Entries, h.Contents.Objects); {
	case h.Limit > 0 && entries > 0:
		return float64(h.Bytes)*(float64(h.Limit)/float64(entries)-1) < room
	case h.Lifetime > 0:
		return float64(h.BytesPerSecond)*h.Lifetime.Seconds()-float64(h.Bytes) < room
	}
	return h.Bound != ""
}

// blameAdder takes, of the lines that add to the field, one whose method has been seen to run.
func (s *window) blameAdder(f *Finding, h *profile.Holder) {
	ran := slices.IndexFunc(h.Adders, func(adder profile.Call) bool { return slices.Contains(s.Methods, adder.Method) })
	// A library can fill its own fields long after the application's last call.
	isOwn := s.Application.OwnsClass(known.Qualifier(h.Field, ""))
	if len(h.Adders) == 0 || !isOwn && ran < 0 {
		s.blameMaker(f, h)
	}
	if len(h.Adders) == 0 || f.Focus.Site.Name != "" {
		return
	}
	f.Focus.Site = h.Adders[max(ran, 0)]
	if isOwn && len(h.Adders) == 1 {
		f.say("%s adds to it.", f.Focus.Site.Spelled())
	} else {
		f.Basis = Inferred
		f.say("%s is the likeliest line to add to it.", f.Focus.Site.Spelled())
	}
}

// blameMaker serves a holder to which none of the application's fields leads.
func (s *window) blameMaker(f *Finding, h *profile.Holder) {
	weights, _ := s.allocations()
	library := known.PackageOf(known.Qualifier(h.Field, "")) + "."
	if through := weights.where(func(stack profile.StackID) bool { return s.runs(stack, library, h.Contents.Class+".<init>") }); len(through) > 0 {
		weights = through
	} else if len(h.Adders) > 0 {
		return
	}
	through := s.closestShare(weights, float64(h.BytesPerSecond)*s.seconds/max(weights.total(), 1))
	if maker := s.blame(through); maker.own {
		f.Focus.Site, f.Basis = maker.Call, Inferred
		f.say("%s is the likeliest to make them, going by what it allocates.", maker)
	}
}

// onlyGarbage reports whether what is reachable has grown by far less than the heap after GC.
func onlyGarbage(r *profile.HolderReport, perSecond float64) bool {
	first, last := r.Walks[0], r.Last()
	return float64(last.Bytes+last.Margin-first.Bytes) < perSecond*(last.At-first.At).Seconds()/3
}

// sayLargestHolder names what fills a heap.
func (s *window) sayLargestHolder(f *Finding) {
	if r := s.HolderReport; r != nil && len(r.Holders) > 0 && r.Holders[0].Bytes > r.Last().Bytes/4 {
		f.say("%s, of %s that are reachable.", text.Holding(&r.Holders[0]), text.Bytes(r.Last().Bytes))
	}
}
