package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	analysis "jtop/internal/analysis/holders"
	"jtop/internal/jvm/core"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/monitor/supervisor"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/owncode"
	"jtop/internal/text"
	"jtop/sampler/unwind"
)

// Core is the JVM in a core file. It is read by the parts that read a live one.
type Core struct {
	collect.Env

	source     *os.File
	file       *core.File
	written    time.Time
	remarks    []string
	coroutines *coroutines.Collector
	walker     *stacks.Walker
	supervisor *supervisor.Supervisor
}

// OpenCore finds the JVM in a core file. The names, if any, are the packages of the application.
func OpenCore(name string, application []string) (*Core, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	past := store.New(history.DefaultBudget)
	c := &Core{source: source, supervisor: supervisor.New(past)}
	c.Env = collect.Env{Scope: c.supervisor.Scope, Store: past}
	if err := c.findJVM(); err != nil {
		c.Close()
		return nil, err
	}
	c.walker = stacks.New(c.file, c.VM, stacks.DefaultDepth)
	var code owncode.LoadedCode
	_ = c.VM.ReadLoadedCode(&code) // what was read holds
	target := profile.Target{
		PID: c.file.PID, Name: cmp.Or(c.VM.MainName(), path.Base(name)), JDK: c.VM.Version.String(), Collector: string(c.VM.Collector()),
	}
	c.coroutines = coroutines.New(c.Env, 0)
	usage, err := c.VM.Heap()
	past.Update(func(r *history.Recorder) {
		r.Target, r.Application = target, code.Application().Choosing(application)
		if err == nil {
			r.HeapReport = &profile.HeapReport{
				Usage: usage.Usage, Spaces: usage.Spaces,
				Notes: []string{"A core file has no figures on resident memory or collections."},
			}
		}
	})
	return c, nil
}

func (c *Core) findJVM() error {
	info, err := c.source.Stat()
	if err != nil {
		return err
	}
	c.written = info.ModTime()
	c.file, err = core.Read(c.source, info.Size(), path.Dir(c.source.Name()))
	if err != nil {
		return err
	}
	mappings, _ := c.file.NamedMappings()
	i := slices.IndexFunc(mappings, func(m proc.Mapping) bool { return path.Base(m.Path) == "libjvm.so" && m.Offset == 0 })
	if i >= 0 {
		c.VM, err = hotspot.Read(c.file, mappings[i])
	}
	switch {
	case i < 0 || errors.Is(err, hotspot.ErrNotJVM):
		return fmt.Errorf("it is of %q, which is %w: open it with gdb", c.file.Command, hotspot.ErrNotJVM)
	case errors.Is(err, proc.ErrUnreadable) && c.Gaps() != "":
		return errors.New(c.Gaps())
	case errors.Is(err, proc.ErrUnreadable):
		return fmt.Errorf("%w: the core is damaged, or was written with a /proc/PID/coredump_filter of less than 0x33", err)
	case err != nil && c.Gaps() == "":
		return fmt.Errorf("%w: the core is damaged, or of a JVM that jtop does not know", err)
	case err == nil && !c.VM.Ready():
		return c.Explain(errors.New("its JVM was starting or ending, and has no Java threads: open it with gdb"))
	}
	return c.Explain(err)
}

// Gaps says what the reads so far have lacked, with the cure, or is "".
func (c *Core) Gaps() string {
	var gaps []string
	if c.file.Lacks > 0 {
		gaps = append(gaps, fmt.Sprintf("the core is cut off, and lacks its last %s: %s", text.Bytes(int64(c.file.Lacks)), core.CureForCutOff))
	}
	if refused := c.file.Refused(); len(refused) > 0 {
		first := max(slices.IndexFunc(refused, func(err error) bool { return strings.Contains(err.Error(), "/libjvm.so") }), 0)
		others := ""
		if len(refused) > 1 {
			others = fmt.Sprintf(" (1 of %d such libraries)", len(refused))
		}
		gaps = append(gaps, fmt.Sprintf("%v%s, and the core lacks its code or its names: put the file that the JVM had beside the core", refused[first], others))
	}
	mappings, _ := c.file.NamedMappings()
	// Nothing in a core tells whether the archive on the disk is the one that the JVM had.
	if slices.ContainsFunc(mappings, func(m proc.Mapping) bool { return strings.HasSuffix(m.Path, ".jsa") && !c.file.Has(m.Start) }) {
		gaps = append(gaps, "the core leaves out the archive of shared classes: write 0x37 to /proc/PID/coredump_filter for the next one")
	}
	if c.VM != nil && c.VM.Collecting() {
		gaps = append(gaps, "the core was taken during a collection, so objects may be half moved")
	}
	return strings.Join(gaps, "; ")
}

// Explain adds the gaps to an error, as they are its likely cause.
func (c *Core) Explain(err error) error {
	if errors.Is(err, hotspot.ErrStarting) {
		err = errors.New("the JVM's first classes are not in the core")
	}
	if gaps := c.Gaps(); err != nil && gaps != "" {
		return fmt.Errorf("%w; %s", err, gaps)
	}
	return err
}

// Remark adds to the recording's caveats.
func (c *Core) Remark(remark string) { c.remarks = append(c.remarks, remark) }

// FindCoroutines searches the heap, if the JVM had the library. ReadThreads then has what it finds.
func (c *Core) FindCoroutines(ctx context.Context) {
	if !c.Store.Reports().Application.Has(known.Coroutine.Package) {
		return
	}
	if err := c.coroutines.Search(ctx); err != nil && !errors.Is(err, coroutines.ErrNotLoaded) {
		c.Remark("coroutines are left out: " + err.Error())
	}
}

// ReadThreads puts the threads, with their stacks and locks, into the recording.
func (c *Core) ReadThreads(detail virtual.Detail) error {
	unmounted := virtual.New(c.Env, c.walker, &threadnames.Names{})
	defer unmounted.Close()
	err := threads.ReadCore(c.Env, c.file, c.walker, func(report *profile.ThreadReport, graph *waiting.Graph) []*stacks.Stack {
		return append(unmounted.Extend(report, graph, detail), c.coroutines.Extend(report)...)
	})
	if err != nil {
		return fmt.Errorf("cannot read the core's threads: %w", c.Explain(err))
	}
	c.Store.Seal(1)
	return nil
}

// WalkHeap puts the heap's holders into the recording.
func (c *Core) WalkHeap(ctx context.Context, request holders.Request) error {
	err := holders.New(c.Env, c.walker).Walk(ctx, request)
	if errors.Is(err, analysis.ErrMoved) {
		return errors.New("too many of the heap's pointers lead to no object")
	}
	return err
}

// Recording returns all that has been read. It has names and figures, and none of the JVM's memory.
func (c *Core) Recording() *profile.Recording {
	recording := c.Store.Current()
	recording.Start = c.written
	remarks := append([]string{c.Gaps()}, c.remarks...)
	if threads := recording.ThreadReport; c.file.Signal != 0 && threads != nil {
		if crash := crashOf(threads, threads.Find(c.file.Threads[0].TID)); crash != nil {
			recording.DeathReport = &profile.DeathReport{Crash: crash}
		} else {
			remarks = slices.Insert(remarks, 0, "the JVM ended by "+unix.SignalName(c.file.Signal))
		}
	}
	recording.Status.Problem = strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), "; ")
	return recording
}

// crashOf gives the frames below the JVM's handler of a fault, if the thread is in that. The core's own signal is then only the abort.
func crashOf(report *profile.ThreadReport, thread *profile.ThreadInfo) *profile.Crash {
	crash := &profile.Crash{Kind: profile.CrashBySignal, Error: "a fatal signal"}
	if thread.Java != nil {
		crash.Thread = thread.Name
	}
	for _, call := range slices.Backward(report.StackOf(thread)) {
		if call.Name == unwind.SignalFrame {
			slices.Reverse(crash.Frames)
			return crash
		}
		crash.Frames = append(crash.Frames, profile.CrashFrame{Call: call, BCI: -1})
	}
	return nil
}

// Close releases the files. Recording still works afterwards.
func (c *Core) Close() {
	c.supervisor.Close(closePatience)
	if c.walker != nil {
		c.walker.Close()
	}
	if c.file != nil {
		c.file.Close()
	}
	c.source.Close()
}
