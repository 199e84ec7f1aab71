package holders_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	analysis "jtop/internal/analysis/holders"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

const orders = 60_000

func keeper(t *testing.T, jdk testjvm.JDK, flags ...string) (*monitor.Monitor, *testjvm.JVM) {
	program := testjvm.Program{Main: "Keeper", Args: []string{fmt.Sprint(orders)}, Flags: append(flags, "-Xmx200m")}
	return monitortest.Watch(t, jdk, program, monitor.NeverAttach)
}

// walk waits for a walk that the collector has left alone, since a refusal is a right answer too.
func walk(t *testing.T, m *monitor.Monitor, request holders.Request) *profile.HolderReport {
	t.Helper()
	testjvm.Eventually(t, func() error {
		err := m.WalkHeap(t.Context(), request)
		if err != nil && !errors.Is(err, analysis.ErrMoved) {
			t.Fatal(err)
		}
		return err
	})
	return m.Recording().HolderReport
}

func checkLargest(t *testing.T, report *profile.HolderReport) {
	t.Helper()
	for i, want := range []struct {
		field, contents string
		objects         int64
	}{{"Keeper.orders", "Keeper$Order", 4 * orders}, {"Keeper.prices", "int[]", orders}, {"Keeper$Journal.lines", "", 3 * orders / 2}} {
		got := report.Holders[min(i, len(report.Holders)-1)]
		isNear := max(got.Objects-want.objects, want.objects-got.Objects) <= want.objects/10
		if got.Field != want.field || !isNear || got.Shared || want.contents != "" && got.Contents.Class != want.contents {
			t.Errorf("holder %d is %+v, want %+v; %+v", i, got, want, report.Last())
		}
	}
}

func TestTheLargestHoldersUnderEveryCollector(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		m, _ := keeper(t, jdk, flags...)
		checkLargest(t, walk(t, m, holders.Request{}))
	})
}

func TestOtherLayoutsOfObjects(t *testing.T) {
	for _, flag := range []string{"-XX:+UseCompactObjectHeaders", "-XX:-UseCompactObjectHeaders", "-XX:-UseCompressedOops"} {
		t.Run(flag, func(t *testing.T) {
			m, _ := keeper(t, testjvm.Newest(t), "-XX:+IgnoreUnrecognizedVMOptions", flag)
			checkLargest(t, walk(t, m, holders.Request{}))
		})
	}
}

func TestASampleHasAnIntervalAndAStoppedJVMIsRead(t *testing.T) {
	m, jvm := keeper(t, testjvm.Newest(t))
	sampled := walk(t, m, holders.Request{Quick: true})
	checkLargest(t, sampled)
	if sampled.Holders[0].Margin == 0 {
		t.Errorf("no interval: %+v", sampled.Holders[0])
	}
	if err := syscall.Kill(jvm.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	if stopped := walk(t, m, holders.Request{}); stopped.Holders[0].Field != "Keeper.orders" {
		t.Errorf("the first holder is %+v", stopped.Holders[0])
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := m.WalkHeap(cancelled, holders.Request{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled walk gives %v", err)
	}
}

func TestASmallFieldThatGrowsHasItsLineAndACacheItsBound(t *testing.T) {
	source := strings.Split(string(testjvm.SourceText(t, "Keeper.java")), "\n")
	line := int32(slices.IndexFunc(source, func(text string) bool { return strings.HasSuffix(text, "// adds") }) + 1)
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := keeper(t, jdk)
		jvm.Ask("")
		walk(t, m, holders.Request{})
		jvm.Ask("")
		report := walk(t, m, holders.Request{})
		byField := map[string]profile.Holder{}
		for _, holder := range report.Holders {
			byField[holder.Field] = holder
		}
		leak, cache := byField["Keeper.listeners"], byField["Keeper.pages"]
		if leak.BytesPerSecond <= 0 || leak.Bound != "" || len(leak.Adders) != 1 || leak.Adders[0].Line != line || leak.Contents.Class != "Keeper$Listener" {
			t.Errorf("the leak is %+v", leak)
		}
		if cache.BytesPerSecond <= 0 || cache.Bound == "" {
			t.Errorf("the cache is %+v", cache)
		}
	})
}
