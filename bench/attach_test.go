package bench

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
	"jtop/jvmattach"
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func attachTarget(b *testing.B, jvm *testjvm.JVM) *jvmattach.Target {
	process, err := proc.Open(jvm.PID)
	check(b, err)
	b.Cleanup(func() { process.Close() })
	vm, err := hotspot.Open(process)
	check(b, err)
	return jvmattach.NewTarget(process, vm)
}

func monitorOnDemand(b *testing.B, jvm *testjvm.JVM) *monitor.Monitor {
	m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.AttachOnDemand})
	check(b, err)
	b.Cleanup(m.Close)
	return m
}

// BenchmarkAttachStall reports the longest wait for a safepoint in a JVM with over 50,000 compiled methods: when
// idle, while jtop attaches, and during the replay that jtop therefore leaves out.
func BenchmarkAttachStall(b *testing.B) {
	for _, jdk := range testjvm.JDKs(b) {
		b.Run(jdk.String(), func(b *testing.B) {
			jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "ManyMethods", Args: []string{"56000"}, Flags: []string{
				"-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-XX:ReservedCodeCacheSize=240m",
				"-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,ManyMethods$Ten::*",
			}})
			longestWait := func(unit string, during func()) {
				jvm.Ask("")
				during()
				time.Sleep(200 * time.Millisecond)
				nanos, err := strconv.ParseFloat(jvm.Ask(""), 64)
				check(b, err)
				b.ReportMetric(nanos/1e6, unit)
			}
			m := monitorOnDemand(b, jvm)
			time.Sleep(300 * time.Millisecond)
			longestWait("idle-ms", func() {})
			longestWait("attach-ms", func() {
				check(b, m.Commands().Find("attach").Run(b.Context(), &command.Call{Out: new(strings.Builder)}))
			})
			agent, err := attachTarget(b, jvm).Attach(b.Context())
			check(b, err)
			defer agent.Close()
			methods := 0
			longestWait("replay-ms", func() {
				check(b, agent.WatchCode(b.Context(), true, jvmattach.CodeHandler{Load: func(jvmattach.CompiledMethod) { methods++ }}))
			})
			agent.Close()
			b.ReportMetric(float64(uint64(methods)+agent.Dropped()), "methods")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkAllocationSampling reports how much slower a program that allocates hard runs under each profiler's
// default interval. Short turns with sampling on and off alternate, so that the machine's moods cancel out.
func BenchmarkAllocationSampling(b *testing.B) {
	start := func(b *testing.B) *testjvm.JVM {
		return testjvm.Start(b, testjvm.Newest(b), testjvm.Program{Main: "Allocator", Flags: []string{"-Xms256m", "-Xmx256m"}})
	}
	b.Run("jtop", func(b *testing.B) {
		jvm := start(b)
		m := monitorOnDemand(b, jvm)
		m.Run()
		reportSlowdown(b, jvm,
			func() { check(b, m.Start(b.Context(), profile.Alloc, monitor.Rate{})) },
			func() { m.Stop(profile.Alloc) })
	})
	b.Run("async-profiler", func(b *testing.B) {
		jvm := start(b)
		target, library := attachTarget(b, jvm), testjvm.AsyncProfiler(b)
		tell := func(options string) func() {
			return func() {
				answer, err := target.Jcmd(b.Context(), fmt.Sprintf("JVMTI.agent_load %s %q", library, options))
				if err != nil || !strings.Contains(answer, "return code: 0") {
					b.Fatalf("%s: %v %s", options, err, answer)
				}
			}
		}
		reportSlowdown(b, jvm, tell("resume,event=alloc,quiet"), tell("stop,quiet,file=/dev/null"))
	})
}

// reportSlowdown compares the whole JVM's CPU time, which other processes disturb less than the clock.
func reportSlowdown(b *testing.B, jvm *testjvm.JVM, on, off func()) {
	const turns = 150
	process, err := proc.Open(jvm.PID)
	check(b, err)
	defer process.Close()
	work := func() float64 {
		before, beforeErr := process.CPUTime()
		jvm.Ask("work 4000")
		after, afterErr := process.CPUTime()
		check(b, errors.Join(beforeErr, afterErr))
		return float64(after - before)
	}
	on()
	jvm.Ask("work 200000")
	off()
	var ratios []float64
	for before := work(); len(ratios) < turns; {
		on()
		sampled := work()
		off()
		after := work()
		ratios, before = append(ratios, 2*sampled/(before+after)), after
	}
	slices.Sort(ratios)
	b.ReportMetric(100*(ratios[turns/2]-1), "%slower")
	b.ReportMetric(0, "ns/op")
}
