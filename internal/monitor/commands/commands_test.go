package commands_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/monitor/commands"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func order(t *testing.T, m *monitor.Monitor, line string) string {
	t.Helper()
	return monitortest.MustAnswer(t, m, strings.Fields(line)...)
}

func awaitAnswer(t *testing.T, m *monitor.Monitor, line, want string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if answer := order(t, m, line); !strings.Contains(answer, want) {
			return fmt.Errorf("%s: no %q in\n%s", line, want, answer)
		}
		return nil
	})
}

func awaitSamples(t *testing.T, m *monitor.Monitor, least uint64) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if count := commands.CountSamples(m.Recording()); count < least {
			return fmt.Errorf("only %d samples", count)
		}
		return nil
	})
}

func TestResetAndStopAreExact(t *testing.T) {
	for start, old := range map[string]string{"cpu 250us": "sweep", "wall": "nap", "alloc 1m": "sweep"} {
		t.Run(start, func(t *testing.T) {
			m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Chores"}, monitor.AttachOnDemand)
			rates := order(t, m, "start "+start)
			for _, reset := range []string{"reset", "start --reset"} {
				jvm.Ask(old)
				awaitAnswer(t, m, "dump -", "Chores."+old)
				awaitSamples(t, m, 400) // a new ring is drained so often that it would hold nothing old
				jvm.Ask("polish")
				if answer := order(t, m, reset); !strings.HasSuffix(answer, rates) {
					t.Errorf("%s answered %q after %q", reset, answer, rates)
				}
				awaitAnswer(t, m, "dump -", "Chores.polish")
				order(t, m, "stop")
				stopped := order(t, m, "dump -")
				jvm.Ask(old)
				order(t, m, "start context-switches 1") // to know that time has passed
				awaitAnswer(t, m, "dump context-switches -", "Chores.")
				event, _, _ := strings.Cut(start, " ")
				if later := order(t, m, "dump "+event+" -"); later != stopped || strings.Contains(later, "Chores."+old) {
					t.Errorf("after %s and stop:\n%s\nand later:\n%s", reset, stopped, later)
				}
				order(t, m, "stop")
				order(t, m, "start "+start)
			}
		})
	}
}

func TestGeneralCommands(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Chores"}, monitor.NeverAttach)
	jvm.Ask("sweep")
	for _, step := range [][2]string{
		{"samples", "There are no cpu samples"},
		{"start", "recording cpu at 199 Hz\n"},
		{"start page-faults,cpu 1k", "recording page-faults every 1024, cpu at 199 Hz\n"},
		{"start cpu 2000000", "recording cpu at 500 Hz, page-faults every 1024\n"},
		{"stop", "recording nothing"},
		{"start", "recording cpu at 500 Hz, page-faults every 1024\n"},
		{"stop page-faults", "recording cpu at 500 Hz;"},
		{"start 250Hz", "recording cpu at 250 Hz\n"},
		{"help depth", "depth [FRAMES]\n"},
	} {
		if answer := order(t, m, step[0]); !strings.Contains(answer, step[1]) {
			t.Errorf("%s: got %q, want %q", step[0], answer, step[1])
		}
	}
	awaitAnswer(t, m, "samples 3", "Chores.sweep")
	awaitAnswer(t, m, "traces 1", "Chores.work")
	order(t, m, "depth 1")
	order(t, m, "reset")
	awaitAnswer(t, m, "dump -", profile.TooDeep.Method().Name+";Chores.sweep")
	jvm.Ask("rest")

	before := m.Recording().Status.Samples
	for _, refusal := range [][2]string{
		{"start cpuu", `unknown event "cpuu"`},
		{"start samples", `unknown event "samples"`},
		{"start cpu 1000", "no interval for cpu"},
		{"start lock 0hz", "no interval for lock"},
		{"start alloc 10ms", "no interval for alloc"},
		{"start cpu --rest", `not "--rest"`},
		{"start alloc,page-faults --reset", "read-only"},
		{"stop 1", "only events"},
		{"reset cpu", "does not take"},
		{"samples 0", "count from 1"},
		{"depth 0", "out of range"},
		{"dump a.bin", "cannot tell the format"},
		{"dump - --format pprof", "not text"},
		{"dump a.txt b.txt", "the usage is"},
		{"exit", "sends no signal"},
	} {
		if _, err := monitortest.Execute(t, m, strings.Fields(refusal[0])...); err == nil || !strings.Contains(err.Error(), refusal[1]) {
			t.Errorf("%s: got %v, want %q", refusal[0], err, refusal[1])
		}
	}
	if status := m.Recording().Status; status.Samples < before || !slices.Equal(status.Events, []profile.Event{profile.CPU}) {
		t.Errorf("refused commands left %+v, after %d samples", status, before)
	}
	order(t, m, "stop")
	order(t, m, "reset")
	awaitAnswer(t, m, "status", "samples:    0\n")
}

func TestManualListsEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/control.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	cell := strings.NewReplacer("|", `\|`, "*", `\*`).Replace
	for _, c := range commands.Catalogue() {
		fmt.Fprintf(&table, "| `%s` | %s |\n", cell(c.Synopsis()), cell(c.Summary))
	}
	if !strings.Contains(string(manual), "---|\n"+table.String()+"\n") {
		t.Errorf("the table in docs/control.md should read:\n%s", &table)
	}
}
