// Package threaddump reads thread dumps: those of jstack, jcmd and kill -3, also within a log, the files of
// Thread.dump_to_file, what ThreadMXBean gives, and jtop's own.
package threaddump

import (
	"fmt"
	"strings"
	"time"

	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/secret"
)

// Limits on all dumps together.
const (
	maxDumps     = 10_000
	maxThreads   = 2_000_000
	maxNodes     = 8_000_000
	maxTextBytes = 128 << 20 // of names, and of the different frames and locks
	maxName      = 1024
)

// Thread is a thread in one dump.
type Thread struct {
	profile.Thread                     // TID is 0 if the dump has none
	Java           *profile.JavaThread // nil for most of the JVM's own
	State          profile.State
	Stack          profile.StackID
	Wait           profile.WaitKind
	Lock           Object  // what it waits for
	Owner          *Thread // of that
	Deadlocked     bool    // by the JVM's own word

	cpu, elapsed time.Duration // 0 if unknown
	ownerID      int64         // Java's, where the dump names the owner in place of its locks
	ownerTID     int

	// These compare it with the dumps before.
	busy   float64 // percent of a core
	stayed bool    // in one place
	lasted time.Duration

	row int // its TID in the report
}

// Object is a lock, or something else to wait for.
type Object struct {
	Class   string
	Address uint64 // or its identity hash
}

type dump struct {
	time         time.Time
	pid          int
	version      string
	threads      []*Thread
	holders      map[Object]*Thread
	seen         map[identity]bool
	initializers map[string]*Thread   // by class
	byName       map[string][]*Thread // made for the list of deadlocks

	unfinished bool // it lacks the end that its layout has
	piecemeal  bool // its threads were read one after another
	stateless  bool
}

// identity is the same for a thread in each dump of one JVM. A name is not, as servers put the request there.
type identity struct {
	tid, pid int
	id       int64
	address  uint64
	name     string
}

func identityOf(t *Thread, pid int) identity {
	who := identity{tid: t.TID}
	if t.Java != nil {
		who.id, who.address = t.Java.ID, t.Java.Address
	}
	if t.TID == 0 {
		who.pid = pid
	}
	if who.id == 0 {
		who.name = t.Name
	}
	return who
}

// Reader gathers the dumps of some files.
type Reader struct {
	tables *history.Recorder
	dumps  []*dump
	frames map[string]profile.FrameID
	names  map[string]string // of classes, which many threads share
	err    error

	threads, textBytes, earlierNodes int
	headless                         int // threads whose lines came without a heading
	position
}

// position is where in a file the reader is.
type position struct {
	dump    *dump
	thread  *Thread
	stack   []profile.FrameID
	carrier []profile.FrameID // the frames below a mounted virtual thread
	held    []Object
	topHeld int // how many of those the innermost frame has

	inWait     bool   // the thread's heading says "in Object.wait()"
	plain      bool   // in the layout of Thread.dump_to_file
	inDeadlock bool   // past the threads
	waiter     string // in the list of deadlocks

	// These come ahead of a dump.
	date    time.Time
	pid     int
	version string
}

// NewReader returns a reader that has seen nothing.
func NewReader() *Reader { return newReader(history.NewRecorder(time.Time{})) }

func newReader(tables *history.Recorder) *Reader {
	return &Reader{tables: tables, earlierNodes: len(tables.Nodes), frames: map[string]profile.FrameID{}, names: map[string]string{}}
}

// Threads counts those of all dumps so far.
func (r *Reader) Threads() int { return r.threads }

// Parse returns the threads of a text that is one dump, with their stacks in the given tables.
func Parse(tables *history.Recorder, text string) ([]*Thread, error) {
	r := newReader(tables)
	for line := range strings.Lines(text) {
		r.Line([]byte(strings.TrimRight(line, " \r\n")))
	}
	r.EndFile(nil)
	var threads []*Thread
	for _, d := range r.dumps {
		d.findOwners()
		threads = append(threads, d.threads...)
	}
	return threads, r.err
}

// EndFile takes the file's last line, if that has no end.
func (r *Reader) EndFile(unfinished []byte) {
	if last := len(unfinished) - 1; r.thread != nil && last >= 0 && !strings.Contains(`)>"Z`, string(unfinished[last])) && r.plain {
		r.dump.unfinished = true
	}
	r.endThread()
	r.position = position{}
}

func (r *Reader) check(count, limit int, what string) {
	if count > limit && r.err == nil {
		r.err = fmt.Errorf("it has more than the limit of %d %s: name fewer dumps", limit, what)
	}
}

// keep accounts for a text that stays in memory.
func (r *Reader) keep(text string) string {
	text = strings.Clone(text[:min(len(text), maxName)])
	r.textBytes += len(text)
	r.check(r.textBytes, maxTextBytes, "bytes of names")
	return text
}

func (r *Reader) className(name string) string {
	class, found := r.names[name]
	if !found {
		name = r.keep(name)
		class = known.JavaClassName(name)
		r.names[name] = class
	}
	return class
}

func (r *Reader) beginDump() {
	r.endThread()
	d := &dump{
		time: r.date, pid: r.pid, version: r.version,
		holders: map[Object]*Thread{}, seen: map[identity]bool{}, initializers: map[string]*Thread{},
	}
	if r.dump != nil && len(r.dump.threads) == 0 {
		r.dumps = r.dumps[:len(r.dumps)-1]
	} else if r.dump != nil {
		r.dump.seen = nil
	}
	r.dumps, r.position = append(r.dumps, d), position{dump: d}
	r.check(len(r.dumps), maxDumps, "thread dumps")
}

func (r *Reader) beginThread(t *Thread) {
	r.endThread()
	t.Name = secret.Name(r.keep(t.Name))
	// Dumps without headings part where a thread comes again.
	who := identityOf(t, 0)
	if who.name = t.Name; r.dump == nil || r.inDeadlock || r.dump.seen[who] {
		r.beginDump()
	}
	if !t.Virtual {
		r.dump.seen[who] = true
	}
	r.dump.threads, r.thread, r.threads = append(r.dump.threads, t), t, r.threads+1
	r.check(r.threads, maxThreads, "threads")
}
