package application_test

import (
	"fmt"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func TestPublishesWhatTheJVMAndTheUserSay(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, monitor.NeverAttach)
	main := profile.Method{Name: "States.main"}
	testjvm.Eventually(t, func() error {
		if app := m.Recording().Application; app == nil || !app.Packages[""] || !app.Owns(main) {
			return fmt.Errorf("the application is %+v", app)
		}
		return nil
	})

	overruled, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach, Application: []string{"java.util", "com.acme"}})
	if err != nil {
		t.Fatal(err)
	}
	defer overruled.Close()
	if app := overruled.Recording().Application; app.Owns(main) || !app.Owns(profile.Method{Name: "java.util.List.of"}) {
		t.Errorf("the application is %+v", app)
	}
	testjvm.Eventually(t, func() error {
		if problem := overruled.Recording().Status.Problem; !strings.Contains(problem, "--app com.acme matches") {
			return fmt.Errorf("the problem is %q", problem)
		}
		return nil
	})
}
