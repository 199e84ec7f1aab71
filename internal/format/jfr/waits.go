package jfr

import (
	"cmp"
	"net"
	"strconv"
	"time"
	"unique"

	"jtop/internal/format/threaddump"
	"jtop/internal/profile"
)

// sighting is what a thread was doing for some time.
type sighting struct {
	from, to  time.Duration
	thread    profile.ThreadID
	stack     profile.StackID
	address   uint64 // of the object waited for
	owner     int32  // OS id
	condition unique.Handle[condition]
}

// condition is the part of a sighting that many have alike.
type condition struct {
	state       profile.State
	wait        profile.WaitKind
	class, peer string
	deadlocked  bool
	// means is a method of the JDK that waits so. Newer JDKs leave their own frames out of its stack.
	means string
}

// sight keeps a wait that lasted through the turn of a second, which is when the timeline looks at the threads.
func (r *reader) sight(event value, p condition, owner int) {
	const most = 1_000_000
	from, to := r.times(event)
	if floorSeconds(from) == floorSeconds(to) {
		return
	}
	if len(r.threads.waits) >= most {
		r.note("The timeline has only the file's first %d waits.", most)
		return
	}
	r.threads.waits = append(r.threads.waits, sighting{
		from: from, to: to, thread: r.threadOf(event.get("eventThread")), stack: r.stackOf(event).id,
		address: uint64(event.get("address").int()), owner: int32(owner), condition: unique.Make(p),
	})
}

func (r *reader) addLockWait(event, class value) {
	from, to := r.times(event)
	row := r.rowOf(event, profile.Lock, class, int64(to-from))
	row.State = profile.Blocked
	r.spreadRow(from, to, row)
}

// readMonitorEnter takes the thread that let go of the monitor last for its owner all along.
func (r *reader) readMonitorEnter(event value) {
	if r.readOwn(event) {
		return
	}
	class, owner := event.get("monitorClass"), 0
	if previous := event.get("previousOwner"); previous.resolved().present() {
		id := r.threadOf(previous)
		owner = r.Threads[id].TID
	}
	r.addLockWait(event, class)
	r.sight(event, condition{state: profile.Blocked, wait: profile.MonitorEnter, class: r.typeName(class)}, owner)
}

func waitingFor(timeout value) profile.State {
	if timeout.int() > 0 {
		return profile.TimedWaiting
	}
	return profile.Waiting
}

func (r *reader) readMonitorWait(event value) {
	r.sight(event, condition{state: waitingFor(event.get("timeout")), wait: profile.MonitorWait, class: r.typeName(event.get("monitorClass"))}, 0)
}

func parkedOn(class string, state profile.State) condition {
	switch {
	case class == "":
		return condition{state: state}
	case threaddump.IsLock(class):
		return condition{state: profile.Blocked, wait: profile.LockAcquire, class: class}
	}
	return condition{state: state, wait: profile.Parked, class: class}
}

func (r *reader) readPark(event value) {
	class := event.get("parkedClass")
	p := parkedOn(r.typeName(class), max(waitingFor(event.get("timeout")), waitingFor(event.get("until"))))
	if p.wait == profile.LockAcquire {
		r.addLockWait(event, class)
	}
	r.sight(event, p, 0)
}

func (r *reader) readSleep(event value) {
	r.sight(event, condition{state: profile.TimedWaiting, means: "java.lang.Thread.sleep"}, 0)
}

func (r *reader) readTransfer(event value) {
	const longest = 256
	p := condition{state: profile.Idle, peer: event.get("path").longText(longest), means: "java.io.RandomAccessFile.read"}
	if port := event.get("port"); port.present() {
		host := cmp.Or(event.get("address").longText(longest), event.get("host").longText(longest))
		p.peer, p.means = net.JoinHostPort(host, strconv.FormatInt(port.int(), 10)), "java.net.SocketInputStream.read"
	}
	r.sight(event, p, 0)
}
