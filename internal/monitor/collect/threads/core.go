package threads

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/core"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler/unwind"
)

// ReadCore publishes the one reading that a core file has. The env has no Process.
func ReadCore(env collect.Env, file *core.File, walker *stacks.Walker, extend Extension) error {
	table, listed, err := tableOfCore(env.VM, file, walker)
	if err != nil {
		return err
	}
	report, vitals := &profile.ThreadReport{}, profile.ThreadVitals{Total: len(table.threads)}
	unread := listed
	for i, t := range table.threads {
		report.Threads = append(report.Threads, t.describe())
		count(&vitals, &report.Threads[i])
		if t.java != nil {
			unread--
		} else {
			report.Threads[i].Name = "[no Java thread]" // a core lacks the kernel's names
		}
	}
	if unread > 0 {
		report.Problem = fmt.Sprintf("%d of the JVM's %d Java threads cannot be read from the core", unread, listed)
	}
	var shown []*stacks.Stack
	env.Store.Update(func(r *history.Recorder) {
		shown = (&threadStacks{names: &threadnames.Names{}}).attach(r, table, report)
	})
	graph := table.waitGraph(walker)
	shown = append(shown, extend(report, graph)...)
	graph.Describe(report)
	application := env.Store.Reports().Application
	waits.FindStalls(report, application)
	vitals.Queues = work.New(nil, env.VM, walker.Guards).Describe(report, application, graph.FramesOf)
	vitals.CountStalls(report)
	vitals.CountVirtual(report)
	env.Store.Update(func(r *history.Recorder) {
		r.ThreadReport, r.Vitals.Threads = report, vitals
		r.AddThreads(0, report, idsOf(r, shown))
	})
	return nil
}

func tableOfCore(vm *hotspot.VM, file *core.File, walker *stacks.Walker) (_ *threadTable, listed int, _ error) {
	java, err := vm.NewThreadReader()
	if err != nil {
		return nil, 0, err
	}
	addresses, err := java.Addresses()
	if err != nil {
		return nil, 0, err
	}
	locations := java.Locate(addresses)
	slices.SortFunc(locations, func(a, b hotspot.JavaThread) int { return cmp.Compare(a.StackBase, b.StackBase) })
	table := &threadTable{java: java}
	for i, caught := range file.Threads {
		t := &thread{task: proc.Task{TID: caught.TID, State: 'S'}}
		registers := unwind.RegistersFromCore(file.Machine, &caught.Registers)
		// A thread goes by its stack, since gcore has the ids from outside a container.
		at := sort.Search(len(locations), func(i int) bool { return locations[i].StackBase > registers.SP() })
		if at < len(locations) && locations[at].StackLow <= registers.SP() {
			t.location, locations[at].Address = locations[at], 0 // for one thread only
		}
		table.read(t)
		// A thread that crashes ends in a system call too: the one by which it aborts.
		if t.sleepingState() == profile.Idle && (!file.InKernel(registers.PC()) || i == 0 && file.Signal != 0) {
			t.task.State = 'R'
		} else if t.location.Address != 0 {
			t.stack = walker.OfBlocked(t.location.Address)
		}
		if t.stack == nil {
			t.stack = walker.OfStopped(registers, t.location.Address)
		}
		table.threads = append(table.threads, t)
	}
	slices.SortFunc(table.threads, func(a, b *thread) int { return cmp.Compare(a.task.TID, b.task.TID) })
	return table, len(addresses), nil
}
