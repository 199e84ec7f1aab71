package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// wakeUps counts how often a process's threads have got a CPU.
func wakeUps(pid int) (count float64) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range files {
		count += procNumber(file, `(\d+)\n`)
	}
	return count
}

// BenchmarkRecordAtRest measures `jtop record` at its defaults on one busy thread, once it has settled.
func BenchmarkRecordAtRest(b *testing.B) {
	const settle, length = 25 * time.Second, 20 * time.Second
	for _, extension := range []string{"jtop", "collapsed"} {
		b.Run(extension, func(b *testing.B) {
			jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Gaps", Args: []string{"60"}})
			jtop := exec.Command(testjvm.Jtop(b), "record", "-p", strconv.Itoa(jvm.PID), "-o", filepath.Join(b.TempDir(), "out."+extension))
			check(b, jtop.Start())
			time.Sleep(settle)
			pid := jtop.Process.Pid
			used, woken := cpuNanos(pid), wakeUps(pid)
			time.Sleep(length)
			b.ReportMetric(100*(cpuNanos(pid)-used)/float64(length), "%core")
			b.ReportMetric((wakeUps(pid)-woken)/length.Seconds(), "wake-ups/s")
			b.ReportMetric(0, "ns/op")
			check(b, jtop.Process.Signal(os.Interrupt))
			check(b, jtop.Wait())
		})
	}
}
