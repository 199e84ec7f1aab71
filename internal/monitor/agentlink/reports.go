package agentlink

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// maxUnloaded classes end the reports. Their ids come to some kilobytes.
const maxUnloaded = 200

// methodReports is the state of the agent's reports on compiled methods. HotSpot makes an id for each method in
// them and never frees it, so they would grow a JVM with throw-away classes without end.
type methodReports struct {
	off   atomic.Bool
	freed atomic.Uint64 // compiled methods

	// mutex guards the rest.
	mutex          collect.Mutex
	counter        uint64 // the address of the JVM's count of unloaded classes, or 0
	unloadedBefore uint64
}

// unloadedClasses falls back on the freed methods, among which are those of every unloaded class that had an id.
func (s *Session) unloadedClasses() uint64 {
	var count [8]byte
	if s.reports.counter == 0 || s.env.Process.Read(s.reports.counter, count[:]) != nil {
		return s.reports.freed.Load()
	}
	return binary.NativeEndian.Uint64(count[:])
}

// limitReports ends the reports once the JVM proves to unload classes. It does not wait for the JVM.
func (s *Session) limitReports() {
	s.env.Go(func() {
		s.reports.mutex.TryDo(func() {
			if s.reports.off.Load() || s.unloadedClasses() < s.reports.unloadedBefore+maxUnloaded {
				return
			}
			s.reports.off.Store(true)
			if s.Agent.ReportMethods(s.env.Life, false) != nil {
				return // the connection has ended, and the reports with it
			}
			s.forgetCode()
			s.env.Store.Update(func(r *history.Recorder) { r.Status.Precise = false })
			s.env.Store.Log(profile.LogCompile, "compiled methods are no longer listed: that would grow a JVM that unloads classes")
		})
	})
}

// WithReports keeps the reports on during work that needs new code to have full debug info.
func (s *Session) WithReports(ctx context.Context, work func() error) error {
	return s.reports.mutex.Do(ctx, func() error {
		s.reports.off.Store(false) // should no answer come, the agent may still turn them on
		if err := s.Agent.ReportMethods(ctx, true); err != nil {
			return err
		}
		defer func() { s.reports.unloadedBefore = s.unloadedClasses() }()
		return work()
	})
}
