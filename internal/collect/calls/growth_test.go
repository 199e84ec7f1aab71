package calls_test

import (
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/monitor/monitortest"
	"jtop/internal/profile"
	"jtop/internal/testjvm"
)

func TestFindsWhoOpensDefinesAndAllocates(t *testing.T) {
	testjvm.Each(t, 17, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Growth", Flags: []string{"-Xmx128m"}}, monitor.AttachOnDemand)
		monitortest.MustAnswer(t, m, "start", "descriptor,class-define,tlab")
		jvm.Ask("10")
		m.StopAll()
		recording, weights := m.Recording(), map[string]int64{}
		for _, event := range []profile.Event{profile.Descriptor, profile.ClassDefine, profile.TLAB} {
			for _, row := range recording.Rows(recording.Whole(event)) {
				site, _ := recording.Sites().Of(row.Stack)
				weights[event.String()+" "+strings.TrimPrefix(site.Name, "Growth.")] += row.Weight
			}
		}
		for what, want := range map[string]int64{
			"descriptor leakFile": 10, "descriptor leakSocket": 10, "descriptor tidy": 0, "descriptor missing": 0, "class-define define": 10,
		} {
			if weights[what] != want {
				t.Errorf("%s: %d, want %d", what, weights[what], want)
			}
		}
		if got, want := weights["tlab allocate"], int64(40<<20); got < want/2 || got > 2*want {
			t.Errorf("%d bytes were allocated, want about %d", got, want)
		}
	})
}
