package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/format/foreign"
	"jtop/internal/format/hprof"
	"jtop/internal/monitor"
	"jtop/internal/profile"
)

type heapFlags struct {
	target                            *targetFlags
	json, jvm                         bool
	gc, histogram, jniReferences, nmt bool
	dump                              string
	all, replace, retained            bool
	holders, quick                    bool
}

func heapCommand(target *targetFlags) *cobra.Command {
	f := &heapFlags{target: target}
	cmd := &cobra.Command{
		Use:   "heap (-p PID | FILE.hprof | FILE.jtop --holders | CORE --holders)",
		Short: "Show a JVM's memory and collections, or who holds the heap of a JVM or a heap dump",
		Long: `Show a JVM's heap, its resident memory and its collections, as seen over one second.
That only reads the JVM. --retained, --gc, --histogram, --dump and --jni-refs pause it.

With --holders, show which fields hold the heap and which of them grow. That too only reads the JVM.
With --retained, or a heap dump's file, show exactly what each keeps alive. "jtop open" browses a dump.`,
		Example: `  sudo jtop heap -p 4242
  sudo jtop heap -p 4242 --holders
  sudo jtop heap -p 4242 --retained
  sudo jtop heap -p 4242 --dump shop.hprof.gz
  jtop heap shop.hprof.gz`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if err := f.checkHolders(cmd); err != nil {
				return err
			}
			if len(files) == 0 {
				return f.run(cmd)
			}
			return f.runOnFile(cmd, files)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print all of it as JSON")
	flags.BoolVar(&f.jvm, "jvm", false, "also show the JVM's version, flags, properties and counts")
	flags.BoolVar(&f.holders, "holders", false, "show who holds the heap and what grows, with no dump and no pause")
	flags.BoolVar(&f.quick, "quick", false, "with --holders: sample large collections, and give intervals")
	flags.BoolVar(&f.retained, "retained", false, "show who holds the heap: take a dump, analyse it and remove it")
	flags.BoolVar(&f.gc, "gc", false, "run a full collection, and show the heap before and after")
	flags.BoolVar(&f.histogram, "histogram", false, "count objects by class")
	flags.StringVar(&f.dump, "dump", "", "write a heap dump to `FILE`, gzipped if that ends in .gz")
	flags.BoolVar(&f.jniReferences, "jni-refs", false, "count JNI global references")
	flags.BoolVar(&f.nmt, "nmt", false, "list the JVM's own native memory, if it runs with -XX:NativeMemoryTracking")
	flags.BoolVar(&f.all, "all", false, "with --histogram, --dump or --retained: skip the full collection, and take in garbage")
	flags.BoolVar(&f.replace, "replace", false, "with --dump: replace the file if it exists")
	return cmd
}

// actions returns the monitor's commands that the flags ask for. The dump comes first, to show the heap as it was.
func (f *heapFlags) actions(cmd *cobra.Command) ([][]string, error) {
	wantsFigures := f.histogram || f.gc || f.jniReferences || f.nmt || f.jvm
	switch {
	case f.dump == "" && cmd.Flags().Changed("dump"), strings.HasPrefix(f.dump, "-"):
		return nil, errors.New("--dump needs a file's name, such as heap.hprof.gz")
	case f.retained && wantsFigures:
		return nil, errors.New("--retained goes only with --dump, --all and --json: ask for the rest apart")
	case f.all && !f.histogram && !f.retained && f.dump == "":
		return nil, errors.New("--all goes with --histogram or --dump, or with --retained")
	case f.replace && f.dump == "":
		return nil, errors.New("--replace goes with --dump")
	}
	var actions [][]string
	add := func(wanted bool, words ...string) {
		if wanted {
			actions = append(actions, slices.DeleteFunc(words, func(word string) bool {
				return word == "--all" && !f.all || word == "--replace" && !f.replace
			}))
		}
	}
	add(f.dump != "", "heapdump", "--all", "--replace", f.dump)
	add(f.retained && f.dump == "", "heapdump", "--all")
	add(f.histogram, "histogram", "--all")
	add(f.gc, "gc")
	add(f.jniReferences, "jnirefs")
	add(f.nmt, "nmt")
	return actions, nil
}

func (f *heapFlags) run(cmd *cobra.Command) error {
	if f.holders {
		return f.walkTwice(cmd)
	}
	steps, err := f.actions(cmd)
	if err != nil {
		return err
	}
	m, err := f.target.open(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	defer m.Close()
	if f.retained {
		return f.printRetained(cmd, func() (*hprof.Dump, error) { return f.takeDump(cmd, m, steps[0][1:]) })
	}
	if len(steps) == 0 {
		m.Run()
		for m.Recording().End() == 0 && stillRunning(cmd.Context(), m, 20*time.Millisecond) {
			continue
		}
	}
	if len(steps) == 0 || f.json {
		steps = append(steps, []string{"heap"})
	}
	if f.jvm {
		steps = append(steps, []string{"jvm"})
	}
	for i, step := range steps {
		answer, err := execute(cmd, m, step[0], step[1:]...)
		if err != nil {
			return err
		}
		if i > 0 {
			answer = "\n" + answer
		}
		if !f.json {
			fmt.Fprint(cmd.OutOrStdout(), answer)
		}
	}
	noteLines(cmd, m.Recording().Status.Problem)
	if f.json {
		return printHeapJSON(cmd, m.Recording())
	}
	return nil
}

func (f *heapFlags) runOnFile(cmd *cobra.Command, files []string) error {
	if len(files) > 1 {
		return errors.New("heap takes one file: `jtop heap FILE.hprof`, or `jtop heap FILE.jtop --holders`")
	}
	path := files[0]
	for _, name := range []string{"pid", "jvm", "gc", "histogram", "dump", "jni-refs", "nmt", "all", "replace", "quick"} {
		if cmd.Flags().Changed(name) && (name != "quick" || !foreign.IsCore(path)) {
			return fmt.Errorf("--%s is for a running JVM, and %s names a file: drop one", name, path)
		}
	}
	if _, err := os.Stat(path); err != nil && strings.Trim(path, "0123456789") == "" {
		return fmt.Errorf("there is no file %q: for a process id, write -p %s", path, path)
	}
	switch {
	case foreign.IsCore(path):
		return f.printHoldersOfCore(cmd, path)
	case f.holders:
		return f.printSavedHolders(cmd, path)
	case strings.HasSuffix(path, ".jtop") && !hprof.IsDump(path):
		return fmt.Errorf("%s is named as a snapshot, and not a heap dump: add --holders to see who held its heap", path)
	}
	return f.printRetained(cmd, func() (*hprof.Dump, error) { return openDump(cmd, path) })
}

func printHeapJSON(cmd *cobra.Command, recording *profile.Recording) error {
	document := struct {
		Target   profile.Target        `json:"target"`
		Heap     *profile.HeapReport   `json:"heap"`
		Activity *profile.HeapActivity `json:"activity,omitempty"`
		JVM      *profile.JVMReport    `json:"jvm"`
	}{Target: recording.Target, Heap: recording.HeapReport, JVM: recording.JVMReport}
	if end := recording.End(); end > 0 {
		activity := recording.HeapActivity(0, end)
		document.Activity = &activity
	}
	return printIndented(cmd.OutOrStdout(), document)
}
