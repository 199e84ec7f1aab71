package threads

import (
	"maps"
	"strings"
	"time"

	"jtop/internal/profile"
)

// clientWords are how libraries that call over the network name their classes.
var clientWords = []string{"http", "grpc", "client", "lettuce", "reactor."}

// unanswered are the JVM's connections that await an answer, counted by peer.
type unanswered struct {
	peers    map[string]int
	nextRead time.Time
}

// findRelayedPeers serves threads that have handed a call to another thread, and wait for its result, as those of
// java.net.http do. Nothing leads from such a thread to its socket. But if one peer owes nearly all the answers that
// no thread reads for itself, it is that one.
func (c *Collector) findRelayedPeers(report *profile.ThreadReport, application *profile.Application) {
	const rest, nearlyAll = 200, 0.8
	var waiters []*profile.ThreadInfo
	direct, relays := map[string]int{}, map[int]bool{}
	for i := range report.Threads {
		switch t := &report.Threads[i]; {
		case t.Stall.Peer != "":
			direct[t.Stall.Peer] += t.Size()
		case t.Stall.On != profile.OnFuture && t.Stall.On != profile.OnSocket || t.State == profile.Idle:
		default:
			if _, known := relays[t.Stack]; !known {
				relays[t.Stack] = relaysCall(report.StackOf(t), application)
			}
			if relays[t.Stack] {
				waiters = append(waiters, t)
			}
		}
	}
	if len(waiters) == 0 {
		return
	}
	if began := time.Now(); began.After(c.unanswered.nextRead) {
		c.unanswered.peers = c.endpoints.Unanswered(profile.SlowWait)
		c.unanswered.nextRead = began.Add(min(rest*time.Since(began), 10*time.Second))
	}
	owed, all := maps.Clone(c.unanswered.peers), 0
	for peer := range owed {
		owed[peer] = max(owed[peer]-direct[peer], 0)
		all += owed[peer]
	}
	for peer, answers := range owed {
		if answers > 0 && float64(answers) >= nearlyAll*float64(all) {
			for _, t := range waiters {
				t.Stall.On, t.Stall.Peer = profile.OnSocket, peer
			}
		}
	}
}

// relaysCall reports whether a network client is what waits, and not with a socket of its own.
func relaysCall(stack []profile.Call, application *profile.Application) bool {
	for _, call := range stack {
		if application.Owns(call.Method) || strings.HasPrefix(call.Name, "sun.nio.ch.") {
			break
		}
		name := strings.ToLower(call.Name)
		for _, word := range clientWords {
			if strings.Contains(name, word) {
				return true
			}
		}
	}
	return false
}
