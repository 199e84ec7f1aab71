package testjvm

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// StartSwarm runs the program Swarm, with enough carriers that its pinned threads leave some free.
func StartSwarm(t testing.TB, jdk JDK, flags []string, commands ...string) *JVM {
	t.Helper()
	flags = append([]string{"--enable-preview", "-Djdk.virtualThreadScheduler.parallelism=12"}, flags...)
	return Start(t, jdk, Program{Main: "Swarm", Flags: flags, Args: commands})
}

// EachCollectorFrom is EachCollector for the JDKs from a major version on.
func EachCollectorFrom(t *testing.T, oldest int, test func(t *testing.T, jdk JDK, flags []string)) {
	t.Helper()
	Each(t, oldest, func(t *testing.T, jdk JDK) {
		for _, collector := range collectors {
			if jdk.Major >= collector.oldest && jdk.Major <= collector.newest {
				t.Run(collector.name, func(t *testing.T) {
					t.Parallel()
					test(t, jdk, strings.Fields(collector.flags))
				})
			}
		}
	})
}

// NewestFrom runs a test on the newest JDK, which must be of a major version or later.
func NewestFrom(t *testing.T, oldest int, test func(t *testing.T, jdk JDK)) {
	t.Helper()
	Each(t, max(oldest, Newest(t).Major), test)
}

// DumpedThread is a virtual thread as Thread.dump_to_file has it.
type DumpedThread struct {
	Name  string
	State string   // empty where the JDK does not say
	Stack []string // without modules
}

// VirtualThreads has Swarm dump its virtual threads, and returns them by their ids.
func (j *JVM) VirtualThreads() map[int64]DumpedThread {
	j.t.Helper()
	file := filepath.Join(j.t.TempDir(), "dump.json")
	j.Ask("dump:" + file)
	data, err := os.ReadFile(file)
	must(j.t, err)
	var dump struct {
		ThreadDump struct {
			ThreadContainers []struct {
				Threads []struct {
					DumpedThread
					TID json.Number
				}
			}
		}
	}
	must(j.t, json.Unmarshal(data, &dump))
	listed, err := os.ReadFile(file + ".states")
	must(j.t, err)
	states := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		id, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		states[id] = state
	}
	threads := map[int64]DumpedThread{}
	for _, container := range dump.ThreadDump.ThreadContainers {
		for _, thread := range container.Threads {
			if len(thread.Stack) == 0 || !strings.Contains(thread.Stack[len(thread.Stack)-1], "VirtualThread.run(") {
				continue
			}
			for i, frame := range thread.Stack {
				thread.Stack[i] = frame[strings.LastIndexByte(frame, '/')+1:]
			}
			if thread.State == "" {
				thread.State = states[thread.TID.String()]
			}
			id, err := strconv.ParseInt(thread.TID.String(), 10, 64)
			must(j.t, err)
			threads[id] = thread.DumpedThread
		}
	}
	return threads
}
