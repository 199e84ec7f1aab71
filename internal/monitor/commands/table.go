// Package commands is the one table of what jtop can be told to do. Keys, the dashboard's command line,
// `jtop ctl` and the subcommands all call it.
package commands

import (
	"context"
	"strings"
	"sync"

	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/alloc"
	"jtop/internal/monitor/collect/heap"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/collect/jvminfo"
	"jtop/internal/monitor/collect/perf"
	"jtop/internal/monitor/collect/suspend"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/collect/timing"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/commands/precise"
	"jtop/internal/monitor/events"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/supervisor"
	"jtop/internal/profile"
	"jtop/internal/report"
)

// Parts are what the commands act on.
type Parts struct {
	collect.Env
	Stacks *stacks.Walker
	Link   *agentlink.Link
	Events *events.Registry

	Samples     *supervisor.Slot[*perf.Collector]
	Threads     *supervisor.Slot[*threads.Collector]
	Heap        *supervisor.Slot[*heap.Collector]
	Holders     *supervisor.Slot[*holders.Collector]
	JVM         *supervisor.Slot[*jvminfo.Collector]
	Timing      *supervisor.Slot[*timing.Collector]
	Suspensions *supervisor.Slot[*suspend.Collector]

	pausing sync.Mutex // held by the one command at a time that pauses the JVM
}

// Commands returns the table, in the order of its help.
func (p *Parts) Commands() command.Set {
	exact := precise.Mode{VM: p.VM, Store: p.Store, Link: p.Link, Events: p.Events}
	table := command.Set{
		{
			Name: "start", Usage: "[EVENT...] [INTERVAL] [--reset]", Takes: takes(command.Events, "--reset"), Guest: true,
			Summary: "record events, or those that ran last; INTERVAL is like 10ms, 999hz, 512k or 1000",
			Run:     p.start, Cost: p.startCost,
		},
		{
			Name: "stop", Usage: "[EVENT...]", Takes: takes(command.Events), Guest: true, Urgent: true,
			Summary: "stop recording the events, or all; the history stays", Run: p.stop,
		},
		{Name: "reset", Guest: true, Summary: "forget the history, and go on recording", Run: p.reset},
		{Name: "status", Guest: true, Urgent: true, Summary: "show what is being recorded, and the number of samples", Run: p.status},
		{
			Name: "samples", Usage: "[EVENT] [COUNT]", Takes: takes(command.Events), Guest: true,
			Summary: "list the methods with most samples", Run: p.listing(report.WriteMethods, 20),
		},
		{
			Name: "traces", Usage: "[EVENT] [COUNT]", Takes: takes(command.Events), Guest: true,
			Summary: "list the stacks with most samples", Run: p.listing(report.WriteStacks, 10),
		},
		{
			// Over the control socket, the client gets a snapshot and does the rest.
			Name: "dump", Usage: dumpUsage, Takes: takes(command.Events, "--threads", "--signatures", "--own-code", "--append", "--format"), Guest: true,
			Summary: "save the history in the format of FILE's extension; - prints it; --append adds to a snapshot's samples",
			Run:     func(_ context.Context, call *command.Call) error { return Dump(p.Result(), call, false) },
		},
		{
			Name: "depth", Usage: "[FRAMES]", Takes: takes(command.Other), Guest: true,
			Summary: "show or set how many frames are kept of a stack", Run: p.depth,
		},
		{
			Name: "help", Usage: "[COMMAND]", Takes: takes(command.Other), Guest: true, OneOff: true,
			Summary: "list the commands, or explain one", Run: p.help,
		},
		{Name: "exit", NeedsYes: true, OneOff: true, Summary: "end the JVM with SIGTERM", Run: p.exit, Cost: p.exitCost},
		{
			Name: "precise", OneOff: true, Summary: "have the hot code compiled again, for exact lines and inlined methods",
			Run: exact.Run, Cost: exact.Cost,
		},
		{
			Name: "filter", Usage: "[in|out PATTERN | clear]", Takes: takes(command.Threads, "in", "out", "clear"), Guest: true,
			Summary: "record only some threads: by name with * for any text, by tid=OS-ID or by id=JAVA-ID",
			Run:     on(p.Threads, (*threads.Collector).Filter),
		},
		{
			Name: "ignore", Usage: "[STATE... | none]", Takes: takes(command.States, "none"), Guest: true,
			Summary: "record nothing of threads in these states: " + strings.Join(profile.StateNames(), ", "),
			Run:     on(p.Threads, (*threads.Collector).Ignore),
		},
		{Name: "heap", Guest: true, OneOff: true, Summary: "show the heap, resident memory and collections", Run: p.showHeap},
		{Name: "jvm", Guest: true, OneOff: true, Summary: "show the JVM's version, flags, properties and counts", Run: p.showJVM},
		{
			// Not for a guest, who could keep a core busy and take memory at root's expense, with a heap of their own making.
			Name: "holders", Usage: "[--quick]", Takes: takes(0, "--quick"), OneOff: true,
			Summary: "list the fields that hold the heap, with no pause, and their growth since earlier calls; --quick samples",
			Run:     p.showHolders,
		},
		{
			Name: "gc", OneOff: true, Summary: "run a full collection, and show the heap before and after",
			Run: p.pauses(on(p.Heap, (*heap.Collector).GC)), Cost: costOn(p.Heap, (*heap.Collector).GCCost),
		},
		{
			Name: "histogram", Usage: "[--all]", Takes: takes(0, "--all"), OneOff: true,
			Summary: "count objects by class, with growth since the last time; --all skips the full collection",
			Run:     p.pauses(on(p.Heap, (*heap.Collector).Histogram)), Cost: costOn(p.Heap, (*heap.Collector).HistogramCost),
		},
		{
			Name: "heapdump", Usage: "[--all] [--replace] [FILE]", Takes: takes(command.File, "--all", "--replace"), OneOff: true,
			Summary: "write a heap dump, gzipped if FILE ends in .gz; --all skips the full collection",
			Run:     p.pauses(on(p.Heap, (*heap.Collector).Dump)), Cost: costOn(p.Heap, (*heap.Collector).DumpCost),
		},
		{
			Name: "jnirefs", OneOff: true, Summary: "count JNI global references",
			Run:  p.pauses(on(p.JVM, (*jvminfo.Collector).CountJNIReferences)),
			Cost: func([]string) string { return "The JVM pauses for a thread dump, which ends with this count." },
		},
		{
			Name: "nmt", OneOff: true, Summary: "list the JVM's own native memory, if it runs with -XX:NativeMemoryTracking",
			Run: on(p.Heap, (*heap.Collector).NMT),
		},
		{
			Name: "attach", OneOff: true, Summary: "load the agent into the JVM",
			Run: p.attach, Cost: func([]string) string { return p.Link.Cost() },
		},
		{
			Name: "allocsites", Usage: "[live] [COUNT]", Takes: takes(command.Other, "live"), Guest: true,
			Summary: "list the lines that allocate most, or whose objects stay alive",
			Run:     func(_ context.Context, call *command.Call) error { return alloc.ListSites(p.Store.Current(), call) },
		},
		{
			Name: "trace", Usage: "METHOD...", Takes: takes(command.Methods), Summary: "time every call of the methods; * stands for any text",
			Run: on(p.Timing, (*timing.Collector).Trace), Cost: costOn(p.Timing, (*timing.Collector).Cost),
		},
		{
			Name: "callees", Usage: "METHOD...", Takes: takes(command.Methods), Summary: "also time what the timed methods call",
			Run: on(p.Timing, (*timing.Collector).Callees), Cost: costOn(p.Timing, (*timing.Collector).Cost),
		},
		{
			Name: "untrace", Usage: "[METHOD...]", Takes: takes(command.Methods), Summary: "stop timing the methods, or all",
			Run: on(p.Timing, (*timing.Collector).Untrace),
		},
		{
			Name: "timings", Usage: "[reset]", Takes: takes(command.Other, "reset"), Guest: true,
			Summary: "print the figures of the timed methods, or set them to zero", Run: on(p.Timing, (*timing.Collector).Timings),
		},
		{
			Name: "suspend", Usage: "THREAD", Takes: takes(command.Threads), NeedsYes: true, Summary: "stop a thread until resume, or until jtop ends",
			Run: on(p.Suspensions, (*suspend.Collector).Suspend), Cost: costOn(p.Suspensions, (*suspend.Collector).Cost),
		},
		{
			Name: "resume", Usage: "[THREAD]", Takes: takes(command.Threads), Summary: "let a suspended thread, or all, go on",
			Run: on(p.Suspensions, (*suspend.Collector).Resume),
		},
	}
	for i := range table {
		table[i] = p.guarded(table[i])
	}
	return table
}

// Catalogue returns the table for what it says of each command. None of them can be run.
func Catalogue() command.Set { return new(Parts).Commands() }

func takes(names command.Kind, words ...string) command.Arguments {
	return command.Arguments{Names: names, Words: words}
}
