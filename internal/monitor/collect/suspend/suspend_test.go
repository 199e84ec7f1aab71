package suspend_test

import (
	"errors"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func TestSuspendAndResume(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Timed", Flags: []string{"-Xmx32m"}}, monitor.AttachOnDemand)
	if m.Commands().Find("suspend").Cost([]string{"heart"}) == "" {
		t.Error("suspend has no cost")
	}
	monitortest.WantOutcome(t, m, "resume", true, "holds no such thread")
	monitortest.WantOutcome(t, m, "suspend nobody", true, "no Java thread matches")
	monitortest.WantOutcome(t, m, "suspend *", true, "name one, as in tid=")
	for _, letGo := range []func(){
		func() { monitortest.WantOutcome(t, m, "resume heart", false, "resumed heart") },
		func() { m.Link.Current().Agent.Close() },
	} {
		monitortest.WantOutcome(t, m, "suspend heart", false, "suspended heart")
		beats := jvm.Ask("beats")
		jvm.Ask("sleeps 1") // as long as fifty beats
		if jvm.Ask("beats") != beats || len(m.Recording().Status.Suspended) != 1 {
			t.Fatal("the thread runs, or is not shown as suspended")
		}
		letGo()
		testjvm.Eventually(t, func() error {
			if jvm.Ask("beats") == beats || len(m.Recording().Status.Suspended) != 0 {
				return errors.New("the thread does not run, or is still shown as suspended")
			}
			return nil
		})
	}
	monitortest.WantOutcome(t, m, "suspend", true, "no thread is named")
}
