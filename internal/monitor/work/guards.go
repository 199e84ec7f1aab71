package work

import (
	"slices"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// Guards looks up where a method has synchronized, a finally block or try-with-resources.
type Guards func(profile.Method) (guards []hotspot.Guard, known bool)

// readGuards tells from the methods' exception tables which frame holds something, and which will fail to give it back.
func (r *Reader) readGuards(workers []*worker, report *profile.ThreadReport, application *profile.Application) {
	locks, unguarded := report.HeldLocks(), map[int]bool{}
	for _, w := range workers {
		hasLock := len(locks[w.TID]) > 0 || w.Pinned == profile.PinnedInMonitor
		hasLease := (w.Work.Holds != "" || w.Work.Transaction) && !waits.InTransaction(w.stack, application)
		if (hasLock || hasLease) && !w.Sampled {
			w.Work.HeldIn = r.holdingCaller(w.stack, application, hasLock)
		}
		if lock := report.LockOf(w.ThreadInfo); w.Stall.On != profile.OnPool && (lock == nil || lock.Kind != profile.LockAcquire) {
			continue
		}
		if _, seen := unguarded[w.Stack]; !seen {
			site, _ := application.Site(w.stack)
			guards, known := r.guards(site.Method)
			unguarded[w.Stack] = application.Owns(site.Method) && known && len(guards) == 0
		}
		w.Work.Unguarded = unguarded[w.Stack]
	}
}

// holdingCaller names the innermost of the application's methods that is at a guarded line, unless that is the site.
// Far from the site, a finally block is more likely to be of something else.
func (r *Reader) holdingCaller(stack []profile.Call, application *profile.Application, ofLock bool) string {
	const near = 4
	own := slices.DeleteFunc(slices.Clone(stack), func(call profile.Call) bool { return !application.Owns(call.Method) })
	holding := slices.IndexFunc(own[:min(len(own), near)], func(call profile.Call) bool {
		guards, _ := r.guards(call.Method)
		return slices.ContainsFunc(guards, func(g hotspot.Guard) bool {
			return g.From <= call.Line && call.Line <= g.To && (!ofLock || !g.Resource)
		})
	})
	if holding <= 0 {
		return ""
	}
	return own[holding].Name
}
