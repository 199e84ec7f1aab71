package verdict

import (
	"cmp"
	"fmt"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// deathRule is not in the table of rules, as it judges no window: it holds at a recording's end alone.
const deathRule = "death"

// errorsReach is how long before its end an OutOfMemoryError may be what a JVM ended of.
const errorsReach = 30 * time.Second

// stopSignals are those on which a JVM runs its shutdown hooks, by the status with which it then exits.
var stopSignals = map[int]string{129: "SIGHUP", 130: "SIGINT", 143: "SIGTERM"}

// Death says how the JVM ended. It is nil if the recording does not tell of an end.
func Death(r *profile.Recording) *Finding {
	d := r.DeathReport
	if d == nil {
		return nil
	}
	f := &Finding{
		Rule: deathRule, Severity: Critical, Basis: Observed, Evidence: []string{},
		Second: r.End(), Began: r.End(), Focus: Focus{View: ThreadsView},
	}
	thrown := cmp.Or(d.OutOfMemory, &profile.OutOfMemory{})
	switch {
	case d.Crash != nil:
		f.tellCrash(r, d.Crash)
	case f.tellOOMKill(d):
	case d.Signal != "":
		f.tellSignal(d)
	case d.Replaced:
		f.Severity, f.Title = Note, "The JVM has exited, and its process runs another program"
		f.Advice = "If that is a JVM too, start jtop on it again."
	default:
		f.tellExit(d, thrown)
	}
	switch {
	case !thrown.Thrown:
	case thrown.Last.IsZero():
		f.say("It had an OutOfMemoryError%s before jtop began to watch.", bracketed(thrown.Area))
	default:
		f.say("Its last OutOfMemoryError%s was at %s.", bracketed(thrown.Area), thrown.Last.Format(time.TimeOnly))
	}
	if !d.Time.IsZero() {
		f.say("It ended at %s.", d.Time.Format(time.TimeOnly))
	}
	f.Site = f.Focus.Site.Spelled()
	return f
}

func bracketed(words string) string {
	if words == "" {
		return ""
	}
	return " (" + words + ")"
}

func (f *Finding) tellOOMKill(d *profile.DeathReport) (told bool) {
	if d.Kills == nil || d.ExitStatus != nil || d.Replaced || d.Signal != "" && d.Signal != "SIGKILL" {
		return false
	}
	kills := cmp.Or(d.Kills.InCgroup, d.Kills.OnMachine)
	if kills == nil || *kills == 0 {
		return false
	}
	f.Title, f.Focus.View = "The kernel killed the JVM for lack of memory (OOM kill)", HeapView
	if d.Kills.InCgroup == nil {
		f.Basis = Inferred
		f.say("Its cgroup could not be read afterwards, but the machine's count of OOM kills rose by %d.", *kills)
	} else {
		f.say("Its cgroup's count of OOM kills rose by %d.", *kills)
	}
	if d.Signal == "" {
		f.Basis = Inferred
	}
	f.Advice = "Give the machine more memory, or lower -Xmx. The kernel's log has the figures: `dmesg`."
	if d.Kills.Limit > 0 {
		f.say("The cgroup's limit is %s, and it used %s at the last reading.", text.Bytes(d.Kills.Limit), text.Bytes(d.Kills.Used))
		f.Advice = "Raise the container's limit, or lower -Xmx so that the heap and the rest of the JVM fit."
	}
	return true
}

func (f *Finding) tellSignal(d *profile.DeathReport) {
	f.Title = "The JVM was killed by " + d.Signal
	if d.Signal != "SIGKILL" {
		f.say("jtop found no hs_err file of it.")
		f.Advice = "Look at the end of the JVM's output, and for a core file."
		return
	}
	if d.Kills != nil && cmp.Or(d.Kills.InCgroup, d.Kills.OnMachine) != nil {
		f.say("It was no OOM kill by the kernel, whose count of those did not rise.")
	} else {
		f.say("The kernel's count of OOM kills could not be read, so it may have been one.")
	}
	f.Advice = "The kernel does not say who sent it. Look for `kill -9`, a failed liveness probe, or a stop that timed out."
}

func (f *Finding) tellExit(d *profile.DeathReport, thrown *profile.OutOfMemory) {
	const onOutOfMemory = 3
	status := -1
	f.Title, f.Advice = "The JVM has exited", "Look at the end of the JVM's output."
	if d.ExitStatus != nil {
		status = *d.ExitStatus
		f.Title += fmt.Sprint(" with status ", status)
	} else {
		f.say("Its status or signal is not known: before Linux 6.15, its parent can take that before jtop does.")
	}
	byFlag := d.ExitsOnOutOfMemory && status == onOutOfMemory
	switch {
	case byFlag || thrown.Thrown && d.Time.Sub(thrown.Last) < errorsReach:
		f.Title += " after an OutOfMemoryError" + bracketed(thrown.Area)
		f.Advice, f.Focus.View = outOfMemoryAdvice(thrown.Area), HeapView
		if byFlag {
			f.say("It ran with -XX:+ExitOnOutOfMemoryError, which exits with that status.")
		}
		if !thrown.Thrown {
			f.Basis = Inferred
		}
	case status == 0:
		f.Severity, f.Advice = Note, "That is a normal end."
	case status < 0:
		f.Severity = Note
	case stopSignals[status] != "":
		f.Title += ", as it does on " + stopSignals[status]
		f.Severity, f.Advice = Note, "That is an orderly stop. If you did not want it, see who sends the signal."
	case status == 1:
		f.say("That comes from System.exit(1), or from an exception that ended the main method.")
		if d.OutOfMemory == nil {
			f.say("Whether it was an OutOfMemoryError is not known, as this JVM has no symbols.")
		} else {
			f.say("jtop can miss an OutOfMemoryError that ends a JVM at once, and sees none of direct buffers or threads.")
		}
	default:
		f.say("The program asked for that, as with System.exit(%d).", status)
	}
}

func outOfMemoryAdvice(area string) string {
	if area == profile.MetaspaceArea {
		return "Find who keeps defining classes, or raise -XX:MaxMetaspaceSize."
	}
	return "Find what fills the heap with `jtop why` before the next end, or with -XX:+HeapDumpOnOutOfMemoryError. Or raise -Xmx."
}
