package bench

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// BenchmarkUnloading samples a program whose every class runs for some milliseconds and is then unloaded. It reports the
// share of that thread's samples that lack a name, and fails on a wrong one.
func BenchmarkUnloading(b *testing.B) {
	mixed, generated := regexp.MustCompile(`Reuse\.red.*Reuse\$Tan|Reuse\.tan.*Reuse\$Red`), regexp.MustCompile(`Reuse\$(Red|Tan)\d+`)
	for _, jdk := range testjvm.JDKs(b) {
		b.Run(jdk.String(), func(b *testing.B) {
			flags := []string{"-Xmx32m", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=4m"}
			jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "Reuse", Flags: flags})
			stop := jtopWith("--read-only")(b, jdk, jvm, profile.DefaultHz)
			time.Sleep(8 * time.Second)
			var unnamed, all float64
			for _, stack := range stop() {
				if mixed.MatchString(stack.frames) || len(slices.Compact(generated.FindAllString(stack.frames, -1))) > 1 {
					b.Errorf("a frame has another class's name: %s", stack.frames)
				}
				if !strings.HasPrefix(stack.thread, "worker") {
					continue
				}
				all += stack.count
				if strings.Contains(stack.frames, string(profile.Unloaded)) {
					unnamed += stack.count
				}
			}
			b.ReportMetric(100*unnamed/all, "unnamed-%")
			b.ReportMetric(0, "ns/op")
		})
	}
}
