package verdict

import (
	"fmt"
	"strings"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
)

// descriptorLeak reports files or sockets that are opened steadily and not closed, or that have reached their limit.
func descriptorLeak(s *window) []Finding {
	const least, nearLimit = 15, 0.9
	open, limit := float64(s.vitals.JVM.Descriptors), 0.0
	if open == 0 {
		return s.lacks("there is no count of open files")
	}
	if s.JVMReport != nil {
		limit = float64(s.JVMReport.DescriptorLimit)
	}
	t, grows := s.steadyGrowth(func(v *profile.Vitals) int64 { return v.JVM.Descriptors }, least)
	spent := limit > 0 && open >= nearLimit*limit
	if !grows && !spent {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("%.0f of at most %.0f files and sockets are open", open, limit),
		Advice: "Close what is opened there, with try-with-resources.", Focus: Focus{View: JVMView},
	}
	during, kept := s, 0.0
	if grows {
		f.Title = fmt.Sprintf("The number of open files and sockets grows by %s a minute, and is now %.0f", count(60*t.PerSecond), open)
		during, kept, f.Began = s.during(t), t.Growth(), t.First().Second
		if left := trend.TimeToFill(limit-open, t.PerSecond); limit > 0 {
			f.say("The limit of %.0f will be reached in about %s.", limit, span(left))
			f.raise(Critical, left < soon)
			f.distant = left > 2*soon && s.holdsUpWork()
		}
	}
	opened := s.vitals.JVM.Opened
	if opened != "" {
		f.say("Most of the newest are %s.", opened)
	}
	if opened == profile.ClientConnections {
		// More clients are no leak, and a server that does not close their sockets shows them as ended.
		f.Severity, f.Advice = Note, "If the clients are not meant to be so many, find out why they stay; otherwise raise the limit."
	} else {
		during.blameOpener(&f, opened, kept)
	}
	s.excuseWarmUp(&f)
	if spent {
		f.Severity, f.symptoms = Critical, []string{"exceptions"}
	}
	return []Finding{f}
}

// blameOpener names who opened the descriptors that were added and kept.
func (s *window) blameOpener(f *Finding, opened string, kept float64) {
	if opener := s.blame(s.growthOf(profile.Descriptor)); opener.found() {
		f.point(opener, profile.Descriptor)
		f.say("%s opens %s of those that stay open.", opener, percent(opener.share))
		s.sayCaller(f, opener)
		return
	}
	marks := openingFile | openingSocket
	if strings.Contains(opened, "connections") {
		marks = openingSocket
	} else if strings.Contains(opened, "file") {
		marks = openingFile
	}
	// More time than this for each one that stays means that most are closed again, perhaps all of those sampled.
	const dearestOpen = float64(time.Millisecond)
	if opener := s.blame(s.weigh(profile.CPU, marks)); opener.found() && opener.weight <= kept*dearestOpen {
		f.point(opener, profile.CPU)
		f.Basis = Inferred
		f.say("%s opens most, going by CPU samples.", opener)
		s.sayCaller(f, opener)
	} else {
		f.say("No sample shows who opens them: the event descriptor does.")
	}
}
