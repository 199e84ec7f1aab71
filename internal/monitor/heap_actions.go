package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"jtop/internal/command"
	"jtop/internal/hotspot"
	"jtop/internal/profile"
	"jtop/internal/text"
)

func (w *heapWatch) commands() command.Set {
	return command.Set{
		w.report("heap", "show the heap, resident memory and collections", writeHeap),
		w.report("jvm", "show the JVM's version, flags, properties and counts", writeJVM),
		w.action(command.Command{
			Name: "gc", Summary: "run a full collection, and show the heap before and after", Run: w.collect,
			Cost: func([]string) string { return w.collectionCost() },
		}),
		w.action(command.Command{
			Name: "histogram", Usage: "[--all]", Run: w.histogram, Cost: w.histogramCost,
			Summary: "count objects by class, with growth since the last time; --all skips the full collection",
		}),
		w.action(command.Command{
			Name: "heapdump", Usage: "[--all] [--replace] [FILE]", Run: w.dump, Cost: w.dumpCost,
			Summary: "write a heap dump, gzipped if FILE ends in .gz; --all skips the full collection",
		}),
		w.action(command.Command{
			Name: "jnirefs", Summary: "count JNI global references", Run: w.countJNIReferences,
			Cost: func([]string) string { return "The JVM pauses for a thread dump, which ends with this count." },
		}),
	}
}

// report makes a command that only reads.
func (w *heapWatch) report(name, summary string, write func(io.Writer, *profile.Recording)) command.Command {
	return command.Command{Name: name, Summary: summary, Run: func(_ context.Context, call *command.Call) error {
		if err := checkArguments(command.Command{Name: name}, call.Args); err != nil {
			return err
		}
		w.survey()
		write(call.Out, w.monitor.Recording())
		return nil
	}}
}

// action wraps a command that pauses the JVM. A call that is going to be refused has no cost to ask about.
func (w *heapWatch) action(plain command.Command) command.Command {
	wrapped := plain
	wrapped.Cost = func(args []string) string {
		if w.monitor.options.Attach == NeverAttach || checkArguments(plain, args) != nil {
			return ""
		}
		return plain.Cost(args)
	}
	wrapped.Run = func(ctx context.Context, call *command.Call) error {
		if err := checkArguments(plain, call.Args); err != nil {
			return err
		}
		if !w.acting.TryLock() {
			return errors.New("another action on the heap is under way: try again when it has ended")
		}
		defer w.acting.Unlock()
		err := plain.Run(ctx, call)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%s was interrupted; the JVM finishes what it has begun", plain.Name)
		}
		return err
	}
	return wrapped
}

// checkArguments allows what the command's usage lists.
func checkArguments(c command.Command, args []string) error {
	files := strings.Count(c.Usage, "[FILE]")
	for _, arg := range args {
		allowed := strings.Contains(c.Usage, "["+arg+"]")
		if !strings.HasPrefix(arg, "-") {
			allowed = files > 0
			files--
		}
		if !allowed {
			return fmt.Errorf("%s does not take %q: the usage is `%s`", c.Name, arg, strings.TrimSpace(c.Name+" "+c.Usage))
		}
	}
	return nil
}

// ask runs a diagnostic command, and says every second that the JVM is still at it.
func (w *heapWatch) ask(ctx context.Context, call *command.Call, line, doing string) (string, error) {
	began := time.Now()
	defer everySecond(func() { call.Progress(fmt.Sprintf("%s for %d s", doing, int(time.Since(began).Seconds()))) })()
	return w.monitor.attachment.jcmd(ctx, line)
}

func everySecond(report func()) (stop func()) {
	ticker, done := time.NewTicker(time.Second), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case <-ticker.C:
				report()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}

func (w *heapWatch) usage() (usage profile.Usage) {
	w.locked(func() {
		w.poll(time.Now(), true)
		usage = w.heap.Usage
	})
	return usage
}

// heapInUse is for a question about a cost, which should not wait for a read.
func (w *heapWatch) heapInUse() (size string) {
	w.locked(func() { size = text.Bytes(w.heap.Used) })
	return size
}

func (w *heapWatch) collectionCost() string {
	vm := w.monitor.vm
	concurrent, _ := vm.BoolFlag("ExplicitGCInvokesConcurrent")
	if collector := vm.Collector(); collector == hotspot.ZGC || collector == hotspot.Shenandoah && concurrent {
		return fmt.Sprintf("A collection of the whole heap (%s in use) takes CPU from the program, and pauses it briefly.", w.heapInUse())
	}
	return fmt.Sprintf("A full collection pauses the JVM, for about a second per GiB that is alive (%s is in use).", w.heapInUse())
}

func (w *heapWatch) collect(ctx context.Context, call *command.Call) error {
	result := &profile.ForcedGC{Time: time.Now(), Before: w.usage()}
	answer, err := w.ask(ctx, call, "GC.run", "collecting")
	if err != nil {
		return err
	}
	if answer != "" {
		return refusal("did not collect", answer)
	}
	result.Took = time.Since(result.Time)
	w.amend(func() { result.After, w.heap.ForcedGC = w.heap.Usage, result })
	_, err = fmt.Fprintf(call.Out, "Heap in use: %s before, %s after; it took %s.\n",
		text.Bytes(result.Before.Used), text.Bytes(result.After.Used), text.Duration(result.Took))
	return err
}

// refusal passes on what the JVM said in place of the expected answer.
func refusal(what, answer string) error {
	return fmt.Errorf("the JVM %s, and said: %s", what, text.Fit(strings.Join(strings.Fields(answer), " "), 500))
}

// withGarbage reports whether the call skips the full collection, and gives the JVM's option for that.
func withGarbage(args []string) (all bool, option string) {
	if slices.Contains(args, "--all") {
		return true, " -all"
	}
	return false, ""
}

func (w *heapWatch) countJNIReferences(ctx context.Context, call *command.Call) error {
	answer, err := w.ask(ctx, call, "Thread.print", "counting")
	if err != nil {
		return err
	}
	references, found := hotspot.ParseJNIReferences(answer)
	if !found {
		return refusal("gave no count of JNI references", answer)
	}
	references.Time = time.Now()
	w.amend(func() { w.jvm.JNIReferences = &references })
	_, err = fmt.Fprintf(call.Out, "Native code holds %s.\n", text.JNIReferences(&references))
	return err
}
