package agentlink_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
	"jtop/symbols"
)

func TestAgentTableAgreesWithMemory(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := monitortest.Watch(t, jdk, testjvm.Program{Main: "Split", Flags: []string{"-Xmx64m"}}, monitor.AttachNow)
		code, err := m.VM.Code()
		if err != nil {
			t.Fatal(err)
		}
		// Code comes and goes while the two are compared, so wait for a round in which they agree on all of it.
		testjvm.Eventually(t, func() error {
			code.Forget()
			reported, lines := map[uint64]symbols.Compiled{}, 0
			for _, record := range m.Stacks.Agent.Living() {
				reported[record.Start] = record
			}
			var replayed, live int
			for entry := range code.CompiledEntries() {
				blob, err := code.Blob(entry.Blob)
				if err != nil {
					continue
				}
				record, known := reported[blob.Start]
				if !known {
					continue // not entrant, which the replay leaves out, or compiled just now
				}
				if err := compareWithMemory(code, blob, record, &lines); err != nil {
					return err
				}
				if record.Loaded == 0 {
					replayed++
				} else {
					live++
				}
			}
			if replayed+live < len(reported)/2 || replayed == 0 || live < 20 || lines < 200 {
				return fmt.Errorf("of %d reported, compared %d replayed and %d live methods, with %d lines", len(reported), replayed, live, lines)
			}
			return nil
		})
	})
}

func compareWithMemory(code *hotspot.Code, blob *hotspot.Blob, record symbols.Compiled, lines *int) error {
	method, err := code.Method(blob.Compiled.Method)
	if err != nil {
		return err
	}
	if method.Name != record.Method.Name || method.Descriptor != record.Method.Descriptor || record.End > blob.End {
		return fmt.Errorf("the agent has %v up to %x, the memory %v up to %x", record.Method, record.End, method.Method, blob.End)
	}
	for _, line := range record.Lines {
		scopes, err := code.Scopes(blob.Compiled, record.Start+uint64(line.Offset))
		if err != nil || len(scopes) == 0 {
			return errors.Join(err, fmt.Errorf("%s has no scope at %d", method.Name, line.Offset))
		}
		if bci := scopes[len(scopes)-1].BCI; bci >= 0 && method.Line(bci) != line.Line {
			return fmt.Errorf("%s at %d: the agent has line %d, the memory %d", method.Name, line.Offset, line.Line, method.Line(bci))
		}
		*lines++
	}
	return nil
}

func TestReplaysOnlyFewMethods(t *testing.T) {
	for methods, replayed := range map[int]bool{500: true, 6500: false} {
		m, _ := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "ManyMethods", Args: []string{fmt.Sprint(methods)}, Flags: []string{
			"-Xmx64m", "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
			"-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,ManyMethods$Ten::*",
		}}, monitor.AttachNow)
		monitortest.AwaitMode(t, m, profile.Attached, "")
		if known := len(m.Stacks.Agent.Living()); (known > 400) != replayed {
			t.Errorf("of %d methods, the agent reported %d", methods, known)
		}
	}
}

func TestStopsReportsThatWouldGrowAJVMWithThrowAwayClasses(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		for _, counters := range []string{"-XX:+UsePerfData", "-XX:-UsePerfData"} {
			t.Run(counters, func(t *testing.T) {
				t.Parallel()
				m, jvm := monitortest.Watch(t, jdk, attachee("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", counters), monitor.AttachNow)
				monitortest.AwaitMode(t, m, profile.Attached, "")
				reportsCome := func(want bool) {
					testjvm.Eventually(t, func() error {
						jvm.Ask("flood")
						if known := len(m.Stacks.Agent.Living()); (known > 0) != want {
							return fmt.Errorf("the agent has reported %d living methods", known)
						}
						return nil
					})
				}
				reportsCome(false)
				session := m.Link.Current()
				before := session.Compilations.Load()
				jvm.Ask("flood")
				if _, err := session.Agent.SweepLive(t.Context()); err != nil || session.Compilations.Load() != before {
					t.Errorf("%d more methods were reported: %v", session.Compilations.Load()-before, err)
				}
				if err := session.WithReports(t.Context(), func() error { reportsCome(true); return nil }); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
}

func TestLogsClassesAndCompiledCode(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), attachee("-XX:TieredStopAtLevel=1"), monitor.AttachNow)
	monitortest.AwaitMode(t, m, profile.Attached, "")
	testjvm.Eventually(t, func() error {
		jvm.Ask("churn")
		log := fmt.Sprint(m.Recording().JVMReport.Log)
		for _, want := range []string{"loaded Attachee$Hot}", "compiled Attachee$Hot.applyAsLong (C1, ", "unloaded Attachee$Hot.applyAsLong ("} {
			if !strings.Contains(log, want) {
				return fmt.Errorf("%q is not in %s", want, log)
			}
		}
		return nil
	})
}
