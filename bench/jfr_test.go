package bench

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// largeJFR records javac at 1000 Hz for 15 seconds, and repeats that chunk, each time later, up to a size.
func largeJFR(b *testing.B, jdk testjvm.JDK, bytes int) string {
	short, large := filepath.Join(b.TempDir(), "short.jfr"), filepath.Join(b.TempDir(), "large.jfr")
	jvm := testjvm.RealPrograms[0].Start(b, jdk)
	jcmd(b, jvm, "JFR.start name=bench settings=profile jdk.ExecutionSample#period=1ms")
	time.Sleep(15 * time.Second)
	jcmd(b, jvm, "JFR.stop name=bench filename=%s", short)
	jvm.Kill()
	recorded, err := os.ReadFile(short)
	check(b, err)
	const sizeField, startField, durationField = 8, 32, 40
	field := func(at int) uint64 { return binary.BigEndian.Uint64(recorded[at:]) }
	file, err := os.Create(large)
	check(b, err)
	out, chunk := bufio.NewWriter(file), recorded[:field(sizeField)]
	for written := 0; written < bytes; written += len(chunk) {
		_, _ = out.Write(chunk)
		binary.BigEndian.PutUint64(chunk[startField:], field(startField)+field(durationField))
	}
	check(b, cmp.Or(out.Flush(), file.Close()))
	return large
}

// BenchmarkJFRFile lists the hot methods of a large JFR file with jtop and with the JDK's tool, in turn. Figures are
// the median of three. JTOP_JFR_MB sets the file's size, which is 200 by default.
func BenchmarkJFRFile(b *testing.B) {
	megabytes, err := strconv.Atoi(cmp.Or(os.Getenv("JTOP_JFR_MB"), "200"))
	check(b, err)
	jdk := testjvm.Newest(b)
	path := largeJFR(b, jdk, megabytes*1e6)
	commands := map[string][]string{
		"jtop": {testjvm.Jtop(b), "convert", path, "-e", "cpu", "--format", "text", "-o", "-"},
		"jfr":  {jdk.Tool("jfr"), "view", "hot-methods", path},
	}
	for b.Loop() {
		figures := map[string][]float64{}
		for range 3 {
			for name, args := range commands {
				// The peak that wait gives is at least this process's own, so it can only overstate.
				tool := exec.Command(args[0], args[1:]...)
				figures[name+"-s"] = append(figures[name+"-s"], secondsOf(b, tool.Run))
				figures[name+"-cpu-s"] = append(figures[name+"-cpu-s"], (tool.ProcessState.UserTime() + tool.ProcessState.SystemTime()).Seconds())
				figures[name+"-peak-MB"] = append(figures[name+"-peak-MB"], float64(tool.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
			}
		}
		for name, three := range figures {
			slices.Sort(three)
			b.ReportMetric(three[1], name)
		}
		b.ReportMetric(figures["jtop-s"][1]/figures["jfr-s"][1], "time-ratio")
	}
}
