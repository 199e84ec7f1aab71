package verdict

import (
	"fmt"
	"math"
	"slices"

	"jtop/internal/profile"
)

// Group says where the time of one executor, server pool or event loop goes.
type Group struct {
	Name    string  `json:"group"`
	Threads int     `json:"threads"`
	Busy    float64 `json:"busy"`   // threads, on average
	Queued  int     `json:"queued"` // tasks, at the end
	Parts   []Part  `json:"parts"`  // the largest first
}

// Part is time of one kind at one site.
type Part struct {
	Kind  profile.TimeKind `json:"kind"`
	Site  string           `json:"site"`
	Share float64          `json:"share"` // of the group's busy time, from 0 to 1
	Peer  string           `json:"peer"`
	Call  profile.Call     `json:"-"`
}

// Load says how busy the group is: "18 of 200 busy, 41 tasks queued".
func (g Group) Load() string {
	digits := 0
	if g.Busy < 0.095 {
		digits = 2
	} else if g.Busy < 9.5 {
		digits = 1
	}
	load := fmt.Sprintf("%.*f of %d busy", digits, g.Busy, g.Threads)
	if g.Queued > 0 {
		load += fmt.Sprintf(", %d %s queued", g.Queued, agree(g.Queued, "task", "tasks"))
	}
	return load
}

// What names the part: "71% database 10.0.0.7:5432".
func (p Part) What() string {
	return fmt.Sprintf("%3.0f%% %s", 100*p.Share, p.Kind.Describe(p.Peer))
}

// Limits on the budget.
const (
	maxGroups   = 8
	maxListed   = 6
	leastBusy   = 0.005
	notableBusy = 0.03
	leastShare  = 0.02
)

// budget lists the groups that work, the busiest first.
func (s *window) budget() []Group {
	groups := []Group{}
	if !s.timed {
		return groups
	}
	members := map[string]float64{}
	for i := range s.seen {
		members[groupOf(&s.seen[i])] += s.seen[i].threads
	}
	for _, spent := range split(s.time, groupOf) {
		name, busy := groupOf(spent[0]), spent.mean()
		if busy >= leastBusy && (busy >= notableBusy || len(groups) == 0) && len(groups) < maxGroups {
			groups = append(groups, Group{
				Name: name, Threads: max(whole(members[name]), int(math.Ceil(busy-0.1))), Busy: math.Round(1000*busy) / 1000,
				Queued: s.queueOf(name).Length, Parts: s.partsOf(spent),
			})
		}
	}
	return groups
}

func (s *window) partsOf(spent sightings) (parts []Part) {
	type key struct {
		kind profile.TimeKind
		site profile.Call
	}
	rest := 1.0
	for _, alike := range split(spent, func(t *sighting) key {
		// Where a thread was when it lost its CPU says nothing of why.
		if kind := s.kindOf(t); kind == profile.InRunQueue || kind == profile.Paused {
			return key{kind: kind}
		}
		return key{s.kindOf(t), s.siteOf(t)}
	}) {
		part := Part{Kind: s.kindOf(alike[0]), Share: roundShare(alike.mean() / spent.mean()), Peer: alike.peer()}
		if part.Share < leastShare || len(parts) == maxListed {
			break
		}
		if part.Kind != profile.InRunQueue && part.Kind != profile.Paused {
			part.Call = s.siteOf(alike[0])
			part.Site = part.Call.Spelled()
		}
		parts, rest = append(parts, part), rest-part.Share
	}
	rest = roundShare(rest)
	if rest >= leastShare/4 {
		parts = append(parts, Part{Kind: profile.Elsewhere, Share: rest})
	}
	return slices.Clip(parts)
}

func roundShare(share float64) float64 { return math.Round(1000*share) / 1000 }
