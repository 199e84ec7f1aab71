package sampler

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// dropCapabilities leaves the test's thread as powerless as an ordinary user's. The thread ends with the test.
// It must not try BPF, whose library would remember for the whole process what it was refused.
func dropCapabilities(t *testing.T) {
	runtime.LockOSThread()
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	must(t, unix.Capget(&header, &sets[0]))
	sets[0].Effective, sets[1].Effective = 1<<unix.CAP_SYS_PTRACE, 0 // to see the other threads, which keep theirs
	must(t, unix.Capset(&header, &sets[0]))
}

// eachKind runs a test with BPF, with plain events on each CPU, and with those that follow threads.
func eachKind(t *testing.T, test func(*testing.T, Method)) {
	t.Run("bpf", func(t *testing.T) { test(t, BPF) })
	t.Run("perf", func(t *testing.T) { test(t, Perf) })
	t.Run("unprivileged", func(t *testing.T) {
		dropCapabilities(t)
		test(t, Perf)
	})
}

// onNewThread runs work on a thread that did not exist before, and which then ends.
func onNewThread(old []int, work func()) {
	done := make(chan struct{})
	var try func()
	try = func() {
		runtime.LockOSThread()
		for _, tid := range old {
			if tid == unix.Gettid() {
				go try()
				<-done
				runtime.UnlockOSThread()
				return
			}
		}
		work()
		close(done)
	}
	go try()
	<-done
}

func TestNewThreadsAreSampledOnceAndNamed(t *testing.T) {
	const period, burned = 10_000_019, 200 * time.Millisecond
	dropCapabilities(t)
	s := sampleSelf(t, Perf, profile.CPU, period)
	if traits := s.Traits(); traits.UserOnly != (proc.KernelSetting("perf_event_paranoid") > 1) {
		t.Fatalf("without capabilities the sampler is %+v", traits)
	}
	events := s.events.(*threadEvents)
	old, err := events.process.TIDs()
	must(t, err)
	var tid int
	onNewThread(old, func() {
		tid = unix.Gettid()
		name := []byte("newcomer\x00")
		_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0)
		burn(burned)
		// As if it had started while the events were being opened.
		err = events.add(period, []int{tid}, events.cpus)
		burn(2 * burned)
	})
	must(t, err)
	var weight time.Duration
	s.Drain(s.Backlog(), func(sample *Sample) {
		if sample.TID == tid && proc.Comm(sample.Comm).String() == "newcomer" {
			weight += time.Duration(sample.Period)
		}
	})
	if want := 3 * burned; weight < want*3/4 || weight > want*5/4 {
		t.Errorf("%v of CPU time weighs %v", want, weight)
	}
}

func TestAFullRingIsCountedAndWrapsAround(t *testing.T) {
	eachKind(t, func(t *testing.T, method Method) {
		runtime.LockOSThread()
		self, err := proc.Open(os.Getpid())
		must(t, err)
		defer self.Close()
		s, err := Open(Config{Process: self, Event: profile.CPU, Period: 200_003, MaxStackBytes: 8000, MaxRingBytes: 1, Method: method})
		must(t, err)
		defer s.Close()
		for samples, deadline := 0, time.Now().Add(time.Minute); samples < 200 || s.RingFull() == 0; {
			if time.Now().After(deadline) {
				t.Fatalf("%d samples, %d lost", samples, s.RingFull())
			}
			burn(20 * time.Millisecond)
			s.Drain(s.Backlog(), func(sample *Sample) {
				stack, sp := sample.Stack, sample.Registers.SP()
				samples++
				if sample.Period != 200_003 || sp < stack.Start || sp-stack.Start > 4096+128 || len(stack.Data) > 8000+4096 {
					t.Fatalf("a sample of period %d has %d bytes from %x, and sp %x", sample.Period, len(stack.Data), stack.Start, sp)
				}
			})
		}
	})
}

func TestOtherProcessesLossesAreNotTheTargets(t *testing.T) {
	idle := exec.CommandContext(t.Context(), "sleep", "1h")
	must(t, idle.Start())
	t.Cleanup(func() { _ = idle.Wait() })
	const period = 200_003
	process := &proc.Process{PID: idle.Process.Pid}
	s, err := Open(Config{Process: process, Event: profile.CPU, Period: period, MaxStackBytes: 1 << 20, MaxRingBytes: 1, Method: Perf})
	must(t, err)
	defer s.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for range 4 {
		burn(20 * time.Millisecond) // a hundred samples, for rings that hold three
		s.Drain(s.Backlog(), func(*Sample) {})
	}
	if used, _ := process.CPUTime(); s.RingFull() > uint64(used)/period {
		t.Errorf("a process that has run for %v has lost %d samples", used, s.RingFull())
	}
}

func TestTooFewDescriptorsGetTheCure(t *testing.T) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, checkRoom(20, 4, 80))
	if err := checkRoom(20, 4, int(limit.Cur)); err == nil || !strings.Contains(err.Error(), "ulimit -Hn") {
		t.Errorf("past the limit on descriptors: %v", err)
	}
	if err := checkRoom(5000, 64, 1); err == nil || !strings.Contains(err.Error(), "sudo") {
		t.Errorf("with 320,000 events: %v", err)
	}
}

func TestAnyRecordIsDecodedWithinItsBounds(t *testing.T) {
	d := newPlainDecoder(Config{Process: &proc.Process{PID: os.Getpid()}})
	d.opened(1, 1)
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.SampledFrom([]uint64{0, 1, unix.PERF_SAMPLE_REGS_ABI_64, 8, 16, 64, 1 << 63, ^uint64(0)})
		fields := append([]uint64{uint64(os.Getpid())}, rapid.SliceOfN(small, 0, 40).Draw(t, "fields")...)
		body := unsafe.Slice((*byte)(unsafe.Pointer(&fields[0])), 8*len(fields))
		if d.decode(body, 0) && 8*len(d.sample.Kernel)+len(d.sample.Stack.Data) > len(body) {
			t.Fatalf("%d bytes give %+v", len(body), d.sample)
		}
	})
}
