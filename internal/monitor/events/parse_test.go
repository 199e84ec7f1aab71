package events

import (
	"strings"
	"testing"

	"jtop/internal/monitor/collect"
)

func FuzzPlan(f *testing.F) {
	for _, seed := range []string{"cpu,alloc 10ms", "wall 9223372036854775807", "live 1.5g", "--format", "samples", ", hz"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		plan, err := new(Registry).Plan(strings.Split(line, " "))
		for _, s := range plan {
			if err == nil && (s.Event.Info().Collector == "" || s.Rate.Hz < 0 || s.Rate.Hz > collect.MaxHz || s.Rate.Interval < 0) {
				t.Errorf("start %s gives %+v", line, s)
			}
		}
	})
}
