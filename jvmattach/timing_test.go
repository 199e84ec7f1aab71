package jvmattach

import (
	"archive/zip"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// timed is the program Timed, and one connection that times it.
type timed struct {
	*testjvm.JVM
	t      *testing.T
	target *Target
	agent  *Agent
	timer  *Timer
}

func startTimed(t *testing.T, jdk testjvm.JDK, flags ...string) *timed {
	t.Helper()
	program := attachee(jdk, flags...)
	program.Main = "Timed"
	jvm := testjvm.Start(t, jdk, program)
	return (&timed{JVM: jvm, target: targetOf(t, jvm.PID)}).connect(t)
}

// connect returns another connection to the same JVM.
func (p *timed) connect(t *testing.T) *timed {
	t.Helper()
	agent := attach(t, p.target)
	timer, err := agent.NewTimer(t.Context())
	must(t, err)
	return &timed{JVM: p.JVM, t: t, target: p.target, agent: agent, timer: timer}
}

func (p *timed) add(patterns ...string) {
	p.t.Helper()
	change, err := p.timer.Add(p.t.Context(), patterns...)
	must(p.t, err)
	if len(change.Refused) > 0 {
		p.t.Fatalf("refused: %+v", change.Refused)
	}
}

func (p *timed) remove(patterns ...string) {
	p.t.Helper()
	_, err := p.timer.Remove(p.t.Context(), patterns...)
	must(p.t, err)
}

func (p *timed) expect(line, want string) {
	p.t.Helper()
	if got := p.Ask(line); got != want {
		p.t.Fatalf("%s: got %q, want %q\n%s", line, got, want, p.Stderr())
	}
}

func (p *timed) timing(name string) profile.MethodTiming {
	p.t.Helper()
	report, err := p.timer.Report(p.t.Context())
	must(p.t, err)
	i := slices.IndexFunc(report, func(m profile.MethodTiming) bool { return m.Name == name })
	if i < 0 {
		p.t.Fatalf("%s is not timed", name)
	}
	return report[i]
}

// counts checks a method's calls and exceptions, and its calls by caller if any are given.
func (p *timed) counts(name string, calls, exceptions int64, callers map[string]int64) profile.MethodTiming {
	p.t.Helper()
	timing := p.timing(name)
	if timing.Calls != calls || timing.Exceptions != exceptions || timing.Missed != 0 {
		p.t.Errorf("%s: %d calls, %d exceptions and %d missed, want %d, %d and 0",
			name, timing.Calls, timing.Exceptions, timing.Missed, calls, exceptions)
	}
	for _, caller := range timing.Callers {
		if callers != nil && caller.Calls != callers[caller.Name] {
			p.t.Errorf("%s: callers are %+v, want %v", name, timing.Callers, callers)
		}
	}
	return timing
}

// awaitOriginal waits until Timed.marker has no probes.
func (p *timed) awaitOriginal() {
	p.t.Helper()
	testjvm.Eventually(p.t, func() error {
		if index := p.Ask("marker"); index != "0" {
			return fmt.Errorf("the first instruction is still at %s", index)
		}
		return nil
	})
}

func TestTiming(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		first := startTimed(t, jdk, "-javaagent:"+otherAgent(t))
		for _, test := range []struct {
			name  string
			check func(*timed)
		}{
			{"times", checkTimes}, {"exceptions", checkExceptions}, {"constructors", checkConstructors},
			{"threads", checkThreads}, {"virtual threads", checkVirtualThreads}, {"overflow", checkOverflow},
			{"JDK classes", checkJDKClasses}, {"loaders", checkLoaders}, {"refusals", checkRefusals},
			{"callees", checkCallees}, {"calls in flight", checkCallsInFlight}, {"second jtop", checkSecondJtop},
			{"other agent", checkOtherAgent}, {"deep stacks", checkDeepStacks}, {"suspension", checkSuspension},
		} {
			t.Run(test.name, func(t *testing.T) {
				p := first.connect(t)
				p.add("Timed.marker")
				if index, err := strconv.Atoi(p.Ask("marker")); err != nil || index == 0 {
					t.Fatal("no probe is in", err)
				}
				test.check(p)
				p.agent.Close()
				p.awaitOriginal()
				checkUndisturbed(t, p.JVM)
			})
		}
	})
}

// otherAgent returns a jar that makes Timed a Java agent too.
func otherAgent(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "agent.jar")
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	jar := zip.NewWriter(file)
	manifest, err := jar.Create("META-INF/MANIFEST.MF")
	must(t, err)
	_, err = fmt.Fprint(manifest, "Premain-Class: Timed\nCan-Retransform-Classes: true\n")
	must(t, err)
	must(t, jar.Close())
	return path
}

func checkTimes(p *timed) {
	p.add("Timed.outer", "Timed::inner", "Timed.recurse(IZ)V")
	var outer, inner, recurse, direct time.Duration
	// The two clocks are read at different instants, between which a loaded machine can run something else.
	testjvm.Eventually(p.t, func() error {
		must(p.t, p.timer.Reset(p.t.Context()))
		_, err := fmt.Sscan(p.Ask("sleeps 5"), &outer, &inner, &recurse, &direct)
		must(p.t, err)
		inners := p.counts("Timed.inner", 15, 0, map[string]int64{"Timed.outer": 10, profile.UntimedCaller: 5})
		outers := p.counts("Timed.outer", 5, 0, nil)
		recursions := p.counts("Timed.recurse", 15, 0, map[string]int64{"Timed.recurse": 10, profile.UntimedCaller: 5})
		if callers := recursions.Callers; callers[0].Total != recursions.Total || callers[1].Total != 0 {
			p.t.Errorf("the callers of a recursive method have %+v, which should add up to %v", callers, recursions.Total)
		}
		for name, pair := range map[string][2]time.Duration{
			"total of outer": {outers.Total, outer}, "pure of outer": {outers.Pure, outer - (inner - direct)},
			"total of inner": {inners.Total, inner}, "pure of inner": {inners.Pure, inner},
			"total of recurse": {recursions.Total, recurse}, "pure of recurse": {recursions.Pure, recurse},
		} {
			off := float64(pair[0]-pair[1]) / float64(pair[1])
			p.t.Logf("%s is off by %.2f%%", name, 100*off)
			if off < -0.05 || off > 0.05 {
				return fmt.Errorf("%s is %v, and %v by the program's clock", name, pair[0], pair[1])
			}
		}
		return nil
	})

	timing := p.timing("Timed.inner")
	if timing.P50 < 4800*time.Microsecond || timing.P99 < 14500*time.Microsecond || timing.Max < timing.P99 {
		p.t.Errorf("p50 %v, p99 %v and max %v of sleeps of 5 and 15 ms", timing.P50, timing.P99, timing.Max)
	}
	slowest := timing.Slowest[0]
	if len(timing.Slowest) != 5 || slowest.Duration != timing.Max || slowest.Thread != "main" ||
		slowest.Stack[0].Name != "Timed.inner" || slowest.Stack[0].Line == 0 || slowest.Stack[len(slowest.Stack)-1].Name != "Timed.main" {
		p.t.Errorf("slowest: %+v", timing.Slowest)
	}
}

func checkExceptions(p *timed) {
	p.add("Timed.thrower", "Timed.catcher")
	p.expect("throw 20000", "10000")
	p.counts("Timed.thrower", 20000, 10000, map[string]int64{"Timed.catcher": 20000})
	p.counts("Timed.catcher", 20000, 0, map[string]int64{profile.UntimedCaller: 20000})
}

// Of four objects, one fails before super(...), one in it, and one after it.
func checkConstructors(p *timed) {
	p.add("Timed$Derived.<init>", "Timed.leaf")
	p.expect("construct 400", "100")
	p.counts("Timed$Derived.<init>", 400, 300, map[string]int64{profile.UntimedCaller: 400})
	p.counts("Timed.leaf", 300, 0, map[string]int64{"Timed$Derived.<init>": 300})

	p.add("Timed$Base.<init>")
	must(p.t, p.timer.Reset(p.t.Context()))
	p.expect("construct 2002", "500")
	p.counts("Timed$Derived.<init>", 2002, 1502, map[string]int64{profile.UntimedCaller: 2002})
	p.counts("Timed$Base.<init>", 1501, 501, map[string]int64{"Timed$Derived.<init>": 1501})
}

func checkThreads(p *timed) {
	p.add("Timed.locked", "Timed.leaf")
	p.expect("threads 20000", "80000")
	p.counts("Timed.locked", 80000, 0, nil)
	p.counts("Timed.leaf", 80000, 0, map[string]int64{"Timed.locked": 80000})
}

func checkVirtualThreads(p *timed) {
	command, threads := "virtual 2000", int64(2000)
	if p.agent.jdk < 21 {
		command, threads = "platform 20", 20
	}
	p.expect(command, "done")
	p.add("Timed.yielding", "Timed.leaf")
	if p.agent.jdk >= 21 {
		p.add("ForkJoinTask.doExec") // is on the carrier's stack, and so no caller of the virtual thread's methods
	}
	p.expect(command, "done")
	p.counts("Timed.yielding", threads, 0, map[string]int64{profile.UntimedCaller: threads})
	p.counts("Timed.leaf", threads, 0, map[string]int64{"Timed.yielding": threads})
}

func checkOverflow(p *timed) {
	p.add("Timed.overflow", "Timed.leaf")
	p.expect("overflow", "overflowed")
	if timing := p.timing("Timed.overflow"); timing.Calls < 100 || timing.Exceptions < timing.Calls-timing.Missed {
		p.t.Errorf("%d calls, %d exceptions, %d missed", timing.Calls, timing.Exceptions, timing.Missed)
	}
	p.expect("leaf 10", "10")
	p.counts("Timed.leaf", 10, 0, map[string]int64{profile.UntimedCaller: 10})
}

// The probes themselves use AtomicLongArray and Throwable, and the rewriter the collections.
func checkJDKClasses(p *timed) {
	p.add("java.util.concurrent.atomic.AtomicLongArray.*", "java/util/BitSet.previousClearBit",
		"java.sql.Timestamp.getNanos", "java.lang.Throwable.<init>", "java.util.HashMap.get", "ClassLoader.loadClass")
	p.add("Timed.leaf")
	p.expect("jdk 3000", "3000")
	for _, name := range []string{
		"java.util.concurrent.atomic.AtomicLongArray.getAndAdd", "java.util.BitSet.previousClearBit", "java.sql.Timestamp.getNanos",
	} {
		p.counts(name, 3000, 0, nil)
	}
}

// These stacks are more than one reply takes.
func checkDeepStacks(p *timed) {
	p.add("java.util.BitSet.*")
	p.expect("deep 100", "0")
	report, err := p.timer.Report(p.t.Context())
	must(p.t, err)
	stacks := 0
	for _, method := range report[1:] {
		for _, call := range method.Slowest {
			stacks++
			if len(call.Stack) != 65 || call.Stack[64].Method != profile.TooDeep.Method() {
				p.t.Fatalf("%s has the stack %v", method.Name, call.Stack)
			}
		}
	}
	if stacks < 70 {
		p.t.Errorf("only %d stacks", stacks)
	}
}

func checkLoaders(p *timed) {
	p.add("Timed$Plugin.work")
	p.refuses("Timed$Sandboxed.work", "class loader")
	p.expect("plugin 10", "30")
	p.counts("Timed$Plugin.work", 20, 0, nil)
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

func (p *timed) refuses(name, reason string) {
	p.t.Helper()
	change, err := p.timer.Add(p.t.Context(), name)
	must(p.t, err)
	if len(change.Methods) > 0 || len(change.Refused) == 0 || !matches(name, change.Refused[0].Name) ||
		!strings.Contains(change.Refused[0].Reason, reason) {
		p.t.Errorf("%s: got %+v, want a refusal with %q", name, change, reason)
	}
}

func checkRefusals(p *timed) {
	p.refuses("Timed.missing", "native")
	p.refuses("Timed.<clinit>", "only once")
	p.refuses("java.lang.ThreadLocal.get", "probes")
	p.refuses("java.lang.Jtop*Probe.enter", "probes")
	p.refuses("java.lang.Integer.bitCount", "JIT compiler")
	for pattern, want := range map[string]string{
		"Timed.absent": "no method matches Timed.absent", "java.util.*": "more than 256", "leaf": "CLASS.METHOD",
	} {
		if _, err := p.timer.Add(p.t.Context(), "Timed.leaf", pattern); err == nil || !strings.Contains(err.Error(), want) {
			p.t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
	if report, err := p.timer.Report(p.t.Context()); err != nil || len(report) != 1 {
		p.t.Errorf("got %+v and %v, want only the marker", report, err)
	}
}

func checkCallees(p *timed) {
	p.add("Timed.shapes")
	change, err := p.timer.AddCallees(p.t.Context(), "Timed.shapes")
	must(p.t, err)
	if len(change.Methods) != 3 {
		p.t.Fatalf("got %+v, want two areas and a lambda", change)
	}
	lambda := change.Methods[2].Name
	_, err = p.timer.AddCallees(p.t.Context(), lambda)
	must(p.t, err)
	p.expect("shapes 10", "70")
	p.counts("Timed$Circle.area", 10, 0, map[string]int64{"Timed.shapes": 10})
	p.counts("Timed.leaf", 10, 0, map[string]int64{lambda: 10})

	p.remove("*.area")
	p.add("Timed$Shape.area")
	p.expect("shapes 1", "7")
	p.counts("Timed$Square.area", 1, 0, nil)
}

func checkCallsInFlight(p *timed) {
	p.expect("hold", "holding")
	p.add("Timed.hold", "Timed.leaf")
	p.expect("release", "held 42")
	p.counts("Timed.hold", 0, 0, nil)

	p.expect("hold", "holding")
	p.add("Timed.thrower") // changes the class under the call
	p.expect("release", "held 42")
	p.counts("Timed.hold", 1, 0, nil)
	p.counts("Timed.leaf", 2, 0, map[string]int64{"Timed.hold": 1, profile.UntimedCaller: 1})

	p.expect("hold", "holding")
	p.remove("*.*")
	p.expect("marker", "0")
	p.add("Timed.leaf")
	p.expect("release", "held 42")
	p.counts("Timed.leaf", 1, 0, map[string]int64{profile.UntimedCaller: 1})
}

func checkSecondJtop(p *timed) {
	p.add("Timed.thrower", "Timed$Derived.<init>")
	p.expect("throw 10", "5")
	second := p.connect(p.t)
	second.add("Timed.thrower", "Timed.catcher", "Timed$Derived.<init>")
	p.expect("throw 10", "5")
	p.expect("construct 8", "2")
	second.counts("Timed.thrower", 10, 5, map[string]int64{"Timed.catcher": 10})
	second.counts("Timed$Derived.<init>", 8, 6, nil)
	second.remove("*.*")
	second.agent.Close()
	p.expect("throw 10", "5")
	p.counts("Timed.thrower", 30, 15, map[string]int64{profile.UntimedCaller: 30})
	p.counts("Timed$Derived.<init>", 8, 6, nil)
}

func checkOtherAgent(p *timed) {
	p.expect("edit 1", "changed: 1")
	p.add("Timed.greeting")
	p.expect("greeting", "changed: 1")
	p.expect("edit 2", "changed: 2")
	_, err := p.agent.call(p.t.Context(), opRetransform, encoder{}.string("Timed")) // as precise mode does
	must(p.t, err)
	p.expect("greeting", "changed: 2")
	p.counts("Timed.greeting", 3, 0, nil)
	p.remove("Timed.greeting")
	p.expect("greeting", "changed: 2")
}
