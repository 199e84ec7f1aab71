// Package jfr reads and writes the files of the JDK's Flight Recorder, which async-profiler writes too.
//
// A file is a run of chunks. Each describes its own types, and keeps stacks, methods and threads in pools of
// constants that its events refer to. The reader goes by the names of types and fields alone.
package jfr

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// The kinds of error other than damage.
var (
	ErrVersion = errors.New("jtop reads the JFR files of OpenJDK 8 and later, and of Oracle's JDK 11 and later")
	ErrLimit   = errors.New("it has more than the limit")
)

func overLimit(limit int, what string) error { return fmt.Errorf("%w of %d %s", ErrLimit, limit, what) }

// reader builds a recording from events. It uses the recorder's tables, but not its moments, since events come
// in no order.
type reader struct {
	*history.Recorder
	*chunk
	constants
	sampling   sampling
	rows       rowStore
	native     nativeMemory
	jvm        jvmFacts
	threads    threadEvidence
	allocators map[profile.ThreadID]*allocator
	skipped    map[string]int // the events of other programs that have stacks, by name

	origin      time.Time     // the start of the first chunk, from which all times count
	first, last time.Duration // of all chunks so far
	from, until time.Duration // of this one
	nameBytes   int
	kept        int // entries in the lists that grow with the file
}

// Read reads a file of the given size. It calls open twice, and reads both streams from start to end, one a chunk
// ahead of the other. So it holds a chunk's constants in memory, and never its events.
func Read(open func() (io.Reader, error), size int64) (*profile.Recording, error) {
	var streams [2]*stream
	for i := range streams {
		file, err := open()
		if err != nil {
			return nil, err
		}
		streams[i] = newStream(file, size)
	}
	r := newReader()
	scout, events := streams[0], streams[1]
	for scout.left > 0 {
		c, err := scout.readChunk()
		if err != nil && r.chunk != nil && !errors.Is(err, ErrLimit) {
			// What a JVM wrote after the last time that it flushed its file has no constants.
			if r.Unfinished == 0 {
				r.note("The file's last %d bytes are left out: %v.", events.left, err)
			}
			break
		}
		if err == nil {
			err = r.readChunk(c, events)
		}
		if err != nil {
			return nil, err
		}
		if c.cut {
			break
		}
	}
	if r.chunk == nil {
		return nil, errNoChunk
	}
	return r.finish()
}

func newReader() *reader {
	r := &reader{Recorder: history.NewRecorder(time.Time{}), rows: rowStore{steps: map[int64]*step{}}}
	r.SetBudget(history.MaxBudget)
	r.allocators, r.skipped = map[profile.ThreadID]*allocator{}, map[string]int{}
	r.sampling.settings = map[string]string{}
	r.native.unfreed = map[int64]block{}
	r.jvm.codeHeaps = map[int64]*codeHeap{}
	r.threads.facts = map[profile.ThreadID]*threadFacts{}
	return r
}

func (r *reader) readChunk(c *chunk, events *stream) error {
	if r.chunk == nil {
		r.origin = time.Unix(0, c.Start)
	}
	const longest = profile.MaxSeconds / 4 * time.Second
	r.chunk, r.from = c, time.Unix(0, c.Start).Sub(r.origin)
	if r.from.Abs() > longest || c.Duration < 0 || c.Duration > int64(longest) {
		return errors.New("its chunks are years apart")
	}
	r.sampling.begin(c)
	r.nextConstants(r.from - r.until)
	r.until = r.from + time.Duration(c.Duration)
	r.first, r.last = min(r.first, r.from), max(r.last, r.until)
	if c.cut || c.Unfinished != 0 {
		r.until += 24 * time.Hour // the header may be older than the last events
	}
	for _, class := range c.classes {
		class.read = eventReaders[class.name]
		hasStack := slices.ContainsFunc(class.fields, func(f field) bool { return f.name == "stackTrace" })
		if class.read == nil && class.events > 0 && hasStack && !strings.HasPrefix(class.name, "jdk.") && len(r.skipped) < maxEventTypes {
			r.skipped[class.name] += class.events
		}
	}
	if err := events.readEvents(c, r); err != nil {
		return err
	}
	r.weighSamples()
	r.matchMemoryCalls()
	return r.err
}

// eventReaders has all the events that jtop takes from a file.
var eventReaders = map[string]func(*reader, value){
	"jdk.ActiveSetting":               (*reader).readSetting,
	"jdk.ExecutionSample":             (*reader).readExecutionSample,
	"jdk.NativeMethodSample":          (*reader).readNativeSample,
	"jdk.CPUTimeSample":               (*reader).readCPUTimeSample,
	"jdk.CPUTimeSamplesLost":          (*reader).readLostSamples,
	"jdk.ObjectAllocationSample":      (*reader).readAllocationSample,
	"jdk.ObjectAllocationInNewTLAB":   (*reader).readTLABAllocation,
	"jdk.ObjectAllocationOutsideTLAB": (*reader).readTLABAllocation,
	"jdk.OldObjectSample":             (*reader).readLiveObject,
	"jdk.DataLoss":                    (*reader).readDataLoss,
	"profiler.WallClockSample":        (*reader).readWallSample,
	"profiler.LiveObject":             (*reader).readLiveObject,
	"profiler.NativeLock":             (*reader).readNativeLock,
	"profiler.Malloc":                 (*reader).readMemoryCall,
	"profiler.Free":                   (*reader).readMemoryCall,
	"jdk.JavaExceptionThrow":          (*reader).readException,
	"jdk.ThreadStart":                 (*reader).readThreadStart,
	"datadog.ExecutionSample":         (*reader).readDatadogSample,
	"datadog.MethodSample":            (*reader).readDatadogWallSample,
	"datadog.DatadogProfilerConfig":   (*reader).readDatadogPeriods,
	"jtop.Sample":                     func(r *reader, event value) { r.readOwn(event) },

	"jdk.JavaMonitorEnter": (*reader).readMonitorEnter,
	"jdk.JavaMonitorWait":  (*reader).readMonitorWait,
	"jdk.ThreadPark":       (*reader).readPark,
	"jdk.ThreadSleep":      (*reader).readSleep,
	"jdk.SocketRead":       (*reader).readTransfer,
	"jdk.SocketWrite":      (*reader).readTransfer,
	"jdk.FileRead":         (*reader).readTransfer,
	"jdk.FileWrite":        (*reader).readTransfer,
	"jdk.FileForce":        (*reader).readTransfer,
	"jdk.ThreadDump":       (*reader).readThreadDump,

	"jdk.ExceptionStatistics":    (*reader).readExceptionCount,
	"jdk.CPULoad":                (*reader).readCPULoad,
	"jdk.GCCPUTime":              (*reader).readGCCPU,
	"jdk.GarbageCollection":      (*reader).readCollection,
	"jdk.GCHeapSummary":          (*reader).readHeapSummary,
	"jdk.ResidentSetSize":        (*reader).readResident,
	"jdk.JavaThreadStatistics":   (*reader).readThreadCount,
	"jdk.ClassLoadingStatistics": (*reader).readClassCount,
	"jdk.CompilerStatistics":     (*reader).readCompilations,
	"jdk.CodeCacheStatistics":    (*reader).readCodeHeap,
	"jdk.ContainerCPUThrottling": (*reader).readThrottling,

	"jdk.JVMInformation":         (*reader).readJVM,
	"jdk.CPUInformation":         (*reader).readProcessors,
	"jdk.GCConfiguration":        (*reader).readCollector,
	"jdk.GCHeapConfiguration":    (*reader).readHeapLimit,
	"jdk.ContainerConfiguration": (*reader).readContainer,
	"jdk.InitialSystemProperty":  (*reader).readProperty,
	"jdk.BooleanFlag":            (*reader).readFlag,
	"jdk.IntFlag":                (*reader).readFlag,
	"jdk.UnsignedIntFlag":        (*reader).readFlag,
	"jdk.LongFlag":               (*reader).readFlag,
	"jdk.UnsignedLongFlag":       (*reader).readFlag,
	"jdk.StringFlag":             (*reader).readFlag,
}

// times returns when an event began and ended. It ends within its chunk, and may have begun long before.
func (r *reader) times(event value) (from, to time.Duration) {
	length := max(r.span(event.get("duration").int()), 0)
	to = min(max(r.from+r.span(event.get("startTime").int()-r.StartTicks)+length, r.from), r.until)
	r.last = max(r.last, to)
	return to - length, to
}

func (r *reader) timeOf(event value) time.Duration {
	_, end := r.times(event)
	return end
}

// keep adds to one of the lists that grow with the file.
func keep[T any](r *reader, list *[]T, item T) {
	const maxKept = 8_000_000
	r.kept++
	if r.kept > maxKept {
		r.fail(overLimit(maxKept, "readings of the heap and the threads"))
	}
	*list = append(*list, item)
}

// note tells whoever opens the recording what it lacks.
func (r *reader) note(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !strings.Contains(r.Status.Problem, sentence) {
		r.Status.Problem = strings.TrimSpace(r.Status.Problem + " " + sentence)
	}
}

func (r *reader) noteSkipped() {
	const mostNamed = 3
	names := slices.SortedFunc(maps.Keys(r.skipped), func(a, b string) int { return cmp.Or(r.skipped[b]-r.skipped[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d of %.80s", r.skipped[name], name)
	}
	if len(names) > mostNamed {
		names = append(names[:mostNamed], "others")
	}
	if len(names) > 0 {
		r.note("Events that jtop does not know are left out: %s.", strings.Join(names, ", "))
	}
}

func (r *reader) finish() (*profile.Recording, error) {
	if r.cut || r.Unfinished != 0 {
		r.note("The file is unfinished or cut off, and its last events are missing.")
	}
	r.noteSkipped()
	r.addFirstAllocations()
	r.addLevels()
	r.addUnfreed()
	t := r.layOut()
	r.scaleExceptions(t)
	r.fillVitals(t)
	r.fillThreads(t)
	if r.err != nil {
		return nil, r.err
	}
	recording := r.Recording()
	recording.Start, recording.Moments = r.origin.Add(t.start), t.moments
	recording.Sampled = profile.Period{From: r.origin.Add(r.first), To: r.origin.Add(r.last)}
	recording.Status.Events = recording.RecordedEvents()
	recording.ThreadReport, _ = recording.ThreadsAt(recording.End())
	if recording.ThreadReport != nil {
		recording.ThreadReport.Problem = "JFR shows only the threads that were sampled, dumped or in a long wait."
	}
	return recording, nil
}
