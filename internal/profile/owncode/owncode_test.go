package owncode_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/owncode"
	"jtop/internal/profile/query"

	"pgregory.net/rapid"
)

// recordingOf takes stacks from the root on. A name that begins with j is the JDK's, and one with n is native.
func recordingOf(stacks ...[]string) *profile.Recording {
	r := history.NewRecorder(time.Time{})
	for i, names := range stacks {
		var frames []profile.FrameID
		for _, name := range slices.Backward(names) {
			method := profile.Method{Name: "App." + name}
			switch name[0] {
			case 'j':
				method.Name = "java.Lib." + name
			case 'n':
				method = profile.Method{Name: name, Origin: profile.Native}
			case '[':
				method = profile.Gap(name).Method()
			}
			frames = append(frames, r.PlainFrame(method))
		}
		r.Add(profile.Key{Stack: r.Stack(frames), Thread: r.Thread(profile.Thread{})}, 1, int64(i+1))
	}
	return r.Recording()
}

func TestOwnCodeDropsLibrariesAndFoldsRecursion(t *testing.T) {
	for stack, want := range map[string]string{
		"j a j j b j j n":   "a b",
		"a b b j b c":       "a b c",
		"a b c b c b c d":   "a b c d",
		"a b a c":           "a b a c",
		"n j j n":           owncode.OnlyLibraries.Name,
		"[cut] j j":         "[cut]",
		"[cut] j a j":       "[cut] a",
		"n n":               owncode.OnlyJVM.Name,
		"a b c a b c a b c": "a b c",
	} {
		r := recordingOf(strings.Fields(stack))
		own := owncode.Only(r, r.Whole(profile.CPU))
		var names []string
		for _, call := range slices.Backward(own.Calls(own.AppendFrames(nil, own.Moments[0].Rows[0].Stack))) {
			names = append(names, strings.TrimPrefix(call.Name, "App."))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s became %s, want %s", stack, got, want)
		}
	}
}

func TestOwnCodeKeepsTotalsAndChargesEachSite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SampledFrom(strings.Fields("a b c j1 j2 n"))
		r := recordingOf(rapid.SliceOfN(rapid.SliceOfN(names, 0, 12), 1, 8).Draw(t, "stacks")...)
		plain, own := query.NewProfile(r, r.Whole(profile.CPU), query.Shape{}), query.NewProfile(r, r.Whole(profile.CPU), query.Shape{OwnCode: true})
		charged, byLeaf := map[string]int64{}, map[profile.MethodID]map[profile.Call]int64{}
		for _, row := range r.Rows(r.Whole(profile.CPU)) {
			if site, found := owncode.NewSites(r).Of(row.Stack); found {
				leaf := r.Leaf(row.Stack).Method
				if byLeaf[leaf] == nil {
					byLeaf[leaf] = map[profile.Call]int64{}
				}
				charged[site.Name] += row.Weight
				byLeaf[leaf][site] += row.Weight
			}
		}
		for _, cost := range plain.MethodCosts() {
			if id, _ := own.Find(*cost.Method); r.Application.Owns(*cost.Method) && (own.CostOf(id).Total != cost.Total || own.CostOf(id).Self != charged[cost.Name]) {
				t.Fatalf("%s has %+v, want %d and %d", cost.Name, own.CostOf(id).Cost, charged[cost.Name], cost.Total)
			}
			main := plain.MainSites([]profile.MethodID{cost.ID})[0]
			for site, weight := range byLeaf[cost.ID] {
				if weight > main.Weight || byLeaf[cost.ID][main.Call] != main.Weight {
					t.Fatalf("the main site of %s is %+v, though %s has %d", cost.Name, main, site.Name, weight)
				}
			}
		}
		if own.Total != plain.Total {
			t.Fatalf("the total is %d, want %d", own.Total, plain.Total)
		}
	})
}

func TestTheSiteIsTheInnermostApplicationFrame(t *testing.T) {
	for want, names := range map[string][]string{
		"com.acme.Cart.total(A.java:41)":         {"java.util.HashMap.get", "com.acme.Cart$$Lambda.run", "com.acme.Cart.total", "com.acme.Shop.main"},
		"java.util.HashMap.get(A.java:41)":       {"java.util.HashMap.get", "io.netty.Loop.run"},
		"com.acme.Shop.order(A.java:41)":         {"com.zaxxer.Pool.get", "com.acme.Stock$$SpringCGLIB.reserve", "com.acme.Shop.order"},
		"com.acme.Stock.reserve(Unknown Source)": {"com.zaxxer.Pool.get", "com.acme.Stock$$SpringCGLIB.reserve", "io.netty.Loop.run"},
		"":                                       nil,
	} {
		r := history.NewRecorder(time.Time{})
		frames := []profile.FrameID{r.PlainFrame(profile.Method{Name: "memcpy", Origin: profile.Native})}
		for _, name := range names {
			frames = append(frames, r.Frame(profile.Frame{Method: r.Method(profile.Method{Name: name, File: "A.java"}), Line: 41, Tier: profile.C2}))
		}
		stack := r.Stack(frames)
		recording := r.Recording()
		byID, foundByID := owncode.NewSites(recording).Of(stack)
		byCalls, foundByCalls := recording.Application.Site(recording.Calls(frames))
		if got := []string{byID.Spelled(), byCalls.Spelled()}; !slices.Equal(got, []string{want, want}) || foundByID != (want != "") || foundByCalls != foundByID {
			t.Errorf("the sites of %v are %q, want %q", names, got, want)
		}
	}
}
