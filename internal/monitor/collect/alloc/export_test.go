package alloc

import (
	"strings"

	"jtop/internal/profile"
)

// Share is what samples stand for.
type Share struct{ Objects, Bytes int64 }

// ShareOf sums the sites whose names begin with the prefix.
func ShareOf(recording *profile.Recording, event profile.Event, prefix string) (sum Share) {
	shares, _ := sharesBySite(recording, event)
	for site, share := range shares {
		if strings.HasPrefix(site, prefix) {
			sum = Share{sum.Objects + share.objects, sum.Bytes + share.bytes}
		}
	}
	return sum
}
