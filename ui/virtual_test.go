package ui

import (
	"fmt"
	"slices"
	"testing"

	"jtop/internal/profile"
)

// virtualShop is the jammed shop with 100,000 virtual threads, of which a few are stuck and two are pinned.
func virtualShop() *profile.Recording {
	rec := jammedShop(2)
	report := rec.ThreadReport
	report.Deadlocks = nil
	var rows []profile.ThreadInfo
	add := func(name, executor string, count int, callers ...string) *profile.ThreadInfo {
		var calls []profile.Call
		for i, name := range slices.Concat([]string{"java.lang.VirtualThread.park"}, callers) {
			calls = append(calls, profile.Call{Method: profile.Method{Name: name, File: "Shop.java"}, Line: int32(10 + i)})
		}
		report.Stacks = append(report.Stacks, calls)
		row := profile.ThreadInfo{
			Thread: profile.Thread{Name: name + "-*", TID: len(rows) - 100, Virtual: true}, Role: profile.AppThread, State: profile.Waiting,
			OSState: "sleeping", Java: &profile.JavaThread{Group: executor, State: "WAITING"}, Stack: len(report.Stacks),
		}
		for i := range min(count, 100) {
			row.Members = append(row.Members, profile.VirtualThread{ID: int64(500 + i), Name: fmt.Sprint(name, "-", i)})
		}
		row.Count = count
		rows = append(rows, row)
		return &rows[len(rows)-1]
	}
	add("job", "ThreadPerTaskExecutor", 60_000, "com.acme.Jobs.next", "com.acme.Jobs.mail")
	add("job", "ThreadPerTaskExecutor", 39_938, "com.acme.Jobs.next", "com.acme.Jobs.print")
	add("handler", "", 60, "com.acme.Rates.fetch").Stall = profile.Stall{On: profile.OnSocket, Peer: "10.0.0.7:443", For: 9 * profile.StuckWait}
	add("handler", "", 2, "com.acme.Cache.load").Pinned = profile.PinnedInMonitor
	report.Threads = append(rows, report.Threads...)
	report.Virtual = &profile.VirtualSummary{Total: 100_000, Read: 2000, Sampled: true, Carriers: 2}
	for i := range rec.Moments {
		rec.Moments[i].Vitals.Threads.CountVirtual(report)
	}
	return rec
}

func TestVirtualThreadsFitOneScreenAndLeadToOneThread(t *testing.T) {
	s := newSession(t, virtualShop()).keys("4").golden("virtual")
	s.want("virtual 100k", "pinned 2/2", "job-* ×99938", "handler-* ×60", "handler-* ×2", "scaled from a sample of 2000")
	s.keys("j j j").wantSelected("handler-* ×60").keys("Enter").want("60 with this stack", "handler-1", "Rates.fetch")
	s.keys("j Enter").want("handler-1", "id 501", "executor none", "10.0.0.7:443", "Rates.fetch").wantNo("tid")
	s.keys("Esc Esc j j j j j j j").wantSelected("job-*").keys("Enter").want("×60000", "×39938").keys("j Enter").want("39,938 with this stack, 100 named here", "Jobs.print").wantNo("Jobs.mail")
}
