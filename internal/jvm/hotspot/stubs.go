package hotspot

import (
	"strings"

	"jtop/internal/profile"
)

const (
	maxStubs         = 4096
	maxBlobsSearched = 4096
)

// Private gives the address of a symbol of libjvm that is not exported, or 0 if the library is stripped.
type Private func(mangled string) uint64

// Stub is one named routine. Many share a blob.
type Stub struct {
	Range
	Name string
}

// SharedByStubs reports whether the blob holds many routines, which Stubs names.
func (b *Blob) SharedByStubs() bool { return strings.HasPrefix(b.Name, "StubRoutines") }

// SwitchesContinuations reports whether the blob holds the stubs that bring frames back from the heap.
func (b *Blob) SwitchesContinuations() bool {
	return b.SharedByStubs() && strings.Contains(strings.ToLower(b.Name), "continuation")
}

// Deoptimizes reports whether the blob replaces a compiled frame by interpreted ones.
func (b *Blob) Deoptimizes() bool {
	return b.Name == "DeoptimizationBlob" || b.Name == "UncommonTrapBlob"
}

// IsUpcall reports whether the blob is what native code calls in place of a Java method.
func (b *Blob) IsUpcall() bool { return strings.HasPrefix(b.Name, "upcall_stub") }

// IsAdapter reports whether the blob leads from one calling convention into a method of another.
func (b *Blob) IsAdapter() bool { return strings.HasSuffix(b.Name, " adapters") }

// ContinuationEntryMethod is the carrier's innermost frame.
var ContinuationEntryMethod = profile.Method{
	Name: "jdk.internal.vm.Continuation.enterSpecial", Descriptor: "(Ljdk/internal/vm/Continuation;ZZ)V",
	File: "Continuation.java",
}

// ContinuationRootName is the name of a virtual thread's outermost frame.
const ContinuationRootName = "jdk.internal.vm.Continuation.enter"

// EntersContinuation reports whether the method is ContinuationEntryMethod.
func (m *Method) EntersContinuation() bool { return m.Name == ContinuationEntryMethod.Name }

// Yields reports whether the method is the one that moves a virtual thread's frames to the heap.
func (m *Method) Yields() bool { return m.Name == "jdk.internal.vm.Continuation.doYield" }

// Stubs lists the routines in the StubRoutines blobs. It finds none in a stripped library.
func (c *Code) Stubs(private Private) []Stub {
	list := private("_ZN12StubCodeDesc5_listE")
	if list == 0 {
		return nil
	}
	const nameOffset = 16
	begin := c.vm.quirks.stubBeginOffset
	r := c.reader()
	var stubs []Stub
	for entry := r.u64(list); entry != 0 && len(stubs) < maxStubs; entry = r.u64(entry) {
		stubs = append(stubs, Stub{
			Range: Range{r.u64(entry + begin), r.u64(entry + begin + 8)},
			Name:  r.cString(r.u64(entry+nameOffset), maxNameBytes),
		})
	}
	return stubs
}

// IsReturnBarrier reports whether a return address stands for frames that a virtual thread left in the heap.
func (c *Code) IsReturnBarrier(pc uint64) bool {
	start := make([]byte, barrierBytes)
	c.reader().fill(pc, start)
	return c.vm.barrierOffset(start) != 0
}

// continuationEntryOffset finds JavaThread::_cont_entry, which few builds export, in the code that uses it.
func (c *Code) continuationEntryOffset() uint64 {
	if f := c.vm.structs.field("JavaThread::_cont_entry"); f.found {
		return f.offset
	}
	for _, heap := range c.heaps {
		r, block := c.reader(), heap.Start
		for i := 0; i < maxBlobsSearched && r.err == nil; i++ {
			blob, err := c.Blob(block + c.blob.blockBytes)
			if err == nil && blob.SwitchesContinuations() {
				for code := r.bytes(blob.Start, blob.End-blob.Start, 1<<20); len(code) >= barrierBytes; code = code[1:] {
					if offset := c.vm.barrierOffset(code); offset != 0 {
						return offset
					}
				}
			}
			block += r.get(block, c.blob.blockLength) << heap.segmentShift
		}
	}
	return 0
}
