package verdict

import (
	"time"

	"jtop/internal/profile"
)

// ioWait reports a line at which threads wait long for a socket, a file, or a result that no thread here works on.
func ioWait(s *scene) (findings []Finding) {
	if len(s.readings) == 0 {
		return s.lacks(noThreads)
	}
	for _, waiters := range split(s.waitingOn(profile.OnSocket, profile.OnFile, profile.OnFuture), s.siteOf) {
		if !s.lasting(waiters) {
			continue
		}
		severity, matters := s.weighWait(waiters)
		if !matters {
			continue
		}
		site := s.blameWait(waiters.samples())
		on := profile.WaitReason(waiters.commonest(func(t *seat) string { return string(t.stall.On) }))
		what := "a " + string(on)
		if peer := waiters.commonest(func(t *seat) string { return t.stall.Peer }); peer != "" {
			what = profile.Stall{On: on, Peer: peer}.What()
		}
		f := Finding{
			Severity: severity, Title: s.who(waiters, "waits", "wait") + " on " + what + waiters.soFar(), Advice: waitAdvice[on],
			Focus: Focus{View: ThreadsView, Site: site.Call, Threads: waiters.latest().tids()},
		}
		if callee := s.callee(site); callee != "" {
			f.say("The wait is in %s, which calls %s.", site, short(callee))
		} else {
			f.say("The wait is in %s.", site)
		}
		s.sayCaller(&f, site)
		if on == profile.OnFuture && (!s.halted(waiters) || len(s.exhaustedExecutors()) > 0 || s.cores(s.cpu.total()) > idleCores) {
			continue // other threads are working on it
		}
		findings = append(findings, f)
	}
	return findings
}

var waitAdvice = map[profile.WaitReason]string{
	profile.OnSocket: "Find out why the other side is slow, and give the call a timeout.",
	profile.OnFile:   "Look at the disk or at the other end of the pipe, and keep this wait out of the path of requests.",
	profile.OnFuture: "Find out what should complete the future, and give the wait a timeout.",
}

// idleCores is the most CPU that a JVM uses which does nothing but wait.
const idleCores = 0.1

// weighWait tells a slow peer from the short calls that take up most of a sound server's time as well.
func (s *scene) weighWait(waiters crowd) (severity Severity, matters bool) {
	const several, mostOfPool, long = 3, 0.5, 5 * time.Second
	const slowShare = 0.33 // of the readings find a call of 150 ms past its first 100
	slow := waiters.where(func(t *seat) bool { return t.stall.For >= profile.SlowWait || t.stall.Longer || t.OSState == "disk" })
	size, ofPool := s.size(waiters), s.shareOfPool(waiters)
	switch {
	case s.halted(waiters):
		return Critical, true
	case slow.mean() < slowShare*waiters.mean():
		return Note, size >= several && ofPool >= mostOfPool
	case waiters.stuck() >= several, size >= several/2.0 && ofPool >= mostOfPool:
		return Warning, true
	}
	// One thread that waits long may be meant to, as in a long poll. It matters if nothing else goes on.
	lone := ofPool >= mostOfPool && s.inApplication(waiters[0])
	if lone && s.cores(s.cpu.total()) < idleCores && s.crowd((*seat).working).mean() < size+several {
		return Warning, true
	}
	return Note, waiters.longest().For >= long
}
