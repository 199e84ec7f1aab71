package profile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// recordingOf takes stacks from the root on. A name that begins with j is the JDK's, and one with n is native.
func recordingOf(stacks ...[]string) *Recording {
	r := NewRecorder(time.Time{})
	for i, names := range stacks {
		var frames []FrameID
		for _, name := range slices.Backward(names) {
			method := Method{Name: "App." + name}
			switch name[0] {
			case 'j':
				method.Name = "java.Lib." + name
			case 'n':
				method = Method{Name: name, Origin: Native}
			case '[':
				method = Gap(name).Method()
			}
			frames = append(frames, r.PlainFrame(method))
		}
		r.Add(Key{Stack: r.Stack(frames), Thread: r.Thread(Thread{})}, 1, int64(i+1))
	}
	return r.Recording()
}

func TestOwnCodeDropsLibrariesAndFoldsRecursion(t *testing.T) {
	for stack, want := range map[string]string{
		"j a j j b j j n":   "a b",
		"a b b j b c":       "a b c",
		"a b c b c b c d":   "a b c d",
		"a b a c":           "a b a c",
		"n j j n":           OnlyLibraries.Name,
		"[cut] j j":         "[cut]",
		"[cut] j a j":       "[cut] a",
		"n n":               OnlyJVM.Name,
		"a b c a b c a b c": "a b c",
	} {
		r := recordingOf(strings.Fields(stack))
		own := r.OwnCode(r.Whole(CPU))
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
		plain, own := r.Profile(r.Whole(CPU), Shape{}), r.Profile(r.Whole(CPU), Shape{OwnCode: true})
		charged, byLeaf := map[string]int64{}, map[MethodID]map[Call]int64{}
		for _, row := range r.Rows(r.Whole(CPU)) {
			if site, found := r.Sites().Of(row.Stack); found {
				leaf := r.Leaf(row.Stack).Method
				if byLeaf[leaf] == nil {
					byLeaf[leaf] = map[Call]int64{}
				}
				charged[site.Name] += row.Weight
				byLeaf[leaf][site] += row.Weight
			}
		}
		for _, cost := range plain.MethodCosts() {
			if id, _ := own.Find(*cost.Method); r.Application.Owns(*cost.Method) && (own.CostOf(id).Total != cost.Total || own.CostOf(id).Self != charged[cost.Name]) {
				t.Fatalf("%s has %+v, want %d and %d", cost.Name, own.CostOf(id).Cost, charged[cost.Name], cost.Total)
			}
			main := plain.MainSites([]MethodID{cost.ID})[0]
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
