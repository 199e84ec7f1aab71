package proc

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Task is one thread as the kernel sees it. Its times count from its start.
type Task struct {
	TID      int // as jtop's PID namespace sees it
	InnerTID int // in the thread's own
	Comm     Comm
	State    byte // R, S, D, T, t, Z
	// Runtime is exact, so it changes whenever the thread runs. User and System only tell how it divides.
	Runtime, User, System time.Duration
	RunQueue              time.Duration // waiting for a CPU
}

// Comm is the kernel's name for a thread.
type Comm [16]byte

// String leaves out a character that the kernel cut in half.
func (c Comm) String() string {
	name, _, _ := bytes.Cut(c[:], []byte{0})
	return string(bytes.ToValidUTF8(name, nil))
}

// CPUTime returns the CPU time of the whole process, with that of threads that have ended.
func (p *Process) CPUTime() (time.Duration, error) {
	const schedulerClock = 2 // CPUCLOCK_SCHED, as clock_getcpuclockid builds it
	var now unix.Timespec
	err := unix.ClockGettime(int32(^p.PID<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err
}

// UserTime is the part of CPUTime outside the kernel.
func (p *Process) UserTime() (time.Duration, error) {
	text, err := os.ReadFile(p.Path("stat"))
	whole, _ := parseTaskStat(text)
	return whole.User, err
}

// TaskFiles reads a process's threads from /proc. It is not safe for concurrent use.
type TaskFiles struct {
	process *Process
	nested  bool // the process has a PID namespace of its own
	last    map[int]Task
	buffer  [4096]byte
}

// TaskFiles returns a reader of the process's threads.
func (p *Process) TaskFiles() *TaskFiles {
	status, err := p.Status()
	return &TaskFiles{process: p, nested: err != nil || status.InnerPID != p.PID, last: map[int]Task{}}
}

// Nested reports whether the process has a PID namespace of its own, so that its threads have two ids.
func (f *TaskFiles) Nested() bool { return f.nested }

// OuterTIDs maps the inner id of each thread to the one that jtop sees. It reads only those that known lacks.
func (f *TaskFiles) OuterTIDs(known map[int]int) map[int]int {
	inner := make(map[int]int, len(known))
	for innerTID, tid := range known {
		inner[tid] = innerTID
	}
	tids, _ := f.process.TIDs()
	outer := make(map[int]int, len(tids))
	for _, tid := range tids {
		if inner[tid] == 0 {
			inner[tid] = parseInnerTID(f.read(tid, "status"))
		}
		outer[inner[tid]] = tid
	}
	return outer
}

// Count returns the number of threads, without listing them.
func (f *TaskFiles) Count() int {
	var folder unix.Stat_t
	if unix.Stat(f.process.Path("task"), &folder) != nil {
		return 0
	}
	return int(folder.Nlink) - 2 // each subfolder adds a link
}

// TIDs lists the threads, by the ids that jtop sees.
func (p *Process) TIDs() ([]int, error) {
	folder, err := os.Open(p.Path("task"))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	tids := make([]int, len(names))
	for i, name := range names {
		tids[i], _ = strconv.Atoi(name)
	}
	return tids, err
}

// Tasks appends every thread.
func (f *TaskFiles) Tasks(tasks []Task) ([]Task, error) {
	tids, err := f.process.TIDs()
	alive := make(map[int]Task, len(tids))
	for _, tid := range tids {
		task := f.last[tid]
		// A thread that has not run has not changed, which spares the dearer file.
		if runtime := f.Runtime(tid); runtime == 0 || runtime != task.Runtime || task.State == 'R' {
			var lives bool
			task, lives = f.Task(tid)
			if !lives {
				continue
			}
		}
		alive[tid], tasks = task, append(tasks, task)
	}
	f.last = alive
	return tasks, err
}

// Task reads one thread, and reports whether it lives.
func (f *TaskFiles) Task(tid int) (Task, bool) {
	task, lives := parseTaskStat(f.read(tid, "stat"))
	task.TID, task.InnerTID = tid, tid
	task.Runtime, task.RunQueue = parseSchedstat(f.read(tid, "schedstat"))
	if task.Runtime == 0 {
		task.Runtime = task.User + task.System // a kernel without CONFIG_SCHED_INFO
	}
	if f.nested {
		task.InnerTID = f.last[tid].InnerTID
		if task.InnerTID == 0 {
			task.InnerTID = parseInnerTID(f.read(tid, "status"))
		}
	}
	return task, lives
}

// Runtime is the cheapest way to Task.Runtime. It gives 0 if the kernel does not keep that.
func (f *TaskFiles) Runtime(tid int) time.Duration {
	runtime, _ := parseSchedstat(f.read(tid, "schedstat"))
	return runtime
}

// Schedule is like Runtime, and gives Task.RunQueue too.
func (f *TaskFiles) Schedule(tid int) (runtime, runQueue time.Duration) {
	return parseSchedstat(f.read(tid, "schedstat"))
}

// Asleep reports whether a thread lives, and is neither on a CPU nor waiting for one.
func (f *TaskFiles) Asleep(tid int) bool {
	task, lives := parseTaskStat(f.read(tid, "stat"))
	return lives && task.State != 'R'
}

// Rest is where in user code a thread entered the kernel.
type Rest struct{ SP, PC uint64 }

// Resting fails for a thread that is running. It does not wake one that is not.
func (f *TaskFiles) Resting(tid int) (Rest, bool) { return parseSyscall(f.read(tid, "syscall")) }

// parseSyscall reads "NUMBER ARGUMENTS... SP PC", or "running".
func parseSyscall(text []byte) (Rest, bool) {
	columns := bytes.Fields(text)
	if len(columns) < 3 {
		return Rest{}, false
	}
	sp, spErr := strconv.ParseUint(string(columns[len(columns)-2]), 0, 64)
	pc, pcErr := strconv.ParseUint(string(columns[len(columns)-1]), 0, 64)
	return Rest{SP: sp, PC: pc}, spErr == nil && pcErr == nil && sp != 0
}

// read gives nothing for a thread that has ended. It makes three system calls where os.ReadFile makes nine.
func (f *TaskFiles) read(tid int, name string) []byte {
	fd, err := unix.Open(f.process.Path("task/"+strconv.Itoa(tid)+"/"+name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, f.buffer[:])
	return f.buffer[:max(n, 0)]
}

// parseTaskStat reads "TID (COMM) STATE ...", in which the name can hold spaces and brackets.
func parseTaskStat(text []byte) (task Task, ok bool) {
	const userColumn, systemColumn, clockTick = 11, 12, 10 * time.Millisecond
	open, shut := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	columns := bytes.Fields(text[shut+1:])
	if open < 0 || shut < open || len(columns) <= systemColumn {
		return task, false
	}
	copy(task.Comm[:], text[open+1:shut])
	task.State = columns[0][0]
	task.User, task.System = duration(columns[userColumn])*clockTick, duration(columns[systemColumn])*clockTick
	return task, true
}

func parseSchedstat(text []byte) (runtime, runQueue time.Duration) {
	columns := bytes.Fields(text)
	if len(columns) < 2 {
		return 0, 0
	}
	return duration(columns[0]), duration(columns[1])
}

func parseInnerTID(status []byte) int {
	_, rest, _ := bytes.Cut(status, []byte("\nNSpid:"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	tid, _ := strconv.Atoi(string(line[bytes.LastIndexByte(line, '\t')+1:]))
	return tid
}

func duration(digits []byte) time.Duration {
	n, _ := strconv.ParseInt(string(digits), 10, 64)
	return time.Duration(n)
}
