package heap

import (
	"fmt"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// roomToAnswer is for the JVM's attach thread, and the buffers of a dump or a histogram.
const roomToAnswer = 12 << 20

// roomToCollect errs upwards on how much a full collection adds to the JVM's memory. It moves young objects to pages
// that may never have been touched, and keeps its marks outside the heap.
func (c *Collector) roomToCollect() int64 {
	heap := c.env.Store.Reports().HeapReport
	moved, marks := heap.Used, heap.Used/8
	if len(heap.Spaces) > 1 {
		moved -= heap.Spaces[len(heap.Spaces)-1].Used
	}
	if !slices.Contains([]hotspot.Collector{hotspot.G1, hotspot.ZGC, hotspot.Shenandoah}, c.env.VM.Collector()) {
		marks = heap.Used / 2 // they are a stack, which can hold every object
	}
	return min(moved, max(heap.Max-heap.Resident.Part(profile.HeapPart), 0)) + marks + roomToAnswer
}

// checkMemory fails if the JVM cannot take so many bytes more without the kernel killing it.
func (c *Collector) checkMemory(action string, bytes int64) error {
	if room := c.cgroup.Room(); room < bytes {
		return fmt.Errorf("%s can take %s, and the JVM is only %s below its memory limit, so it could be killed: raise the limit",
			action, text.Bytes(bytes), text.Bytes(room))
	}
	return nil
}

// withGarbage reports whether an action skips its full collection, as asked or for lack of memory.
func (c *Collector) withGarbage(args []string) (all bool, option string) {
	if slices.Contains(args, "--all") || c.cgroup.Room() < c.roomToCollect() {
		return true, " -all"
	}
	return false, ""
}

// whySkipped begins the cost of an action whose collection is skipped unasked.
func (c *Collector) whySkipped(args []string) string {
	if all, _ := c.withGarbage(args); all && !slices.Contains(args, "--all") {
		return "The JVM is too near its memory limit for a full collection, so garbage is taken in. "
	}
	return ""
}
