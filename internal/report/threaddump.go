package report

import (
	"fmt"
	"io"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// WriteThreadDump writes the threads in jstack's layout, whose fixed words analysers look for.
// It leaves errors to the writer, which should be buffered.
func WriteThreadDump(out io.Writer, recording *profile.Recording) {
	report := recording.ThreadReport
	dump := threadDump{out: out, report: report, held: report.HeldLocks(), lines: map[int][]string{}}
	fmt.Fprintf(out, "%s\nFull thread dump OpenJDK 64-Bit Server VM (%s, read by jtop):\n\n",
		recording.Start.Format(time.DateTime), text.Clean(recording.Target.JDK))
	threads := report.Admitted(profile.ThreadFilter{})
	for _, t := range threads {
		if t.Java != nil && t.Virtual {
			dump.virtualThread(t)
		} else if t.Java != nil {
			dump.javaThread(t)
		}
	}
	for _, t := range threads {
		if t.Java == nil {
			fmt.Fprintf(out, "\"%s\" os_prio=0 cpu=%.2fms tid=0x%016x nid=%#x runnable\n\n",
				text.Clean(t.Name), milliseconds(t.CPUTime), t.TID, t.TID)
		}
	}
	for _, cycle := range report.Deadlocks {
		dump.deadlock(cycle)
	}
	switch count := len(report.Deadlocks); {
	case count == 1:
		fmt.Fprint(out, "Found 1 deadlock.\n\n")
	case count > 1:
		fmt.Fprintf(out, "Found %d deadlocks.\n\n", count)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

type threadDump struct {
	out    io.Writer
	report *profile.ThreadReport
	held   map[int][]*profile.LockInfo
	lines  map[int][]string // by stack, which many threads can share
}

func (d threadDump) javaThread(t *profile.ThreadInfo) {
	java, daemon := t.Java, ""
	if java.Daemon {
		daemon = " daemon"
	}
	fmt.Fprintf(d.out, "\"%s\" #%d%s prio=%d os_prio=0 cpu=%.2fms tid=0x%016x nid=%#x %s  [0x%016x]\n",
		text.Clean(t.Name), java.ID, daemon, java.Priority, milliseconds(t.CPUTime), java.Address, t.TID, condition(java), 0)
	fmt.Fprintf(d.out, "   java.lang.Thread.State: %s\n", stateOf(java))
	if java.Carries != "" {
		fmt.Fprintf(d.out, "   Carrying virtual thread %s\n", text.Clean(java.Carries))
	}
	d.stackAndLocks(t)
}

// virtualThread keeps to the layout, though jstack lists no virtual thread.
func (d threadDump) virtualThread(t *profile.ThreadInfo) {
	fmt.Fprintf(d.out, "\"%s\" #%d virtual %s\n   java.lang.Thread.State: %s\n", text.Clean(t.Name), t.Java.ID, condition(t.Java), stateOf(t.Java))
	if t.Pinned != "" {
		fmt.Fprintf(d.out, "   Pinned by %s\n", text.Clean(t.Pinned))
	}
	d.stackAndLocks(t)
}

func stateOf(java *profile.JavaThread) string {
	if java.Detail == "" {
		return java.State
	}
	return java.State + " (" + java.Detail + ")"
}

func (d threadDump) stackAndLocks(t *profile.ThreadInfo) {
	d.stack(t)
	heading := "\n   Locked ownable synchronizers:\n"
	for _, lock := range d.held[t.TID] {
		if lock.Kind == profile.LockAcquire {
			fmt.Fprintf(d.out, "%s\t- %s\n", heading, object(lock))
			heading = ""
		}
	}
	fmt.Fprintln(d.out)
}

func condition(java *profile.JavaThread) string {
	switch {
	case java.State == "BLOCKED":
		return "waiting for monitor entry"
	case java.Detail == "on object monitor":
		return "in Object.wait()"
	case java.Detail != "":
		return "waiting on condition"
	}
	return "runnable"
}

var waitPhrases = map[profile.WaitKind]string{
	profile.ClassInit:    "waiting on the Class initialization monitor",
	profile.MonitorEnter: "waiting to lock", profile.MonitorWait: "waiting on",
	profile.LockAcquire: "parking to wait for ", profile.Parked: "parking to wait for ",
}

// stack puts the monitors that a thread holds after its last frame, since jtop does not know which frame took them.
func (d threadDump) stack(t *profile.ThreadInfo) {
	if d.lines[t.Stack] == nil {
		for _, frame := range d.report.JavaStack(t) {
			d.lines[t.Stack] = append(d.lines[t.Stack], "\tat "+text.Clean(frame)+"\n")
		}
	}
	for i, line := range d.lines[t.Stack] {
		_, _ = io.WriteString(d.out, line)
		if lock := d.report.LockOf(t); i == 0 && lock != nil {
			fmt.Fprintf(d.out, "\t- %s %s\n", waitPhrases[lock.Kind], object(lock))
		}
	}
	for _, lock := range d.held[t.TID] {
		if lock.Kind == profile.MonitorEnter {
			fmt.Fprintf(d.out, "\t- locked %s\n", object(lock))
		}
	}
}

func object(lock *profile.LockInfo) string {
	return fmt.Sprintf("<0x%016x> (a %s)", lock.Address, text.Clean(lock.Class))
}

func (d threadDump) deadlock(cycle []int) {
	fmt.Fprint(d.out, "\nFound one Java-level deadlock:\n=============================\n")
	for _, tid := range cycle {
		t := d.report.Find(tid)
		lock := d.report.LockOf(t)
		wait := "waiting for ownable synchronizer 0x%016x, (a %s)"
		if lock.Kind == profile.MonitorEnter {
			wait = "waiting to lock monitor 0x%016x (object 0x%016[1]x, a %s)"
		}
		fmt.Fprintf(d.out, "\"%s\":\n  %s,\n  which is held by \"%s\"\n\n",
			text.Clean(t.Name), fmt.Sprintf(wait, lock.Address, text.Clean(lock.Class)), text.Clean(d.report.NameOf(lock.Owner)))
	}
	fmt.Fprint(d.out, "Java stack information for the threads listed above:\n===================================================\n")
	for _, tid := range cycle {
		fmt.Fprintf(d.out, "\"%s\":\n", text.Clean(d.report.NameOf(tid)))
		d.stack(d.report.Find(tid))
	}
	fmt.Fprintln(d.out)
}
