package doctor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/selfcheck"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// Target checks one JVM. It only reads: it sends no signal, writes no file and loads no agent.
func Target(pid int) []Finding {
	m, err := monitor.Open(monitor.Options{PID: pid, Attach: monitor.NeverAttach})
	if err != nil {
		return []Finding{{Failed, "JVM", err.Error()}}
	}
	defer m.Close()
	process, vm := m.Target()
	target := m.Recording().Target
	doubts := selfcheck.Run(process, vm, m.Stacks)
	unlessDoubted := func(part selfcheck.Part, verdict Verdict, finding Finding) Finding {
		if i := slices.IndexFunc(doubts, func(d selfcheck.Doubt) bool { return d.Part == part }); i >= 0 {
			finding.Verdict, finding.Detail = verdict, doubts[i].String()
		}
		return finding
	}
	return []Finding{
		{OK, "JVM", fmt.Sprintf("%d %s, JDK %s", pid, target.Name, strings.TrimSpace(target.JDK+" "+target.Collector))},
		unlessDoubted(selfcheck.Stacks, Failed, Finding{OK, "Java stacks", "those that were tried reach their roots, and their names make sense"}),
		unlessDoubted(selfcheck.Threads, Limited, checkThreads(m)),
		unlessDoubted(selfcheck.Heap, Limited, checkHeap(vm)),
		resultOf("native names", "the files of the JVM's libraries can be opened", openLibrary(process, vm), Limited),
		checkAttach(process, vm),
	}
}

func checkThreads(m *monitor.Monitor) Finding {
	report := m.ReadThreads()
	if report.Problem != "" {
		return Finding{Limited, "threads", report.Problem + ": `jcmd PID Thread.print` lists them"}
	}
	process, _ := m.Target()
	resting, err := os.Open(process.Path("syscall"))
	if err != nil {
		return Finding{Limited, "threads", "the JVM's own threads have no stacks while they sleep: " +
			"jtop needs CAP_DAC_READ_SEARCH for another user's JVM"}
	}
	resting.Close()
	return Finding{OK, "threads", fmt.Sprint(len(report.Threads), " threads")}
}

func checkHeap(vm *hotspot.VM) Finding {
	heap, err := vm.Heap()
	if err != nil {
		return Finding{Limited, "heap", err.Error() + ": `jcmd PID GC.heap_info` describes it"}
	}
	if _, err := vm.CounterAddress("java.cls.loadedClasses"); errors.Is(err, hotspot.ErrNoCounters) {
		return Finding{Limited, "heap", "no counts and times of collections: start the JVM without -XX:-UsePerfData " +
			"(-XX:+PerfDisableSharedMem also avoids the file, and keeps them)"}
	}
	return Finding{OK, "heap", text.Bytes(heap.Used) + " of " + text.Bytes(heap.Max) + " in use"}
}

func openLibrary(process *proc.Process, vm *hotspot.VM) error {
	file, err := process.OpenMapped(vm.Library)
	if err != nil {
		return errors.New("only exported native functions have names: for a library that has been replaced or deleted, " +
			"jtop needs CAP_CHECKPOINT_RESTORE, and CAP_DAC_READ_SEARCH for another user's JVM")
	}
	return file.Close()
}

func checkAttach(process *proc.Process, vm *hotspot.VM) Finding {
	target := jvmattach.NewTarget(process, vm)
	if err := target.Check(); err != nil {
		return Finding{Limited, "attach", "no allocations, method timing or --precise, since " + err.Error()}
	}
	switch harm := vm.AgentHarm(); {
	case target.HasAgent():
		return Finding{OK, "attach", "the agent is loaded"}
	case harm != "":
		return Finding{OK, "attach", "possible, but only when asked for: " + harm}
	}
	return Finding{OK, "attach", "possible"}
}
