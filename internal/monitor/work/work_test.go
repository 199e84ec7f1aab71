package work_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

var libraries = []string{
	"com.zaxxer:HikariCP:4.0.3", "org.slf4j:slf4j-api:1.7.36", "com.h2database:h2:2.2.224", "org.apache.commons:commons-pool2:2.12.0",
	"org.apache.httpcomponents:httpclient:4.5.14", "org.apache.httpcomponents:httpcore:4.4.16", "commons-logging:commons-logging:1.2",
}

// compiled puts the references into frames that only an oop map explains.
var compiled = []string{"-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Holders::*", "-XX:CompileCommand=compileonly,com.zaxxer.*::*"}

func watch(t *testing.T, jdk testjvm.JDK, mode string, flags []string) *monitor.Monitor {
	program := testjvm.Program{Main: "Holders", Args: []string{mode}, Flags: flags}
	for _, library := range libraries {
		program.ClassPath = append(program.ClassPath, testjvm.Maven(t, library))
	}
	m, _ := monitortest.Watch(t, jdk, program, monitor.NeverAttach)
	return m
}

// facts holds for some thread of each name.
type facts map[string]func(*profile.ThreadInfo) bool

func (want facts) check(report *profile.ThreadReport) (err error) {
	if report == nil {
		return errors.New("there is no report")
	}
	for name, holds := range want {
		named := slices.DeleteFunc(slices.Clone(report.Threads), func(t profile.ThreadInfo) bool { return t.Name != name })
		if !slices.ContainsFunc(named, func(t profile.ThreadInfo) bool { return holds(&t) }) {
			err = errors.Join(err, fmt.Errorf("%s: %+v", name, named))
		}
	}
	return err
}

func testHeld(t *testing.T, jdk testjvm.JDK, flags []string) {
	m := watch(t, jdk, "held", flags)
	testjvm.Eventually(t, func() error {
		r := m.Recording()
		waitsFor := func(owner string) func(*profile.ThreadInfo) bool {
			return func(t *profile.ThreadInfo) bool {
				found := r.ThreadReport.OwnerOf(t)
				return found != nil && found.Name == owner
			}
		}
		want := facts{
			"transaction": func(t *profile.ThreadInfo) bool {
				return t.Work == profile.Work{Holds: "orders", Transaction: true, HeldIn: "Holders.reserve"}
			},
			"row-waiter": func(t *profile.ThreadInfo) bool { return t.Work == profile.Work{Holds: "orders"} },
			"borrower": func(t *profile.ThreadInfo) bool {
				return t.Work == profile.Work{Awaits: profile.PoolState{Name: "orders", Borrowed: 2}}
			},
			"object-borrower": func(t *profile.ThreadInfo) bool { return t.Work.Awaits.Borrowed == 8 },
			"caller":          func(t *profile.ThreadInfo) bool { return t.Work.Awaits.Borrowed == 3 },
			"writer":          waitsFor("reader"),
			"reader":          func(t *profile.ThreadInfo) bool { return t.Work.HeldIn == "Holders.export" },
			"class-waiter":    waitsFor("initializer"),
			"mailer-1":        func(t *profile.ThreadInfo) bool { return t.Work.For >= time.Second },
			"parent":          func(t *profile.ThreadInfo) bool { return t.Work.ChildWrites && strings.Contains(t.Stall.Peer, "head") },
		}
		if err := want.check(r.ThreadReport); err != nil {
			return err
		}
		var queues []profile.Queue
		if len(r.Moments) > 1 {
			queues = r.Moments[len(r.Moments)-2].Vitals.Threads.Queues
		}
		if len(queues) != 2 || queues[0] != (profile.Queue{Group: "mailer-*", Length: 41}) || queues[1].Group != "timer-*" || queues[1].Late == 0 {
			return fmt.Errorf("the queues are %+v", queues)
		}
		return nil
	})
}

func TestWhoHoldsWhat(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) { testHeld(t, jdk, compiled) })
}

func TestWhoHoldsWhatInTheInterpreterWithZGC(t *testing.T) {
	testHeld(t, testjvm.Newest(t), []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"})
}

func TestALostConnectionHasItsStatementWithoutValues(t *testing.T) {
	m := watch(t, testjvm.Newest(t), "lost", nil)
	want := profile.Work{Awaits: profile.PoolState{Name: "orders", Borrowed: 1, Lost: 1, Statement: "select ?, ?"}, Unguarded: true}
	testjvm.Eventually(t, func() error {
		return facts{"borrower": func(t *profile.ThreadInfo) bool { return t.Work == want }}.check(m.Recording().ThreadReport)
	})
}
