package unwind_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile/history"
	"jtop/internal/testing/testjvm"
	"jtop/sampler/unwind"
	"jtop/symbols"
)

// swarm reads the unmounted virtual threads of the program Swarm.
type swarm struct {
	*testjvm.JVM
	reader   *hotspot.VirtualReader
	unwinder *unwind.Unwinder
	tables   *history.Recorder
}

type unmounted struct {
	hotspot.VirtualThread
	stack []string // as Java prints it
}

func startSwarm(t *testing.T, jdk testjvm.JDK, flags []string, commands ...string) *swarm {
	t.Helper()
	s := &swarm{JVM: testjvm.StartSwarm(t, jdk, flags, commands...), tables: history.NewRecorder(time.Now())}
	process, err := proc.Open(s.PID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Close() })
	vm, err := hotspot.Open(process)
	if err != nil {
		t.Fatal(err)
	}
	s.reader, err = vm.NewVirtualFinder().Find()
	if err != nil {
		t.Fatal(err)
	}
	s.unwinder = unwind.New(unwind.Sources{Process: process, VM: vm, Agent: &symbols.Table{}, Recorder: s.tables}, 2048)
	t.Cleanup(s.unwinder.Close)
	return s
}

func (s *swarm) read(t *testing.T, limit int) (threads []unmounted, coverage hotspot.Coverage) {
	coverage = s.reader.Sample(t.Context(), limit, time.Minute, func(thread *hotspot.VirtualThread) bool {
		in := unwind.Input{Unmounted: true, ClassUnloads: math.MaxUint64}
		for _, chunk := range thread.Chunks {
			in.Frozen = append(in.Frozen, unwind.Bytes(chunk))
		}
		found := unmounted{VirtualThread: *thread}
		if len(in.Frozen) > 0 {
			if len(threads)%64 == 0 {
				s.unwinder.Begin(0)
			}
			frames, gap := s.unwinder.Walk(&in)
			if gap != "" || !thread.FitsInnermost(s.tables.Calls(frames[:1])[0].Name) {
				return false
			}
			for _, call := range s.tables.Calls(frames) {
				if !s.unwinder.Hides(call.Method) {
					found.stack = append(found.stack, call.Name+"("+call.Place()+")")
				}
			}
		}
		threads = append(threads, found)
		return true
	})
	return threads, coverage
}

func (s *swarm) compareWithDump(t *testing.T) {
	t.Helper()
	want := s.VirtualThreads()
	threads, coverage := s.read(t, 0)
	if coverage != (hotspot.Coverage{}) || len(threads) != len(want) {
		t.Errorf("read %d threads of %d, with %+v", len(threads), len(want), coverage)
	}
	for _, thread := range threads {
		dumped, listed := want[thread.ID]
		delete(want, thread.ID)
		if !listed || thread.Name != dumped.Name || !thread.Mounted && (dumped.State != "" && thread.Status.String() != dumped.State ||
			!slices.Equal(thread.stack, dumped.Stack)) {
			t.Fatalf("#%d %q %v %q\nis dumped as %+q", thread.ID, thread.Name, thread.Status, thread.stack, dumped)
		}
	}
}

func TestUnmountedThreadsAreAsTheJVMDumpsThem(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		for name, flags := range map[string][]string{
			"default": nil,
			"compiled": {
				"-Xcomp", "-XX:-UseCompressedOops", "-XX:CompileCommand=quiet",
				"-XX:CompileCommand=compileonly,Swarm*::*", "-XX:CompileCommand=compileonly,java.lang.Object::*",
			},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				startSwarm(t, jdk, flags, "locks:20", "executors:100", "scopes:20", "sockets:5", "park:2000").compareWithDump(t)
			})
		}
	})
}

// checkSwarmStack holds a stack against what the thread's name says of it.
func checkSwarmStack(thread unmounted) error {
	count := func(method string) int {
		return len(slices.DeleteFunc(slices.Clone(thread.stack), func(frame string) bool { return !strings.HasPrefix(frame, "Swarm."+method+"(") }))
	}
	split := strings.LastIndexByte(thread.Name, '-')
	n, err := strconv.Atoi(thread.Name[split+1:])
	if err != nil {
		return fmt.Errorf("a thread is named %q", thread.Name)
	}
	var right bool
	switch kind, state := thread.Name[:max(split, 0)], thread.Status.String(); {
	case thread.Mounted || thread.stack == nil:
		right = kind == "roam" || kind == "brief"
	case kind == "roam":
		east, west, top := count("east"), count("west"), thread.stack[0]
		naps := strings.Contains(top, ".parkNanos(") && (east == n%5+3 && west == 0 || east == 0 && west == n%3+1)
		yields := strings.Contains(top, ".tryYield(") && east == 0 && west > 0 && west <= n%3 && state == hotspot.Runnable
		right = naps || yields
	case kind == "brief":
		right = count("descend") == n%7+1 && count("naps") == 1
	default:
		end := []string{"parks", "parks", "parks", "parks", "sleeps", "sleeps", "sleeps", "joins", "joins", "parks"}[n%10]
		right = count("descend") == n%7+1 && count(end) == 1 && (state == hotspot.TimedWaiting) == (end == "sleeps")
	}
	if !right {
		return fmt.Errorf("%s is %v in %q", thread.Name, thread.Status, thread.stack)
	}
	return nil
}

func TestUnmountedThreadsOnAMovingHeap(t *testing.T) {
	const parked, roaming, passes = 1000, 20, 12
	testjvm.EachCollectorFrom(t, 21, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		s := startSwarm(t, jdk, append(flags, "-Xmx96m", "-XX:TieredStopAtLevel=1"), fmt.Sprint("park:", parked), fmt.Sprint("roam:", roaming), "churn:20")
		var lasting int
		for range passes {
			threads, _ := s.read(t, 0)
			seen := map[int64]bool{}
			for _, thread := range threads {
				if err := checkSwarmStack(thread); err != nil || seen[thread.ID] {
					t.Fatalf("%s: met before: %v; %v", thread.Name, seen[thread.ID], err)
				}
				seen[thread.ID] = true
				if !strings.HasPrefix(thread.Name, "brief") {
					lasting++
				}
			}
		}
		t.Logf("read %d of %d", lasting, passes*(parked+roaming))
		if lasting < passes*(parked+roaming)*99/100 {
			t.Error("that is too few")
		}
	})
}

func TestASampleOfVirtualThreadsStandsForAll(t *testing.T) { testjvm.NewestFrom(t, 21, testSample) }

func testSample(t *testing.T, jdk testjvm.JDK) {
	const (
		parked    = 5000
		executors = 300
		scopes    = 300
		rounds    = 40
	)
	s := startSwarm(t, jdk, nil, fmt.Sprint("park:", parked), fmt.Sprint("executors:", executors), fmt.Sprint("scopes:", scopes))
	// The one large executor is followed from the first sample that happens to meet it among the small ones.
	testjvm.Eventually(t, func() error {
		threads, _ := s.read(t, 1000)
		if !slices.ContainsFunc(threads, func(thread unmounted) bool {
			return thread.Name == "" && thread.Set.Executor == "ThreadPerTaskExecutor"
		}) {
			return errors.New("the large executor has not been met")
		}
		return nil
	})
	got := map[string]float64{}
	for range rounds {
		threads, coverage := s.read(t, 1000)
		if len(threads) > 2000 || !coverage.Sampled {
			t.Fatalf("read %d threads, with %+v", len(threads), coverage)
		}
		for _, thread := range threads {
			kind, _, _ := strings.Cut(thread.Name, "-")
			got[thread.Set.Executor+"/"+kind] += thread.Set.Weight / rounds
		}
	}
	for kind, want := range map[string]float64{
		"/park": 0.4 * parked, "/sleep": 0.3 * parked, "/future": 0.2 * parked, "/scope": scopes, "StructuredTaskScope/": 3*scopes + 3,
		"ThreadPerTaskExecutor/": executors, "ThreadPerTaskExecutor/small": 2 * executors,
	} {
		if math.Abs(got[kind]-want) > want/5 {
			t.Errorf("%s: estimated %.0f of %.0f", kind, got[kind], want)
		}
	}
}

func TestCountsTheVirtualThreadsThatTheJDKDoesNotTrack(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		s := startSwarm(t, jdk, []string{"-Djdk.trackAllThreads=false"}, "park:50", "executors:10", "scopes:2")
		// The executors have 31, and the scopes' forks are 9.
		if threads, coverage := s.read(t, 0); len(threads) != 40 || coverage.Untracked != 52 {
			t.Errorf("read %d threads, with %+v", len(threads), coverage)
		}
	})
}
