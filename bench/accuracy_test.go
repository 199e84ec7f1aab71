package bench

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

const (
	accuracyHz = 997
	recordFor  = 20 * time.Second
)

var (
	reachesWork = regexp.MustCompile(`Thread\.run.*;Split\.work\b`)
	phaseFrame  = regexp.MustCompile(`;Split\.(phase[A-Za-z]+)`)
)

// BenchmarkAccuracy profiles a program that bills each of its phases its own CPU time. Every profiler comes late,
// when the code is compiled.
func BenchmarkAccuracy(b *testing.B) {
	for _, jdk := range testjvm.JDKs(b) {
		b.Run(jdk.String()+"/attached", measureSplit(jdk, 4*time.Second, jtopWith("--attach")))
		b.Run(jdk.String()+"/read-only", measureSplit(jdk, 4*time.Second, jtopWith("--read-only")))
		b.Run(jdk.String()+"/perf", measureSplit(jdk, 4*time.Second, jtopWith("--sampler", "perf")))
		b.Run(jdk.String()+"/unprivileged", measureSplit(jdk, 4*time.Second, jtopAs(unprivileged)))
		b.Run(jdk.String()+"/interpreted", measureSplit(jdk, 4*time.Second, jtopWith(), "-Xint"))
		b.Run(jdk.String()+"/precise", measureSplit(jdk, 12*time.Second, jtopWith("--precise")))
	}
	peer := peerJDK(b)
	b.Run(peer.String()+"/async-profiler", measureSplit(peer, 12*time.Second, asyncProfiler))
	b.Run(peer.String()+"/JFR", measureSplit(peer, 12*time.Second, flightRecorder, "-Xlog:jfr+startup=off"))
}

func measureSplit(jdk testjvm.JDK, warmup time.Duration, start profiler, flags ...string) func(*testing.B) {
	return func(b *testing.B) {
		// Once C2 merges the phases, its own records of which code is whose go wrong, whatever the profiler.
		apart := []string{"-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Split::phase*"}
		jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "Split", Flags: append(apart, flags...)})
		time.Sleep(warmup)
		stop := start(b, jdk, jvm, accuracyHz)
		jvm.Ask("")
		time.Sleep(recordFor)
		truth := fields(b, jvm.Ask(""))

		found := map[string]float64{}
		var total, complete, leaves, nanos, misplaced float64
		for _, stack := range stop() {
			if !strings.HasPrefix(stack.thread, "worker") {
				continue
			}
			total += stack.count
			if reachesWork.MatchString(stack.frames) {
				complete += stack.count
			}
			if phase := phaseFrame.FindStringSubmatch(stack.frames); phase != nil {
				found[phase[1]] += stack.count
				if phase[1] == "phaseInlined" && strings.Contains(stack.frames, ";Split.mix") {
					leaves += stack.count
				}
			}
		}
		for _, spent := range truth {
			nanos += spent
		}
		for phase, spent := range truth {
			misplaced += max(spent/nanos-found[phase]/total, 0)
		}
		b.ReportMetric(100*total/(accuracyHz*nanos/1e9), "%kept")
		b.ReportMetric(100*complete/total, "%complete")
		b.ReportMetric(100*misplaced, "%misplaced")
		b.ReportMetric(100*leaves/max(found["phaseInlined"], 1), "%inlined-leaf")
		b.ReportMetric(0, "ns/op")
	}
}

var applicationThread = regexp.MustCompile(`^(worker|http-nio)`)

// BenchmarkRealPrograms counts the stacks of the application's threads that reach Thread.run, and for jtop those
// of all threads that reach their root. It starts early, while the JVM still compiles and deoptimizes.
func BenchmarkRealPrograms(b *testing.B) {
	for _, program := range testjvm.RealPrograms {
		measure := func(jdk testjvm.JDK, start profiler) func(*testing.B) {
			return func(b *testing.B) {
				jvm := program.Start(b, jdk)
				time.Sleep(3 * time.Second)
				stop := start(b, jdk, jvm, accuracyHz)
				time.Sleep(recordFor)
				reportRoots(b, stop())
			}
		}
		for _, jdk := range testjvm.JDKs(b) {
			b.Run(program.Name+"/"+jdk.String()+"/jtop", measure(jdk, jtopWith()))
		}
		b.Run(program.Name+"/"+peerJDK(b).String()+"/jtop-perf", measure(peerJDK(b), jtopWith("--sampler", "perf")))
		b.Run(program.Name+"/"+peerJDK(b).String()+"/async-profiler", measure(peerJDK(b), asyncProfiler))
	}
}

func reportRoots(b *testing.B, stacks []folded) {
	var all, unmarked, application, rooted float64
	for _, stack := range stacks {
		all += stack.count
		if !strings.HasPrefix(stack.frames, "[") {
			unmarked += stack.count
		}
		if applicationThread.MatchString(stack.thread) {
			application += stack.count
			if strings.HasPrefix(stack.frames, "java.lang.Thread.run") {
				rooted += stack.count
			}
		}
	}
	b.ReportMetric(100*rooted/application, "%application-rooted")
	b.ReportMetric(100*unmarked/all, "%all-unmarked")
	b.ReportMetric(all, "samples")
	b.ReportMetric(0, "ns/op")
}
