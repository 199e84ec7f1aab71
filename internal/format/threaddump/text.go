package threaddump

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/secret"
)

// A logger may put anything ahead of a line, so few patterns hold on to its start.
var (
	heading      = regexp.MustCompile(`^(?:[^"]*"(.*)|([^"]*))" +((?:#\d+ |daemon |prio=\d|os_prio=|cpu=|tid=|Id=\d|- Thread t@).*)`)
	plainHeading = regexp.MustCompile(`^\s*#(\d+) "(.*)"( virtual)?(?: ([A-Z_]+) \S+)?$`)
	version      = regexp.MustCompile(`^\d+[\d._]*`)
	// An object is <0x7f3a> (a java.lang.Object), or java.lang.Object@7f3a.
	object = regexp.MustCompile(`<(?:0x)?([[:xdigit:]]+)> \(a ([^ )]+)|([\w.$\[;/]+)@([[:xdigit:]]+)`)
	owner  = regexp.MustCompile(`(?:, owner #|owned by ".*" (?:t@|Id=))(\d+)`)
	thrown = regexp.MustCompile(`(?:Exception|Error|Throwable)(?::|$)`)
)

// lockLines say by their first words what a thread has to do with an object. Without a wait, it holds that.
var lockLines = []struct {
	words string
	wait  profile.WaitKind
}{
	{"waiting on the Class initialization monitor", profile.ClassInit},
	{"waiting to lock", profile.MonitorEnter}, {"waiting to re-lock", profile.MonitorEnter}, {"blocked on", profile.MonitorEnter},
	{"waiting on", profile.MonitorWait}, {"parking to wait for", profile.Parked},
	{"locked", ""}, {"<", ""}, {"java.util.concurrent.", ""},
}

func has(line []byte, part string) bool { return bytes.Contains(line, []byte(part)) }

// Line takes a line without its end.
func (r *Reader) Line(line []byte) {
	quoted := bytes.IndexByte(line, '"') >= 0
	switch {
	case r.err != nil || len(line) == 0:
	case quoted && r.readHeading(line):
	case has(line, "Full thread dump"):
		r.beginDump()
		_, build, _ := bytes.Cut(line, []byte("("))
		own := has(line, "read by jtop")
		// Up to JDK 8 the number is HotSpot's own, as in 25.402-b06.
		if has(build, "-b") && !own {
			build = nil
		}
		r.dump.version, r.dump.unfinished = string(version.Find(build)), !own
	case r.thread != nil && r.readThreadLine(string(line)):
	case r.dump != nil && has(line, "JNI global ref"), r.dump != nil && has(line, "Java-level deadlock"):
		r.endThread()
		r.dump.unfinished, r.inDeadlock = false, true
	case r.inDeadlock && quoted:
		r.readDeadlock(string(line))
	default:
		r.readPreamble(line)
	}
}

// readPreamble takes the lines that have the process id, the time and the version.
func (r *Reader) readPreamble(line []byte) {
	last := len(line) - 1
	switch {
	case len(line) <= len("4194304:") && r.date.IsZero():
		if pid, err := strconv.Atoi(strings.TrimSuffix(string(line), ":")); err == nil {
			r.pid = max(pid, 0)
		}
	case len(line) >= len(time.DateTime) && line[last-2] == ':':
		if date, err := time.ParseInLocation(time.DateTime, string(line[len(line)-len(time.DateTime):]), time.Local); err == nil {
			r.date = date
		}
	case line[last] == 'Z':
		if date, err := time.Parse(time.RFC3339, string(bytes.TrimSpace(line))); err == nil {
			r.date, r.version = date.Local(), ""
		}
	case !r.date.IsZero() && r.version == "":
		if r.version = string(version.Find(line)); r.version == "" {
			r.date = time.Time{} // it was some other line's
		}
	}
}

func (r *Reader) readHeading(line []byte) bool {
	if bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
		if parts := plainHeading.FindStringSubmatch(string(line)); parts != nil {
			if !r.plain || !r.date.IsZero() {
				r.beginDump()
			}
			id, _ := strconv.ParseInt(parts[1], 10, 64)
			r.beginThread(&Thread{Thread: profile.Thread{Name: parts[2], Virtual: parts[3] != ""}, Java: &profile.JavaThread{ID: id, State: stateOf(parts[4])}})
			r.plain, r.dump.piecemeal, r.dump.stateless = true, true, parts[4] == ""
			return true
		}
	}
	if !slices.ContainsFunc([]string{"prio=", "nid=", " Id=", "Thread t@", " virtual "}, func(mark string) bool { return has(line, mark) }) {
		return false
	}
	// A thread of ThreadMXBean's can name its lock's owner in the same way.
	text, ownedBy, _ := strings.Cut(string(line), ` owned by "`)
	parts := heading.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	t := threadOf(parts[3])
	t.Name = parts[1] + parts[2]
	hotSpots := strings.Contains(parts[3], "tid=")
	if !hotSpots && t.TID == 0 && (t.Java.ID == 0 || t.Java.State == "" && !t.Virtual && !strings.Contains(parts[3], "t@")) {
		return false
	}
	bare := t.Java.ID == 0 && !strings.Contains(" "+parts[3], " prio=")
	if bare {
		t.Java, t.Virtual = nil, false
	}
	r.beginThread(t)
	r.inWait = strings.Contains(parts[3], "in Object.wait()")
	if !hotSpots && !t.Virtual {
		r.dump.unfinished = false // only HotSpot's own layout has an end
	}
	if _, on, found := strings.Cut(parts[3], " on "); found && t.Java != nil && t.Java.State != "" {
		r.waitFor(profile.MonitorWait, on+` owned by "`+ownedBy)
	}
	return true
}

// threadOf reads the words after a thread's name.
func threadOf(words string) *Thread {
	t := &Thread{Java: &profile.JavaThread{}}
	for word := range strings.FieldsSeq(words) {
		key, value := word, ""
		if i := strings.IndexAny(word, "#[=@"); i >= 0 {
			key, value = word[:i+1], strings.TrimSuffix(word[i+1:], "]")
		}
		switch key {
		case "#", "Id=", "t@":
			t.Java.ID, _ = strconv.ParseInt(value, 10, 64)
		case "[", "nid=":
			if tid, err := strconv.ParseInt(value, 0, 32); err == nil && tid > 0 && (key == "nid=" || !strings.HasPrefix(value, "0x")) {
				t.TID = int(tid)
			}
		case "tid=":
			t.Java.Address, _ = strconv.ParseUint(value, 0, 64)
		case "prio=":
			t.Java.Priority, _ = strconv.Atoi(value)
		case "cpu=":
			t.cpu, _ = time.ParseDuration(strings.Replace(value, ",", ".", 1))
		case "elapsed=":
			t.elapsed, _ = time.ParseDuration(strings.Replace(value, ",", ".", 1))
		case "daemon":
			t.Java.Daemon = true
		case "virtual":
			t.Virtual = true
		default:
			if state := stateOf(word); state != "" {
				t.Java.State = state
			}
		}
	}
	return t
}

var javaStates = []string{"RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING", "NEW", "TERMINATED"}

func stateOf(word string) string {
	if i := slices.Index(javaStates, word); i >= 0 {
		return javaStates[i]
	}
	return ""
}

// after returns what follows a word that stands at the line's start, or after a space or syslog's tab.
func after(line, word string) (string, bool) {
	for from := 0; ; from += len(word) {
		i := strings.Index(line[from:], word)
		if i < 0 {
			return "", false
		}
		from += i
		if from == 0 || line[from-1] <= ' ' || strings.HasSuffix(line[:from], "#011") {
			return strings.TrimLeft(line[from+len(word):], " "), true
		}
	}
}

func (r *Reader) readThreadLine(line string) bool {
	t := r.thread
	if call, found := after(line, "at "); found && (strings.HasSuffix(call, ")") || strings.HasPrefix(call, "[")) {
		if t.Java != nil {
			r.addFrame(call)
		}
		return true
	}
	if _, state, found := strings.Cut(line, "java.lang.Thread.State: "); found {
		if len(r.stack) > 0 { // its heading is lost, or still to come
			r.headless++
			r.endThread()
			return true
		}
		if t.Java == nil {
			t.Java = &profile.JavaThread{}
		}
		state, detail, _ := strings.Cut(state, " ")
		t.Java.State, t.Java.Detail = stateOf(state), r.className(strings.Trim(detail, "()"))
		return true
	}
	if t.Java == nil {
		return false
	}
	if r.readLockLine(line) {
		return true
	}
	_, carried, carries := strings.Cut(line, "Carrying virtual thread ")
	switch {
	case carries:
		t.Java.Carries, t.Java.Group = secret.Name(r.keep(carried)), profile.CarrierGroup
	case strings.Contains(line, "Mounted virtual thread"):
		r.stack, r.carrier = nil, append(r.stack, r.carrier...)
	case r.plain && strings.HasSuffix(line, ")") && !strings.Contains(line, "- "):
		r.addFrame(strings.TrimSpace(line))
	case thrown.MatchString(line): // the frames that follow are the application's own output
		r.endThread()
	default:
		return false
	}
	return true
}

func (r *Reader) readLockLine(line string) bool {
	// A logger's prefix can have a dash too.
	for rest, found := after(line, "- "); found; rest, found = after(rest, "- ") {
		for _, kind := range lockLines {
			switch {
			case !strings.HasPrefix(rest, kind.words):
				continue
			case kind.wait != "":
				r.waitFor(kind.wait, rest)
			default:
				r.hold(rest)
			}
			return true
		}
	}
	return false
}

func (r *Reader) objectIn(text string) (Object, bool) {
	parts := object.FindStringSubmatch(text)
	if parts == nil {
		return Object{}, false
	}
	address, _ := strconv.ParseUint(parts[1]+parts[4], 16, 64)
	return Object{r.className(parts[2] + parts[3]), address}, true
}

func (r *Reader) hold(text string) {
	if object, found := r.objectIn(text); found && len(r.held) < profile.MaxDepth {
		r.held, r.textBytes = append(r.held, object), r.textBytes+len(text)/4
		r.check(r.textBytes, maxTextBytes, "bytes of names")
		if len(r.stack) == 1 {
			r.topHeld++
		}
	}
}

func (r *Reader) waitFor(wait profile.WaitKind, text string) {
	t := r.thread
	object, found := r.objectIn(text)
	if _, class, named := strings.Cut(text, "initialization monitor for "); named {
		object, found = Object{Class: r.className(class)}, true
	}
	if !found {
		return
	}
	// ThreadMXBean and the tools that use it word a park like the other waits.
	if wait != profile.ClassInit && len(r.stack) > 0 && strings.HasSuffix(r.methodOf(r.stack[0]), "Unsafe.park") {
		wait = profile.Parked
	}
	t.Wait, t.Lock = wait, object
	if parts := owner.FindStringSubmatch(text); parts != nil {
		t.ownerID, _ = strconv.ParseInt(parts[1], 10, 64)
	}
}

// readDeadlock takes the JVM's own list, which alone names the owner of a ReentrantLock in a dump without -l.
func (r *Reader) readDeadlock(line string) {
	d := r.dump
	first, last := strings.IndexByte(line, '"'), strings.LastIndexByte(line, '"')
	if first == last {
		return
	}
	name := secret.Name(line[first+1 : min(last, first+1+maxName)])
	if line[last:] == `":` {
		r.waiter = name
	}
	if !strings.HasSuffix(line[:first], "which is held by ") {
		return
	}
	if d.byName == nil {
		d.byName = map[string][]*Thread{}
		for _, t := range d.threads {
			if t.Wait.Contended() {
				d.byName[t.Name] = append(d.byName[t.Name], t)
			}
		}
	}
	// Names need not differ, and then tell nothing.
	if waiters, holders := d.byName[r.waiter], d.byName[name]; len(waiters) == 1 {
		waiters[0].Deadlocked = true
		if len(holders) == 1 && d.holders[waiters[0].Lock] == nil {
			d.holders[waiters[0].Lock] = holders[0]
		}
	}
}
