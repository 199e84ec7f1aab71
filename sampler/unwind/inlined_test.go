package unwind_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
)

// The JVM has all debug info, which is the truth. A second unwinder gets only that of the safepoints.
func TestLateAttachSeldomNamesAMethodThatIsNotOnTheStack(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		// Without tiers, C2 comes to javac's hot methods within seconds.
		r := newRig(t, testjvm.RealPrograms[0].Start(t, jdk, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-XX:-TieredCompilation"))
		late, err := newWalker(r.process, r.vm.Library, kernel)
		must(t, err)
		defer late.Close()
		late.SafepointsOnly = true
		var all, wrong, rightInlined int
		r.onSample = func(truth stack, sample *sampler.Sample) {
			late.Begin(sample.Time)
			named := late.stack(&sample.Input)
			leaf := named.calls[len(named.calls)-1]
			if !leaf.Approximate || truth.gap != "" {
				return
			}
			all++
			if !slices.ContainsFunc(truth.calls, func(c call) bool { return c.Name == leaf.Name }) {
				wrong++
			} else if leaf.Tier == profile.Inlined && truth.calls[len(truth.calls)-1].Name == leaf.Name {
				rightInlined++
			}
		}
		r.collect(func([]stack) error {
			if all < 3000 {
				return fmt.Errorf("only %d samples are in compiled code", all)
			}
			return nil
		})
		// The next safepoint would be wrong for a third. The benchmark has the exact figures, of a warmer JVM.
		t.Logf("of %d, %d are wrong and %d name the right inlined method", all, wrong, rightInlined)
		if wrong > all/10 || rightInlined < all/50 {
			t.Fail()
		}
	})
}

func TestAnInlinedLoopKeepsItsCallers(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		r := newRig(t, testjvm.Start(t, jdk, testjvm.Program{Main: "Contains", Flags: []string{"-Xbatch", "-Xmx16m"}}))
		search := regexp.MustCompile(`Contains\.isKnown/\w+;java\.util\.ArrayList\.contains/\w+;java\.util\.ArrayList\.indexOf`)
		stacks := slices.DeleteFunc(r.collect(until(2000)), func(s stack) bool { return s.calls[0].Name != "Contains.main" })
		if others := slices.DeleteFunc(slices.Clone(stacks), func(s stack) bool { return search.MatchString(s.String()) }); len(others) > len(stacks)/10 {
			t.Errorf("%d of %d samples are not in the search:\n%s", len(others), len(stacks), commonest(others))
		}
	})
}
