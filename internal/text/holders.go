package text

import (
	"fmt"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// Contents is " in 52,000 Session", or "" for a single object.
func Contents(c profile.Contents) string {
	if c.Objects <= 1 {
		return ""
	}
	return fmt.Sprintf(" in %s %s", Thousands(c.Objects), known.SimpleName(c.Class))
}

// Holding says in one line what a holder has.
func Holding(h *profile.Holder) string {
	size := Bytes(h.Bytes)
	if h.Margin > 0 {
		size += " ± " + Bytes(h.Margin)
	}
	if h.Shared {
		return fmt.Sprintf("%s%s, reached first through %s", size, Contents(h.Contents), h.ShortField())
	}
	return fmt.Sprintf("%s holds %s%s", h.ShortField(), size, Contents(h.Contents))
}
