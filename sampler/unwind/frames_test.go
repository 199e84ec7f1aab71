package unwind_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// hardCases are the methods of Frames.java, each with patterns of stacks that it must give.
var hardCases = []struct {
	name     string
	patterns []string
}{
	{"calls", []string{`Frames\.calls/c2;Frames\.calls/inl;Frames\.calls/c2$`}},
	{"dispatch", []string{`Frames\.dispatch/\w+;vtable chunks/stub$`}},
	{"stubs", []string{`Frames\.stubs/\w+;[^;]*arraycopy[^;]*/stub$`}},
	{"adapters", []string{`neverCompiled/i;I2C/C2I adapters/stub$`, `Frames\.adapters/(c.|inl);I2C/C2I adapters/stub$`,
		`Frames\.adapters/(c.|inl);Frames\.neverCompiled/i;Frames\.tiny/c.$`}},
	{"osr", []string{`Frames\.osr/c2$`}},
	{"deoptimize", []string{`Fickle\.outer/c2;.*UncommonTrapBlob/stub;Deoptimization::`, `\[deoptimizing\];UncommonTrapBlob/stub`}},
	{"handles", []string{`Frames\.handles/c2;java\.lang\.invoke\..*;Frames\.tiny/c.$`}},
	{"jni", []string{`Frames\.down/jni;Java_Frames_down/n;[^/]*CallStatic.*;Frames\.up/\w+;Frames\.down/jni;Java_Frames_down/n;burn/n$`}},
	{"signal", []string{`Java_Frames_raise/n;.*\[signal\]/n;on_signal/n;burn/n$`, `Java_Frames_raise/n;.*(do_syscall_64|el0_svc)/k`}},
	{"clock", []string{`Frames\.clock/.*clock_gettime/n;[^;]*(vdso|clock_gettime)[^;]*/n$`}},
	{"exceptions", []string{`Frames\.fail/c2;.*fillInStackTrace`, `Frames\.fail/c2;.*OptoRuntime::`}},
}

// startFrames runs Frames.java, and returns the path of its native library, which it has not loaded yet.
func startFrames(t testing.TB, jdk testjvm.JDK, flags ...string) (*testjvm.JVM, string) {
	t.Helper()
	library := testjvm.Library(t, jdk, "frames.c")
	flags = append(flags, "-Xmx64m", "-XX:CompileCommand=quiet",
		"-XX:CompileCommand=exclude,Frames::neverCompiled", "-XX:CompileCommand=dontinline,Frames::tiny",
		"-XX:CompileCommand=dontinline,Frames::fail", "-XX:CompileCommand=dontinline,Frames$Fickle::outer")
	return testjvm.Start(t, jdk, testjvm.Program{Main: "Frames", Flags: flags}), library
}

func eachJDK(t *testing.T, oldest int, test func(*testing.T, testjvm.JDK)) {
	t.Parallel()
	testjvm.Each(t, oldest, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		test(t, jdk)
	})
}

func TestHardFrames(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm, library := startFrames(t, jdk)
		r := newRig(t, jvm)
		var all []stack
		for _, hard := range hardCases {
			jvm.Ask(hard.name + " " + library)
			stacks := r.collect(until(600, hard.patterns...))
			t.Run(hard.name, func(t *testing.T) { checkFinished(t, stacks) })
			all = append(all, stacks...)
		}
		jvm.Kill()
		checkEdges(t, jdk, jvm.ClassPath, all, 30)
	})
}

func TestDepthLimit(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"-Xint", "-Xmixed"} {
		jvm, _ := startFrames(t, testjvm.Newest(t), mode)
		r := newRig(t, jvm)
		jvm.Ask("deep 2000")
		r.collect(until(1, `^java\.lang\.Thread\.run.*(;Frames\.deep/\w+){1000}(;Frames\.deep/\w+){1000};.*Frames\.calls`))
		jvm.Ask("deep 3000")
		r.collect(until(1, `^\[truncated: too deep\](;Frames\.deep/\w+){1000}.*Frames\.calls/\w+$`))
		r.Depth = 4000
		r.collect(func(stacks []stack) error {
			if !slices.ContainsFunc(stacks, func(s stack) bool { return s.gap == "" && len(s.calls) > 3000 }) {
				return fmt.Errorf("none of %d stacks is whole under the higher limit", len(stacks))
			}
			return nil
		})
		jvm.Kill()
	}
}

func TestLambdasOverloadsAndLines(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm, _ := startFrames(t, jdk)
		jvm.Ask("overloads")
		stacks := newRig(t, jvm).collect(until(1,
			`Frames\.overloaded/\w+;Frames\$\$Lambda\.getAsLong/\w+;Frames\.lambda\$overloaded`, `Frames\.overloaded/\w+;Frames\.calls`))
		source := strings.Split(string(testjvm.SourceText(t, "Frames.java")), "\n")
		wanted := map[string]string{"(I)J": "return lambda.getAsLong();", "(J)J": "overloaded(long x) { return calls(22)"}
		for _, s := range stacks {
			for i, c := range s.calls[:len(s.calls)-1] {
				callsOn := strings.HasSuffix(s.calls[i+1].Name, ".getAsLong") || s.calls[i+1].Name == "Frames.calls"
				if c.Name == "Frames.overloaded" && callsOn {
					if c.File != "Frames.java" || c.Line < 1 || !strings.Contains(source[c.Line-1], wanted[c.Descriptor]) {
						t.Fatalf("%s%s calls from %s:%d", c.Name, c.Descriptor, c.File, c.Line)
					}
				}
			}
		}
	})
}

func TestApproximateOnlyWithoutDebugInfo(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		for flag, approximate := range map[string]bool{"-XX:-DebugNonSafepoints": true, "-XX:+DebugNonSafepoints": false} {
			jvm, _ := startFrames(t, jdk, "-XX:+UnlockDiagnosticVMOptions", flag)
			jvm.Ask("osr")
			for _, s := range newRig(t, jvm).collect(until(100, `Frames\.osr/c2$`)) {
				if leaf := s.calls[len(s.calls)-1]; leaf.Name == "Frames.osr" && leaf.Tier == profile.C2 && leaf.BCI >= 0 && leaf.Approximate != approximate {
					t.Fatalf("with %s: %+v", flag, leaf)
				}
			}
			jvm.Kill()
		}
	})
}

const foreignPattern = `Foreign\.work/.*;nep_invoker_blob/stub;qsort_r/n;.*upcall_stub[^;]*/stub;.*Foreign\.compare`

func TestForeignCalls(t *testing.T) {
	eachJDK(t, 22, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Foreign"})
		stacks := newRig(t, jvm).collect(until(2000, foreignPattern, `upcall_stub[^;]*/stub;UpcallLinker::on_e`))
		checkFinished(t, stacks)
		for _, s := range stacks {
			if text := s.String(); s.gap == "" && strings.Contains(text, "UpcallLinker::on_e") && !strings.Contains(text, "qsort") {
				t.Fatalf("the native frames are missing, unmarked: %v", s)
			}
		}
	})
}

const virtualPattern = `^[^;]*ForkJoinWorkerThread\.run/.*Continuation\.enterSpecial/jni;[^;]*Continuation\.enter/.*` +
	`(;Virtual\.orders/\w+){31};Virtual\.serve/\w+;Virtual\.step/\w+;Virtual\.spin`

func TestVirtualThreads(t *testing.T) {
	eachJDK(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		for _, collector := range []string{"-XX:+UseG1GC", "-XX:+UseZGC"} {
			jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Virtual", Flags: []string{collector, "-Xmx64m"}})
			stacks := newRig(t, jvm).collect(until(2000, virtualPattern, `Continuation\.enter/.*Virtual\.billing/c2.*Virtual\.spin`))
			jvm.Kill()
			checkFinished(t, stacks)
			checkEdges(t, jdk, jvm.ClassPath, stacks, 20)
			for _, s := range stacks {
				if text := s.String(); strings.Contains(text, "Virtual.serve") && s.gap == "" && strings.Count(text, "Virtual.orders") != 31 {
					t.Fatalf("frames are missing or doubled: %v", s)
				}
			}
		}
	})
}

func TestReusedAddressesKeepTheirNames(t *testing.T) {
	mixed := regexp.MustCompile(`Reuse\.red/.*Reuse\$Tan|Reuse\.tan/.*Reuse\$Red`)
	generated := regexp.MustCompile(`Reuse\$(Red|Tan)\d+`)
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		flags := []string{"-Xmx32m", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=4m"}
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Reuse", Flags: flags})
		classes, checked, batches := map[string]bool{}, 0, 0
		newRig(t, jvm).collect(func(stacks []stack) error {
			// Some batches are late, so that several classes come and go within it.
			batches++
			if batches%4 == 0 {
				defer time.Sleep(100 * time.Millisecond)
			}
			for ; checked < len(stacks); checked++ {
				text := stacks[checked].String()
				names := slices.Compact(generated.FindAllString(text, -1))
				if mixed.MatchString(text) || len(names) > 1 {
					t.Fatalf("a frame has another class's name: %s", text)
				}
				for _, name := range names {
					classes[name] = true
				}
			}
			if len(classes) < 60 {
				return fmt.Errorf("saw only %d classes", len(classes))
			}
			return nil
		})
	})
}
