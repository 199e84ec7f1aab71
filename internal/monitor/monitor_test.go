package monitor

import (
	"fmt"
	"strings"
	"testing"

	"jtop/internal/command"
	"jtop/internal/testjvm"
)

// watch runs a test program under a running monitor, which records no event yet.
func watch(t testing.TB, jdk testjvm.JDK, program testjvm.Program, options Options) (*Monitor, *testjvm.JVM) {
	t.Helper()
	jvm := testjvm.Start(t, jdk, program)
	options.PID = jvm.PID
	m, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Run()
	return m, jvm
}

// execute runs a command and returns its answer.
func execute(t testing.TB, m *Monitor, words ...string) (string, error) {
	t.Helper()
	found := m.Commands().Find(words[0])
	if found == nil {
		return "", fmt.Errorf("no command %q", words[0])
	}
	var answer strings.Builder
	err := found.Run(t.Context(), &command.Call{Args: words[1:], Out: &answer, Progress: func(string) {}})
	return answer.String(), err
}

func TestSeesTheTargetExit(t *testing.T) {
	m, jvm := watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, Options{Attach: NeverAttach})
	jvm.Kill()
	<-m.Exited()
	if recording := m.Recording(); !recording.Status.Exited || recording.Target.Name != "States" {
		t.Errorf("got %+v and %+v", recording.Target, recording.Status)
	}
}
