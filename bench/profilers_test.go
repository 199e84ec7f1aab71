package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"jtop/internal/testing/testjvm"
)

// folded is one stack of a collapsed file.
type folded struct {
	thread, frames string
	count          float64
}

// profiler starts to sample a JVM. It returns when samples are being taken, with the function that ends that.
type profiler func(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, hz int) (stop func() []folded)

func readCollapsed(b *testing.B, path string) (stacks []folded) {
	text, err := os.ReadFile(path)
	check(b, err)
	for line := range strings.Lines(string(text)) {
		split := strings.LastIndex(line, " ")
		count, err := strconv.ParseFloat(strings.TrimSpace(line[split:]), 64)
		check(b, err)
		thread, frames, _ := strings.Cut(line[:split], ";")
		stacks = append(stacks, folded{strings.TrimPrefix(thread, "["), frames, count})
	}
	return stacks
}

func jtopWith(flags ...string) profiler { return jtopAs(nil, flags...) }

func jtopAs(prepare func(*exec.Cmd), flags ...string) profiler {
	return func(b *testing.B, _ testjvm.JDK, jvm *testjvm.JVM, hz int) func() []folded {
		_, stop := startJtop(b, jvm, hz, prepare, flags)
		return stop
	}
}

// unprivileged leaves jtop the sampler of an ordinary user. It keeps the right to see the JVM, which stays root's
// because async-profiler would change its method too.
func unprivileged(cmd *exec.Cmd) {
	cmd.Args = append([]string{"setpriv", "--bounding-set", "-all,+sys_ptrace", "--inh-caps", "-all", "--pdeathsig", "keep"}, cmd.Args...)
	cmd.Path, cmd.Err = exec.LookPath("setpriv")
}

func startJtop(b *testing.B, jvm *testjvm.JVM, hz int, prepare func(*exec.Cmd), flags []string) (pid int, stop func() []folded) {
	output := filepath.Join(b.TempDir(), "jtop.collapsed")
	args := []string{"record", "-p", fmt.Sprint(jvm.PID), "--threads", "-o", output}
	if !slices.Contains(flags, "-e") {
		args = append(args, "-F", fmt.Sprint(hz))
	}
	jtop := exec.Command(testjvm.Jtop(b), append(args, flags...)...)
	if prepare != nil {
		prepare(jtop)
	}
	notes, err := jtop.StderrPipe()
	check(b, err)
	check(b, jtop.Start())
	lines := bufio.NewScanner(notes)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "jtop: recording") {
		b.Log(lines.Text())
	}
	return jtop.Process.Pid, func() []folded {
		check(b, jtop.Process.Signal(os.Interrupt))
		for lines.Scan() {
			if strings.Contains(lines.Text(), "unfinished (") {
				b.Log(lines.Text())
			}
		}
		check(b, jtop.Wait())
		return readCollapsed(b, output)
	}
}

func jcmd(b *testing.B, jvm *testjvm.JVM, format string, args ...any) {
	_, err := attachTarget(b, jvm).Jcmd(b.Context(), fmt.Sprintf(format, args...))
	check(b, err)
}

func asyncProfiler(b *testing.B, _ testjvm.JDK, jvm *testjvm.JVM, hz int) func() []folded {
	library, output := testjvm.AsyncProfiler(b), filepath.Join(b.TempDir(), "async.collapsed")
	jcmd(b, jvm, `JVMTI.agent_load %s "start,quiet,event=cpu,threads,interval=%d"`, library, 1e9/hz)
	return func() []folded {
		jcmd(b, jvm, `JVMTI.agent_load %s "stop,quiet,collapsed,threads,dot,file=%s"`, library, output)
		return readCollapsed(b, output)
	}
}

// flightRecorder takes JFR's execution samples at its highest rate, 1000 Hz, with its default depth.
func flightRecorder(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, _ int) func() []folded {
	output := filepath.Join(b.TempDir(), "samples.jfr")
	jcmd(b, jvm, "JFR.start name=bench settings=none +jdk.ExecutionSample#enabled=true +jdk.ExecutionSample#period=1ms")
	return func() (stacks []folded) {
		jcmd(b, jvm, "JFR.stop name=bench filename=%s", output)
		listing, err := exec.Command(jdk.Tool("jfr"), "print", "--stack-depth", "2048", output).Output()
		check(b, err)
		for event := range bytes.SplitSeq(listing, []byte("sampledThread = \"")) {
			thread, rest, _ := strings.Cut(string(event), `"`)
			var frames []string
			for line := range strings.Lines(rest) {
				if method, _, isFrame := strings.Cut(strings.TrimSpace(line), "("); isFrame && strings.HasPrefix(line, "    ") {
					frames = append(frames, method)
				}
			}
			slices.Reverse(frames)
			stacks = append(stacks, folded{thread, strings.Join(frames, ";"), 1})
		}
		return stacks
	}
}

// bareInterrupt is the kernel's sampling timer with nothing done per sample: the least that a profiler can cost.
func bareInterrupt(b *testing.B, _ testjvm.JDK, jvm *testjvm.JVM, hz int) func() []folded {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(1e9 / hz),
		Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
	}
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", jvm.PID))
	check(b, err)
	var events []int
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		if event, err := unix.PerfEventOpen(&attr, tid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC); err == nil {
			events = append(events, event)
		}
	}
	return func() []folded {
		for _, event := range events {
			unix.Close(event)
		}
		return nil
	}
}

// peerJDK is the JDK on which the other profilers are measured: 17, or else the newest.
func peerJDK(b *testing.B) testjvm.JDK {
	jdks := testjvm.JDKs(b)
	if i := slices.IndexFunc(jdks, func(jdk testjvm.JDK) bool { return jdk.Major == 17 }); i >= 0 {
		return jdks[i]
	}
	return testjvm.Newest(b)
}

// fields reads a line of name=number pairs.
func fields(b *testing.B, line string) map[string]float64 {
	values := map[string]float64{}
	for pair := range strings.FieldsSeq(line) {
		name, text, _ := strings.Cut(pair, "=")
		number, err := strconv.ParseFloat(text, 64)
		check(b, err)
		values[name] = number
	}
	return values
}
