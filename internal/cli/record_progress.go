package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// progress tells how a recording goes: on a terminal in one line that changes, in a log now and then.
type progress struct {
	job      *recordJob
	inPlace  bool
	began    time.Time
	nextLine time.Duration
	problem  string // the last one told
}

func newProgress(job *recordJob, inPlace bool) *progress {
	return &progress{job: job, inPlace: inPlace, nextLine: 10 * time.Second}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (p *progress) begin(recording *profile.Recording) {
	p.began = time.Now()
	end := "until Ctrl-C or its exit"
	if p.job.duration > 0 {
		end = "for " + p.job.duration.String()
	}
	notef(p.job.cmd, "recording %s of %d %s %s", strings.Join(p.job.eventNames, ", "), recording.Target.PID, recording.Target.Name, end)
	p.warn(recording)
}

func (p *progress) show(recording *profile.Recording) {
	p.warn(recording)
	elapsed := time.Since(p.began).Round(time.Second)
	line := fmt.Sprintf("%v: %s, %d lost", elapsed, countSamples(recording, p.job.events[0]), recording.Status.TotalLost())
	if p.inPlace {
		fmt.Fprint(p.job.cmd.ErrOrStderr(), "\r\x1b[Kjtop: ", line)
	} else if elapsed >= p.nextLine {
		notef(p.job.cmd, "%s", line)
		p.nextLine += min(p.nextLine, 10*time.Minute)
	}
}

// warn prints what is new among the problems, as one that lasts would come again with each other.
func (p *progress) warn(recording *profile.Recording) {
	const separator = "; "
	problem, said := recording.Status.Problem, strings.Split(p.problem, separator)
	news := slices.DeleteFunc(strings.Split(problem, separator), func(part string) bool { return slices.Contains(said, part) })
	if problem != "" && len(news) > 0 {
		p.clear()
		notef(p.job.cmd, "%s", strings.Join(news, separator))
		p.problem = problem
	}
}

func (p *progress) clear() {
	if p.inPlace {
		fmt.Fprint(p.job.cmd.ErrOrStderr(), "\r\x1b[K")
	}
}

func countSamples(recording *profile.Recording, event profile.Event) string {
	var count, weight int64
	for _, row := range recording.Rows(recording.Whole(event)) {
		count, weight = count+int64(row.Count), weight+row.Weight
	}
	if event.Unit() == profile.Bytes {
		return fmt.Sprintf("%s (%v)", text.Bytes(weight), event)
	}
	return fmt.Sprintf("%d %v samples", count, event)
}

// noteDeath says how the JVM has ended.
func noteDeath(cmd *cobra.Command, recording *profile.Recording) {
	death := verdict.Death(recording)
	if death == nil {
		notef(cmd, "the JVM has exited")
		return
	}
	notef(cmd, "%s", death.Headline())
	if death.Severity > verdict.Note {
		for _, line := range death.Evidence {
			notef(cmd, "  %s", line)
		}
	}
}

// summarize says what a recording holds, and all that it lacks.
func summarize(cmd *cobra.Command, recording *profile.Recording) {
	status := &recording.Status
	if status.Exited {
		noteDeath(cmd, recording)
	}
	if status.Mode != profile.Attached && status.ModeReason != "" {
		notef(cmd, "%s: %s", status.Mode, status.ModeReason)
	}
	var counts []string
	for _, event := range status.Events {
		counts = append(counts, countSamples(recording, event))
	}
	notef(cmd, "%s, %d lost%s, %d unfinished%s", strings.Join(counts, ", "),
		status.TotalLost(), byReason(status.Lost), status.TotalUnfinished(), byReason(status.Unfinished))
	if share := query.EstimatedShare(recording, recording.Whole(status.Events[0])); share > 0 {
		notef(cmd, "the history was full, so %.1f%% of the profile is an estimate: raise --history", 100*share)
	}
}

func byReason[Reason ~string](counts map[Reason]uint64) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if counts[reason] > 0 {
			parts = append(parts, fmt.Sprint(counts[reason], " ", reason))
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func noteLines(cmd *cobra.Command, lines string) {
	for line := range strings.Lines(lines) {
		notef(cmd, "%s", strings.TrimSpace(line))
	}
}
