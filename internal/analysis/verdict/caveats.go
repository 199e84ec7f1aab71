package verdict

import (
	"fmt"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// caveats gathers all that jtop doubts about a recording.
func caveats(r *profile.Recording) []string {
	const notable = 0.05
	doubts := []string{r.Status.Problem}
	if r.ThreadReport != nil {
		doubts = append(doubts, r.ThreadReport.Problem, r.ThreadReport.Virtual.Caveat())
	}
	all := int64(r.Status.Samples + r.Status.TotalLost())
	if lost := text.Share(int64(r.Status.TotalLost()), all); lost >= notable {
		doubts = append(doubts, fmt.Sprintf("%s of the samples were lost", percent(lost)))
	}
	if unfinished := text.Share(int64(r.Status.TotalUnfinished()), all); unfinished >= notable {
		doubts = append(doubts, fmt.Sprintf("%s of the samples lack some frames", percent(unfinished)))
	}
	return slices.DeleteFunc(doubts, func(doubt string) bool { return doubt == "" })
}
