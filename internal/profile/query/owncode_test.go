package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/owncode"
	"jtop/internal/profile/query"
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
		"n j j n":           query.OnlyLibraries.Name,
		"[cut] j j":         "[cut]",
		"[cut] j a j":       "[cut] a",
		"n n":               query.OnlyJVM.Name,
		"a b c a b c a b c": "a b c",
	} {
		r := recordingOf(strings.Fields(stack))
		own := query.OwnCode(r, r.Whole(profile.CPU))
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

// A stack that shares its beginning with others is folded from the middle of the tree.
func TestOwnCodeOfAStackDoesNotDependOnTheOthers(t *testing.T) {
	spelled := func(r *profile.Recording, row int) []profile.Call {
		own := query.OwnCode(r, r.Whole(profile.CPU))
		return own.Calls(own.AppendFrames(nil, own.Moments[0].Rows[row].Stack))
	}
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SampledFrom(strings.Fields("a b c d j n [cut]"))
		trunk := rapid.SliceOfN(names, 70, 70).Draw(t, "trunk")
		var stacks [][]string
		for i := range 6 {
			branch := rapid.SliceOfN(names, 0, 20).Draw(t, "branch")
			stacks = append(stacks, slices.Concat(trunk[:rapid.IntRange(0, 70).Draw(t, "fork")], branch, []string{fmt.Sprint("n", i)}))
		}
		for i, stack := range stacks {
			if together, alone := spelled(recordingOf(stacks...), i), spelled(recordingOf(stack), 0); !slices.Equal(together, alone) {
				t.Fatalf("%v became %v, and alone %v", stack, together, alone)
			}
		}
	})
}
