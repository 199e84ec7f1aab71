package query

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"

	"pgregory.net/rapid"
)

// plainSample is a row spelled out, for working a query's answer out the slow and obvious way.
type plainSample struct {
	path   []string // root first
	thread string
	second int
	weight int64
}

var queryMethods = []profile.Method{
	{Name: "p.A.one"}, {Name: "p.A.two"}, {Name: "p.B.one"}, {Name: "q.C.one"},
	{Name: "read", File: "libc.so", Origin: profile.Native}, {Name: "sys_read", Origin: profile.Kernel},
}

// drawProfile returns a profile of some of three seconds of random stacks, and the samples that it should hold.
func drawProfile(t *rapid.T) (*Profile, []plainSample) {
	shape := Shape{Grouping: Grouping(rapid.IntRange(0, 3).Draw(t, "grouping")), FoldNative: rapid.Bool().Draw(t, "fold")}
	from := rapid.IntRange(0, 2).Draw(t, "from")
	r := history.NewRecorder(time.Time{})
	var samples []plainSample
	for second := range 3 {
		for _, stack := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(queryMethods), 0, 6), 0, 8).Draw(t, "stacks") {
			var frames []profile.FrameID
			for _, method := range slices.Backward(stack) {
				frames = append(frames, r.Frame(profile.Frame{Method: r.Method(method), Line: rapid.Int32Range(1, 2).Draw(t, "line")}))
			}
			sample := plainSample{shapePlainly(stack, shape), rapid.SampledFrom([]string{"a", "b"}).Draw(t, "thread"), second, rapid.Int64Range(1, 9).Draw(t, "weight")}
			key := profile.Key{Stack: r.Stack(frames), Thread: r.Thread(profile.Thread{Name: sample.thread})}
			r.Add(key, 1, sample.weight)
			key.Event = profile.Wall
			r.Add(key, 1, 1000)
			if second >= from {
				samples = append(samples, sample)
			}
		}
		r.Seal(second + 1)
	}
	rec := r.Recording()
	earlier := NewProfile(rec, profile.Query{From: rapid.IntRange(0, 2).Draw(t, "earlier"), To: 3}, Shape{Grouping: Grouping(rapid.IntRange(0, 3).Draw(t, "earlier grouping"))})
	return NewProfileAfter(rec, earlier, profile.Query{From: from, To: 3}, shape), samples
}

func shapePlainly(stack []profile.Method, shape Shape) (path []string) {
	underJava := false
	for _, method := range stack {
		name := shape.Grouping.group(method).Name
		repeats := shape.Grouping >= ByClass && len(path) > 0 && path[len(path)-1] == name
		if folds := shape.FoldNative && underJava && method.Origin != profile.Java; !folds && !repeats {
			path = append(path, name)
		}
		underJava = underJava || method.Origin == profile.Java
	}
	return path
}

func weigh(samples []plainSample, counts func(plainSample) bool) (weight int64) {
	for _, sample := range samples {
		if counts(sample) {
			weight += sample.weight
		}
	}
	return weight
}

func (s plainSample) String() string { return ";" + strings.Join(s.path, ";") + ";" }

func (s plainSample) has(names ...string) bool {
	return strings.Contains(s.String(), plainSample{path: names}.String())
}

func TestMethodQueriesAgreeWithCountingSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, samples := drawProfile(t)
		check := func(what string, got int64, counts func(plainSample) bool) {
			if want := weigh(samples, counts); got != want {
				t.Fatalf("%s is %d, want %d, in %v", what, got, want, samples)
			}
		}
		check("total", p.Total, func(plainSample) bool { return true })
		found := p.Search(func(m *profile.Method) bool { return strings.HasPrefix(m.Name, "p") })
		check("search", found, func(s plainSample) bool { return strings.Contains(s.String(), ";p") })
		for id, method := range p.Methods {
			name, cost, detail := method.Name, p.CostOf(profile.MethodID(id)), p.Detail(profile.MethodID(id))
			check(name+" total", cost.Total, func(s plainSample) bool { return s.has(name) })
			check(name+" self", cost.Self, func(s plainSample) bool { return strings.HasSuffix(s.String(), ";"+name+";") })
			for other := range profile.MethodID(len(p.Methods)) {
				check(name+" caller", totalOf(detail.Callers, other), func(s plainSample) bool { return s.has(p.Methods[other].Name, name) })
				check(name+" callee", totalOf(detail.Callees, other), func(s plainSample) bool { return s.has(name, p.Methods[other].Name) })
			}
			check(name+" thread", totalOf(detail.Threads, profile.Thread{Name: "a"}), func(s plainSample) bool { return s.has(name) && s.thread == "a" })
			check(name+" tier", totalOf(detail.Tiers, profile.NoTier), func(s plainSample) bool { return s.has(name) })
			trend := p.Trends([]profile.MethodID{profile.MethodID(id)}, 10)[0]
			check(name+" trend", int64(trend[len(trend)-1]), func(s plainSample) bool { return s.has(name) && s.second == 2 })
		}
	})
}

func TestTheHeaviestPathAddsUpTheLinesOfItsMethods(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, samples := drawProfile(t)
		matches := func(name string) bool { return strings.HasPrefix(name, "q") }
		weights, most := map[string]int64{}, int64(0)
		for _, sample := range samples {
			if i := slices.IndexFunc(sample.path, matches); i >= 0 {
				path := strings.Join(sample.path[:i+1], ";")
				weights[path] += sample.weight
				most = max(most, weights[path])
			}
		}
		var names []string
		for _, id := range p.HeaviestPath(func(m *profile.Method) bool { return matches(m.Name) }) {
			names = append(names, p.Methods[id].Name)
		}
		if got := weights[strings.Join(names, ";")]; got != most {
			t.Fatalf("%v weighs %d, and the heaviest of %v %d", names, got, weights, most)
		}
	})
}

func totalOf[K comparable](parts []Part[K], key K) int64 {
	if i := slices.IndexFunc(parts, func(part Part[K]) bool { return part.Of == key }); i >= 0 {
		return parts[i].Total
	}
	return 0
}

func TestTreesAgreeWithCountingSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, samples := drawProfile(t)
		var walk func(branch *Branch, path []string)
		walk = func(branch *Branch, path []string) {
			ends := weigh(samples, func(s plainSample) bool { return slices.Equal(s.path, path) })
			wasLeaf, sum := branch.IsLeaf(), ends
			for _, child := range branch.Children() {
				sum += child.Total
				walk(child, append(slices.Clip(path), p.Methods[child.Method].Name))
			}
			want := weigh(samples, func(s plainSample) bool { return len(s.path) >= len(path) && slices.Equal(s.path[:len(path)], path) })
			if branch.Total != want || sum != want || wasLeaf != (ends == want) || !branch.upward && branch.Self != ends {
				t.Fatalf("%v has %+v and its parts %d, want %d, in %v", path, branch.Cost, sum, want, samples)
			}
		}
		walk(p.TopDown(), nil)
		for _, sample := range samples {
			slices.Reverse(sample.path)
		}
		walk(p.BottomUp(), nil)
	})
}

func TestGroups(t *testing.T) {
	var got []string
	for _, method := range []profile.Method{{Name: "com.acme.Cart$1.run"}, {Name: "Main.main"}, queryMethods[4], queryMethods[5]} {
		got = append(got, ByClass.group(method).Name+" "+ByPackage.group(method).Name)
	}
	want := []string{"com.acme.Cart$1 com.acme", "Main [default package]", "libc.so libc.so", "[kernel] [kernel]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLiveIsTheLastLevelInTheWindow(t *testing.T) {
	r := history.NewRecorder(time.Time{})
	key := profile.Key{Event: profile.Live, Stack: r.Stack([]profile.FrameID{r.PlainFrame(queryMethods[0])}), Thread: r.Thread(profile.Thread{})}
	for second, level := range []int64{10, 20, 30, 0} {
		if level > 0 {
			r.Add(key, 1, level)
		}
		r.Seal(second + 1)
	}
	rec := r.Recording()
	p := NewProfile(rec, rec.Whole(profile.Live), Shape{})
	if _, earlier := TopMethods(rec, profile.Query{Event: profile.Live, To: 2}); p.Total != 30 || earlier != 20 {
		t.Errorf("the levels are %d and %d, want 30 and 20", p.Total, earlier)
	}
	if trend := fmt.Sprint(p.Trends([]profile.MethodID{0}, 2)); trend != "[[15 30]]" {
		t.Errorf("the trend is %s", trend)
	}
}
