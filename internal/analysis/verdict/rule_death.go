package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// DeathRule is not in the table of rules, as it judges no window: it holds at a recording's end alone.
const DeathRule = "death"

// errorsReach is how long before its end an OutOfMemoryError may be what a JVM ended of.
const errorsReach = 30 * time.Second

// stopSignals are those on which a JVM runs its shutdown hooks, by the status with which it then exits.
var stopSignals = map[int]string{129: "SIGHUP", 130: "SIGINT", 143: "SIGTERM"}

// withDeath puts the JVM's end first, whatever its severity.
func (v Verdict) withDeath(r *profile.Recording) Verdict {
	death := Death(r)
	if death == nil {
		return v
	}
	if r.Target.PID == 0 { // an hs_err file, whose one stack is no profile
		v.Findings, v.Time, v.Unchecked = nil, []Group{}, []Unchecked{}
	}
	if worst := v.Worst(); worst != nil && death.Severity > Note {
		death.say("Before that: %s%s.", worst.Title, worst.where())
	}
	v.Findings = slices.Insert(v.Findings, 0, *death)
	return v
}

// Death says how the JVM ended. It is nil if the recording does not tell of an end.
func Death(r *profile.Recording) *Finding {
	d := r.DeathReport
	if d == nil {
		return nil
	}
	f := &Finding{
		Rule: DeathRule, Severity: Critical, Basis: Observed, Evidence: []string{},
		Second: r.End(), Began: r.End(), Focus: Focus{View: WhyView},
	}
	thrown := cmp.Or(d.OutOfMemory, &profile.OutOfMemory{})
	switch {
	case d.Crash != nil:
		f.tellCrash(r, d.Crash)
	case d.Replaced:
		f.Severity, f.Title = Note, "The JVM has exited, and its process runs another program"
		f.Advice = "If that is a JVM too, start jtop on it again."
	case f.tellOOMKill(d), f.tellOutOfMemory(d, thrown):
		f.sayMemory(r)
	case d.ExitStatus != nil:
		f.tellExit(*d.ExitStatus)
	case d.Signal != "" || d.Abrupt:
		f.tellSignal(d)
	default:
		f.Severity, f.Title, f.Advice = Note, "The JVM has exited", seeOutput
	}
	if d.ExitStatus == nil && d.Signal == "" && d.Crash == nil && !d.Replaced {
		f.say("Its status or signal is not known: before Linux 6.15, its parent can take that before jtop does.")
	}
	switch {
	case !thrown.Last.IsZero():
		f.say("Its last OutOfMemoryError%s was at %s.", bracketed(thrown.Area), thrown.Last.Format(time.TimeOnly))
	case thrown.Thrown:
		f.say("It had an OutOfMemoryError%s before jtop began to watch.", bracketed(thrown.Area))
	}
	if d.LastResort != "" && d.Crash == nil {
		f.say("In its last seconds an allocation had to wait for a full collection (%s), as it does before an OutOfMemoryError.", d.LastResort)
	}
	if !d.Time.IsZero() {
		f.say("It ended at %s.", d.Time.Format(time.TimeOnly))
	}
	f.Site = f.Focus.Site.Spelled()
	return f
}

const seeOutput = "Look at the end of the JVM's output."

func bracketed(words string) string {
	if words == "" {
		return ""
	}
	return " (" + words + ")"
}

// hedge marks a guess in the title too, as the header and a log show no more than that.
func (f *Finding) hedge(guess bool) string {
	if !guess {
		return ""
	}
	f.Basis = Inferred
	return "probably "
}

func oomKills(d *profile.DeathReport) *int64 {
	if d.Kills == nil {
		return nil
	}
	return cmp.Or(d.Kills.InCgroup, d.Kills.OnMachine)
}

func (f *Finding) tellOOMKill(d *profile.DeathReport) (told bool) {
	kills := oomKills(d)
	if kills == nil || *kills == 0 || d.ExitStatus != nil || d.Signal != "" && d.Signal != "SIGKILL" {
		return false
	}
	f.Title = "The kernel " + f.hedge(d.Kills.InCgroup == nil || d.Signal == "") + "killed the JVM for lack of memory (OOM kill)"
	if d.Kills.InCgroup == nil {
		f.say("Its cgroup could not be read afterwards, but the machine's count of OOM kills rose by %d.", *kills)
	} else {
		f.say("Its cgroup's count of OOM kills rose by %d.", *kills)
	}
	f.Advice = "Give the machine more memory, or lower -Xmx. `dmesg` has the kernel's figures."
	if d.Kills.Limit > 0 {
		f.say("The cgroup's limit is %s, and it used %s at the last reading.", text.Bytes(d.Kills.Limit), text.Bytes(d.Kills.Used))
		f.Advice = "Raise that limit, or lower -Xmx so that the heap and the rest of the JVM fit. `dmesg` has the kernel's figures."
	}
	return true
}

// tellOutOfMemory has to infer an error that ends the JVM between two looks.
func (f *Finding) tellOutOfMemory(d *profile.DeathReport, thrown *profile.OutOfMemory) (told bool) {
	const byException, byFlag = 1, 3
	status := -1
	if d.ExitStatus != nil {
		status = *d.ExitStatus
	}
	seen := !thrown.Last.IsZero() && d.Time.Sub(thrown.Last) < errorsReach
	flagged := d.ExitsOnOutOfMemory && (status == byFlag || status < 0 && d.LastResort != "")
	starved := d.LastResort != "" && (status == byException || status < 0 && !d.Abrupt)
	if d.Signal != "" || !seen && !flagged && !starved {
		return false
	}
	area := thrown.Area
	if !seen {
		area = ""
	}
	f.Title = fmt.Sprintf("%s, %safter an OutOfMemoryError%s", exited(status), f.hedge(!seen), bracketed(area))
	if contains(d.LastResort, "Metadata", "Last ditch") {
		area = profile.MetaspaceArea
	}
	f.Advice = outOfMemoryAdvice(area)
	if flagged {
		f.say("It ran with -XX:+ExitOnOutOfMemoryError, which exits with status %d.", byFlag)
	}
	if !seen {
		f.Advice = "The end of the JVM's output has the error. " + f.Advice
	}
	return true
}

func outOfMemoryAdvice(area string) string {
	if strings.Contains(area, profile.MetaspaceArea) {
		return "Find who keeps defining classes, or raise -XX:MaxMetaspaceSize."
	}
	return "Find what fills the heap with `jtop why` before the next end, or with -XX:+HeapDumpOnOutOfMemoryError. Or raise -Xmx."
}

func (f *Finding) sayMemory(r *profile.Recording) {
	for _, moment := range slices.Backward(r.Moments) {
		if heap := &moment.Vitals.Heap; heap.RSS > 0 && heap.Max > 0 {
			f.say("At %s the JVM had %s resident, and its heap used %s of %s.",
				clock(r, moment.End()), text.Bytes(heap.RSS), text.Bytes(heap.Used), text.Bytes(heap.Max))
			return
		}
	}
}

func (f *Finding) tellSignal(d *profile.DeathReport) {
	f.Title = "The JVM was " + f.hedge(d.Signal == "") + "killed by " + cmp.Or(d.Signal, "a signal such as SIGKILL")
	if d.Signal == "" {
		f.say("It left its file of counters behind, which it removes when it exits or crashes.")
	} else if d.Signal != "SIGKILL" {
		f.say("jtop found no hs_err file of it.")
		f.Advice = "Look at the end of the JVM's output, and for a core file."
		return
	}
	if oomKills(d) != nil {
		f.say("It was no OOM kill by the kernel, whose count of those did not rise.")
	} else {
		f.say("The kernel's count of OOM kills could not be read, so it may have been one.")
	}
	f.Advice = "The kernel does not say who sent it. Look for `kill -9`, a failed liveness probe, or a stop that timed out."
}

func exited(status int) string {
	if status < 0 {
		return "The JVM has exited"
	}
	return fmt.Sprint("The JVM has exited with status ", status)
}

func (f *Finding) tellExit(status int) {
	f.Title, f.Advice = exited(status), seeOutput
	switch {
	case status == 0:
		f.Severity, f.Advice = Note, "That is the status of a normal end."
	case stopSignals[status] != "":
		f.Title += ", as it does on " + stopSignals[status]
		f.Severity, f.Advice = Note, "That is an orderly stop. If you did not want it, see who sends the signal."
	case status == 1:
		f.say("That status comes from System.exit(1), or from an exception that ended the main method.")
		f.say("jtop can miss an OutOfMemoryError, and sees none for direct buffers or threads.")
	default:
		f.say("That status comes from System.exit(%d), or from the same call of Runtime.halt or of native code.", status)
	}
}
