package heap

import (
	"context"
	"errors"
	"fmt"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/cputime"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// While RSS moves by so much, it is split every second, unless that takes more than a hundredth of the time.
const movedBytes, splitRest = 512 << 10, 100

// Survey reads what changes slowly: where the process's memory goes.
func (c *Collector) Survey() {
	c.surveying.Lock()
	defer c.surveying.Unlock()
	c.arenas = c.malloc.Read()
	c.split()
}

// followRSS gives a leak a figure for every second. It does not wait for a survey that is under way.
func (c *Collector) followRSS(now time.Time, rss int64) {
	if !c.surveying.TryLock() {
		return
	}
	defer c.surveying.Unlock()
	if moved := rss - c.splitRSS; max(moved, -moved) >= movedBytes && !now.Before(c.nextSplit) {
		c.nextSplit = now.Add(splitRest * cputime.Of(c.split))
	}
}

// split needs c.surveying.
func (c *Collector) split() {
	footprint, err := c.footprint.Read()
	memory := c.cgroup.Memory()
	if c.env.Process.Exited() {
		return
	}
	c.splitRSS = footprint.Total
	c.amend(func() {
		c.heap.OffHeap, c.surveyNotes = footprint.OffHeap, footprint.Notes
		c.heap.Resident = profile.Resident{
			Total: footprint.Total, Parts: footprint.Parts, Malloc: c.arenas, CgroupLimit: memory.Limit, CgroupUsed: memory.Used,
		}
		if err != nil {
			c.surveyNotes = append(c.surveyNotes, fmt.Sprintf("RSS cannot be split: %v.", err))
		}
	})
}

// NMT is the command nmt.
func (c *Collector) NMT(ctx context.Context, call *command.Call) error {
	if !c.env.VM.TracksNativeMemory() {
		return errors.New("the JVM runs without -XX:NativeMemoryTracking=summary: the event native needs no flag, and sees libraries too")
	}
	answer, err := c.link.Ask(ctx, call.Progress, "VM.native_memory summary scale=KB", "counting")
	if err != nil {
		return err
	}
	categories := hotspot.ParseNMT(answer)
	if len(categories) == 0 {
		return agentlink.Refusal("gave no figures on native memory", answer)
	}
	c.amend(func() { c.heap.NMT = &profile.NMT{Time: time.Now(), Committed: categories} })
	fmt.Fprintf(call.Out, "%-26s %10s\n", "THE JVM'S OWN MEMORY", "COMMITTED")
	for _, category := range categories {
		fmt.Fprintf(call.Out, "%-26s %10s\n", text.Clean(category.Name), text.Bytes(category.Bytes))
	}
	return nil
}
