package verdict

import (
	"fmt"
	"slices"
	"time"

	"jtop/internal/analysis/requests"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// loss is the part in which an endpoint's slow requests spend most.
type loss struct {
	*requests.Endpoint
	part *requests.Part
}

// findLosses lists the endpoints, the slowest first, whose slow requests go mostly to one wait.
func (s *window) findLosses() (losses []loss) {
	endpoints := requests.Endpoints(s.Recording, requests.Selection{From: s.from, To: s.to})
	for i := range endpoints {
		e := &endpoints[i]
		for j := range e.Parts {
			// Many calls also cost CPU time between them.
			l := loss{e, &e.Parts[j]}
			isMain := j == 0 && l.part.Spent >= e.SlowMean/3 || l.isManyCalls() && l.part.Spent >= e.SlowMean/10
			if isMain && !e.Task && e.Name != profile.Unnamed {
				losses = append(losses, l)
			}
		}
	}
	return losses
}

func (l loss) isManyCalls() bool {
	const many = 20
	return l.part.Calls >= many && l.SlowMean >= profile.SlowWait || l.part.Calls >= 10*many
}

// hurts holds for what the threads alone do not show: a tail, many quick calls, and calls that keep no thread. A wait
// for news is none of these, however long it takes.
func (l loss) hurts() bool {
	kinds := []profile.TimeKind{profile.AtDatabase, profile.AtSocket, profile.AtLock, profile.AtFile, profile.Asleep, profile.AtProcess}
	if !slices.Contains(kinds, l.part.Kind) || l.SlowCount < 2 {
		return false
	}
	return l.isManyCalls() || (l.HasTail || l.Async) && l.part.Spent >= slowRequest
}

// lossAt returns the worst loss among the requests that wait for a resource.
func (s *window) lossAt(r *resource) (worst loss, found bool) {
	for _, l := range s.losses() {
		if s.isWaitFor(l.part, r) && (!found || l.hurts() && !worst.hurts()) {
			worst, found = l, true
		}
	}
	return worst, found
}

// isWaitFor reports whether a part of some requests is the wait that a finding on a resource speaks of.
func (s *window) isWaitFor(part *requests.Part, r *resource) bool {
	switch {
	case part.Kind != r.kind:
		return false
	case hasHolders(r.kind):
		return slices.ContainsFunc(r.waiters(), func(t *sighting) bool { return s.siteOf(t).Method == part.Call.Method })
	case r.place.Method != part.Call.Method || !atOneLine(s.entryOf(r).Call, part.Call):
		return false
	}
	// One line of a helper can run any statement. A few readings of brief calls do not tell which.
	statement := s.statementAt(r)
	return statement == part.Statement || statement == "" || part.Statement == "" || !r.isHung() && r.seen.mean() < twoThreads
}

func (s *window) statementAt(r *resource) string {
	return s.atEntry(r, r.seen).commonest(func(t *sighting) string { return t.work().Statement })
}

// sentence says what the requests lose: "POST /reserve takes 510 ms in 2% of its requests, and 98% of that is ...".
func (l loss) sentence() string {
	what := l.part.Kind.Describe(l.part.Peer)
	switch {
	case l.isManyCalls() && l.part.Kind == profile.AtDatabase:
		what = fmt.Sprintf("%d queries, one after another", l.part.Calls)
	case l.isManyCalls():
		what = fmt.Sprintf("%d calls, one after another", l.part.Calls)
	case l.part.Kind == profile.Asleep:
		what = "sleep"
	case l.part.Peer != "":
		what = "waiting on " + what
	case l.part.Kind != profile.OnCPU:
		what = "waiting on a " + what
	}
	takes := fmt.Sprintf("%s takes %s", l.Name, text.Duration(l.SlowMean))
	if l.HasTail {
		takes += fmt.Sprintf(" in %s of %s requests", count(l.SlowCount), count(float64(l.Count)))
	}
	return fmt.Sprintf("%s, and %s of that is %s", takes, percent(min(float64(l.part.Spent)/float64(l.SlowMean), 1)), what)
}

// sayRequests names the endpoint and the statement of those who wait for a resource.
func (s *window) sayRequests(f *Finding, r *resource) {
	l, timed := s.lossAt(r)
	switch endpoint := s.atEntry(r, r.seen).commonest(func(t *sighting) string { return t.work().Endpoint }); {
	case timed && l.hurts() && !hasHolders(r.kind) && !r.isHung():
		f.say("%s.", f.Title)
		f.Title = l.sentence()
	case timed:
		f.say("%s.", l.sentence())
	case endpoint != "":
		f.say("Most are serving %s.", endpoint)
	}
	if timed && l.part.Statement != "" {
		l.sayStatement(f)
	} else if statement := s.statementAt(r); statement != "" {
		f.say("The requests wait for: %s", statement)
	}
	if timed && l.isManyCalls() {
		f.Advice = fetchAtOnce
	}
}

const fetchAtOnce = "Fetch the data in one call, with a join or a batch."

func (l loss) sayStatement(f *Finding) {
	if l.part.Calls > 1 {
		each := l.part.Spent / time.Duration(l.part.Calls)
		f.say("%d times a request, %s each, they wait for: %s", l.part.Calls, text.Duration(each), l.part.Statement)
	} else if l.part.Statement != "" {
		f.say("The requests wait for: %s", l.part.Statement)
	}
}

// lossesWithoutThreads reports what no resource of the graph accounts for.
func (s *window) lossesWithoutThreads(all []*resource) (findings []Finding) {
	for _, l := range s.losses() {
		inGraph := slices.ContainsFunc(all, func(r *resource) bool { return s.isWaitFor(l.part, r) })
		if inGraph || !l.hurts() || l.part.Kind == profile.AtLock {
			continue
		}
		f := Finding{
			Rule: "io-wait", Severity: Warning, Title: l.sentence(), Advice: callAdvice[l.part.Kind],
			Focus: Focus{View: RequestsView, Site: l.part.Call}, harm: l.SlowCount * l.part.Spent.Seconds() / s.seconds,
		}
		f.say("Its median is %s, and its longest %s.", text.Duration(l.P50), text.Duration(l.Max))
		l.sayStatement(&f)
		if l.Async {
			f.Basis = Inferred
			f.say("No thread waits for that call. It begins and ends with the request, and the line is where its handler ran.")
		}
		if l.isManyCalls() {
			f.Advice = fetchAtOnce
		}
		findings = append(findings, f)
	}
	return findings
}

// sayEndpoint names the endpoint whose requests compute at a site.
func (s *window) sayEndpoint(f *Finding, site profile.Call) {
	for _, l := range s.losses() {
		if l.part.Kind == profile.OnCPU && l.part.Call.Method == site.Method {
			f.say("%s.", l.sentence())
			return
		}
	}
}
