package profile

import (
	"slices"
	"strings"
	"time"

	"jtop/internal/known"
)

// HolderReport is what walks of the live heap have found. It has names and sizes, and no value from the heap.
type HolderReport struct {
	// Holders are the largest and those that grow fastest, the largest first.
	Holders []Holder `json:"holders"`
	// Walks are those that the growth is of, the latest last. The holders' figures are of that one.
	Walks []Walk `json:"walks"`
}

// Walk is one pass over all that is strongly reachable.
type Walk struct {
	At      time.Duration `json:"at_ns"` // from the recording's start
	Took    time.Duration `json:"took_ns"`
	Bytes   int64         `json:"bytes"`
	Objects int64         `json:"objects"`
	// Margin is half of the 95% interval of Bytes, where large collections were sampled.
	Margin int64 `json:"margin_bytes"`
	// Invalid counts the pointers that led to no object, because the collector had moved it meanwhile.
	Invalid int64 `json:"invalid_pointers"`
}

// Holder is a field, with all that a walk reached first through it.
type Holder struct {
	Field   string   `json:"field"` // com.acme.Cache.entries, or a root such as a thread's local variables
	Path    []string `json:"path"`  // from a root, by the static fields and those outside the JDK's classes
	Class   string   `json:"class"` // of the field's value
	Bytes   int64    `json:"bytes"`
	Objects int64    `json:"objects"`
	Margin  int64    `json:"margin_bytes"`
	// Shared marks objects that other holders lead to as well, so that clearing the field would free less.
	Shared   bool     `json:"shared"`
	Contents Contents `json:"contents,omitzero"`
	// Entries is a collection's own count, and Limit the most that it takes. Each is 0 if unknown.
	Entries  int64         `json:"entries,omitempty"`
	Limit    int64         `json:"limit,omitempty"`
	Lifetime time.Duration `json:"lifetime_ns,omitempty"` // of a cache's entries
	// Bound says in words what keeps it from growing without end, or is "".
	Bound string `json:"bound,omitempty"`

	BytesPerSecond int64 `json:"bytes_per_second"`
	// Steady marks growth at much the same pace between each two of at least three walks.
	Steady bool `json:"steady,omitempty"`
	// Emptier is a line that clears or replaces the whole collection.
	Emptier Call `json:"emptier,omitzero"`
	// Adders are the application's lines that put things into a field that grows, by its bytecode, the likeliest first.
	Adders []Call `json:"adders,omitempty"`
}

// Contents is the class that explains most of what something holds.
type Contents struct {
	Class   string `json:"class"`
	Objects int64  `json:"objects"`
}

// ShortField is the field without its package.
func (h *Holder) ShortField() string {
	owner := strings.LastIndexByte(h.Field, '.')
	if owner < 0 || strings.Contains(h.Field, " ") {
		return h.Field
	}
	return known.SimpleName(h.Field[:owner]) + h.Field[owner:]
}

// Last returns the latest walk.
func (r *HolderReport) Last() Walk { return r.Walks[len(r.Walks)-1] }

// Valid reports whether a report from a file has a walk, and sizes that can be added.
func (r *HolderReport) Valid() bool {
	const most = 1 << 50
	return len(r.Walks) > 0 && !slices.ContainsFunc(r.Holders, func(h Holder) bool { return h.Bytes < 0 || h.Bytes > most })
}
