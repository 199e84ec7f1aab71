package push

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/push/otlp"
)

// reminder is how often a finding that lasts is sent again, in seconds.
const reminder = 300

// member is one JVM under watch.
type member struct {
	*monitor.Monitor
	attributes otlp.Attributes
	findings   atomic.Pointer[[]verdict.Finding] // the latest that are more than notes

	sentUntil  int            // the first second that has not been sent
	told       map[string]int // the second at which each finding was last sent
	problem    string         // the last that was told
	quietUntil int            // the second from which another may be, as the figures in one can keep changing
}

func (f *Fleet) follow(ctx context.Context, m *monitor.Monitor, service string) error {
	m.Run()
	for _, event := range slices.Backward(f.options.Events) {
		if err := m.Start(ctx, event, f.options.Rate); err != nil {
			return err
		}
	}
	target := m.Recording().Target
	jvm := &member{Monitor: m, attributes: describe(m, f.host, service), told: map[string]int{}}
	jvm.findings.Store(new([]verdict.Finding))
	f.setMember(target.PID, jvm)
	defer f.setMember(target.PID, nil)
	f.options.Note(fmt.Sprintf("following %d %s", target.PID, target.Name))
	const lag = 200 * time.Millisecond // for the monitor to close the second
	untilNext := func(step time.Duration) time.Duration { return step - (time.Since(m.Store.Start())-lag).Abs()%step }
	for ended := false; !ended; {
		// A verdict looks back on one window, so a longer interval needs several.
		untilSending, untilVerdict := untilNext(f.options.Every), untilNext(verdict.Window*time.Second)
		sending := f.options.Every <= verdict.Window*time.Second || untilSending < untilVerdict+lag
		pause := untilVerdict
		if sending {
			pause = untilSending
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			ended = true
		case <-m.Exited():
			ended = true
			f.options.Note(farewell(m.Recording()))
		}
		if ended {
			m.StopAll()
		}
		recording, until := jvm.completed(ended)
		if sending || ended {
			if err := f.sendProfiles(jvm, recording, until); err != nil {
				return err
			}
		}
		if news := jvm.newFindings(recording, until); len(news) > 0 && f.findings != nil {
			if err := f.findings.Add(otlp.EncodeFindings(jvm.attributes, recording, news), len(news)); err != nil {
				return err
			}
		}
	}
	return nil
}

func farewell(recording *profile.Recording) string {
	note := fmt.Sprintf("%d %s has exited", recording.Target.PID, recording.Target.Name)
	death := verdict.Death(recording)
	if death == nil {
		return note
	}
	if how, found := strings.CutPrefix(death.Headline(), "the JVM has exited"); found {
		return note + how
	}
	return note + ": " + death.Headline()
}

// completed returns the recording, and the end of the seconds that are complete or, at the end, of all.
func (jvm *member) completed(ended bool) (recording *profile.Recording, until int) {
	jvm.Store.Update(func(r *history.Recorder) { until = r.Second() })
	recording = jvm.Recording()
	if ended {
		until = recording.End()
	}
	return recording, until
}

func (f *Fleet) sendProfiles(jvm *member, recording *profile.Recording, until int) error {
	if until <= jvm.sentUntil {
		return nil
	}
	if problem := recording.Status.Problem; problem != "" && problem != jvm.problem && until >= jvm.quietUntil {
		jvm.problem, jvm.quietUntil = problem, until+reminder
		f.options.Note(fmt.Sprintf("%d: %s", recording.Target.PID, problem))
	}
	for _, request := range otlp.EncodeProfiles(jvm.attributes, recording, jvm.sentUntil, until) {
		if err := f.profiles.Add(request, 1); err != nil {
			return err
		}
	}
	jvm.sentUntil = until
	return nil
}

// newFindings returns the findings that are new, or due for a reminder.
func (jvm *member) newFindings(recording *profile.Recording, second int) (news []verdict.Finding) {
	findings := slices.DeleteFunc(verdict.At(recording, second).Findings, func(f verdict.Finding) bool { return f.Severity == verdict.Note })
	jvm.findings.Store(&findings)
	maps.DeleteFunc(jvm.told, func(_ string, at int) bool { return second-at >= reminder })
	for _, finding := range findings {
		key := fmt.Sprint(finding.Rule, " ", finding.Severity, " ", finding.Site)
		if _, told := jvm.told[key]; !told {
			jvm.told[key], news = second, append(news, finding)
		}
	}
	return news
}
