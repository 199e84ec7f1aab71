package cli

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/format/foreign"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/profile"
	"jtop/internal/report"
)

// rateInterval is how long `jtop threads` watches, to tell who uses the CPU.
const rateInterval = 250 * time.Millisecond

func threadsCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "threads (-p PID | CORE | FILE --coroutines)",
		Short: "List a JVM's threads, or dump their stacks, without pausing it",
		Long: `List a JVM's threads, with their states, CPU use, locks and deadlocks.

jtop only reads the JVM's memory, so this works on one that is hung, stopped or closed to attach.`,
		Example: `  sudo jtop threads -p 4242
  sudo jtop threads -p 4242 --stacks > dump.txt
  sudo jtop threads -p 4242 --virtual --stacks
  sudo jtop threads -p 4242 --coroutines
  sudo jtop threads -p 4242 --json --include 'http-*' --ignore waiting,timed-waiting
  jtop threads core.4242 --stacks`,
		Args: cobra.MaximumNArgs(1),
	}
	stacks := cmd.Flags().Bool("stacks", false, "print every stack, in jstack's layout")
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with stacks")
	withVirtual := cmd.Flags().Bool("virtual", false, "list every virtual thread too")
	onlyCoroutines := cmd.Flags().Bool("coroutines", false, "list Kotlin's suspended coroutines instead")
	cmd.MarkFlagsMutuallyExclusive("virtual", "coroutines")
	filter := declareThreadFilter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *onlyCoroutines {
			return listCoroutines(cmd, target, filter, args, *stacks, *asJSON)
		}
		var recording *profile.Recording
		var err error
		switch {
		case len(args) == 0:
			recording, err = threadsOfJVM(cmd, target, filter, *stacks || *asJSON, *withVirtual)
		case target.process != "":
			err = fmt.Errorf("both -p and the file %q are given: drop one", args[0])
		case foreign.IsCore(args[0]):
			recording, err = threadsOfCore(cmd, args[0], filter, *withVirtual)
		default:
			err = fmt.Errorf("cannot read %s as a core file: %w; name a running JVM with -p", args[0], foreign.CheckCore(args[0]))
		}
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
		switch {
		case *asJSON:
			err = report.WriteThreadsJSON(out, recording.ThreadReport, *withVirtual)
		case *stacks:
			report.WriteThreadDump(out, recording)
		default:
			report.WriteThreadTable(out, recording.ThreadReport)
		}
		return errors.Join(err, out.Flush())
	}
	return cmd
}

// openFiltered opens a JVM for one listing of its threads.
func openFiltered(target *targetFlags, filter *threadFilterFlags, policy monitor.AttachPolicy) (*monitor.Monitor, error) {
	target.virtual = virtual.Counted
	m, err := target.open(policy)
	if err != nil {
		return nil, err
	}
	if err := filter.apply(m); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func threadsOfJVM(cmd *cobra.Command, target *targetFlags, filter *threadFilterFlags, withStacks, withVirtual bool) (*profile.Recording, error) {
	m, err := openFiltered(target, filter, monitor.AttachOnDemand)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	m.Run()
	recording, err := readThreads(cmd, m, withStacks)
	if err != nil {
		return nil, err
	}
	return recording, addVirtualThreads(cmd, m, recording, withVirtual)
}

// readThreads loads the sampler only for the stack of a thread that is running Java code.
func readThreads(cmd *cobra.Command, m *monitor.Monitor, withStacks bool) (*profile.Recording, error) {
	opened := m.Recording()
	var samplerErr error
	if withStacks && slices.ContainsFunc(opened.ThreadReport.Threads, lacksSample) {
		samplerErr = m.Start(cmd.Context(), profile.CPU, monitor.Rate{})
	}
	time.Sleep(rateInterval - time.Since(opened.Start))
	report := m.ReadThreads()
	// A thread that has to share a CPU with many may take a while to be sampled.
	for tries := 0; withStacks && samplerErr == nil && tries < 10 && slices.ContainsFunc(report.Threads, lacksSample); tries++ {
		if tries == 0 {
			samplerErr = m.Start(cmd.Context(), profile.CPU, monitor.Rate{})
		}
		time.Sleep(rateInterval / 5)
		report = m.ReadThreads()
	}
	if samplerErr != nil {
		notef(cmd, "threads that are running Java code have no stack: %v", samplerErr)
	} else if i := slices.IndexFunc(report.Threads, lacksSample); withStacks && i >= 0 {
		notef(cmd, "%s has no stack, as it never stood still and no sample caught it: try again", report.Threads[i].Name)
	}
	recording := m.Recording()
	noteLines(cmd, report.Problem)
	noteLines(cmd, recording.Status.Problem)
	recording.ThreadReport = report
	return recording, cmd.Context().Err()
}

func lacksSample(thread profile.ThreadInfo) bool {
	// A thread that Java takes to be at rest, and has no stack, was caught between two states.
	return thread.Role == profile.AppThread && thread.State != profile.Idle && thread.Stack == 0 && !thread.Virtual
}

// threadFilterFlags choose the threads and states to record.
type threadFilterFlags struct{ include, exclude, ignore []string }

func declareThreadFilter(cmd *cobra.Command) *threadFilterFlags {
	f, flags := &threadFilterFlags{}, cmd.Flags()
	flags.StringArrayVar(&f.include, "include", nil, "only threads that match a `PATTERN`: a name with * for any text, tid=N or id=N")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "no threads that match a `PATTERN`")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "no threads in these `STATES`: "+strings.Join(profile.StateNames(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(profile.StateNames(), cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *threadFilterFlags) apply(m *monitor.Monitor) error {
	filter, err := f.parse(m.ThreadPattern)
	if err != nil {
		return err
	}
	return m.FilterThreads(filter)
}

func (f *threadFilterFlags) parse(check func(pattern string) (string, error)) (filter profile.ThreadFilter, err error) {
	filter.Ignored, err = profile.ParseStates(f.ignore)
	if err != nil {
		return filter, fmt.Errorf("--ignore: %w", err)
	}
	filter.Include, err = threadPatterns(check, f.include)
	if err != nil {
		return filter, fmt.Errorf("--include: %w", err)
	}
	filter.Exclude, err = threadPatterns(check, f.exclude)
	if err != nil {
		return filter, fmt.Errorf("--exclude: %w", err)
	}
	return filter, nil
}

func threadPatterns(check func(string) (string, error), given []string) ([]string, error) {
	var patterns []string
	for _, text := range given {
		pattern, err := check(text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}
