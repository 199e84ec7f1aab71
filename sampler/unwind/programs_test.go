package unwind_test

import (
	"testing"

	"jtop/internal/testing/testjvm"
)

func checkSplit(t *testing.T, jdk testjvm.JDK, flags []string, patterns ...string) {
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Split", Flags: append(flags, "-Xmx64m")})
	checkFinished(t, newRig(t, jvm).collect(until(1200, append(patterns, `^java\.lang\.Thread\.run/.*;Split\.work/`)...)))
}

func TestEveryCollector(t *testing.T) {
	t.Parallel()
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		checkSplit(t, jdk, flags, `Split\.phaseAllocate`)
	})
}

func TestEveryCompiler(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		modes := map[string]string{
			"-Xint":                     `Split\.phaseInlined/i;Split\.mix/i$`,
			"-XX:TieredStopAtLevel=1":   `Split\.\w+/c1$`,
			"-XX:-TieredCompilation":    `CompileBroker::compiler_thread_loop/n;.*Compile::`,
			"-XX:+PreserveFramePointer": `Split\.\w+/c2`,
		}
		if jdk.Major >= 25 {
			modes["-XX:+UseCompactObjectHeaders"] = `Split\.\w+/c2`
		}
		for flag, pattern := range modes {
			t.Run(flag, func(t *testing.T) { checkSplit(t, jdk, []string{flag}, pattern) })
		}
	})
}

// Each program runs on another JDK. The benchmarks run all on all.
func TestRealPrograms(t *testing.T) {
	t.Parallel()
	jdks := testjvm.JDKs(t)
	for i, program := range testjvm.RealPrograms {
		t.Run(program.Name, func(t *testing.T) {
			t.Parallel()
			jdk := jdks[2*i%len(jdks)]
			jvm := program.Start(t, jdk, "-Xmx256m")
			stacks := newRig(t, jvm).collect(until(10_000, `/c2;.*/inl`))
			jvm.Kill()
			checkFinished(t, stacks)
			checkEdges(t, jdk, jvm.ClassPath, stacks, 500)
		})
	}
}
