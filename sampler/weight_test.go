package sampler

import (
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sampleSelf samples the test's own process, and ties the test to one thread.
func sampleSelf(t *testing.T, method Method, event profile.Event, period uint64) *Sampler {
	runtime.LockOSThread()
	self, err := proc.Open(os.Getpid())
	must(t, err)
	t.Cleanup(func() { self.Close() })
	s, err := Open(Config{Process: self, Event: event, Period: period, MaxStackBytes: 4096, Method: method})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano())
}

// weigh repeats some work, and returns the weight of the calling thread's samples, by the period that they carry.
func weigh(s *Sampler, times int, work func()) map[uint64]uint64 {
	s.Drain(s.Backlog(), func(*Sample) {})
	weights := map[uint64]uint64{}
	for range times {
		work()
		s.Drain(s.Backlog(), func(sample *Sample) {
			if sample.TID == unix.Gettid() {
				weights[sample.Period] += sample.Period
			}
		})
	}
	return weights
}

func burnMillisecond() { burn(time.Millisecond) }

func burn(cpu time.Duration) {
	sum := 0
	for end := threadCPU() + cpu; threadCPU() < end; {
		for i := range 100_000 {
			sum += i
		}
	}
	runtime.KeepAlive(sum)
}

func TestSamplesCarryThePeriodAtWhichTheyWereTaken(t *testing.T) {
	eachKind(t, checkPeriods)
}

func checkPeriods(t *testing.T, method Method) {
	const burned = 300 * time.Millisecond
	s := sampleSelf(t, method, profile.CPU, 1_000_003)
	for _, period := range []uint64{4_000_037, 700_001} {
		must(t, s.SetPeriod(period))
		weights := weigh(s, int(burned/time.Millisecond), burnMillisecond)
		if got := time.Duration(weights[period]); len(weights) != 1 || got < burned*6/10 || got > burned*14/10 {
			t.Errorf("%v of CPU time at a period of %d weighs %v", burned, period, weights)
		}
	}
}

func TestCountedEventsCarryTheirPeriodToo(t *testing.T) {
	eachKind(t, checkCountedPeriods)
}

func checkCountedPeriods(t *testing.T, method Method) {
	const pages = 3000
	s := sampleSelf(t, method, profile.PageFaults, 11)
	for _, period := range []uint64{47, 13} {
		must(t, s.SetPeriod(period))
		weights := weigh(s, pages/100, func() {
			for range 100 {
				page, err := unix.Mmap(-1, 0, 1, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
				must(t, err)
				page[0] = 1
				must(t, unix.Munmap(page))
			}
		})
		if len(weights) != 1 || weights[period] < pages*7/10 || weights[period] > pages*15/10 {
			t.Errorf("%d faults at a period of %d weigh %v", pages, period, weights)
		}
	}
}

// To take a real CPU offline would disturb the whole machine, so this ends an event as the kernel would.
func TestACPUThatComesOnlineIsSampled(t *testing.T) {
	const period = 1_000_003
	s := sampleSelf(t, BPF, profile.CPU, period)
	var allowed, one unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	one.Set(cpu)
	must(t, unix.SchedSetaffinity(0, &one))
	events := s.events.(*cpuEvents)
	for name, lose := range map[string]func(){
		"back": func() {
			must(t, events.byCPU[cpu].control(unix.PERF_EVENT_IOC_DISABLE, 0))
			events.byCPU[cpu].runs()
		},
		"new": func() {
			must(t, events.byCPU[cpu].control(unix.PERF_EVENT_IOC_DISABLE, 0))
			events.byCPU[-1] = events.byCPU[cpu]
			delete(events.byCPU, cpu)
		},
	} {
		lose()
		events.checked = time.Now().Add(time.Hour)
		if weights := weigh(s, 30, burnMillisecond); len(weights) > 0 {
			t.Fatalf("%s: the CPU is sampled without an event", name)
		}
		events.checked = time.Time{}
		if weights := weigh(s, 30, burnMillisecond); weights[period] == 0 {
			t.Errorf("%s: the CPU is not sampled", name)
		}
	}
}
