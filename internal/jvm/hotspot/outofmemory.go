package hotspot

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"jtop/internal/jvm/proc"
)

// OutOfMemoryCounts are the OutOfMemoryErrors that the JVM itself has raised. Those of Java code, such as for direct
// buffers, are not among them.
type OutOfMemoryCounts struct {
	Any             bool
	Heap, Metaspace uint32
}

// OutOfMemoryReader returns nil for a stripped library.
func (vm *VM) OutOfMemoryReader(private Private) func() (OutOfMemoryCounts, error) {
	reported := private("_ZZ25report_java_out_of_memoryPKcE22out_of_memory_reported")
	if reported == 0 {
		return nil
	}
	heap := private("_ZN10Exceptions37_out_of_memory_error_java_heap_errorsE")
	metaspace := private("_ZN10Exceptions37_out_of_memory_error_metaspace_errorsE")
	return func() (OutOfMemoryCounts, error) {
		r := vm.reader()
		counts := OutOfMemoryCounts{Any: uint32(r.u64(reported)) != 0}
		if counts.Any && heap != 0 && metaspace != 0 {
			counts.Heap, counts.Metaspace = uint32(r.u64(heap)), uint32(r.u64(metaspace))
		}
		return counts, r.err
	}
}

// CounterFile is the file behind the JVM's counters, which outlasts the JVM while it is open. A nil one tells nothing.
type CounterFile struct {
	file *os.File
	counters
}

// OpenCounterFile returns nil if the JVM keeps none.
func OpenCounterFile(process *proc.Process, innerPID int) *CounterFile {
	mappings, _ := process.NamedMappings()
	i := slices.IndexFunc(mappings, func(m proc.Mapping) bool {
		return strings.Contains(m.Path, "/hsperfdata_") && strings.HasSuffix(m.Path, fmt.Sprint("/", innerPID))
	})
	if i < 0 {
		return nil
	}
	file, err := process.OpenInRoot(mappings[i].Path)
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxCounterBytes))
	return &CounterFile{file, counters{data: data, entries: indexCounters(data)}}
}

// Close releases the file.
func (f *CounterFile) Close() {
	if f != nil {
		_ = f.file.Close() // fails the second time
	}
}

// Remains reports whether the file still has its name. A JVM removes it when it exits or crashes, but not when it is killed.
func (f *CounterFile) Remains() bool {
	if f == nil {
		return false
	}
	info, err := f.file.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0
}

// ClassPath returns "" if the file does not have it.
func (f *CounterFile) ClassPath() string {
	if f == nil {
		return ""
	}
	latest := counters{data: f.data, entries: indexCounters(f.data)} // a JVM that starts adds this counter late
	path, _, _ := strings.Cut(string(latest.value("java.property.java.class.path")), "\x00")
	return path
}

// failedAllocations are the causes of the collections that come before an OutOfMemoryError.
var failedAllocations = []string{
	"Allocation Failure", "Allocation Stall", "Ergonomics", "GCLocker Initiated GC", "G1 Evacuation Pause", "G1 Humongous Allocation",
	"G1 Compaction Pause", "G1 Preventive Collection", "Metadata GC Clear Soft References", "Last ditch collection",
}

// LastResort returns a mark that changes with each collection, and the latest one's cause if it was a full collection
// for an allocation that had failed.
func (f *CounterFile) LastResort() (mark int64, cause string) {
	if f == nil {
		return 0, ""
	}
	if _, err := f.file.ReadAt(f.data, 0); err != nil {
		return 0, ""
	}
	ended := func(collector string) int64 { return f.number("sun.gc.collector." + collector + ".lastExitTime") }
	cause = f.text("sun.gc.lastCause")
	// A JVM tries twice before it gives up. ZGC has no full collections, and stalls instead.
	full := ended("1") > ended("0") && f.number("sun.gc.collector.1.invocations") >= 2 || cause == "Allocation Stall"
	if !full || !slices.Contains(failedAllocations, cause) {
		cause = ""
	}
	return max(ended("0"), ended("1"), ended("2")), cause
}
