package hotspot

import (
	"errors"
	"slices"
	"strings"

	"jtop/internal/jvm/proc"
)

// Limits on the code cache. A blob needs a hop for every 254 segments, and more after a merge of free blocks.
const (
	maxCodeHeaps    = 8
	maxSegmentHops  = 4096
	maxBlobBytes    = 64 << 20
	maxFrameWords   = 1 << 20
	freeSegment     = 0xff
	maxSegmentShift = 16
)

// ErrNoCode means that no live code is at an address of the code cache.
var ErrNoCode = errors.New("no code at this address")

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether the address is in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }

// Code reads a JVM's generated code, and the methods that it stands for. It caches what it reads until
// Forget, and is not safe for concurrent use.
type Code struct {
	Interpreter Range
	// CallStubReturn is the return address of the first Java frame after a call from native code.
	CallStubReturn uint64
	Frames         FrameLayout

	vm      *VM
	cache   *proc.Cache
	heaps   []codeHeap
	blob    blobLayout
	nmethod nmethodLayout
	method  methodLayout

	safepoint safepointLayout
	oopMap    oopMapLayout
}

// FrameLayout locates the fixed parts of interpreted and entry frames, in bytes from their frame pointer.
type FrameLayout struct {
	CallerSP, Method, Locals, BytecodePointer int64
	CallWrapper                               int64
	// WrapperAnchor is where a JavaCallWrapper keeps the anchor of the Java frames below it.
	WrapperAnchor uint64
	// ContinuationEntryBytes is the size of the frame that enters a virtual thread.
	ContinuationEntryBytes uint64
}

type codeHeap struct {
	Range
	segmentMap   uint64
	segmentShift uint64
}

type blobLayout struct {
	blockBytes            uint64
	blockLength, used     field
	name, size, frameSize field
	codeStart, codeEnd    place
}

// place is an address that one JDK stores as a pointer, and another as an offset from the blob.
type place struct {
	field
	relative bool
}

func (n *needs) place(pointers []string, offsets ...string) place {
	if f := n.structs.field(pointers...); f.found {
		return place{field: f}
	}
	return place{field: n.field(offsets...), relative: true}
}

func (p place) read(r *reader, blob uint64) uint64 {
	if p.relative {
		return blob + r.get(blob, p.field)
	}
	return r.get(blob, p.field)
}

// Code returns a reader of the JVM's code, or a MissingError for a JVM whose layout jtop does not know.
func (vm *VM) Code() (*Code, error) {
	need := vm.needs()
	c := &Code{vm: vm, cache: &proc.Cache{Memory: vm.memory}}
	c.blob = blobLayout{
		blockBytes:  need.sizeOf("HeapBlock"),
		blockLength: need.field("HeapBlock::Header::_length"),
		used:        need.field("HeapBlock::Header::_used"),
		name:        need.field("CodeBlob::_name"),
		size:        need.field("CodeBlob::_size"),
		frameSize:   need.field("CodeBlob::_frame_size"),
		codeStart:   need.place([]string{"CodeBlob::_code_begin"}, "CodeBlob::_code_offset"),
		codeEnd:     need.place([]string{"CodeBlob::_code_end"}, "CodeBlob::_data_offset"),
	}
	c.nmethod = need.nmethodLayout()
	c.method = need.methodLayout()
	c.safepoint, c.oopMap = vm.structs.safepointLayout(), vm.structs.oopMapLayout()
	c.Frames = FrameLayout{
		CallerSP: -1 * 8, Method: -3 * 8,
		Locals: int64(vm.quirks.bytecodePointerSlot+1) * 8, BytecodePointer: int64(vm.quirks.bytecodePointerSlot) * 8,
		ContinuationEntryBytes: 10 * 8,
		CallWrapper:            vm.callWrapperSlot(need) * 8,
		WrapperAnchor:          need.field("JavaCallWrapper::_anchor").offset,
	}
	r := c.reader()
	c.CallStubReturn = r.static(need.field("StubRoutines::_call_stub_return_address"))
	queue := r.static(need.field("AbstractInterpreter::_code"))
	c.Interpreter.Start = r.get(queue, need.field("StubQueue::_stub_buffer"))
	c.Interpreter.End = c.Interpreter.Start + r.get(queue, need.field("StubQueue::_buffer_limit"))
	c.heaps = readCodeHeaps(r, need)
	if err := need.err(); err != nil {
		return nil, err
	}
	if r.err != nil {
		return nil, r.err
	}
	return c, nil
}

func codeHeapAddresses(r *reader, need *needs) (addresses []uint64) {
	if only := need.structs.field("CodeCache::_heap"); only.found {
		return []uint64{r.static(only)}
	}
	list := r.static(need.field("CodeCache::_heaps"))
	length := r.get(list, need.field("GrowableArrayBase::_len", "GenericGrowableArray::_len"))
	data := r.get(list, need.field("GrowableArray<int>::_data"))
	for i := range min(length, maxCodeHeaps) {
		addresses = append(addresses, r.u64(data+8*i))
	}
	return addresses
}

func readCodeHeaps(r *reader, need *needs) []codeHeap {
	memory, segmentMap := need.field("CodeHeap::_memory"), need.field("CodeHeap::_segmap")
	low, limit := need.field("VirtualSpace::_low"), need.field("VirtualSpace::_high_boundary")
	shift := need.field("CodeHeap::_log2_segment_size")

	var heaps []codeHeap
	for _, heap := range codeHeapAddresses(r, need) {
		heaps = append(heaps, codeHeap{
			Range:        Range{r.get(heap, memory.inner(low)), r.get(heap, memory.inner(limit))},
			segmentMap:   r.get(heap, segmentMap.inner(low)),
			segmentShift: min(r.get(heap, shift), maxSegmentShift),
		})
	}
	return heaps
}

func (c *Code) reader() *reader { return &reader{memory: c.cache} }

// Forget drops what has been read, so that the next reads see the JVM as it is then.
func (c *Code) Forget() { c.cache.Forget() }

// Contains reports whether an address is in the room reserved for generated code.
func (c *Code) Contains(address uint64) bool { return c.heapOf(address) != nil }

func (c *Code) heapOf(address uint64) *codeHeap {
	for i := range c.heaps {
		if c.heaps[i].Contains(address) {
			return &c.heaps[i]
		}
	}
	return nil
}

// Blob is one piece of generated code.
type Blob struct {
	Range
	Name string
	// FrameBytes counts the return address. A stub may claim a frame that it builds only on some paths.
	FrameBytes uint64
	Compiled   *Compiled // nil for a stub
	Witnesses  []proc.Witness
}

// Find returns the address of the blob whose block holds pc.
func (c *Code) Find(pc uint64) (uint64, error) {
	heap := c.heapOf(pc)
	if heap == nil {
		return 0, ErrNoCode
	}
	r := c.reader()
	segment := (pc - heap.Start) >> heap.segmentShift
	for range maxSegmentHops {
		hop := uint64(r.u8(heap.segmentMap + segment))
		if r.err != nil || hop == freeSegment || hop > segment {
			break
		}
		if hop == 0 {
			return heap.Start + segment<<heap.segmentShift + c.blob.blockBytes, nil
		}
		segment -= hop
	}
	return 0, ErrNoCode
}

// Blob reads the blob at an address that Find gave.
func (c *Code) Blob(address uint64) (*Blob, error) {
	r, l := c.reader(), &c.blob
	block := address - l.blockBytes
	if r.get(block, l.used) == 0 {
		return nil, ErrNoCode
	}
	blob := &Blob{
		Range:     Range{l.codeStart.read(r, address), l.codeEnd.read(r, address)},
		Name:      r.cString(r.get(address, l.name), maxNameBytes),
		Witnesses: []proc.Witness{r.witness(block, l.used)},
	}
	if words := r.get(address, l.frameSize); words < maxFrameWords {
		blob.FrameBytes = 8 * words
	}
	size := r.get(address, l.size)
	r.require(size <= maxBlobBytes && address < blob.Start && blob.Start <= blob.End && blob.End <= address+size)
	if blob.Name == "nmethod" || blob.Name == "native nmethod" {
		c.readCompiled(r, address, blob)
	} else {
		blob.Name = plainStubName(blob.Name)
		blob.Witnesses = append(blob.Witnesses, r.witness(address, l.name))
	}
	return blob, r.err
}

func (r *reader) witness(base uint64, f field) proc.Witness {
	return proc.Witness{Address: base + f.offset, Value: r.unsigned(base+f.offset, f.size), Size: int(min(f.size, 8))}
}

// plainStubName takes off what JDK 25 and later add around the name of a stub, so that profiles compare across JDKs.
func plainStubName(name string) string {
	if plain, _, ok := strings.Cut(name, "_blob ("); ok {
		// An AOT cache brings the blobs of many routines back under their short names.
		if slices.Contains([]string{"preuniverse", "initial", "continuation", "compiler", "final"}, plain) {
			return "StubRoutines (" + plain + " stubs)"
		}
		return plain
	}
	for _, prefix := range []string{"C1 Runtime ", "C2 Runtime ", "Shared Runtime "} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return strings.TrimSuffix(rest, "_blob")
		}
	}
	return name
}
