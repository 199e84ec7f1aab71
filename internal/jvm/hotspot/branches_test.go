package hotspot

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestBranchCounts(t *testing.T) {
	lines := strings.Split(string(testjvm.SourceText(t, "Branchy.java")), "\n")
	lineOf := func(piece string) int32 {
		return 1 + int32(slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, piece) }))
	}
	type way struct {
		name  string
		to    int32
		share float64
	}
	want := map[int32][]way{
		lineOf("// if"): {{"", lineOf("valueOf"), 0.25}, {"", lineOf("// table"), 0.75}},
		lineOf("// table"): {
			{"default", lineOf("+= 7"), 0.4}, {"case 0", lineOf("+= 2"), 0.2}, {"case 1", lineOf("+= 3"), 0.2}, {"case 2", lineOf("+= 5"), 0.2},
		},
		lineOf("// lookup"):   {{"default", lineOf("any == null"), 0.8}, {"case 0", lineOf("return result"), 0.1}, {"case 7000", lineOf("-result"), 0.1}},
		lineOf("any == null"): {{"", lineOf("any == null"), 0}, {"", lineOf("any == null"), 1}},
	}
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		program := testjvm.Program{Main: "Branchy"}
		if jdk.Major == 8 { // where C1 does not count switches, and the interpreter does
			program.Flags = []string{"-XX:-TieredCompilation"}
		}
		vm, _ := startVM(t, jdk, program)
		read := vm.BranchSource(profile.Method{Name: "Branchy.choose", Descriptor: "(ILjava/lang/Object;)I"})
		testjvm.Eventually(t, func() error {
			branches, err := read()
			if err != nil || len(branches) != len(want) {
				return errors.Join(err, fmt.Errorf("got %+v, want %d branches", branches, len(want)))
			}
			for _, branch := range branches {
				var total int64
				for _, w := range branch.Ways {
					total += w.Count
				}
				if total < 1000 || !slices.EqualFunc(branch.Ways, want[branch.At.Number], func(got profile.Way, want way) bool {
					return got.Case == want.name && got.To.Number == want.to && math.Abs(float64(got.Count)/float64(total)-want.share) < 0.01
				}) {
					return fmt.Errorf("got %+v, want %v", branch, want[branch.At.Number])
				}
			}
			return nil
		})
		for _, never := range []profile.Method{{Name: "Branchy.choose", Descriptor: "(J)I"}, {Name: "Gone.run", Descriptor: "()V"}} {
			if branches, err := vm.BranchSource(never)(); !errors.Is(err, profile.ErrNoProfile) {
				t.Errorf("%v has %v (%v)", never, branches, err)
			}
		}
	})
}

func TestAnyProfileParses(t *testing.T) {
	likely := rapid.SampledFrom([]byte{0, 0, 0, 0, 1, 2, 4, 7, 8, 0x99, 0xaa, 0xab, 0xe3, 0xff})
	rapid.Check(t, func(t *rapid.T) {
		code := rapid.SliceOfN(likely, 0, 64).Draw(t, "code")
		var records []byte
		for range 12 {
			records = append(records, likely.Draw(t, "tag"), 0, likely.Draw(t, "bci"), 0, 0, 0, 0, 0)
		}
		for _, branch := range parseBranches(records, code, func(int32) int32 { return 0 }) {
			if len(branch.Ways) < 2 || int(branch.At.BCI) >= len(code) {
				t.Fatalf("got %+v", branch)
			}
		}
	})
}
