package format

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/history"
)

// deadlockedShop has every report, with a hostile name wherever one fits.
func deadlockedShop() *profile.Recording {
	r := shop()
	stuck := func(thread profile.Thread, lock int) profile.ThreadInfo {
		return profile.ThreadInfo{
			Thread: thread, Role: profile.AppThread, State: profile.Blocked, Java: &profile.JavaThread{State: "BLOCKED"}, Stack: 1, Lock: lock,
			Stall: profile.Stall{On: profile.OnLock, For: 2 * time.Second},
		}
	}
	r.ThreadHistory = profile.ThreadHistory{}
	r.ThreadReport = &profile.ThreadReport{
		Threads: []profile.ThreadInfo{stuck(r.Threads[0], 1), stuck(r.Threads[1], 2)},
		Stacks: [][]profile.Call{{
			{Method: profile.Method{Name: "com.acme.Cart.move", File: "Cart.java"}, Line: 7}, {Method: profile.Method{Name: hostileName}},
		}},
		Locks: []profile.LockInfo{
			{Kind: profile.MonitorEnter, Class: "com.acme.Cart", Owner: 8, Waiters: []int{7}},
			{Kind: profile.MonitorEnter, Class: hostileName, Owner: 7, Waiters: []int{8}},
		},
		Deadlocks: [][]int{{7, 8}},
	}
	r.HeapReport = &profile.HeapReport{Collections: []profile.Collection{{Time: r.Start, Kind: "Young", Cause: hostileName, Paused: time.Millisecond}}}
	r.JVMReport = &profile.JVMReport{Version: "21.0.10+7", Command: hostileName, Arguments: []string{"-Xmx4m"}}
	return r
}

// regexUnderTomcat has one line of the application between 60 frames of a library and 60 of the JDK.
func regexUnderTomcat() *profile.Recording {
	r := history.NewRecorder(time.Time{})
	var names []string
	for i := range 60 {
		names = append(names, fmt.Sprint("org.apache.catalina.Valve", i, ".invoke"))
	}
	names = append(names, "com.acme.Mail.check", "java.util.regex.Matcher.matches")
	for i := range 59 {
		names = append(names, fmt.Sprint("java.util.regex.Pattern$Node", i, ".match"))
	}
	key := profile.Key{Thread: r.Thread(profile.UnknownThread)}
	addStack(r, key, 9, 9*tick, names...)
	key.Event = profile.Alloc
	addStack(r, key, 1, 64, "com.acme.Secret.make")
	return r.Recording()
}

func TestReportsNameTheApplicationUnderDeepLibraries(t *testing.T) {
	r := regexUnderTomcat()
	report := strings.Join(strings.Fields(string(render(t, "text", r, export.Options{Query: r.Whole(profile.CPU), OneEvent: true}))), " ")
	for _, want := range []string{
		"100.0 90.0 ms com.acme.Mail.check java.util.regex.Pattern$Node58.match",
		"Pattern$Node53.match … 53 more java.util.regex.Matcher.matches com.acme.Mail.check … and 60 more",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
	if got := string(render(t, "collapsed", r, export.Options{Query: r.Whole(profile.CPU), OwnCode: true})); got != "com.acme.Mail.check 9\n" {
		t.Errorf("its own code is %q", got)
	}
}

func TestReportsHoldEveryEventUnlessOneIsChosen(t *testing.T) {
	r := regexUnderTomcat()
	for format, sign := range map[string]string{"text": "Profile: alloc", "html": "Profile: alloc", "jfr": "Secret"} {
		for _, one := range []bool{false, true} {
			file := render(t, format, r, export.Options{Query: r.Whole(profile.CPU), OneEvent: one})
			if strings.Contains(string(file), sign) == one {
				t.Errorf("%s, with one event %t:\n%s", format, one, file)
			}
		}
	}
}

func TestReportOfAnEarlierTimeShowsTheThreadsOfThen(t *testing.T) {
	r := deadlockedShop()
	r.ThreadHistory = shop().ThreadHistory
	report := string(render(t, "text", r, export.Options{Query: profile.Query{Event: profile.CPU, To: 1}}))
	if strings.Contains(report, "Deadlock") || !strings.Contains(report, "42.0  main") {
		t.Error(report)
	}
}

// In this incident a lock is held for a moment every few seconds, and is free at the end.
func TestATicketShowsAWaitThatComesAndGoes(t *testing.T) {
	r, err := Open("../analysis/verdict/testdata/incidents/Routing.jtop")
	must(t, err)
	const holder = "config-1 at com.acme.routing.Routing.update(Routing.java:30)"
	report := string(render(t, "text", r, export.Options{Query: r.Whole(profile.CPU)}))
	if title, _, _ := strings.Cut(report, "\n"); !strings.HasSuffix(title, "wait for a lock") || !strings.Contains(report, holder+"\n") || strings.Count(report, "\n") > 120 {
		t.Error(report)
	}
	for span := range r.ThreadHistory.AllSpans {
		if span.From > 4 { // the verdict learns the holder from the first time
			span.Owner = 0
		}
	}
	if report = string(render(t, "text", r, export.Options{Query: r.Whole(profile.CPU)})); !strings.Contains(report, holder+", going by the finding") {
		t.Errorf("with a lock that names no owner:\n%s", report)
	}
}

func TestReportsExplainEveryEvent(t *testing.T) {
	for event := range profile.EventCount {
		r := history.NewRecorder(time.Time{})
		addStack(r, profile.Key{Thread: r.Thread(profile.UnknownThread), Event: event}, 1, tick, "a.B.run")
		report := string(render(t, "text", r.Recording(), export.Options{Query: r.Recording().Whole(event)}))
		if _, section, _ := strings.Cut(report, "== Profile"); !strings.Contains(section, ". Th") {
			t.Errorf("%v is not explained:\n%s", event, report)
		}
	}
}
