package waits

import (
	"slices"

	"jtop/internal/profile"
)

// Working returns a query's moments without the wall-clock time of threads that have nothing to do, and the share of
// that time. For another event, or where nothing works, it returns the recording as it is.
func Working(r *profile.Recording, query profile.Query) (working *profile.Recording, idleShare float64) {
	if query.Event != profile.Wall {
		return r, 0
	}
	isIdle := idleTest(r)
	var idle, all int64
	for _, row := range r.Rows(query) {
		all += row.Weight
		if isIdle(*row) {
			idle += row.Weight
		}
	}
	if idle == 0 || idle == all {
		return r, 0
	}
	working = new(*r)
	working.Moments = slices.Clone(r.Between(query.From, query.To))
	for i := range working.Moments {
		working.Moments[i].Rows = slices.DeleteFunc(slices.Clone(working.Moments[i].Rows), isIdle)
	}
	return working, float64(idle) / float64(all)
}

func idleTest(r *profile.Recording) func(profile.Row) bool {
	type situation struct {
		stack  profile.StackID
		state  profile.State
		worker bool
	}
	found, workers := map[situation]bool{}, make([]bool, len(r.Threads))
	for i, thread := range r.Threads {
		workers[i] = thread.IsWorker()
	}
	return func(row profile.Row) bool {
		if row.Event != profile.Wall || row.State <= profile.Queued {
			return false
		}
		key := situation{row.Stack, row.State, workers[row.Thread]}
		idle, known := found[key]
		if !known {
			stack := r.Calls(r.AppendFrames(nil, row.Stack))
			inJava := slices.ContainsFunc(stack, func(call profile.Call) bool { return profile.IsJava(call.Method) })
			idle = !inJava || ReasonOf(r.Application, stack, key.state, key.worker) == profile.OnNothing
			found[key] = idle
		}
		return idle
	}
}
