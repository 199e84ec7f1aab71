package hotspot

import "iter"

// maxBlobs is more than a code cache of the largest size holds.
const maxBlobs = 1 << 21

// CompiledEntry is a compiled Java method in the code cache.
type CompiledEntry struct {
	Method uint64
	// OSR code continues a loop that began in the interpreter, and cannot be called.
	OSR bool
}

// CompiledEntries walks the code cache. The JVM changes it meanwhile, so the walk may miss a few.
func (c *Code) CompiledEntries() iter.Seq[CompiledEntry] {
	entryBCI := c.vm.structs.field("nmethod::_entry_bci")
	return func(yield func(CompiledEntry) bool) {
		var nmethodName uint64 // all share one string
		for blob := range c.usedBlobs() {
			r := c.reader()
			name := r.get(blob, c.blob.name)
			if nmethodName == 0 && r.cString(name, len("nmethod")+1) == "nmethod" {
				nmethodName = name
			}
			entry := CompiledEntry{Method: r.get(blob, c.nmethod.method), OSR: int32(r.get(blob, entryBCI)) >= 0}
			if name == nmethodName && r.err == nil && !yield(entry) {
				return
			}
		}
	}
}

func (c *Code) usedBlobs() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		seen := 0
		for _, heap := range c.heaps {
			r := c.reader()
			for block := heap.Start; heap.Contains(block) && seen < maxBlobs; seen++ {
				segments := r.get(block, c.blob.blockLength)
				if segments == 0 {
					break
				}
				if r.get(block, c.blob.used) != 0 && !yield(block+c.blob.blockBytes) {
					return
				}
				block += segments << heap.segmentShift
			}
		}
	}
}
