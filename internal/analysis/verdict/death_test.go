package verdict

import (
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
)

func ended(report profile.DeathReport, script func(*stage)) *profile.Recording {
	r := record(12, script)
	r.Target.PID, r.DeathReport = 1, &report
	return r
}

func TestAGuessAtTheEndSaysSo(t *testing.T) {
	none, one, now := new(int64(0)), new(int64(1)), time.Unix(1000, 0)
	for _, end := range []struct {
		profile.DeathReport
		title string
	}{
		{profile.DeathReport{}, "The JVM has exited"},
		{profile.DeathReport{Replaced: true}, "The JVM has exited, and its process runs another program"},
		{profile.DeathReport{ExitStatus: new(143)}, "The JVM has exited with status 143, as it does on SIGTERM"},
		{profile.DeathReport{Abrupt: true}, "The JVM was probably killed by a signal such as SIGKILL"},
		{profile.DeathReport{Abrupt: true, LastResort: "Allocation Failure"}, "The JVM was probably killed by a signal such as SIGKILL"},
		{profile.DeathReport{LastResort: "Allocation Failure"}, "The JVM has exited, probably after an OutOfMemoryError"},
		{profile.DeathReport{ExitStatus: new(0), LastResort: "Allocation Failure"}, "The JVM has exited with status 0"},
		{profile.DeathReport{Signal: "SIGKILL", Kills: &profile.OOMKills{InCgroup: none, OnMachine: one}}, "The JVM was killed by SIGKILL"},
		{profile.DeathReport{Signal: "SIGKILL", Kills: &profile.OOMKills{OnMachine: one}}, "The kernel probably killed the JVM for lack of memory (OOM kill)"},
		{profile.DeathReport{Kills: &profile.OOMKills{InCgroup: one}}, "The kernel probably killed the JVM for lack of memory (OOM kill)"},
		{profile.DeathReport{ExitStatus: new(2), Kills: &profile.OOMKills{InCgroup: one}}, "The JVM has exited with status 2"},
		{
			profile.DeathReport{Time: now, ExitStatus: new(1), OutOfMemory: &profile.OutOfMemory{Thrown: true, Last: now.Add(-time.Minute)}},
			"The JVM has exited with status 1",
		},
	} {
		got := Over(ended(end.DeathReport, func(*stage) {})).Findings[0]
		if got.Title != end.title || (got.Basis == Inferred) != strings.Contains(got.Title, "probably") {
			t.Errorf("want %q, got %+v", end.title, got)
		}
	}
}

func TestTheEndComesFirstAndHidesNothing(t *testing.T) {
	brimful := func(s *stage) {
		s.Vitals.Heap.Used, s.Vitals.Heap.Live, s.Vitals.Heap.Collections = 4000*mib, 4000*mib, 1
	}
	r := ended(profile.DeathReport{ExitStatus: new(0)}, brimful)
	if v := Over(r); v.Findings[0].Rule != DeathRule || v.Worst().Rule != "memory-limit" || At(r, r.End()-1).Findings[0].Rule == DeathRule {
		t.Error(textOf(v))
	}
	if text := textOf(Over(ended(profile.DeathReport{Signal: "SIGKILL"}, brimful))); !strings.Contains(text, "Before that: The heap is 98% full") {
		t.Error(text)
	}
}

func TestACompiledFrameOfACrashGetsTheLineOfTheSamples(t *testing.T) {
	frame := func(name string, tier profile.Tier) profile.CrashFrame {
		return profile.CrashFrame{Call: profile.Call{Method: profile.Method{Name: name}, Tier: tier}, BCI: profile.NoBCI}
	}
	crash := &profile.Crash{Kind: profile.CrashBySignal, Frames: []profile.CrashFrame{frame("a.Lib.scale", profile.JNI), frame("a.Photos.preview", profile.C2)}}
	got := Death(ended(profile.DeathReport{Crash: crash}, func(s *stage) { s.burn(0.1, "a.Lib.scale:-1 a.Photos.preview:41") }))
	if got.Site != "a.Photos.preview(Photos.java:41)" || got.Basis != Inferred {
		t.Errorf("got %+v", got)
	}
}
