package verdict

import (
	"strings"
	"testing"

	"jtop/internal/profile"
)

func resident(s *stage, heap, other int) {
	s.Vitals.Heap.Resident.Parts = []profile.ResidentPart{
		{Name: profile.HeapPart, Bytes: int64(heap) * mib}, {Name: profile.OtherNativePart, Bytes: int64(other) * mib},
	}
}

func TestANativeLeakNamesItsSiteOrTheCommandThatWill(t *testing.T) {
	leak := func(sampled bool) Verdict {
		return now(record(10, func(s *stage) {
			resident(s, 100, 40+3*s.second)
			if sampled {
				s.sample(profile.NativeAlloc, int64(1+3*s.second)*mib, "java.util.zip.Deflater.init com.acme.Zip.pack:12")
				s.sample(profile.NativeAlloc, 50*mib, "java.util.zip.Deflater.init com.acme.Zip.tidy:30")
			}
		}))
	}
	expect(t, leak(true), "native-leak", "Zip.java:12)", "180 MiB a minute")
	if blind := leak(false).Findings[0]; blind.Rule != "native-leak" || blind.Site != "" || !strings.Contains(blind.Advice, "-e native") {
		t.Errorf("got %+v", blind)
	}
}

func TestWhatTheJVMTakesForItselfIsNoNativeLeak(t *testing.T) {
	for _, script := range []func(*stage){
		func(s *stage) { resident(s, 100+40*s.second, 40+3*s.second) },
		func(s *stage) { resident(s, 100, 40+3*s.second); s.Vitals.Threads.JITCPU = 60 },
		func(s *stage) { resident(s, 100, 40+s.second/5*80) },
	} {
		expectQuiet(t, now(record(10, script)))
	}
}
