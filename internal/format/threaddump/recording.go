package threaddump

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// Finish returns the recording, in which each dump ends a moment. It needs some threads.
func (r *Reader) Finish() (*profile.Recording, error) {
	dumps := slices.DeleteFunc(r.dumps, func(d *dump) bool { return len(d.threads) == 0 })
	if r.err != nil {
		return nil, r.err
	}
	if 2*r.headless > r.threads {
		return nil, errors.New("the lines of its thread dump are out of order: if the newest come first, turn them round with `tac`")
	}
	dated := putInOrder(dumps)
	first, last := dumps[0], dumps[len(dumps)-1]
	r.tables.SetBudget(history.MaxBudget)
	var moments []profile.Moment
	var report *profile.ThreadReport
	end, strangers := 0, false
	for i, d := range dumps {
		d.findOwners()
		moment := profile.Moment{Second: end, Seconds: max(1+int(d.time.Sub(first.time)/time.Second)-end, 1)}
		if i > 0 && !d.follow(dumps[i-1]) {
			strangers = true
		}
		var stacks []profile.StackID
		if report, stacks = r.reportOf(d); r.err != nil {
			return nil, r.err
		}
		r.fill(&moment, report, stacks)
		moments, end = append(moments, moment), moment.End()
		r.tables.AddThreads(end, report, stacks)
	}
	recording := r.tables.Recording()
	recording.Moments, recording.ThreadReport = moments, report
	if !first.time.IsZero() {
		recording.Start = first.time.Add(-time.Second)
	}
	recording.Target.JDK = last.version
	recording.Status.Problem = strings.Join(r.doubts(dumps, dated, strangers), " ")
	return recording, nil
}

// putInOrder keeps the given order, and forgets the times, unless each dump has one.
func putInOrder(dumps []*dump) (dated bool) {
	byTime := func(a, b *dump) int { return a.time.Compare(b.time) }
	earliest, latest := slices.MinFunc(dumps, byTime).time, slices.MaxFunc(dumps, byTime).time
	if earliest.Unix() > 0 && latest.Sub(earliest) < profile.MaxSeconds/2*time.Second {
		slices.SortStableFunc(dumps, byTime)
		return true
	}
	for _, d := range dumps {
		d.time = time.Time{}
	}
	return false
}

func (r *Reader) doubts(dumps []*dump, dated, strangers bool) (notes []string) {
	note := func(holds bool, sentence string) {
		if holds {
			notes = append(notes, sentence)
		}
	}
	some := func(fits func(*dump) bool) bool { return slices.ContainsFunc(dumps, fits) }
	someThread := func(fits func(*Thread) bool) bool {
		return some(func(d *dump) bool { return slices.ContainsFunc(d.threads, fits) })
	}
	note(some(func(d *dump) bool { return d.unfinished }), "A dump lacks its end. If it is cut off, threads and the holders of locks are missing.")
	note(r.headless > 0, fmt.Sprintf("Threads whose first line is garbled are left out: %d.", r.headless))
	note(len(dumps) == 1, "One dump shows an instant, and no CPU use or how long anything lasted: open several, taken 10 s apart.")
	note(len(dumps) > 1, fmt.Sprintf("%d dumps show as many instants, and nothing between them.", len(dumps)))
	note(len(dumps) > 1 && !dated, "They lack times, and are shown a second apart in the order given.")
	note(strangers, "They are not all of one JVM.")
	note(some(func(d *dump) bool { return d.stateless }),
		"This JDK writes no states or locks to the file, so a thread that waits to enter synchronized shows as running: `jcmd PID Thread.print -l` has them.")
	note(someThread(func(t *Thread) bool { return t.Java != nil && t.Java.Carries != "" }) && !someThread(func(t *Thread) bool { return t.Virtual }),
		"Virtual threads are missing: `jcmd PID Thread.dump_to_file` has them.")
	return notes
}

// follow compares each thread with itself in the dump before, and reports whether there was any in both.
func (d *dump) follow(before *dump) (related bool) {
	earlier := make(map[identity]*Thread, len(before.threads))
	for _, t := range before.threads {
		earlier[identityOf(t, before.pid)] = t
	}
	for _, t := range d.threads {
		then := earlier[identityOf(t, d.pid)]
		if then == nil {
			continue
		}
		related = true
		passed, used := d.time.Sub(before.time), time.Duration(0)
		if t.cpu > 0 && then.cpu > 0 {
			used = t.cpu - then.cpu
			// The thread's age is more exact than the dump's time.
			if over := cmp.Or(max(t.elapsed-then.elapsed, 0), passed); over > 0 {
				t.busy = min(max(100*used.Seconds()/over.Seconds(), 0), 100)
			}
		}
		// A thread that has used the CPU came back to the place, but one at a monitor wakes now and then to try it.
		allowed := 20 * time.Microsecond
		if t.Wait == profile.MonitorEnter {
			allowed += passed / 5000
		}
		// A collection moves the lock, so its address says nothing.
		if t.Stack == then.Stack && t.State == then.State && t.Name == then.Name && used.Abs() <= allowed {
			t.stayed, t.lasted = true, then.lasted+passed
		}
	}
	return related
}

// rowsOf numbers the threads, and makes one row of virtual threads that are alike and own nothing.
func rowsOf(d *dump) (rows [][]*Thread) {
	type likeness struct {
		pool   string
		stack  profile.StackID
		state  profile.State
		wait   profile.WaitKind
		lock   Object
		lasted time.Duration
	}
	owns, taken, alike := map[*Thread]bool{}, map[int]bool{0: true}, map[likeness]int{}
	for _, t := range d.threads {
		owns[t.Owner] = true
	}
	spare := math.MaxInt32
	for _, t := range d.threads {
		if t.row = t.TID; t.row == 0 && t.Java != nil {
			t.row = int(t.Java.ID & math.MaxInt32) // in a dump without the OS's ids
		}
		if t.Virtual && !owns[t] {
			like := likeness{profile.PoolName(t.Name), t.Stack, t.State, t.Wait, t.Lock, t.lasted}
			if !t.Wait.Contended() {
				like.lock.Address = 0
			}
			if i, found := alike[like]; found {
				rows[i] = append(rows[i], t)
				continue
			}
			alike[like] = len(rows)
		}
		for ; taken[t.row]; spare-- {
			t.row = spare
		}
		if taken[t.row] = true; t.Virtual {
			t.row = -t.row
		}
		rows = append(rows, []*Thread{t})
	}
	slices.SortFunc(rows, func(a, b []*Thread) int { return cmp.Compare(a[0].row, b[0].row) })
	return rows
}

func (r *Reader) reportOf(d *dump) (report *profile.ThreadReport, stacks []profile.StackID) {
	type lockKey struct {
		Object
		profile.WaitKind
	}
	report = &profile.ThreadReport{Dumped: true}
	stackIndex, lockIndex := map[profile.StackID]int{}, map[lockKey]int{}
	rows, calls := rowsOf(d), 0
	for _, row := range rows {
		t, info := row[0], infoOf(row)
		if t.Stack != profile.EmptyStack && stackIndex[t.Stack] == 0 && r.err == nil {
			r.stack = r.tables.AppendFrames(r.stack[:0], t.Stack)
			report.Stacks, stacks = append(report.Stacks, r.tables.Calls(r.stack)), append(stacks, t.Stack)
			stackIndex[t.Stack], calls = len(stacks), calls+len(r.stack)
			r.check(calls, limits.MaxReportFrames, "frames in one dump's different stacks")
		}
		if key := (lockKey{t.Lock, t.Wait}); t.Wait != "" {
			if lockIndex[key] == 0 {
				report.Locks = append(report.Locks, lockOf(t))
				lockIndex[key] = len(report.Locks)
			}
			info.Lock = lockIndex[key]
			lock := report.LockOf(&info)
			lock.Waiters = append(lock.Waiters, t.row)
		}
		if t.Virtual {
			report.Virtual = cmp.Or(report.Virtual, &profile.VirtualSummary{})
			report.Virtual.Total, report.Virtual.Read = report.Virtual.Total+len(row), report.Virtual.Read+len(row)
		}
		info.Stack = stackIndex[t.Stack]
		if listens(report.StackOf(&info), t) {
			info.Stall.On = profile.OnNothing
		}
		report.Threads = append(report.Threads, info)
	}
	report.Deadlocks = report.WaitCycles()
	waits.FindStalls(report, nil)
	for i, row := range rows {
		if stall := &report.Threads[i].Stall; stall.On.HoldsUp() && row[0].stayed {
			stall.For, stall.Longer = row[0].lasted.Truncate(time.Second), true
		}
	}
	if d.piecemeal {
		report.Problem = "The dump's threads were read one after another, and not at one instant."
	}
	return report, stacks
}

// listens recognises what a live JVM's descriptors would tell: a wait for a client, or for the standard input.
func listens(stack []profile.Call, t *Thread) bool {
	for _, call := range stack {
		switch {
		case !call.InJDK():
			return false
		case strings.Contains(call.Name, "Socket") && strings.HasSuffix(call.Name, ".accept"):
			return t.State != profile.Blocked
		case call.Name == "java.io.FileInputStream.readBytes" && !t.IsWorker():
			return waits.Listens(stack)
		}
	}
	return false
}

func infoOf(row []*Thread) profile.ThreadInfo {
	const mostMembers = 8
	t := row[0]
	info := profile.ThreadInfo{
		Thread: t.Thread, Java: t.Java, Role: profile.NativeThreadRole(t.Name), State: t.State, OSState: "sleeping",
		CPUTime: max(t.cpu, 0), ThreadRates: profile.ThreadRates{User: t.busy}, Recent: profile.StateStrip(0).Push(t.State),
	}
	info.TID = t.row
	if t.State == profile.Running {
		info.OSState = "running"
	}
	if t.Java != nil && (t.Java.ID != 0 || t.Stack != profile.EmptyStack || info.Role == profile.NativeThread) {
		// A dump names no groups, which leaves the name to decide.
		info.Role = profile.JavaThreadRole(t.Name, "system")
	}
	if !t.Virtual {
		return info
	}
	info.Count, info.Role = len(row), profile.AppThread
	for _, member := range row[:min(len(row), mostMembers)] {
		info.Members = append(info.Members, profile.VirtualThread{ID: member.Java.ID, Name: member.Name})
	}
	if len(row) > 1 {
		info.Name = profile.PoolName(t.Name)
	}
	info.Name = cmp.Or(info.Name, profile.UnnamedVirtual)
	return info
}

func lockOf(t *Thread) profile.LockInfo {
	lock := profile.LockInfo{Kind: t.Wait, Class: t.Lock.Class, Address: t.Lock.Address}
	switch {
	case t.Owner != nil:
		lock.Owner = t.Owner.row
	case t.Wait == profile.LockAcquire:
		lock.NoOwner = "unknown: a dump names it only with -l, and never a reader"
	case t.Wait.Contended():
		lock.NoOwner = "unknown: the dump does not say"
	}
	return lock
}

// fill counts the threads, and makes a sample of each stack for the flame graph.
func (r *Reader) fill(moment *profile.Moment, report *profile.ThreadReport, stacks []profile.StackID) {
	v := &moment.Vitals.Threads
	for i := range report.Threads {
		t := &report.Threads[i]
		if t.Stack > 0 {
			thread := t.Thread
			thread.TID = max(t.TID, 0)
			key := profile.Key{Stack: stacks[t.Stack-1], Thread: r.tables.Thread(thread), Event: profile.Samples, State: t.State}
			moment.Rows = append(moment.Rows, profile.Row{Key: key, Count: uint32(t.Size()), Weight: int64(t.Size())})
		}
		switch {
		case t.Virtual:
			continue
		case t.State == profile.Running:
			v.Running++
		case t.State == profile.Blocked:
			v.Blocked++
		default:
			v.Waiting++
		}
		v.Total, v.CPU = v.Total+1, v.CPU+t.User
		switch t.Role {
		case profile.GCThread:
			v.GCCPU += t.User
		case profile.JITThread:
			v.JITCPU += t.User
		default:
			v.AppCPU += t.User
		}
	}
	v.CountStalls(report)
	v.CountVirtual(report)
}
