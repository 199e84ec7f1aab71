package jvmattach

import (
	"cmp"
	"context"
	"math"
)

const (
	maxAllocationFrames = 2048
	// A generation has room for more ordinary methods than the agent remembers having described.
	bytesPerGeneration = 12 << 20
	maxObjectBytes     = 1 << 40
)

// Allocation is one sampled object.
type Allocation struct {
	Class string // as the JVM spells it: java/lang/String, [B
	Size  int64
	// Objects is how many allocations like this one the sample stands for.
	Objects float64
	// Serial counts up, and names the object in SweepLive. It is 0 if the object is not tracked.
	Serial     uint64
	TID        int     // in the JVM's PID namespace; 0 for a virtual thread
	ThreadName string  // as the kernel has it, unless the thread is virtual
	Stack      []Frame // innermost first; valid only during the handler
	Truncated  bool
}

// Frame is a place in a Java method. Method is nil if its description was lost.
type Frame struct {
	Method *Method
	BCI    int32 // negative in a native method
}

// Line returns the frame's source line, or 0.
func (f Frame) Line() int32 { return f.Method.line(f.BCI) }

// AllocationSampling says how to sample.
type AllocationSampling struct {
	Interval uint32 // the mean number of bytes that a thread allocates between two samples
	// JVMInterval, if set, is a shorter one for the JVM, whose samples the agent then thins.
	JVMInterval uint32
	Track       bool // follow the sampled objects until they die
}

// OnAllocation sets the handler of sampled allocations. Call it once, before SampleAllocations. Unless it is nil,
// onMethod gets each method before a stack holds it.
func (a *Agent) OnAllocation(handler func(Allocation), onMethod func(*Method)) {
	reader := allocationReader{onMethod: onMethod}
	a.subscribe(kindMethod, reader.learnMethod)
	handle(a, kindAllocation, reader.allocation, handler)
}

// SampleAllocations starts sampling, or changes its settings. It needs JDK 11, and a JVM lets only one
// profiler sample at a time.
func (a *Agent) SampleAllocations(ctx context.Context, sampling AllocationSampling) error {
	_, err := a.call(ctx, opStartAllocations, encoder{}.u32(sampling.Interval).u32(cmp.Or(sampling.JVMInterval, sampling.Interval)).bool(sampling.Track))
	return err
}

// StopAllocations returns when the samples taken so far have been handled.
func (a *Agent) StopAllocations(ctx context.Context) error {
	_, err := a.call(ctx, opStopAllocations, nil)
	return err
}

// SweepLive returns the serials of the tracked objects that have died since the last sweep. Each sweep adds
// an object of its own, so the highest serial ever returned tells up to where objects have faced a collection.
func (a *Agent) SweepLive(ctx context.Context) (dead []uint64, err error) {
	reply, err := a.call(ctx, opSweepLive, nil)
	if err != nil {
		return nil, err
	}
	for reply.more() {
		dead = append(dead, reply.u64())
	}
	return dead, reply.err
}

// allocationReader knows the methods that the agent has described. It bounds them by forgetting those that
// no stack has held for a whole generation.
type allocationReader struct {
	recent, older map[uint64]*Method
	recentBytes   int
	stack         []Frame
	onMethod      func(*Method)
}

func (r *allocationReader) learnMethod(d *decoder) {
	id, method := d.u64(), d.method()
	if r.onMethod != nil {
		r.onMethod(&method)
	}
	r.remember(id, &method)
}

func (r *allocationReader) remember(id uint64, method *Method) {
	if r.recent == nil || r.recentBytes >= bytesPerGeneration {
		r.older, r.recent, r.recentBytes = r.recent, map[uint64]*Method{}, 0
	}
	r.recent[id] = method
	r.recentBytes += method.Bytes()
}

func (r *allocationReader) method(id uint64) *Method {
	method := r.recent[id]
	if method == nil {
		method = r.older[id]
		if method != nil {
			r.remember(id, method)
		}
	}
	return method
}

func (r *allocationReader) allocation(d *decoder) Allocation {
	size, interval, jvmInterval := d.u64(), d.u32(), d.u32()
	if size == 0 || size > maxObjectBytes {
		d.err = errMalformed
	}
	sample := Allocation{
		Size: int64(size), Objects: objectsPerSample(float64(size), float64(interval), float64(jvmInterval)), Serial: d.u64(),
		Class: className(d.string()), TID: int(d.u32()), ThreadName: d.string(), Truncated: d.u32() != 0,
	}
	r.stack = r.stack[:0]
	for d.more() && len(r.stack) < maxAllocationFrames {
		r.stack = append(r.stack, Frame{Method: r.method(d.u64()), BCI: int32(d.u32())})
	}
	sample.Stack = r.stack
	return sample
}

// objectsPerSample inverts an object's chance of being sampled. The JVM draws the bytes between two samples
// from an exponential distribution, and the agent keeps a share of them.
func objectsPerSample(size, interval, jvmInterval float64) float64 {
	return -1 / math.Expm1(-size/jvmInterval) / min((size+jvmInterval)/interval, 1)
}
