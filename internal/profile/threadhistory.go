package profile

import (
	"math"
	"slices"
	"unsafe"
)

// ThreadHistory holds the earlier reports on threads. A thread takes room only when it changes, so a large
// idle pool costs no more in an hour than in a second.
type ThreadHistory struct {
	Readings []int32 // the seconds for which every thread is known, oldest first
	Facts    []ThreadFacts
	Stays    []Stay
	Open     []Stay // those of the latest reading, by OS id
}

// ThreadFacts are the parts of a ThreadInfo that many threads have alike.
type ThreadFacts struct {
	Role       Role       `json:"role"`
	State      State      `json:"state"`
	Recent     StateStrip `json:"recent"` // only its newest state
	OSState    string     `json:"os_state"`
	Java       JavaThread `json:"java,omitzero"` // without id and address
	Stale      bool       `json:"stale,omitempty"`
	Sampled    bool       `json:"sampled,omitempty"`
	Wait       WaitKind   `json:"wait,omitempty"`
	LockClass  string     `json:"lock_class,omitempty"`
	NoOwner    string     `json:"no_owner,omitempty"`
	Deadlocked bool       `json:"deadlocked,omitempty"`
	Stall      KeptStall  `json:"stall,omitzero"`
	Count      int        `json:"count,omitempty"`
	Pinned     string     `json:"pinned_by,omitempty"`
}

// Stay is a run of readings in which a thread was the same.
type Stay struct {
	From, Until int32 // seconds; Until is the first in which it was different
	Thread      ThreadID
	Stack       StackID
	Facts       uint32
	Owner       int32 // OS id
	Lock        int64 // address
	JavaID      int64
	// The rates are as coarse as they are shown, so that a thread which wakes for a moment stays the same.
	User, System, RunQueue int16 // in tenths of a percent
	AllocatedKiB           uint32
}

const (
	stillOpen = math.MaxInt32

	stayBytes    = int64(unsafe.Sizeof(Stay{})) * 5 / 4
	readingBytes = 5
	factsBytes   = int64(unsafe.Sizeof(ThreadFacts{})) * 4
)

func (f *ThreadFacts) size() int64 {
	return factsBytes + int64(len(f.Java.Group)+len(f.Java.Carries)+len(f.LockClass)+len(f.NoOwner)+len(f.Stall.Peer))
}

// AddThreads keeps a report that was read at the given second, unless that second has one already. stacks are
// the ids of report.Stacks.
func (r *Recorder) AddThreads(second int, report *ThreadReport, stacks []StackID) {
	// However small the budget, the readings that a verdict looks back on must fit.
	const leastPerThread = 2 << 10
	r.budget = max(r.budget, min(int64(len(report.Threads))*leastPerThread, DefaultBudget))
	h, now := &r.ThreadHistory, int32(second)
	if len(h.Readings) > 0 && now <= h.Readings[len(h.Readings)-1] || !r.hasRoomFor(report) {
		return
	}
	deadlocked := slices.Concat(report.Deadlocks...)
	before, open := h.Open, make([]Stay, len(report.Threads))
	end := func(stay Stay) {
		stay.Until = now
		h.Stays = append(h.Stays, stay)
	}
	for i := range report.Threads {
		info := &report.Threads[i]
		for ; len(before) > 0 && r.Threads[before[0].Thread].TID < info.TID; before = before[1:] {
			end(before[0])
		}
		stay, facts := describeStay(report, info, stacks)
		facts.Deadlocked, facts.Stall = slices.Contains(deadlocked, info.TID), info.Stall.keptAt(now)
		// Most threads are as they were, and need no lookup.
		if len(before) > 0 && r.Threads[before[0].Thread] == info.Thread && h.Facts[before[0].Facts] == facts {
			stay.From, stay.Thread, stay.Facts = before[0].From, before[0].Thread, before[0].Facts
		} else {
			stay.Thread, stay.Facts = r.Thread(info.Thread), intern(r.factIDs, &h.Facts, facts)
		}
		if len(before) > 0 && stay == before[0] {
			before = before[1:]
		} else {
			stay.From = now
		}
		open[i] = stay
	}
	for _, stay := range before {
		end(stay)
	}
	h.Readings, h.Open = append(h.Readings, now), open
}

// hasRoomFor is false for a report so large that it would fill the history again each second.
func (r *Recorder) hasRoomFor(report *ThreadReport) bool {
	var bytes int64
	for i := range report.Threads {
		bytes += stayBytes + report.Threads[i].size()
	}
	return bytes <= r.roomForThreads()
}

func (r *Recorder) roomForThreads() int64 { return r.budget / 4 }

func describeStay(report *ThreadReport, info *ThreadInfo, stacks []StackID) (Stay, ThreadFacts) {
	tenths := func(percent float64) int16 { return int16(min(percent*10+0.5, math.MaxInt16)) }
	stay := Stay{
		Until: stillOpen, User: tenths(info.User), System: tenths(info.System), RunQueue: tenths(info.RunQueue),
		AllocatedKiB: uint32(min(info.Allocation>>10, math.MaxUint32)),
	}
	facts := ThreadFacts{
		Role: info.Role, State: info.State, Recent: info.Recent & newestState, OSState: info.OSState,
		Stale: info.Stale, Sampled: info.Sampled, Count: info.Count, Pinned: info.Pinned,
	}
	if info.Stack > 0 {
		stay.Stack = stacks[info.Stack-1]
	}
	if info.Java != nil {
		stay.JavaID, facts.Java = info.Java.ID, *info.Java
		facts.Java.ID, facts.Java.Address = 0, 0
	}
	if lock := report.LockOf(info); lock != nil {
		stay.Lock, stay.Owner = int64(lock.Address), int32(lock.Owner)
		facts.Wait, facts.LockClass, facts.NoOwner = lock.Kind, lock.Class, lock.NoOwner
	}
	return stay, facts
}

// AllStays yields the stays that have ended, and then the open ones.
func (h *ThreadHistory) AllStays(yield func(*Stay) bool) {
	for _, stays := range [][]Stay{h.Stays, h.Open} {
		for i := range stays {
			if !yield(&stays[i]) {
				return
			}
		}
	}
}

func (h *ThreadHistory) size() int64 {
	bytes := h.listsSize()
	for i := range h.Facts {
		bytes += h.Facts[i].size()
	}
	return bytes
}

func (h *ThreadHistory) listsSize() int64 {
	return int64(len(h.Stays)+len(h.Open))*stayBytes + int64(len(h.Readings))*readingBytes
}

// thinThreads drops whole readings until the rest fit, so that what is left shows every thread as it was.
func (r *Recorder) thinThreads() {
	for density := fineSeconds; ; density /= 2 {
		r.ThreadHistory.spaceOut(int32(r.second), int32(density))
		used := r.newUsage()
		if used.addThreads(); used.bytes <= r.roomForThreads() {
			return
		}
	}
}

// spaceOut keeps readings at least their age over density apart, and with a density of 0 none. It changes no
// list, since published recordings share them.
func (h *ThreadHistory) spaceOut(now, density int32) {
	if density == 0 {
		h.Readings, h.Stays, h.Open = nil, nil, nil
		return
	}
	var readings []int32
	for _, second := range slices.Backward(h.Readings) {
		if len(readings) == 0 || readings[len(readings)-1]-second >= (now-second)/density {
			readings = append(readings, second)
		}
	}
	slices.Reverse(readings)
	h.Readings = readings
	h.Stays = slices.DeleteFunc(slices.Clone(h.Stays), func(stay Stay) bool { return len(h.readingsOf(&stay, 0)) == 0 })
}

// readingsOf returns the readings that a stay holds for, from a second on.
func (h *ThreadHistory) readingsOf(stay *Stay, from int32) []int32 {
	first, _ := slices.BinarySearch(h.Readings, max(stay.From, from))
	count, _ := slices.BinarySearch(h.Readings[first:], stay.Until)
	return h.Readings[first : first+count]
}
