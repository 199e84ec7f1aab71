package gclog

import (
	"bytes"
	"cmp"
	"time"
)

// record is one of JDK 8's entries, such as
//
//	1.234: [GC (Allocation Failure) [PSYoungGen: 9K->1K(10K)] 19K->12K(40K), 0.0021 secs]
//
// Its brackets can span many lines, and other threads write theirs into the middle. Only what stands in the outermost
// pair is of the whole heap and the whole pause.
type record struct {
	event
	depth  int
	ended  bool   // G1's sizes may still follow
	phrase []byte // the title of one of Shenandoah's
	remark bool   // of CMS, which can begin with a young collection
}

// nearby bounds a search from each bracket, of which a line can have thousands.
const nearby = 256

// legacyLine reports whether the line is part of an entry.
func (r *Reader) legacyLine(line []byte) (taken bool) {
	c := &r.record
	if c.ended && !c.sized {
		if _, heap, found := bytes.Cut(line, []byte(" Heap: ")); found {
			c.sizes, _ = cutSizes(heap)
			return true
		}
	}
	from := 0 // where the text since the last bracket begins
	for i := 0; i < len(line); i++ {
		if c.depth == 0 {
			skip := bytes.IndexByte(line[i:], '[')
			if skip < 0 {
				return taken
			}
			i += skip
		}
		if line[i] != '[' && line[i] != ']' {
			continue
		}
		if c.depth == 1 {
			c.readOutermost(line[from:i])
		}
		rest := line[i+1:]
		switch {
		case line[i] == ']':
			if c.depth--; c.depth == 0 {
				r.closeRecord(line[from:i])
			}
		case beginsRecord(rest, c.depth) && (c.depth == 0 || !c.remark):
			r.openRecord(line[:i], rest)
		case c.depth == 0, begins(rest, "0x"): // a range of addresses ends in a parenthesis
		case bytes.HasSuffix(line[:i], []byte("  ")) && !has(rest[:min(len(rest), nearby)], "]"): // an array class in a histogram
			return true
		default:
			c.openInner(rest)
		}
		from, taken = i+1, taken || c.depth > 0
	}
	if c.depth == 1 && from > 0 {
		c.readOutermost(line[from:])
	}
	return taken || c.depth > 0
}

func beginsRecord(text []byte, depth int) bool {
	if begins(text, "GC") {
		isWord := len(text) == 2 || text[2] == '[' || text[2] < 'A'
		return isWord && !begins(text, "GC concurrent") && !begins(text, "GC ref-proc") && !begins(text, "GC Worker")
	}
	return begins(text, "Full GC") || begins(text, "Pause ") || begins(text, "Concurrent cleanup") ||
		depth == 0 && (begins(text, "ParNew") || begins(text, "DefNew"))
}

func (r *Reader) openRecord(before, text []byte) {
	c := &r.record
	if c.depth > 0 {
		r.damaged++
	}
	r.endRecord()
	words := text
	for i, b := range text {
		// The 1 of G1 is no figure.
		if b == '[' || b == ',' || b == ':' || isDigit(b) && i > 0 && text[i-1] != 'G' {
			words = text[:i]
			break
		}
	}
	*c = record{event: event{id: c.id, end: r.stampBefore(before), pauses: 1}, depth: 1, phrase: c.phrase[:0]}
	if begins(text, "Pause ") || begins(text, "Concurrent") {
		c.phrase = append(c.phrase, bytes.TrimSpace(words)...)
		return
	}
	c.title = r.titleOf(words)
	c.remark = c.cause == "CMS Final Remark"
}

// openInner tells by the generation's name what the title leaves open.
func (c *record) openInner(text []byte) {
	c.depth++
	switch {
	case begins(text, "GC"):
		c.remark = false
	case begins(text, "YG occupancy"):
		c.kind, c.remark = marking, true
	case begins(text, "1 CMS-"):
		c.kind, c.remark = marking, false
	case c.kind == young && (begins(text, "Tenured") || begins(text, "CMS") && !begins(text, "CMS-")):
		c.kind = full
	}
}

func (c *record) readOutermost(text []byte) {
	if found, _ := cutSizes(text); found.sized {
		c.sizes = found
		return
	}
	// A pause of CMS's cycle frees nothing, and has one size: 12K(40K).
	left, committed, found := bytes.Cut(text, []byte("K("))
	if used, digits := decimal(left[bytes.LastIndexByte(left, ' ')+1:], 1<<10); found && digits > 0 && used < largestSize && c.kind != full {
		c.kind, c.sizes = marking, sizes{before: used, after: used, sized: true}
		c.committed, _ = size(committed)
	}
}

// closeRecord takes the text up to the last bracket, which ends in ", 0.0021 secs".
func (r *Reader) closeRecord(text []byte) {
	c := &r.record
	text, unit := bytes.TrimSuffix(text, []byte(" secs")), time.Second
	if number, found := bytes.CutSuffix(text, []byte(" ms")); found {
		text, unit = number, time.Millisecond
	}
	number := text[bytes.LastIndexByte(text, ' ')+1:]
	took, length := decimal(number, int64(unit))
	if length == 0 || length < len(number) || time.Duration(took) > longestLog {
		if c.kind != "" {
			r.damaged++
		}
		return
	}
	c.paused = time.Duration(took)
	c.end, c.ended = c.end.after(c.paused), true
}

func (r *Reader) endRecord() {
	c := &r.record
	switch {
	case !c.ended:
	case c.kind != "":
		r.add(&c.event)
	default:
		if begins(c.phrase, "Pause Init Mark") {
			c.id++
		}
		r.phase(c.event, c.phrase)
	}
	c.ended = false
}

// stampBefore reads "2026-05-04T10:00:00.123+0200: 1.234: #7: ". Two threads can mingle theirs, which gives none.
func (r *Reader) stampBefore(text []byte) (s stamp) {
	text = text[max(len(text)-nearby, 0):]
	for range 4 {
		rest, found := bytes.CutSuffix(bytes.TrimRight(text, " "), []byte(":"))
		if !found {
			break
		}
		start := bytes.LastIndexAny(rest, " ]") + 1
		word := rest[start:]
		if wall, ok := r.date(word[max(len(word)-dateLength, 0):]); ok {
			s.wall = cmp.Or(s.wall, wall)
		} else if since, length := decimal(word, int64(time.Second)); length == len(word) && length > 4 && !isDigit(word[length-4]) && !s.hasUptime {
			s.uptime, s.hasUptime = time.Duration(since), true
		}
		text = rest[:start]
	}
	return s
}
