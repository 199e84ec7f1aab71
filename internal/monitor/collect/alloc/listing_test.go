package alloc

import (
	"slices"
	"strings"
	"testing"

	"jtop/internal/profile"
)

func FuzzSiteAndStateArguments(f *testing.F) {
	for _, seed := range []string{"live 3", "live -1", "9223372036854775808", "TIMED_WAITING,idle none", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		if event, count, err := parseAllocSites(words); err == nil && (count < 1 || event != profile.Alloc && event != profile.Live) {
			t.Errorf("allocsites %s gives %d of %v", line, count, event)
		}
		if states, _ := profile.ParseStates(words); slices.ContainsFunc(states, func(s profile.State) bool { return !s.Valid() }) {
			t.Errorf("ignore %s gives %v", line, states)
		}
	})
}
