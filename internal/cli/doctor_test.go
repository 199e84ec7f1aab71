package cli

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
	"jtop/internal/testing/tmux"
)

// findingOn returns what the doctor says of a subject, on one line.
func findingOn(report, subject string) string {
	finding := regexp.MustCompile(`(?m)^\w+ +` + subject + ` .*(\n .*)*`).FindString(report)
	return strings.Join(strings.Fields(finding), " ")
}

// as makes jtop run as a user who is not root, with some capabilities.
func (r *jtopRun) as(uid uint32, capabilities ...uintptr) *jtopRun {
	r.Dir = publicFolder(r.t)
	r.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}, AmbientCaps: capabilities}
	return r
}

// refuseCall makes a system call fail on this thread and in its children, as it does on a kernel that lacks
// it, or under a container's seccomp profile.
func refuseCall(call uint32, errno unix.Errno) func() error {
	return func() error {
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		}
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			return errno
		}
		return nil
	}
}

func startService(t *testing.T) (*testjvm.JVM, string) {
	jdk := testjvm.Newest(t)
	jvm := testjvm.Start(t, jdk, service(jdk, testjvm.Confinement{UID: serviceUser}.Prepare))
	return jvm, strconv.Itoa(jvm.PID)
}

func TestDoctorLeavesAHealthyJVMAlone(t *testing.T) {
	t.Parallel()
	_, pid := startService(t)
	report := newJtopRun(t, "doctor", "-p", pid).start().end(0).stdout.String()
	for _, subject := range []string{"CPU samples", "thread list", "JVM", "threads", "heap", "native names", "attach"} {
		if !strings.HasPrefix(findingOn(report, subject), "ok") {
			t.Errorf("%s is not ok:\n%s", subject, report)
		}
	}
	maps, err := os.ReadFile("/proc/" + pid + "/maps")
	demand(t, err)
	if files, _ := filepath.Glob("/proc/" + pid + "/root/tmp/.*"); len(files) > 0 || strings.Contains(string(maps), "jtop-agent") {
		t.Errorf("the doctor has attached: %q", files)
	}
}

func kernelSetting(name string) int {
	setting, _ := os.ReadFile("/proc/sys/kernel/" + name)
	level, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	return level
}

// samplingCapabilities has CAP_SYS_ADMIN only where a distribution's own patch to the kernel demands it.
func samplingCapabilities() []uintptr {
	if kernelSetting("perf_event_paranoid") > 2 {
		return []uintptr{unix.CAP_SYS_ADMIN}
	}
	return []uintptr{unix.CAP_BPF, unix.CAP_PERFMON}
}

func TestCapabilitiesForOnesOwnJVM(t *testing.T) {
	t.Parallel()
	capabilities := samplingCapabilities()
	if kernelSetting("yama/ptrace_scope") > 0 {
		capabilities = append(capabilities, unix.CAP_SYS_PTRACE)
	}
	jvm, pid := startService(t)
	checkAllViews(t, jvm, newAttacher(t, testjvm.Newest(t), pid).as(serviceUser, capabilities...).start(), profile.Attached)
}

func TestCapabilitiesForAnotherUsersJVM(t *testing.T) {
	t.Parallel()
	const operator = serviceUser + 1
	toSample := append(samplingCapabilities(), unix.CAP_SYS_PTRACE, unix.CAP_DAC_READ_SEARCH)
	toAttach := append(slices.Clone(toSample), unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_KILL)
	all := []uintptr{
		unix.CAP_BPF, unix.CAP_PERFMON, unix.CAP_SYS_PTRACE, unix.CAP_DAC_READ_SEARCH,
		unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_KILL, unix.CAP_CHECKPOINT_RESTORE,
	}
	jvm, pid := startService(t)
	for missing, name := range map[uintptr]string{
		unix.CAP_BPF: "CAP_BPF", unix.CAP_PERFMON: "CAP_PERFMON", unix.CAP_SYS_PTRACE: "CAP_SYS_PTRACE",
		unix.CAP_DAC_READ_SEARCH: "CAP_DAC_READ_SEARCH",
		unix.CAP_SETUID:          "CAP_SETUID", unix.CAP_SETGID: "CAP_SETGID", unix.CAP_KILL: "CAP_KILL",
	} {
		others := slices.DeleteFunc(slices.Clone(all), func(capability uintptr) bool { return capability == missing })
		run := newJtopRun(t, "doctor", "-p", pid).as(operator, others...).start()
		_ = run.Wait()
		if !strings.Contains(run.stdout.String(), name) {
			t.Errorf("the doctor does not miss %s:\n%s", name, &run.stdout)
		}
	}
	checkAllViews(t, jvm, newRecorder(t, pid, "--read-only").as(operator, toSample...).start(), profile.ReadOnly)
	checkAllViews(t, jvm, newAttacher(t, testjvm.Newest(t), pid).as(operator, toAttach...).start(), profile.Attached)
}

func TestAMissingCapabilityIsNamedOnce(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	jvm := testjvm.Start(t, jdk, service(jdk, testjvm.Confinement{UID: serviceUser, Namespaces: syscall.CLONE_NEWNET}.Prepare))
	for held, want := range map[uintptr]string{unix.CAP_KILL: "CAP_SYS_ADMIN", unix.CAP_SYS_ADMIN: "act as the JVM's user"} {
		run := newRecorder(t, jvm.PID, "--precise").as(serviceUser+1, held, unix.CAP_SYS_PTRACE, unix.CAP_DAC_READ_SEARCH).start().end(1)
		if strings.Count(run.said(), want) != 1 {
			t.Errorf("want %q once: %s", want, run.said())
		}
	}
}

func TestDashboardNeedsAControllingTerminal(t *testing.T) {
	t.Parallel()
	_, pid := startBurst(t)
	c := newConsole(t)
	c.must(c.Press(`setsid -w "$JTOP" --read-only -p `+pid, "Enter")).await("needs a controlling terminal").awaitShell(1)
}

func TestDashboardOpensWithoutSamples(t *testing.T) {
	t.Parallel()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States", Flags: []string{"-Xmx32m", "-XX:+UseSerialGC"}})
	c, jtop := &console{t: t, folder: t.TempDir()}, testjvm.Jtop(t)
	inherit(t, refuseCall(unix.SYS_PERF_EVENT_OPEN, unix.ENOSYS), func() (err error) {
		c.Terminal, err = tmux.Start(160, 50, c.folder, jtop, "-p", strconv.Itoa(jvm.PID))
		return err
	})
	defer c.Close()
	c.await("Methods", "CONFIG_PERF_EVENTS")
	c.press("4").await("renamed-by-another-thread")
	c.press("5").await("Eden")
	c.press("6").await("gate-holder", "java.lang.Object")
	c.press("q")
}

// mapForeignJVM makes this process look like an emulator that runs a JVM for ARM.
func mapForeignJVM(t *testing.T) {
	header := elf.Header64{Machine: uint16(elf.EM_RISCV)}
	copy(header.Ident[:], elf.ELFMAG)
	library, err := os.Create(filepath.Join(t.TempDir(), "libjvm.so"))
	demand(t, err)
	defer library.Close()
	demand(t, binary.Write(library, binary.LittleEndian, header))
	mapped, err := unix.Mmap(int(library.Fd()), 0, binary.Size(header), unix.PROT_READ, unix.MAP_PRIVATE)
	demand(t, err)
	t.Cleanup(func() { demand(t, unix.Munmap(mapped)) })
}

func TestBadTargetsAndKernelsGetOneLineWithTheCure(t *testing.T) {
	_, pid := startService(t)
	tasks, err := os.ReadDir("/proc/" + pid + "/task")
	demand(t, err)
	thread := tasks[slices.IndexFunc(tasks, func(task os.DirEntry) bool { return task.Name() != pid })].Name()
	other := exec.CommandContext(t.Context(), "sleep", "1h")
	demand(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() })
	mapForeignJVM(t)

	for _, test := range []struct {
		want    string // a regular expression
		process any
		uid     uint32
		kernel  func() error
	}{
		{want: "no process has the id 99999999: `jtop list`", process: 99999999},
		{want: "no process has the id 0", process: "0"},
		{want: "no process has the id -1", process: -1},
		{want: `"sleep"\) is not a HotSpot JVM: .jtop list`, process: other.Process.Pid},
		{want: "is a thread of process .*: use -p " + pid, process: thread},
		{want: "RISCV.*: use a 64-bit JVM that needs no emulation", process: os.Getpid()},
		{want: "no permission to read .*sudo", uid: serviceUser + 1},
		{want: "no permission to open perf events.*seccomp", kernel: refuseCall(unix.SYS_PERF_EVENT_OPEN, unix.EPERM)},
		{want: "no permission to read .*seccomp", kernel: refuseCall(unix.SYS_PROCESS_VM_READV, unix.EPERM)},
		{want: "CONFIG_PERF_EVENTS", kernel: refuseCall(unix.SYS_PERF_EVENT_OPEN, unix.ENOSYS)},
		{want: "CONFIG_CROSS_MEMORY_ATTACH", kernel: refuseCall(unix.SYS_PROCESS_VM_READV, unix.ENOSYS)},
	} {
		refused := func(args ...string) *jtopRun {
			run := newJtopRun(t, append(args, "--read-only", "-p", fmt.Sprint(cmp.Or[any](test.process, pid)))...)
			if test.uid != 0 {
				run.as(test.uid)
			}
			if test.kernel != nil {
				return run.startAfter(test.kernel).end(1)
			}
			return run.start().end(1)
		}
		want := regexp.MustCompile(test.want)
		run := refused("record", "-d", "1s")
		if left, _ := os.ReadDir(run.Dir); !want.MatchString(run.said()) || strings.Count(run.said(), "\n") != 1 || len(left) > 0 {
			t.Errorf("want one line with %q and no file, got %v and:\n%s", test.want, left, run.said())
		}
		if report := refused("doctor").stdout.String(); !want.MatchString(strings.Join(strings.Fields(report), " ")) {
			t.Errorf("the doctor does not say %q:\n%s", test.want, report)
		}
	}
	if err := checkArchitecture("riscv64"); err == nil || !strings.Contains(err.Error(), "only on x86-64") {
		t.Errorf("on riscv64: %v", err)
	}
}
