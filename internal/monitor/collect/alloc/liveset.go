package alloc

import (
	"hash/maphash"
	"slices"

	"jtop/internal/monitor/store"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/jvmattach"
)

// The agent follows at most 65,536 objects. These limits hold should it claim more.
const (
	maxLiveObjects = 1 << 17
	maxLiveBytes   = 24 << 20 // of their stacks
)

var emptyLiveView = store.Topic{Rank: store.Remark, Name: "live"}

const noCollectionYet = "live objects show once they have survived a collection, and none has run yet"

// liveSet holds the sampled objects that have not died. It keeps no ids, as it outlives compactions.
type liveSet struct {
	objects map[uint64]liveObject // by serial
	sites   map[uint64]*liveSite  // by hash
	seed    maphash.Seed
	methods map[*jvmattach.Method]int // how many frames of the sites hold each
	bytes   int
	// collected is the serial of the youngest object that has died. All older ones have faced a collection.
	collected uint64
}

type liveObject struct {
	site  *liveSite
	share allocShare
}

type liveSite struct {
	allocSite
	thread  profile.Thread
	hash    uint64
	samples int
}

func newLiveSet() *liveSet {
	return &liveSet{
		objects: map[uint64]liveObject{}, sites: map[uint64]*liveSite{}, methods: map[*jvmattach.Method]int{},
		seed: maphash.MakeSeed(),
	}
}

// add reports whether there was room for the object, here and in the agent.
func (l *liveSet) add(serial uint64, where allocSite, thread profile.Thread, share allocShare) bool {
	if _, known := l.objects[serial]; known || serial == 0 || len(l.objects) >= maxLiveObjects {
		return false
	}
	hash := l.hash(where, thread)
	site := l.sites[hash]
	if site == nil {
		if l.bytes > maxLiveBytes {
			return false
		}
		where.stack = slices.Clone(where.stack)
		site = &liveSite{allocSite: where, thread: thread, hash: hash}
		l.sites[hash] = site
		l.account(where, +1)
	}
	site.samples++
	l.objects[serial] = liveObject{site: site, share: share}
	return true
}

// account adds a site's memory to the total, or with a sign of -1 takes it off.
func (l *liveSet) account(site allocSite, sign int) {
	const frameBytes = 16
	l.bytes += sign * (len(site.class) + frameBytes*len(site.stack))
	for _, frame := range site.stack {
		before := l.methods[frame.Method]
		l.methods[frame.Method] += sign
		if before+sign == 0 {
			delete(l.methods, frame.Method)
		}
		if frame.Method != nil && (before == 0 || before+sign == 0) {
			l.bytes += sign * frame.Method.Bytes()
		}
	}
}

func (l *liveSet) hash(site allocSite, thread profile.Thread) uint64 {
	var hash maphash.Hash
	hash.SetSeed(l.seed)
	hash.WriteString(site.class)
	maphash.WriteComparable(&hash, thread)
	for _, frame := range site.stack {
		maphash.WriteComparable(&hash, frame)
	}
	return hash.Sum64()
}

func (l *liveSet) bury(dead []uint64) {
	for _, serial := range dead {
		l.collected = max(l.collected, serial)
		object, known := l.objects[serial]
		if !known {
			continue
		}
		delete(l.objects, serial)
		object.site.samples--
		if object.site.samples == 0 {
			delete(l.sites, object.site.hash)
			l.account(object.site.allocSite, -1)
		}
	}
}

// publish adds the survivors to the open moment. Younger objects are left out, as most are garbage already.
func (l *liveSet) publish(r *history.Recorder, stackOf func(*history.Recorder, allocSite) profile.StackID) {
	totals := map[*liveSite]allocShare{}
	for serial, object := range l.objects {
		if serial < l.collected {
			totals[object.site] = totals[object.site].plus(object.share)
		}
	}
	for site, total := range totals {
		total.addTo(r, profile.Key{Stack: stackOf(r, site.allocSite), Thread: r.Thread(site.thread), Event: profile.Live})
	}
}
