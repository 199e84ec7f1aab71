package query

import (
	"cmp"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// LockSite is a place where threads have waited for locks of one class.
type LockSite struct {
	Class  string
	Call   profile.Call // zero if the stack is unknown
	Weight int64
}

// LockSites sums the event Lock over the query's seconds and threads, the longest wait first.
func LockSites(r *profile.Recording, query profile.Query) (sites []LockSite, total int64) {
	query.Event = profile.Lock
	byStack := map[profile.StackID]int64{}
	for _, row := range r.Rows(query) {
		byStack[row.Stack] += row.Weight
		total += row.Weight
	}
	bySite := map[LockSite]int64{}
	for stack, weight := range byStack {
		var site LockSite
		calls := r.Calls(r.AppendFrames(nil, stack))
		if len(calls) > 0 && calls[0].Origin == profile.Class {
			site.Class = calls[0].Name
		}
		site.Call, _ = r.Application.Where(calls)
		site.Call.Tier = profile.NoTier
		bySite[site] += weight
	}
	for site, weight := range bySite {
		site.Weight = weight
		sites = append(sites, site)
	}
	slices.SortFunc(sites, func(a, b LockSite) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), strings.Compare(a.Call.Name, b.Call.Name), strings.Compare(a.Class, b.Class))
	})
	return sites, total
}
