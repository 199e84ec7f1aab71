package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
	"jtop/jvmattach"
)

// soakUse is a way to use jtop, and what that says once it is under way, if anything.
type soakUse struct {
	oldest int
	begun  string
	args   string
}

var soakUses = []soakUse{
	{8, "jtop: timing", "trace -d 1h Restless.step Restless$Task.* java.util.ArrayList.add"},
	{11, "jtop: recording", "record -e alloc,live --interval 16k -o out.jtop"},
	{8, "jtop: recording", "record --attach -o out.jtop"},
	{8, "jtop: looking", "record --precise -o out.jtop"},
	{8, "jtop: recording", "record -e native,exception,thread-start,wall -o out.jtop"},
	{8, "", "why"},
	{8, "", "requests"},
	{8, "", "heap --holders"},
}

// TestSoak kills and stops jtop at random moments. JTOP_SOAK_ROUNDS sets the rounds for each JDK.
func TestSoak(t *testing.T) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("JTOP_SOAK_ROUNDS"), "5"))
	if err != nil {
		t.Fatal(err)
	}
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		flags := []string{"-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch", "-Xcheck:jni"}
		// For a fast throw, C2 makes an exception at some moment and keeps it in a JNI reference, which looks like a leak.
		flags = append(flags, "-XX:-OmitStackTraceInFastThrow")
		if jdk.Major >= 21 {
			flags = append(flags, "-XX:+EnableDynamicAgentLoading")
		}
		s := newSoak(t, testjvm.Start(t, jdk, testjvm.Program{Main: "Restless", Flags: flags, Prepare: returnFreedMemory}), jdk)
		// The first use of timing leaves a few classes, and references to them, for good.
		s.run(soakUses[0]).await(soakUses[0].begun).kill()
		before := s.settled(math.MaxInt)
		resident := []int64{s.residentMB()}
		for round := range rounds {
			s.round(soakUses[(round+jdk.Major)%len(soakUses)])
			resident = append(resident, s.residentMB())
		}
		s.settled(before)
		t.Logf("%d BPF programs unloaded; the JVM's RSS in MiB, by quarter: %d %d %d %d %d", s.programs,
			resident[0], resident[rounds/4], resident[rounds/2], resident[3*rounds/4], resident[rounds])
		const warmRounds, slackMB = 40, 8
		if rounds >= 2*warmRounds {
			s.awaitResident(slices.Min(resident[warmRounds/2:warmRounds]), slackMB)
		}
	})
}

// returnFreedMemory keeps glibc from holding on to the JIT's freed arenas, whose tens of MiB would hide a leak.
func returnFreedMemory(java *exec.Cmd) {
	java.Env = append(java.Environ(), "MALLOC_MMAP_THRESHOLD_=16384")
}

type soak struct {
	t        *testing.T
	jdk      testjvm.JDK
	jvm      *testjvm.JVM
	process  *proc.Process
	target   *jvmattach.Target
	random   *rand.Rand
	programs int // BPF programs seen to go
}

func newSoak(t *testing.T, jvm *testjvm.JVM, jdk testjvm.JDK) *soak {
	process, err := proc.Open(jvm.PID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Close() })
	vm, err := hotspot.Open(process)
	if err != nil {
		t.Fatal(err)
	}
	return &soak{
		t: t, jdk: jdk, jvm: jvm, process: process, target: jvmattach.NewTarget(process, vm),
		random: rand.New(rand.NewPCG(1, uint64(jdk.Major))),
	}
}

func (s *soak) run(use soakUse) *jtopRun {
	return newJtopRun(s.t, append(strings.Fields(use.args), "-p", strconv.Itoa(s.jvm.PID))...).start()
}

func (r *jtopRun) kill() {
	_ = r.Process.Kill() // it may have failed by itself
	_ = r.Wait()
}

func (s *soak) round(use soakUse) {
	if s.jdk.Major < use.oldest {
		use = soakUses[0]
	}
	run := s.run(use)
	// Some rounds end while jtop attaches, and a few last until precise mode has discarded code.
	longest := 150 * time.Millisecond
	if s.random.IntN(3) > 0 {
		run.await(use.begun)
		if use.begun == "" || strings.Contains(use.args, "--precise") && s.random.IntN(2) == 0 {
			longest *= 15
		}
	}
	time.Sleep(time.Duration(s.random.Int64N(int64(longest))))
	if s.random.IntN(2) == 0 {
		_ = run.Process.Signal(syscall.SIGSTOP)
		s.checkRunning()
	}
	programs := run.bpfPrograms()
	run.kill()
	s.awaitUnloaded(programs)
	s.checkRunning()
	s.awaitAgent()
}

var programID = regexp.MustCompile(`prog_id:\s+(\d+)`)

// bpfPrograms lists the programs that jtop holds. Each holds its maps and is held by its perf events and links, so
// once it is gone, they are.
func (r *jtopRun) bpfPrograms() (ids []ebpf.ProgramID) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", r.Process.Pid))
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(descriptor)
		if found := programID.FindSubmatch(info); found != nil {
			id, _ := strconv.Atoi(string(found[1]))
			ids = append(ids, ebpf.ProgramID(id))
		}
	}
	return ids
}

func (s *soak) awaitUnloaded(ids []ebpf.ProgramID) {
	s.t.Helper()
	s.programs += len(ids)
	for _, id := range ids {
		testjvm.Eventually(s.t, func() error {
			program, err := ebpf.NewProgramFromID(id)
			if errors.Is(err, os.ErrNotExist) {
				return nil
			}
			return errors.Join(fmt.Errorf("BPF program %d is still loaded", id), err, program.Close())
		})
	}
}

func (s *soak) residentMB() int64 {
	resident, _ := s.process.Resident()
	return resident.Total() >> 20
}

// awaitResident has to wait, because the JVM frees its spare arenas only every few seconds.
func (s *soak) awaitResident(warmMB, slackMB int64) {
	s.t.Helper()
	testjvm.Eventually(s.t, func() error {
		if now := s.residentMB(); now > warmMB+slackMB {
			return fmt.Errorf("the JVM has grown from %d MiB to %d", warmMB, now)
		}
		return nil
	})
	s.t.Logf("%d MiB when warm, and %d at the end", warmMB, s.residentMB())
}

func (s *soak) checkRunning() {
	s.t.Helper()
	if answer := s.jvm.Ask("running"); answer != "running" || s.jvm.Stderr() != "" {
		s.t.Fatalf("the JVM printed %q, and on standard error %q", answer, s.jvm.Stderr())
	}
}

// awaitAgent returns when the agent has turned to a new connection, and so has seen the end of the old ones.
func (s *soak) awaitAgent() {
	s.t.Helper()
	agent, err := s.target.Attach(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	agent.Close()
}

var globalReferences = regexp.MustCompile(`JNI global ref\w+: (\d+)(?:, weak refs: (\d+))?`)

// settled waits until the agent has one thread and no connection, and the JVM at most so many JNI references.
// Their number varies, as each queued compilation holds one.
func (s *soak) settled(most int) (references int) {
	s.t.Helper()
	testjvm.Eventually(s.t, func() error {
		dump, err := s.target.Jcmd(s.t.Context(), "Thread.print")
		counts := globalReferences.FindStringSubmatch(dump)
		if counts == nil {
			return fmt.Errorf("no count of references: %w", err)
		}
		strong, _ := strconv.Atoi(counts[1])
		weak, _ := strconv.Atoi(counts[2]) // JDK 8 gives none
		references = strong + weak
		const listeners = 2 // the attach socket and the agent's
		if threads, sockets := strings.Count(dump, `"jtop`), s.sockets(); threads != 1 || sockets != listeners || references > most {
			return fmt.Errorf("%d agent threads, %d sockets, and %d references after %d", threads, sockets, references, most)
		}
		return nil
	})
	s.t.Logf("%d JNI references", references)
	return references
}

func (s *soak) sockets() (count int) {
	descriptors, _ := os.ReadDir(s.process.Path("fd"))
	for _, descriptor := range descriptors {
		if link, _ := os.Readlink(s.process.Path("fd/" + descriptor.Name())); strings.HasPrefix(link, "socket:") {
			count++
		}
	}
	return count
}
