// Package discover finds the JVMs on a host. It goes by what each process has loaded, so a JVM shows
// whatever its launcher, user, container or flags, and it does nothing to any of them.
package discover

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

// cpuWindow is how long JVMs watches the use of CPU.
const cpuWindow = 250 * time.Millisecond

// JVMs lists the running JVMs, the busiest first. It takes a quarter of a second.
func JVMs() ([]profile.RunningJVM, error) {
	jvms, err := scan()
	if len(jvms) == 0 {
		return nil, err
	}
	began, before := time.Now(), make([]time.Duration, len(jvms))
	for i, jvm := range jvms {
		before[i] = cpuTime(jvm.PID)
	}
	time.Sleep(cpuWindow)
	for i, jvm := range jvms {
		jvms[i].CPU = 100 * float64(max(cpuTime(jvm.PID)-before[i], 0)) / float64(time.Since(began))
	}
	slices.SortStableFunc(jvms, func(a, b profile.RunningJVM) int { return cmp.Compare(b.CPU, a.CPU) })
	return jvms, nil
}

// cpuTime reads the clock that clock_getcpuclockid names. It is finer than /proc, and open to all.
func cpuTime(pid int) time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &spent)
	return time.Duration(spent.Nano())
}

// scan lists the JVMs by process id, without their use of CPU.
func scan() ([]profile.RunningJVM, error) {
	entries, err := os.ReadDir("/proc")
	var jvms []profile.RunningJVM
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if jvm, found := inspect(pid); found {
				jvms = append(jvms, jvm)
			}
		}
	}
	slices.SortFunc(jvms, func(a, b profile.RunningJVM) int { return a.PID - b.PID })
	return jvms, err
}

func inspect(pid int) (jvm profile.RunningJVM, found bool) {
	process, err := proc.Open(pid)
	if err != nil {
		return jvm, false
	}
	defer process.Close()
	status, err := process.Status()
	if err != nil {
		return jvm, false
	}
	vm, err := hotspot.Open(process)
	switch {
	case err == nil:
		jvm = profile.RunningJVM{Name: vm.MainName(), Command: secret.Text(vm.Command()), JDK: vm.Version.String()}
		if heap, err := vm.Heap(); err == nil {
			jvm.HeapUsed, jvm.HeapMax = heap.Used, heap.Max
		}
		jvm.Paused = pausedSoFar(vm)
	case errors.Is(err, hotspot.ErrNotJVM) || status.Name != "java" && !hasVMThread(process):
		return jvm, false
	default:
		jvm.Problem = err.Error()
		if errors.Is(err, os.ErrPermission) {
			jvm.Problem = "no permission to read this JVM: run jtop with sudo"
			jvm.Denied = true
		}
		if words := mainArguments(commandLine(process)); len(words) > 0 {
			jvm.Name, jvm.Command = path.Base(words[0]), secret.Text(strings.Join(words, " "))
		}
	}
	jvm.PID, jvm.User, jvm.Started = pid, userName(status.UID), process.Started()
	jvm.Name, jvm.Threads = cmp.Or(jvm.Name, status.Name), status.Threads
	return jvm, !process.Exited()
}

func pausedSoFar(vm *hotspot.VM) *time.Duration {
	watcher, err := vm.WatchHeap()
	if err != nil || len(watcher.PauseTotals()) == 0 {
		return nil
	}
	var paused time.Duration
	for _, total := range watcher.PauseTotals() {
		paused += total.Paused
	}
	return &paused
}

// hasVMThread tells a JVM whose memory is closed by the names of its threads, which anyone can read.
func hasVMThread(process *proc.Process) bool {
	tasks, _ := os.ReadDir(process.Path("task"))
	return slices.ContainsFunc(tasks, func(task os.DirEntry) bool {
		name, _ := os.ReadFile(process.Path("task/" + task.Name() + "/comm"))
		return string(name) == "VM Thread\n"
	})
}

func commandLine(process *proc.Process) []string {
	line, _ := os.ReadFile(process.Path("cmdline"))
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}

var optionsWithValue = []string{
	"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
	"--add-opens", "--add-exports", "--add-reads", "--patch-module", "--limit-modules", "--source",
	"--enable-native-access",
}

// mainArguments returns what follows the launcher's own options: the main class or jar, and its arguments.
func mainArguments(words []string) []string {
	for i := 1; i < len(words); i++ {
		if slices.Contains(optionsWithValue, words[i]) {
			i++
		} else if !strings.HasPrefix(words[i], "-") && !strings.HasPrefix(words[i], "@") {
			return words[i:]
		}
	}
	return nil
}

func userName(uid int) string {
	id := strconv.Itoa(uid)
	if account, err := user.LookupId(id); err == nil {
		return account.Username
	}
	return id
}
