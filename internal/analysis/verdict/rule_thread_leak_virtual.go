package verdict

import (
	"fmt"
	"strings"

	"jtop/internal/profile"
)

// virtualThreadLeak reports virtual threads that are started steadily, and pile up in one place.
func virtualThreadLeak(s *window) []Finding {
	const least, veryMany = 100, 1_000_000
	if s.vitals.Threads.Virtual == 0 {
		return nil
	}
	t, grows := s.steadyGrowth(func(v *profile.Vitals) int64 { return int64(v.Threads.Virtual) }, least)
	if !grows {
		return nil
	}
	var pile sightings
	var piled float64
	earliest := uint64(1) << max(len(s.readings)-1, 0)
	for _, c := range split(s.sightingsOf(func(t *sighting) bool { return t.Virtual && !t.isCoroutine() }), s.siteOf) {
		at := func(when uint64) float64 {
			return c.where(func(t *sighting) bool { return t.when&when != 0 }).sum((*sighting).size)
		}
		if growth := at(1) - at(earliest); growth > piled {
			pile, piled = c, growth
		}
	}
	// One thread for each client is how such a server is meant to work.
	if len(pile) == 0 || pile[0].stall.On == profile.OnNothing && s.runs(pile[0].stack, "Socket") {
		return nil
	}
	rest := s.blameWait(pile.samples())
	f := Finding{
		Severity: Warning,
		Title:    fmt.Sprintf("The number of virtual threads grows by %s a minute, and is now %.0f", count(60*t.PerSecond), t.Last().Level),
		Advice:   "Find out what should end these threads, and give their wait a timeout.",
		Focus:    Focus{View: ThreadsView, Site: rest.Call, Threads: pile.latest().tids()},
	}
	f.Began = t.First().Second
	f.raise(Critical, t.Last().Level >= veryMany)
	f.say("%s%s%s.", strings.TrimPrefix(s.who(pile.latest(), "has piled up", "have piled up"), "All "), in(rest.Call), s.doing(pile))
	if on := pile[0].stall.On; pile[0].running() || on.HoldsUp() && on != profile.OnFuture {
		f.Severity, f.Advice = Note, "They pile up because those before them are held up, so begin there."
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}
