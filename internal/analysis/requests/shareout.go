package requests

import (
	"math/bits"

	"jtop/internal/profile"
)

// Looks at requests are rationed. Whether one gets a look depends on its duration, and not on what the look would
// find. So those that got one are a fair sample of those that took as long.

// stratum is the requests that can stand in for each other.
type stratum struct {
	octave int
	peer   string
}

// role is what a bucket is to its stratum.
type role int

const (
	apart  role = iota
	seen        // it is of the sample
	unseen      // the sample stands in for it
)

// shareOutUnnamed keeps the count of requests. Tasks have no part in it.
func shareOutUnnamed(buckets []bucket) []bucket {
	return shareOut(buckets, func(b bucket) float64 { return b.weight }, func(b bucket) (role, string) {
		switch {
		case b.Endpoint == profile.Unnamed:
			return unseen, ""
		case b.Task:
			return apart, ""
		}
		return seen, ""
	})
}

// shareOutUnseen is for the requests of one endpoint whose longest wait no look met. It keeps the time of those waits.
func shareOutUnseen(buckets []bucket) []bucket {
	return shareOut(buckets, func(b bucket) float64 { return b.weight * float64(b.longestPart().Spent) }, func(b bucket) (role, string) {
		longest := b.longestPart()
		if longest.Calls == 0 { // only a look has told its peer
			longest.Peer = ""
		}
		switch {
		case longest.Stack != 0 && longest.Kind != profile.OnCPU:
			return seen, longest.Peer
		case longest.Kind == profile.Elsewhere || longest.Peer != "" && longest.Statement == "":
			return unseen, longest.Peer
		}
		return apart, ""
	})
}

func (b bucket) longestPart() (longest profile.RequestPart) {
	for _, part := range b.Parts {
		if part.Spent > longest.Spent {
			longest = part
		}
	}
	return longest
}

// shareOut moves the weight of the unseen to the seen, wherever those are enough.
func shareOut(buckets []bucket, amountOf func(bucket) float64, roleOf func(bucket) (role, string)) []bucket {
	const enoughSeen, mostScaled = 10, 20
	type sum struct{ weight, amount float64 }
	sums := map[stratum][unseen + 1]sum{}
	place := func(b bucket) (role, stratum) {
		role, peer := roleOf(b)
		return role, stratum{bits.Len64(uint64(b.Duration)), peer}
	}
	for _, b := range buckets {
		role, in := place(b)
		s := sums[in]
		s[role].weight += b.weight
		s[role].amount += amountOf(b)
		sums[in] = s
	}
	kept := buckets[:0]
	for _, b := range buckets {
		role, in := place(b)
		s := sums[in]
		if s[seen].amount > 0 && (s[seen].weight >= enoughSeen || s[unseen].weight <= mostScaled*s[seen].weight) {
			if role == unseen {
				continue
			}
			if role == seen {
				b.weight *= 1 + s[unseen].amount/s[seen].amount
			}
		}
		kept = append(kept, b)
	}
	return kept
}
