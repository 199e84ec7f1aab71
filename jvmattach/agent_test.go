package jvmattach

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// attachee returns the idle program. The JVM checks the agent's use of JNI, and complains on standard output.
func attachee(jdk testjvm.JDK, flags ...string) testjvm.Program {
	common := []string{"-Xmx32m", "-Xcheck:jni", "-Xbatch", "-XX:TieredStopAtLevel=1"}
	if jdk.Major >= 21 {
		common = append(common, "-XX:+EnableDynamicAgentLoading")
	}
	return testjvm.Program{Main: "Attachee", Flags: append(common, flags...)}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func targetOf(t testing.TB, pid int) *Target {
	t.Helper()
	process, err := proc.Open(pid)
	must(t, err)
	t.Cleanup(func() { process.Close() })
	var vm *hotspot.VM
	testjvm.Eventually(t, func() error {
		vm, err = hotspot.Open(process)
		return err
	})
	return NewTarget(process, vm)
}

func attach(t testing.TB, target *Target) *Agent {
	t.Helper()
	agent, err := target.Attach(t.Context())
	must(t, err)
	t.Cleanup(func() { agent.Close() })
	return agent
}

// checkUndisturbed fails if the program is dead, or has printed anything of its own accord.
func checkUndisturbed(t testing.TB, jvm *testjvm.JVM) {
	t.Helper()
	if answer := jvm.Ask("ping"); answer != "ping" || jvm.Stderr() != "" {
		t.Fatalf("the JVM printed %q, and on standard error %q", answer, jvm.Stderr())
	}
}

// collector keeps the events of a handler.
type collector[T any] struct {
	mu     sync.Mutex
	events []T
}

func (c *collector[T]) add(event T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, event)
}

func (c *collector[T]) find(wanted func(T) bool) (found T, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.events, wanted)
	if i < 0 {
		return found, fmt.Errorf("none of %d events is the wanted %T", len(c.events), found)
	}
	return c.events[i], nil
}

// await repeats provoke until a wanted event has come.
func (c *collector[T]) await(t testing.TB, provoke func(), wanted func(T) bool) (found T) {
	t.Helper()
	testjvm.Eventually(t, func() (err error) {
		provoke()
		found, err = c.find(wanted)
		return err
	})
	return found
}

func isHot(code CompiledMethod) bool {
	return code.Class == "Attachee$Hot" && code.Name == "applyAsLong"
}
func isNewHot(code CompiledMethod) bool { return isHot(code) && !code.Replayed }

func TestJcmd(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, attachee(jdk, "-Dcolour=teal"))
		target := targetOf(t, jvm.PID)
		output, err := target.Jcmd(t.Context(), "VM.system_properties")
		if err != nil || !strings.Contains(output, "colour=teal") {
			t.Errorf("properties: %v\n%s", err, output)
		}
		for command, want := range map[string]string{
			"No.such":                 "Unknown diagnostic command",
			strings.Repeat("x", 1025): "more than 1024 bytes",
		} {
			if _, err := target.Jcmd(t.Context(), command); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.20s: got %v, want %q", command, err, want)
			}
		}
		if _, err := target.connect(t.Context()); !errors.Is(err, errNoAgent) {
			t.Errorf("connect after jcmd alone: %v", err)
		}
		checkUndisturbed(t, jvm)
	})
}

func TestCodeIsReplayedAndThenFollowed(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, attachee(jdk))
		jvm.Ask("heat")
		agent := attach(t, targetOf(t, jvm.PID))
		var loads collector[CompiledMethod]
		var unloads collector[Unload]
		var stubs collector[Stub]
		var classes collector[string]
		must(t, agent.WatchCode(t.Context(), true, CodeHandler{Load: loads.add, Unload: unloads.add, Stub: stubs.add}))
		must(t, agent.WatchClasses(t.Context(), classes.add))

		old, err := loads.find(isHot)
		must(t, err)
		if !old.Replayed || old.Descriptor != "(J)J" || old.File != "Attachee.java" || old.Size == 0 {
			t.Errorf("replayed %+v", old)
		}
		_, err = stubs.find(func(stub Stub) bool { return stub.Name == "Interpreter" && stub.Size > 0 })
		must(t, err)

		churn := func() { jvm.Ask("churn") }
		fresh := loads.await(t, churn, isNewHot)
		for _, line := range []int32{20, 21} {
			if !slices.ContainsFunc(fresh.Lines, func(l Line) bool { return l.Line == line && l.Offset <= fresh.Size }) {
				t.Errorf("line %d is not in %v", line, fresh.Lines)
			}
		}
		unloads.await(t, churn, func(gone Unload) bool { return gone.Address == fresh.Address && gone.Time > fresh.Time })
		classes.await(t, churn, func(class string) bool { return class == "Attachee$Hot" })
		checkUndisturbed(t, jvm)
	})
}

func TestRetransformedCodeIsCompiledAgain(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, attachee(jdk))
		jvm.Ask("heat")
		agent := attach(t, targetOf(t, jvm.PID))
		var loads collector[CompiledMethod]
		must(t, agent.WatchCode(t.Context(), false, CodeHandler{Load: loads.add}))
		if _, err := loads.find(isHot); err == nil {
			t.Error("code was replayed unasked")
		}
		count, err := agent.Retransform(t.Context(), []string{"Attachee$Hot", "java.util.HashMap", "no.such.Class"})
		if err != nil || count != 2 {
			t.Fatalf("retransformed %d classes: %v", count, err)
		}
		loads.await(t, func() { jvm.Ask("heat") }, isNewHot)
		checkUndisturbed(t, jvm)
	})
}
