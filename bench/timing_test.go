package bench

import (
	"fmt"
	"io"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/testing/testjvm"
)

// BenchmarkTimedCall reports what probes add to a call, beyond the two readings of the clock that any timing needs.
// What they allocate is the stack of a call that sets a new record.
func BenchmarkTimedCall(b *testing.B) {
	for _, jdk := range testjvm.JDKs(b) {
		b.Run(jdk.String(), func(b *testing.B) {
			jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "CallCost", Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}})
			m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.AttachOnDemand})
			if err != nil {
				b.Fatal(err)
			}
			defer m.Close()
			m.Run()
			call := &command.Call{Args: []string{"CallCost$Timed.*"}, Out: io.Discard, Progress: func(string) {}}
			if err := m.Commands().Find("trace").Run(b.Context(), call); err != nil {
				b.Fatal(err)
			}
			jvm.Ask("warm up")
			var plain, clocks, timed, bytes float64
			for b.Loop() {
				if _, err := fmt.Sscan(jvm.Ask("measure"), &plain, &clocks, &timed, &bytes); err != nil {
					b.Fatal(err)
				}
			}
			if m.Recording().TimingReport.Methods[0].Calls == 0 {
				b.Fatal("no call was timed")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(timed-plain, "ns/call")
			b.ReportMetric(clocks-plain, "ns/two-clock-reads")
			b.ReportMetric(timed-clocks, "ns-beyond-clocks/call")
			b.ReportMetric(bytes, "B/call")
		})
	}
}
