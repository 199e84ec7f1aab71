package verdict

import (
	"cmp"
	"fmt"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// classLeak reports classes that are defined over and over by the same code, and are not unloaded.
func classLeak(s *window) []Finding {
	const (
		least  = 60
		oneWay = 0.5
		enough = 5
		long   = 150
	)
	if s.vitals.JVM.Classes == 0 {
		return s.lacks(noCounters)
	}
	t, grows := s.steadyGrowth(func(v *profile.Vitals) int64 { return v.JVM.Classes }, least)
	if !grows {
		return nil
	}
	during := s.during(t)
	loading, event := during.exactOr(profile.ClassDefine, defining|onClassPath)
	generated := loading.where(func(stack profile.StackID) bool { return s.marksOf(stack)&onClassPath == 0 })
	definer := s.blame(generated)
	// A program that starts loads each class from another place. A leak comes the same way each time.
	repeats := during.countOf(event, generated) >= enough && definer.found() && s.commonestPath(generated) >= oneWay*loading.total()
	if !repeats && (t.Seconds() < long || len(loading) >= enough) {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("The number of classes grows by %s a minute, and is now %s", count(60*t.PerSecond), count(t.Last().Level)),
		Advice: "Generate each class once and reuse it, or let go of its class loader.", Focus: Focus{View: JVMView}, Began: t.First().Second,
		symptoms: []string{"heap-leak", "descriptor-leak", "deoptimization"},
	}
	if definer.found() {
		f.point(definer, event)
		f.say("%s defines them.", definer)
		s.sayCaller(&f, definer)
	} else {
		f.say("No sample shows who defines them: the event class-define does.")
	}
	if metaspace := s.offHeap("Metaspace"); metaspace.Max > 0 {
		f.say("Metaspace holds %s of at most %s.", text.Bytes(metaspace.Used), text.Bytes(metaspace.Max))
		f.raise(Critical, text.Share(metaspace.Used, metaspace.Max) >= fullHeap)
	}
	if unloaded := s.vitals.JVM.UnloadedClasses; float64(unloaded) >= t.Growth() && unloaded == t.Points[0].Vitals.JVM.UnloadedClasses {
		f.Severity = Note
		f.say("The JVM has unloaded %s classes before, so these may go too.", text.Count(unloaded))
	}
	return []Finding{f}
}

const noCounters = "the JVM's counters are missing, as with -XX:-UsePerfData or in an imported file"

// commonestPath returns the most weight that comes to a class loader by one way: the same line of the application,
// calling the same few frames outside the loader.
func (s *window) commonestPath(weights samples) float64 {
	type path struct {
		site    profile.Call
		trigger string
	}
	paths := map[path]float64{}
	for stack, weight := range weights {
		var p path
		p.site, _ = s.sites.Of(stack)
		inLoader := false
		for _, call := range s.calls(stack) {
			if call.Origin != profile.Java {
				continue
			}
			if loader := contains(call.Name, "ClassLoader.", "java.lang.Class.forName"); inLoader && !loader && !hasPrefix(call.Name, "java.", "jdk.") {
				p.trigger = call.Spelled()
				break
			} else if loader {
				inLoader = true
			}
		}
		paths[p] += weight
	}
	return paths[heaviest(paths, func(a, b path) int { return cmp.Or(byName(a.site, b.site), cmp.Compare(a.trigger, b.trigger)) })]
}
