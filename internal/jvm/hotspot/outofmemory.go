package hotspot

// OutOfMemoryCounts are the OutOfMemoryErrors that the JVM itself has raised. Those of Java code, such as for direct
// buffers, are not among them.
type OutOfMemoryCounts struct {
	Any             bool // set before the error is thrown, and so also under -XX:+ExitOnOutOfMemoryError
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
	classes := private("_ZN10Exceptions43_out_of_memory_error_class_metaspace_errorsE")
	return func() (OutOfMemoryCounts, error) {
		r := vm.reader()
		counts := OutOfMemoryCounts{Any: uint32(r.u64(reported)) != 0}
		if counts.Any && heap != 0 && metaspace != 0 && classes != 0 {
			counts.Heap, counts.Metaspace = uint32(r.u64(heap)), uint32(r.u64(metaspace))+uint32(r.u64(classes))
		}
		return counts, r.err
	}
}
