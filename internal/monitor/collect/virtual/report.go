package virtual

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
)

const maxMembers = 100

// addRows writes the reading into the report, and returns the stacks that it has appended.
func (r *reading) addRows() []*stacks.Stack {
	rows := r.group()
	infos := make([]profile.ThreadInfo, len(rows), len(rows)+len(r.report.Threads))
	if r.detail == Listed {
		for i, w := range rows {
			w.tid, w.count = i-len(rows), 1
		}
	} else {
		r.memory.number(rows)
	}
	summary := &profile.VirtualSummary{
		Read: len(r.threads), Missed: whole(r.coverage.Missed), Untracked: r.coverage.Untracked, Carriers: r.reader.Carriers(),
		Sampled: r.coverage.Sampled,
	}
	summary.Total = summary.Missed + summary.Untracked
	appended := appender{report: r.report, indexes: map[uint64]int{}}
	for i, w := range rows {
		infos[i], summary.Total = r.describeRow(w), summary.Total+w.count
		infos[i].Stack = appended.index(w.trace)
		r.takeOverFromCarriers(w, &infos[i], &appended)
		r.graph.Place(w.tid, w.waiter(), w.alone != 0)
		r.graph.SetFrames(w.tid, r.framesOf(w.threads[rand.N(len(w.threads))]))
	}
	if r.detail != Listed {
		r.memory.remember(r, rows, infos)
	}
	slices.SortFunc(infos, func(a, b profile.ThreadInfo) int { return cmp.Compare(a.TID, b.TID) })
	r.report.Threads, r.report.Virtual = append(infos, r.report.Threads...), summary
	return appended.stacks
}

// appender adds each trace to a report once.
type appender struct {
	report  *profile.ThreadReport
	indexes map[uint64]int
	stacks  []*stacks.Stack
}

func (a *appender) index(t *trace) int {
	if t != nil && a.indexes[t.key] == 0 {
		a.report.Stacks, a.stacks = append(a.report.Stacks, t.Calls), append(a.stacks, t.Stack)
		a.indexes[t.key] = len(a.report.Stacks)
	}
	return a.indexes[t.id()]
}

func (r *reading) describeRow(w *row) profile.ThreadInfo {
	const priority = 5 // of every virtual thread
	first := w.threads[0]
	info := profile.ThreadInfo{
		Thread:      profile.Thread{Name: w.name, TID: w.tid, Virtual: true},
		VirtualInfo: profile.VirtualInfo{Count: w.count, Pinned: w.pinned},
		Role:        profile.AppThread, State: w.state, OSState: "sleeping", Sampled: first.sampled,
		Java:  &profile.JavaThread{Group: w.executor, Daemon: true, Priority: priority, State: w.status.String(), Detail: w.status.Detail()},
		Stall: profile.Stall{On: w.on, Peer: w.peer},
	}
	if w.state <= profile.Queued {
		info.OSState = "running"
	}
	if r.detail == Listed {
		info.Java.ID, info.Stall = first.ID, first.stall.At(r.began)
		return info
	}
	if w.count == 1 {
		info.Java.ID, info.Name = first.ID, profile.VirtualThread{ID: first.ID, Name: first.name}.Label()
		if first.name == "" && w.alone == 0 {
			info.Name = w.name
		}
	}
	for _, t := range w.threads[:min(len(w.threads), maxMembers)] {
		info.Members = append(info.Members, profile.VirtualThread{ID: t.ID, Name: t.name})
	}
	return info
}

// takeOverFromCarriers leaves a resting carrier only its own frames, as jstack does, so that one wait counts once.
func (r *reading) takeOverFromCarriers(w *row, info *profile.ThreadInfo, appended *appender) {
	for _, t := range w.threads {
		carrier := t.carrier
		if carrier == nil || t.trace == nil || t.sampled || w.state <= profile.Queued {
			continue
		}
		if carrier.Stall.On.HoldsUp() && carrier.Stall.For >= info.Stall.For && (w.on.HoldsUp() || w.on == "") {
			info.Stall = carrier.Stall
			info.Stall.Peer = cmp.Or(carrier.Stall.Peer, w.peer)
		} else if w.on == profile.OnFile && carrier.Stall.On == profile.OnNothing {
			info.Stall = carrier.Stall // its descriptor has shown that it only listens
		}
		if _, own := splitAtCarrier(r.report.StackOf(carrier)); len(own) < len(r.report.StackOf(carrier)) {
			carrier.Stack = appended.index(r.traces.of(own))
		}
		r.graph.Vacate(carrier.TID)
		carrier.Stall = profile.Stall{On: profile.OnNothing}
	}
}

// waiter stands for the row in the graph.
func (w *row) waiter() waiting.Waiter {
	waiter := w.threads[0].waiter()
	if w.wait == "" {
		waiter.Wait = hotspot.Wait{}
	} else if len(w.threads) > 1 {
		waiter.Wait.Object = 0 // unless they share a lock, each has its own
	}
	return waiter
}

// framesOf reads a thread again when it is called.
func (r *reading) framesOf(t *thread) work.Frames {
	if t.carrier != nil {
		return r.graph.FramesOf(t.carrier.TID)
	}
	return func() (pointers []hotspot.Pointer, asleep bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.reader.Find([]hotspot.VirtualRef{t.VirtualRef}, 0, func(seen *hotspot.VirtualThread) bool {
			if now := r.describe(seen); now != nil && now.trace.id() == t.trace.id() {
				pointers, asleep = r.walker.PointersOfUnmounted(seen)
			}
			return true
		})
		return pointers, asleep
	}
}
