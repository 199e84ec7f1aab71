package heap

import (
	"context"
	"fmt"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

func (c *Collector) usage() (usage profile.Usage) {
	c.locked(func() {
		c.poll(time.Now(), true)
		c.publish()
		usage = c.heap.Usage
	})
	return usage
}

// heapInUse is for a question about a cost, which must not wait for a read.
func (c *Collector) heapInUse() string { return text.Bytes(c.env.Store.Reports().HeapReport.Used) }

// GCCost says what GC does to the JVM.
func (c *Collector) GCCost([]string) string {
	if c.cgroup.Room() < c.roomToCollect() {
		return "" // it is going to be refused
	}
	vm := c.env.VM
	concurrent, _ := vm.BoolFlag("ExplicitGCInvokesConcurrent")
	if collector := vm.Collector(); collector == hotspot.ZGC || collector == hotspot.Shenandoah && concurrent {
		return fmt.Sprintf("A collection of the whole heap (%s in use) takes CPU from the program, and pauses it briefly.", c.heapInUse())
	}
	return fmt.Sprintf("A full collection pauses the JVM, for about a second per GiB that is alive (%s is in use).", c.heapInUse())
}

// GC is the command gc.
func (c *Collector) GC(ctx context.Context, call *command.Call) error {
	result := &profile.ForcedGC{Time: time.Now(), Before: c.usage()}
	if err := c.checkMemory("a full collection", c.roomToCollect()); err != nil {
		return err
	}
	answer, err := c.link.Ask(ctx, call.Progress, "GC.run", "collecting")
	if err != nil {
		return err
	}
	if answer != "" {
		return agentlink.Refusal("did not collect", answer)
	}
	result.Took = time.Since(result.Time)
	c.amend(func() { result.After, c.heap.ForcedGC = c.heap.Usage, result })
	_, err = fmt.Fprintf(call.Out, "Heap in use: %s before, %s after; it took %s.\n",
		text.Bytes(result.Before.Used), text.Bytes(result.After.Used), text.Duration(result.Took))
	return err
}
