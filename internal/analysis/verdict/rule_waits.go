package verdict

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"jtop/internal/profile"
)

// waitRule returns the check for one of the three wordings of what the wait-for graph finds.
func waitRule(id string) func(*window) []Finding {
	return func(s *window) []Finding {
		if len(s.readings) == 0 {
			return s.lacks(noThreads)
		}
		return slices.DeleteFunc(slices.Clone(s.waitFindings()), func(f Finding) bool { return f.Rule != id })
	}
}

// findWaits reports each end of the graph at which harmful waits arrive. The waits on the way there are its symptoms.
func (s *window) findWaits() (findings []Finding) {
	all := s.resources()
	severities := map[*resource]Severity{}
	var ends []*resource
	for _, r := range all {
		severity, matters := s.harmOf(r)
		end := r.end()
		if !matters {
			continue
		}
		if !slices.Contains(ends, end) {
			ends = append(ends, end)
		}
		severities[end] = max(severities[end], severity)
		if end != r {
			end.upstream = append(end.upstream, r)
		}
	}
	// What others wait behind comes before the holders' own wait, which it tells of.
	slices.SortStableFunc(ends, func(a, b *resource) int { return cmp.Compare(rankOf(b, severities[b]), rankOf(a, severities[a])) })
	for _, end := range ends {
		f := s.describeWait(end, severities[end])
		same := slices.IndexFunc(findings, func(known Finding) bool { return known.Cause == "" && sameLine(&known, &f) })
		switch {
		case s.endsInDeadlock(end):
		case same >= 0:
			findings[same].harm += f.harm
			findings[same].Severity = max(findings[same].Severity, f.Severity)
		default:
			findings = append(findings, f)
			findings = append(findings, s.symptomsOf(end, &f)...)
		}
	}
	return append(findings, s.lossesWithoutThreads(all)...)
}

func rankOf(r *resource, severity Severity) float64 {
	const first = 1e9
	if hasHolders(r.kind) && r.kind != atWorkers && severity > Note {
		return first + r.harm()
	}
	return r.harm()
}

func sameLine(a, b *Finding) bool {
	return a.Focus.Site.Name != "" && atOneLine(a.Focus.Site, b.Focus.Site)
}

// endsInDeadlock leaves a resource to the rule deadlock.
func (s *window) endsInDeadlock(r *resource) bool {
	deadlocked := func(t *sighting) bool { return t.Deadlocked }
	return r.kind == profile.AtLock && len(r.seen.where(deadlocked))+len(r.holders.where(deadlocked)) > 0
}

func (s *window) symptomsOf(end *resource, cause *Finding) (symptoms []Finding) {
	for _, r := range end.upstream {
		if f := s.describeWait(r, Note); cause.Severity > Note {
			f.follows(cause)
			symptoms = append(symptoms, f)
		}
	}
	return symptoms
}

func (s *window) describeWait(r *resource, severity Severity) Finding {
	waiters, entry := r.waiters(), s.entryOf(r)
	f := Finding{
		Rule: "pool-exhausted", Severity: severity, harm: r.harm(), Began: s.beginningOf(waiters),
		Focus: Focus{View: ThreadsView, Site: entry.Call, Threads: append(r.holders.latest().tids(), waiters.latest().tids()...)},
	}
	if when := waiters.when(); when != 0 {
		f.until = int(s.readings[len(s.readings)-1-bits.TrailingZeros64(when)])
	}
	switch r.kind {
	case profile.AtLock:
		f.Rule = "lock-contention"
		s.describeLock(&f, r)
	case profile.AtPool:
		s.describePool(&f, r)
	case profile.AtFuture:
		s.describeFuture(&f, r)
	case atWorkers:
		f.Title, f.Began = s.backlogTrouble(r)
		f.harm = r.holders.mean()
		s.describeWorkers(&f, r, r.place.Name)
		return f
	default:
		f.Rule = "io-wait"
		s.describeCall(&f, r, entry)
	}
	if hasHolders(r.kind) && entry.Call != f.Focus.Site {
		f.say("The %ss that wait are%s.", waiters.noun(), in(entry.Call))
	}
	if s.dumped() && waiters.soFar() != "" {
		f.Basis = Inferred
		f.say("That time is from the first dump that has the wait to the last.")
	}
	s.sayRequests(&f, r)
	if s.blocksEventLoop(r) {
		f.say("They are event loops, so all their connections wait too.")
		f.Advice = "Move that call off the event loop, to a pool of workers, or use a client that does not block."
		if !hasHolders(r.kind) || r.kind == profile.AtFuture {
			f.Focus.Site = entry.Call
		}
	}
	if !r.isHung() && r.kind == profile.AtLock {
		s.excuseWarmUp(&f)
	}
	return f
}

var callAdvice = map[profile.TimeKind]string{
	profile.AtSocket:   "Find out why the other side is slow, and give the call a timeout.",
	profile.AtDatabase: "Look at that statement's plan and at the locks that it waits for, and give it a timeout.",
	profile.AtFile:     "Look at the disk or at the other end of the pipe, and keep this wait out of the path of requests.",
	profile.AtProcess:  "Give waitFor a timeout, and keep the child process out of the path of requests.",
	profile.Asleep:     "Do not sleep while a client waits: fail fast, or retry from a scheduler.",
	profile.InNative:   "Find out what the native call waits for, and give it a timeout.",
}

// describeCall words a wait that leads out of the JVM.
func (s *window) describeCall(f *Finding, r *resource, site culprit) {
	waiters := r.waiters()
	what := "on a " + string(r.kind)
	peer, peerOfLine := waiters.peer(), s.atEntry(r, waiters).peer()
	differ := peerOfLine != "" && peerOfLine != peer
	if differ {
		peer = ""
	}
	switch {
	case r.kind == profile.Asleep:
		what = "in Thread.sleep"
	case r.kind == profile.InNative:
		what = "in native code"
	case r.kind == profile.AtProcess && peer != "":
		what = "on " + peer
	case peer != "":
		what = fmt.Sprint("on ", r.kind, " ", peer)
	}
	f.Title, f.Advice = s.who(waiters, "waits", "wait")+" "+what+waiters.soFar(), callAdvice[r.kind]
	if callee := s.callee(site); callee != "" {
		f.say("The wait is in %s, which calls %s.", site, short(callee))
	} else {
		f.say("The wait is in %s.", site)
	}
	if differ {
		f.say("That line waits on %s.", peerOfLine)
	}
	s.sayCaller(f, site)
	takes, _ := r.slowness()
	aged := r.seen.where(func(t *sighting) bool { return t.work().For > 0 })
	if _, timed := s.lossAt(r); !timed && len(aged) > 0 && s.clients(r) > 0 && !r.isHung() {
		f.say("The requests that wait there take about %s.", roughly(takes))
	}
	switch {
	case r.kind == profile.AtProcess && waiters[0].work().ChildWrites:
		f.say("The child cannot end, because nobody reads its output.")
		f.Advice = "Read the child's output and error streams before waitFor, or redirect them."
	case r.isManyShortCalls() && !s.dumped():
		f.say("Each call is short, so a request makes many, one after another.")
		f.Advice = fetchAtOnce
	}
	s.explain(f, site.stacks)
	if r.kind == profile.AtDatabase && !r.isBrief() {
		s.blameTransaction(f, r)
	}
}

// blameTransaction looks for the holder of a row lock among the JVM's own threads. The database alone knows for sure.
func (s *window) blameTransaction(f *Finding, r *resource) {
	when := r.seen.when()
	open := s.sightingsOf(func(t *sighting) bool { return t.work().Transaction && t.when&when != 0 })
	held := s.blameWait(open.samples())
	if !held.found() || 2*bits.OnesCount64(open.when()) < bits.OnesCount64(when) {
		return
	}
	f.Focus.Site, f.Basis = held.Call, Inferred
	f.say("Meanwhile a transaction stays open in %s%s, and may hold the rows.", held, s.doing(open))
	f.Advice = "Commit before that call, or make the call before the transaction begins."
	s.blameHoldingCaller(f, open, held)
}

// roughly formats an estimate.
func roughly(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(50*time.Millisecond).Milliseconds())
	}
	return span(d)
}

// holdsUpWork reports whether the wait-for graph has found harm.
func (s *window) holdsUpWork() bool {
	return len(s.readings) > 0 && slices.ContainsFunc(s.waitFindings(), func(f Finding) bool { return f.Severity > Note })
}
