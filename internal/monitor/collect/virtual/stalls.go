package virtual

import (
	"maps"
	"slices"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

const (
	maxDescriptors = 2048
	// fewSockets is the number of threads at sockets up to which each is read, whatever the sample.
	fewSockets = 256
	// A grouped report looks into so many sockets for each stack, and tells so many peers apart.
	socketsPerTrace, maxPeers = 64, 8
	maxSockets                = 20_000
)

// findStalls says what each thread waits for.
func (r *reading) findStalls() {
	r.findThreadsAtSockets()
	type situation struct {
		trace uint64
		state profile.State
	}
	application, found, atSockets := r.env.Store.Reports().Application, map[situation]profile.WaitReason{}, map[uint64][]*thread{}
	for _, t := range r.threads {
		if t.trace == nil || t.sampled {
			continue
		}
		key := situation{t.trace.key, t.state()}
		on, known := found[key]
		if !known {
			on = waits.ReasonOf(application, t.trace.Calls, key.state, true)
			found[key] = on
		}
		t.stall.On = on
		if on == profile.OnSocket && t.trace.polls {
			atSockets[key.trace] = append(atSockets[key.trace], t)
		}
	}
	perTrace, left := socketsPerTrace, fewSockets
	if r.detail == Listed {
		perTrace, left = maxSockets, maxSockets
	}
	for _, threads := range slices.SortedFunc(maps.Values(atSockets), func(a, b []*thread) int { return len(a) - len(b) }) {
		left -= r.lookIntoSockets(threads, min(perTrace, max(left, maxPeers)))
	}
}

// findThreadsAtSockets reads their descriptors and, if they are few, the threads that the sample has passed over.
func (r *reading) findThreadsAtSockets() {
	expected := slices.ContainsFunc(r.threads, func(t *thread) bool { return t.trace != nil && t.trace.polls })
	if !expected && !r.coverage.Sampled {
		return
	}
	limit := 0
	if r.detail == Grouped {
		limit = maxDescriptors
	}
	r.descriptors = r.reader.Descriptors(expected, limit, briefPatience)
	if r.coverage.Sampled && len(r.descriptors) <= fewSockets {
		var refs []hotspot.VirtualRef
		for id := range r.descriptors {
			refs = append(refs, hotspot.VirtualRef{ID: id})
		}
		r.find(refs)
	}
}

// lookIntoSockets serves threads with one stack, and returns the number of sockets that it has looked into. The other
// threads are taken to be like most of those.
func (r *reading) lookIntoSockets(threads []*thread, limit int) (looked int) {
	listens := waits.Listens(threads[0].trace.Calls)
	var unknown []*thread
	var idle int
	peers := map[string]bool{}
	for _, t := range threads {
		fd, known := r.descriptors[t.ID]
		if !known || looked == limit || r.env.Process == nil {
			unknown = append(unknown, t)
			continue
		}
		looked++
		t.stall.SeeDescriptor(fd, r.endpoints.Of(fd), t.trace.Calls, true, r.began)
		switch {
		case t.stall.Listens:
			idle++
		case t.stall.Timed:
			peers[t.stall.Peer] = true
		default:
			unknown = append(unknown, t)
		}
	}
	for _, t := range unknown {
		if listens && 2*idle >= looked {
			t.stall.Listens = true
		} else if len(peers) == 1 && r.detail != Listed {
			t.stall.Peer = slices.Collect(maps.Keys(peers))[0]
		}
	}
	if len(peers) > maxPeers && r.detail != Listed {
		for _, t := range threads {
			t.stall.Peer = ""
		}
	}
	return looked
}
