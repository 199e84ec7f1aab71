package verdict

import (
	"fmt"

	"jtop/internal/profile"
)

// pinned reports virtual threads that wait without giving up their carriers, of which there are few.
func pinned(s *window) []Finding {
	if len(s.readings) == 0 {
		return s.lacks(noThreads)
	}
	all := s.sightingsOf(func(t *sighting) bool { return t.Pinned != "" })
	if len(all) == 0 || !s.lasting(all) {
		return nil
	}
	// Those that wait for a pinned thread's monitor or class are its victims.
	culprits := all.where(func(t *sighting) bool {
		return t.stall.On != profile.OnLock && t.Pinned != profile.PinnedForInitializer
	})
	if len(culprits) == 0 {
		culprits = all
	}
	site, reason := s.blameWait(culprits.samples()), culprits.commonest(func(t *sighting) string { return t.Pinned })
	f := Finding{
		Severity: Note, Title: fmt.Sprintf("%s pinned to %s", s.who(all, "is", "are"), agree(whole(s.size(all)), "its carrier", "their carriers")),
		Began: s.beginningOf(all), Advice: pinAdvice[reason], Focus: Focus{View: ThreadsView, Site: site.Call, Threads: append(culprits.latest().tids(), all.latest().tids()...)},
	}
	f.say("The wait is%s%s, and %s keeps the carrier meanwhile.", in(site.Call), s.doing(culprits), reason)
	s.blameHoldingCaller(&f, culprits, site)
	if f.Focus.Site == site.Call {
		s.sayCaller(&f, site)
	}

	// For Object.wait the scheduler adds a carrier.
	taken := all.where(func(t *sighting) bool { return t.Wait != profile.MonitorWait })
	carriers := float64(max(s.vitals.Threads.Carriers, 1))
	share := s.size(taken) / carriers
	starved := s.sightingsOf(func(t *sighting) bool { return t.Virtual && t.State == profile.Queued })
	const most, nearlyAll = 0.5, 0.85
	if share >= nearlyAll {
		f.Title = fmt.Sprintf("Pinned virtual threads take all %.0f carriers%s", carriers, all.soFar())
		if carriers == 1 {
			f.Title = "A pinned virtual thread takes the only carrier" + all.soFar()
		}
	} else {
		f.say("They take %.0f of %.0f carriers.", s.size(taken), carriers)
	}
	if waiting := s.size(starved); s.lasting(starved) {
		f.say("%d other virtual %s ready, and %s a carrier.", whole(waiting), agree(whole(waiting), "thread is", "threads are"), agree(whole(waiting), "lacks", "lack"))
		f.raise(Warning, share >= most/2)
		f.raise(Critical, share >= nearlyAll)
	}
	if share >= nearlyAll { // whatever else waits cannot go on without a carrier
		f.symptoms = []string{"lock-contention", "io-wait", "pool-exhausted"}
	}
	f.raise(Warning, share >= nearlyAll || share >= most && s.size(taken) >= 2)
	if all.longest().For < 5*profile.StuckWait {
		s.excuseWarmUp(&f)
	}
	return []Finding{f}
}

var pinAdvice = map[string]string{
	profile.PinnedInMonitor:      "Use a ReentrantLock in place of synchronized around that wait, or move to JDK 24 or later, where synchronized does not pin.",
	profile.PinnedInInitializer:  "Take that wait out of the static initializer, or load the class before requests arrive.",
	profile.PinnedForInitializer: "Find the thread that is in the class's static initializer, and take its wait out of there.",
	profile.PinnedUnderNative:    "Make the native call that leads there on a platform thread.",
	profile.PinnedInNative:       "Make that call on a pool of platform threads.",
	profile.PinnedInCritical:     "Make that call on a pool of platform threads.",
}
