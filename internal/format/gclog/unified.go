package gclog

import (
	"bytes"
	"cmp"
	"time"
)

// unifiedLine takes "[0.155s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 15M->9M(64M) 9.476ms". It
// goes by the message, since a log need not have tags.
func (r *Reader) unifiedLine(line []byte) bool {
	start := bytes.Index(line, []byte("GC("))
	if start < 0 {
		return false
	}
	id, digits := integer(line[start+len("GC("):])
	message := line[start+len("GC(")+digits:]
	if digits == 0 || !begins(message, ") ") {
		return false
	}
	message = message[len(") "):]
	if len(message) > 3 && message[1] == ':' { // a generation of ZGC
		message = message[3:]
	}
	var took time.Duration
	switch {
	case begins(message, "Pause "), begins(message, "Concurrent cleanup"):
		var ended bool
		if took, ended = lastDuration(message); !ended {
			return true
		}
	case begins(message, "Garbage Collection ("), begins(message, "Major Collection ("), begins(message, "Minor Collection ("):
	case begins(message, "Max Capacity: "):
		r.maxHeap, _ = size(message[len("Max Capacity: "):])
		return true
	case begins(message, " Capacity: "):
		r.capacity, _ = size(bytes.TrimLeft(message[len(" Capacity: "):], " "))
		return true
	default:
		return true
	}
	if r.newFile && r.events > 0 && id > r.highestID+2 {
		r.missing += id - r.highestID - 1
	}
	if r.newFile || id > r.highestID {
		r.highestID, r.newFile = id, false
	}
	e := event{id: id, end: r.decorators(line[:start]), paused: took}
	var words []byte
	if e.sizes, words = cutSizes(message); !e.sized {
		words = message[:bytes.LastIndexByte(message, ' ')]
	}
	r.phase(e, words)
	return true
}

// phase takes the end of a pause, or of a part of a cycle that tells the heap's size.
func (r *Reader) phase(e event, words []byte) {
	if r.swept != nil && r.swept.id != e.id {
		r.endSwept()
	}
	switch {
	case begins(words, "Concurrent"):
		if c := r.cycleOf(e.id); e.sized {
			if c.sized {
				e.before = max(e.before, c.before)
			}
			c.sizes, c.end, r.swept = e.sizes, e.end, c
		}
	case begins(words, "Pause"):
		e.title, e.pauses = r.titleOf(words), 1
		if e.kind != cycle {
			e.cause, r.trigger = cmp.Or(e.cause, r.trigger), ""
			r.unnest(&e)
			r.add(&e)
			return
		}
		c := r.cycleOf(e.id)
		c.pauses, c.paused, c.end = c.pauses+1, min(c.paused+e.paused, longestLog), e.end
		r.pause(&e)
	case e.sized:
		c := r.cycleOf(e.id)
		c.title, c.sizes, c.end = r.titleOf(words), e.sizes, e.end
		r.target.Collector = "ZGC"
		r.endCycle(c)
	}
}

// unnest counts no time twice. Up to JDK 12 a young pause can contain a full one, and a remark of CMS a young one.
func (r *Reader) unnest(e *event) {
	inner := r.previous
	r.previous = *e
	nests := e.kind == young && inner.kind == full || e.kind == marking && inner.kind == young && r.target.Collector == "CMS"
	apart := max(time.Duration(e.end.wall-inner.end.wall), e.end.uptime-inner.end.uptime)
	if nests && inner.id > e.id && e.paused >= inner.paused && apart+inner.paused <= e.paused+2*time.Millisecond {
		e.paused, e.before = e.paused-inner.paused, inner.after
	}
}

func (r *Reader) cycleOf(id int64) *event {
	const most = 64 // those that were given up never end
	if r.cycles[id] == nil {
		if len(r.cycles) == most {
			clear(r.cycles)
		}
		r.cycles[id], r.trigger = &event{id: id, title: title{cycle, r.trigger}}, ""
	}
	return r.cycles[id]
}

func (r *Reader) endCycle(c *event) {
	delete(r.cycles, c.id)
	r.collect(c)
}

func (r *Reader) endSwept() {
	if r.swept != nil {
		r.endCycle(r.swept)
		r.swept = nil
	}
}

// decorators finds the times among them by their units.
func (r *Reader) decorators(line []byte) (s stamp) {
	const earliestDate = 30 * 365 * 24 * time.Hour // no JVM has been up since 1970
	for {
		_, rest, found := bytes.Cut(line, []byte("["))
		if !found {
			return s
		}
		var word []byte
		word, line, _ = bytes.Cut(rest, []byte("]"))
		if len(word) == 0 || !isDigit(word[0]) {
			continue
		}
		if wall, ok := r.date(word); ok {
			s.wall = cmp.Or(s.wall, wall)
		} else if since, ok := duration(bytes.TrimRight(word, " ")); ok && since > earliestDate {
			s.wall = cmp.Or(s.wall, int64(since))
		} else if ok && (!s.hasUptime || since < s.uptime) { // timenanos counts from the machine's start
			s.uptime, s.hasUptime = since, true
		}
	}
}
