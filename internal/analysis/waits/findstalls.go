package waits

import (
	"jtop/internal/known"
	"jtop/internal/profile"
)

// FindStalls says of each application thread that is off the CPU what it waits for, unless that is known.
func FindStalls(r *profile.ThreadReport, application *profile.Application) {
	type situation struct {
		stack  int
		state  profile.State
		worker bool
	}
	found := map[situation]profile.WaitReason{}
	for i := range r.Threads {
		t := &r.Threads[i]
		if t.Stall.On != "" || t.Role != profile.AppThread || t.Sampled {
			continue
		}
		key := situation{t.Stack, t.State, t.IsWorker()}
		on, known := found[key]
		if !known {
			on = ReasonOf(application, r.StackOf(t), key.state, key.worker)
			found[key] = on
		}
		t.Stall.On = on
	}
	for i := range r.Threads {
		if t := &r.Threads[i]; t.Stall.On == profile.OnLock && awaitsItsTurnToIdle(r, t, application) {
			t.Stall = profile.Stall{On: profile.OnNothing}
		}
	}
}

// awaitsItsTurnToIdle recognises threads that wait for work one at a time, as in synchronized (s) { s.accept(); }.
func awaitsItsTurnToIdle(r *profile.ThreadReport, t *profile.ThreadInfo, application *profile.Application) bool {
	owner := r.OwnerOf(t)
	if owner == nil || owner.Stall.On != profile.OnNothing {
		return false
	}
	// Nearly all waits of coroutines count as idle, but only a channel brings work.
	if stack := r.StackOf(owner); owner.IsCoroutine() && len(stack) > 0 && stack[0].Name != known.InChannel {
		return false
	}
	mine, _ := application.Where(r.StackOf(t))
	theirs, _ := application.Where(r.StackOf(owner))
	return mine.Method == theirs.Method && len(r.StackOf(t)) < RequestDepth
}
