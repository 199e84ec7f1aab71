package calls_test

import (
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/owncode"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func TestFindsWhoOpensDefinesAndAllocates(t *testing.T) {
	testjvm.Each(t, 17, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		// Past 48 calls in a burst jtop only samples them, so the JVM must not add reads of its cgroup's files.
		flags := []string{"-Xmx128m", "-XX:-UseContainerSupport", "-XX:-UseDynamicNumberOfCompilerThreads"}
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Growth", Flags: flags}, monitor.AttachOnDemand)
		monitortest.MustAnswer(t, m, "start", "descriptor,class-define,tlab")
		jvm.Ask("8")
		m.StopAll()
		recording, weights := m.Recording(), map[string]int64{}
		for _, event := range []profile.Event{profile.Descriptor, profile.ClassDefine, profile.TLAB} {
			for _, row := range recording.Rows(recording.Whole(event)) {
				site, _ := owncode.NewSites(recording).Of(row.Stack)
				weights[event.String()+" "+strings.TrimPrefix(site.Name, "Growth.")] += row.Weight
			}
		}
		for what, want := range map[string]int64{
			"descriptor leakFile": 8, "descriptor leakSocket": 8, "descriptor tidy": 0, "descriptor missing": 0, "class-define define": 8,
		} {
			if weights[what] != want {
				t.Errorf("%s: %d, want %d", what, weights[what], want)
			}
		}
		if got, want := weights["tlab allocate"], int64(32<<20); got < want/2 || got > 2*want {
			t.Errorf("%d bytes were allocated, want about %d", got, want)
		}
	})
}
