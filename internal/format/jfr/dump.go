package jfr

import (
	"fmt"
	"strings"
	"time"
	"unique"

	"jtop/internal/format/threaddump"
	"jtop/internal/profile"
)

// dump is one of the thread dumps that JFR takes, as text, once in a chunk or a minute. It alone shows a wait that
// never ends, such as a deadlock.
type dump struct {
	at      time.Duration
	threads []sighting
}

func (r *reader) readThreadDump(event value) {
	text, known := event.get("result").longText(maxEventBytes), len(r.Methods)
	if !r.spend(strings.Count(text, "\n")) {
		return
	}
	threads, err := threaddump.Parse(r.Recorder, text)
	if err != nil {
		r.fail(fmt.Errorf("a thread dump: %w", err))
	}
	for _, method := range r.Methods[known:] {
		r.checkTables(method.Name, method.File)
	}
	r.checkTables()
	taken := dump{at: r.timeOf(event)}
	for _, t := range threads {
		if t.Java == nil || t.Java.ID == 0 || t.TID == 0 {
			continue
		}
		id := r.internThread(t.Thread, profile.JavaThread{ID: t.Java.ID}, true)
		java := &r.threads.facts[id].java
		java.Daemon, java.Priority = t.Java.Daemon, t.Java.Priority
		p, s := condition{state: t.State, deadlocked: t.Deadlocked}, sighting{from: taken.at, to: taken.at, thread: id, stack: t.Stack}
		if t.Wait != "" {
			p.wait, p.class, s.address = t.Wait, t.Lock.Class, t.Lock.Address
		}
		if t.Owner != nil {
			s.owner = int32(t.Owner.TID)
		}
		s.condition = unique.Make(p)
		keep(r, &taken.threads, s)
	}
	keep(r, &r.threads.dumps, taken)
}
