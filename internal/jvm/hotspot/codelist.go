package hotspot

import "iter"

const (
	maxBlobs    = 1 << 21 // more than a code cache of the largest size holds
	maxMetadata = 1024
)

// CompiledEntry is a compiled Java method in the code cache.
type CompiledEntry struct {
	Blob, Method uint64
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
			entry := CompiledEntry{Blob: blob, Method: r.get(blob, c.nmethod.method), OSR: int32(r.get(blob, entryBCI)) >= 0}
			if name == nmethodName && r.err == nil && !yield(entry) {
				return
			}
		}
	}
}

// Dependencies returns the methods that compiled code refers to: its own, and those that it has inlined.
func (c *Code) Dependencies(entry CompiledEntry) (methods []*Method) {
	blob, err := c.Blob(entry.Blob)
	if err != nil || blob.Compiled == nil {
		return nil
	}
	r := c.reader()
	metadata := c.nmethod.metadataOf(r, entry.Blob)
	// The entries that are no methods are classes.
	for i := range min((metadata.End-metadata.Start)/8, maxMetadata) {
		if method, err := c.Method(r.u64(metadata.Start + 8*i)); err == nil {
			methods = append(methods, method)
		}
	}
	return methods
}

func (c *Code) usedBlobs() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, heap := range c.heaps {
			for blob := range c.usedBlobsOf(heap) {
				if !yield(blob) {
					return
				}
			}
		}
	}
}

func (c *Code) usedBlobsOf(heap codeHeap) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		r := c.reader()
		for block, seen := heap.Start, 0; heap.Contains(block) && seen < maxBlobs; seen++ {
			next := block + r.get(block, c.blob.blockLength)<<heap.segmentShift
			if next <= block || r.get(block, c.blob.used) != 0 && !yield(block+c.blob.blockBytes) {
				return
			}
			block = next
		}
	}
}
