package sampler

import (
	"encoding/binary"
	"maps"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
	"jtop/sampler/unwind"
)

// plainFields are in each sample, in this order. PERF_SAMPLE_PERIOD is not among them, because with it the kernel
// samples a counted software event every time that it happens.
const plainFields = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_CALLCHAIN |
	unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER

// threadMemory is how long a thread without samples is remembered at least. Its id may be reused after it.
const threadMemory = 5 * time.Second

// plainDecoder turns the records of plain perf events into samples.
type plainDecoder struct {
	process *proc.Process
	files   *proc.TaskFiles
	threads map[int]*plainThread // by the id that jtop sees
	purged  time.Time
	// openings are in the order of their ids, which the kernel counts up.
	openings []opening
	reopened bool
	// inherited is true for events that follow threads.
	inherited bool
	unloads   unloadCount
	losses    losses
	sample    Sample
	scratch   []byte
}

// opening stands for the events that were opened together.
type opening struct{ firstID, period uint64 }

type plainThread struct {
	innerTID int // 0 until it has been looked up
	comm     proc.Comm
	seen     bool           // since the last purge
	events   map[int]uint64 // for each CPU, the id of the event whose samples count
}

// unloadCount follows the JVM's count of unloaded classes, which a plain event cannot read.
type unloadCount struct {
	address      uint64
	floor, later uint64 // before any sample that waits now, and before any that comes after the latest backlog
}

// losses counts the target's samples that a ring had no room for.
type losses struct {
	reported, settled uint64
	// cpuTime is nil unless the rings take the samples of all processes, whose losses the kernel reports as one.
	cpuTime func() (time.Duration, error)
	// accounted is the target's CPU time from before the sampling, and that of its samples and losses since.
	accounted time.Duration
}

// settle takes no more of a shared loss than the target's CPU time can explain.
func (l *losses) settle(period uint64) {
	own := l.reported
	if l.cpuTime != nil {
		used, _ := l.cpuTime() // 0 once the target has exited
		own = min(own, uint64(max(used-l.accounted, 0))/period)
	}
	l.reported, l.settled, l.accounted = 0, l.settled+own, l.accounted+time.Duration(own*period)
}

func newPlainDecoder(config Config) plainDecoder {
	d := plainDecoder{
		process: config.Process, files: config.Process.TaskFiles(), threads: map[int]*plainThread{},
		unloads: unloadCount{address: config.Probe.ClassUnloads},
	}
	d.beforeBacklog()
	d.drained()
	return d
}

func (d *plainDecoder) beforeBacklog() {
	var count [8]byte
	if d.unloads.address != 0 && d.process.Read(d.unloads.address, count[:]) == nil {
		d.unloads.later = binary.NativeEndian.Uint64(count[:])
	}
}

func (d *plainDecoder) drained() {
	d.unloads.floor = d.unloads.later
	if d.losses.reported > 0 {
		d.losses.settle(d.openings[len(d.openings)-1].period)
	}
	if now := time.Now(); now.Sub(d.purged) > threadMemory {
		d.purged = now
		maps.DeleteFunc(d.threads, func(_ int, thread *plainThread) bool {
			seen := thread.seen
			thread.seen = false
			return !seen
		})
	}
}

// beginOpening says that the threads' events to come take the place of all before.
func (d *plainDecoder) beginOpening() { d.reopened, d.inherited = true, true }

func (d *plainDecoder) opened(id, period uint64) {
	const kept = 64
	if n := len(d.openings); n == 0 || d.reopened || d.openings[n-1].period != period {
		d.openings, d.reopened = append(d.openings[max(n-kept, 0):], opening{id, period}), false
	}
}

func (d *plainDecoder) openingOf(id uint64) opening {
	i := len(d.openings) - 1
	for i > 0 && d.openings[i].firstID > id {
		i--
	}
	return d.openings[i]
}

// thread returns the thread of a record that begins with a process's id and a thread's, if it is the target's.
func (d *plainDecoder) thread(body []byte) (thread *plainThread, tid int) {
	if len(body) < 8 || int(binary.NativeEndian.Uint32(body)) != d.process.PID {
		return nil, 0
	}
	tid = int(binary.NativeEndian.Uint32(body[4:]))
	thread = d.threads[tid]
	if thread == nil {
		thread = &plainThread{events: map[int]uint64{}}
		d.threads[tid] = thread
	}
	thread.seen = true
	return thread, tid
}

func (d *plainDecoder) noteName(body []byte) {
	if thread, _ := d.thread(body); thread != nil {
		thread.comm = proc.Comm{}
		copy(thread.comm[:], body[8:])
	}
}

func (d *plainDecoder) noteLoss(body []byte) {
	if fields := words(body); len(fields) >= 2 {
		d.losses.reported += fields[1]
	}
}

func words(body []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(body))), len(body)/8)
}

// decode reports whether the record is a sample that counts, and then leaves it in d.sample.
func (d *plainDecoder) decode(body []byte, cpu int) bool {
	const (
		timeField  = 1
		idField    = 2
		chainField = 3
		registers  = len(unwind.Registers{})
	)
	thread, tid := d.thread(body)
	fields := words(body)
	if thread == nil || len(fields) <= chainField || fields[chainField] >= uint64(len(fields)-chainField-1) {
		return false
	}
	id, from := fields[idField], d.openingOf(fields[idField])
	if d.inherited && !d.counts(thread, cpu, id, from) {
		return false
	}
	d.lookUp(thread, tid)
	d.losses.accounted += time.Duration(from.period)
	kernel, rest := fields[chainField+1:][:fields[chainField]], fields[chainField+1+fields[chainField]:]
	if len(kernel) > 0 {
		kernel = kernel[1:] // after PERF_CONTEXT_KERNEL
	}
	d.sample = Sample{
		Input:  unwind.Input{Time: time.Duration(fields[timeField]), Kernel: kernel, Bare: true, ClassUnloads: d.unloads.floor},
		Period: from.period, TID: thread.innerTID, Comm: thread.comm,
	}
	// Then come the ABI, the registers, the room for the stack, the stack, and how much of it was copied.
	if len(rest) < registers+2 || rest[0] != unix.PERF_SAMPLE_REGS_ABI_64 {
		return true
	}
	d.sample.Registers = unwind.RegistersFromPerf((*[registers]uint64)(rest[1:]))
	if room, rest := rest[registers+1], rest[registers+2:]; room/8 < uint64(len(rest)) {
		copied := min(rest[room/8], room)
		d.sample.Stack = unwind.Bytes{Start: d.sample.Registers.SP(), Data: body[8*(len(fields)-len(rest)):][:copied]}
		d.sample.Cut = copied == room
	}
	return true
}

// counts lets through one event of each opening for a thread and a CPU. A thread that started while the events were
// being opened can have one of its own beside one that it inherited, and so can all that it starts.
func (d *plainDecoder) counts(thread *plainThread, cpu int, id uint64, from opening) bool {
	if chosen := thread.events[cpu]; chosen >= from.firstID && d.openingOf(chosen) == from {
		return id == chosen
	}
	thread.events[cpu] = id
	return true
}

func (d *plainDecoder) lookUp(thread *plainThread, tid int) {
	if thread.innerTID != 0 {
		return
	}
	task, lives := d.files.Task(tid)
	thread.innerTID = task.InnerTID
	if thread.innerTID == 0 {
		thread.innerTID = -tid
	}
	if lives {
		thread.comm = task.Comm
	}
}
