package jfr

import (
	"cmp"
	"strings"
	"time"

	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/secret"
	"jtop/internal/text"
)

// Limits on the tables. They are within those of a snapshot, so that what was read can be saved.
const (
	maxNames     = 4_000_000
	maxFrames    = 16_000_000
	maxNodes     = 100_000_000
	maxAllNames  = 256 << 20
	noDescriptor = "()L;" // as async-profiler writes for native code
)

// constants remembers what a chunk's constants became.
type constants struct {
	stacks     memo[stack]
	methods    memo[profile.MethodID]
	threadIDs  memo[profile.ThreadID]
	types      memo[string]
	classNames memo[string] // as the file spells them
	states     memo[string]
	kinds      memo[string]
	frames     map[frameBytes]profile.FrameID
	leaves     map[leaf]profile.StackID
	scratch    []profile.FrameID

	earlierStacks memo[stack] // of the chunk before, if this one continues it
	ownMethods    *class      // what jtop adds to the methods that it writes
	tellsC2       bool        // the JDK itself does not say which compiler made a frame
}

type stack struct {
	id  profile.StackID
	gap profile.Gap
}

// frameBytes is a frame as the file has it, which is quicker to look up than a string. Its numbers tell where it ends.
type frameBytes [20]byte

type leaf struct {
	stack profile.StackID
	class string
}

func newConstants(c *chunk) constants {
	k := constants{
		stacks: memo[stack]{}, methods: memo[profile.MethodID]{}, threadIDs: memo[profile.ThreadID]{}, types: memo[string]{},
		states: memo[string]{}, kinds: memo[string]{}, frames: map[frameBytes]profile.FrameID{}, leaves: map[leaf]profile.StackID{},
		classNames: memo[string]{}, ownMethods: c.named(ownMethodType),
	}
	kinds := c.named("jdk.types.FrameType")
	for _, data := range kinds.pool {
		k.tellsC2 = k.tellsC2 || value{decoder: &c.decoder, class: kinds, data: data}.text() == "C1 compiled"
	}
	return k
}

// nextConstants begins a chunk, which follows the one before after a gap.
func (r *reader) nextConstants(gap time.Duration) {
	const roomyFrames = 500_000
	earlier := r.constants
	r.constants = newConstants(r.chunk)
	if gap.Abs() < time.Second {
		r.earlierStacks = earlier.stacks
	}
	// Only chunks of one JVM meet to the nanosecond, and a JVM never gives a method's key to another.
	byJVM := !r.sampling.byAsync && r.ownMethods.name == ""
	if gap == 0 && byJVM && earlier.frames != nil && len(earlier.frames) < roomyFrames {
		r.methods, r.frames = earlier.methods, earlier.frames
	}
}

func (r *reader) checkTables(names ...string) {
	for _, name := range names {
		r.nameBytes += len(name)
	}
	switch {
	case max(len(r.Methods), len(r.Threads)) > maxNames:
		r.fail(overLimit(maxNames, "methods or threads"))
	case len(r.Frames) > maxFrames:
		r.fail(overLimit(maxFrames, "frames"))
	case len(r.Nodes) > maxNodes:
		r.fail(overLimit(maxNodes, "stack nodes"))
	case r.nameBytes > maxAllNames:
		r.fail(overLimit(maxAllNames>>20, "MiB of names"))
	}
}

func (r *reader) internMethod(m profile.Method) profile.MethodID {
	known := len(r.Methods)
	id := r.Method(m)
	if int(id) == known {
		r.checkTables(m.Name, m.Descriptor, m.File)
	}
	return id
}

func (r *reader) internStack(frames []profile.FrameID) profile.StackID {
	defer r.checkTables()
	return r.Stack(frames)
}

func (r *reader) stackOf(event value) stack {
	reference := event.get("stackTrace")
	return r.stacks.of(reference, func(trace value) stack {
		// The stack of an event that was under way when the chunk began can be in the one before.
		if key, pooled := reference.key(); pooled && !trace.present() {
			return r.earlierStacks[key]
		}
		return r.readStack(trace)
	})
}

func (r *reader) readStack(trace value) (s stack) {
	r.scratch = r.scratch[:0]
	truncated := trace.get("truncated").int() != 0
	for frame := range trace.each("frames") {
		if len(r.scratch) == profile.MaxDepth-2 { // a marker and a class may be added
			truncated = true
			break
		}
		var key frameBytes
		fits := copy(key[:], frame.data) == len(frame.data)
		id, known := r.frames[key]
		if !known || !fits {
			id = r.readFrame(frame)
			if fits {
				r.frames[key] = id
			}
		}
		r.scratch = append(r.scratch, id)
	}
	if truncated {
		s.gap, r.scratch = profile.TooDeep, append(r.scratch, r.PlainFrame(profile.TooDeep.Method()))
	}
	s.id = r.internStack(r.scratch)
	return s
}

// withClass returns a stack that ends in the class that was allocated or locked.
func (r *reader) withClass(s stack, class string) stack {
	if class == "" {
		return s
	}
	id, known := r.leaves[leaf{s.id, class}]
	if !known {
		frame := r.Frame(profile.Frame{Method: r.internMethod(profile.Method{Name: class, Origin: profile.Class}), BCI: profile.NoBCI})
		r.scratch = r.AppendFrames(append(r.scratch[:0], frame), s.id)
		id = r.internStack(r.scratch)
		r.leaves[leaf{s.id, class}] = id
		r.spend(len(r.scratch) / 8)
	}
	return stack{id, s.gap}
}

func (r *reader) typeName(class value) string {
	return r.types.of(class, func(class value) string { return text.TypeName(class.get("name").text()) })
}

var tiers = map[string]profile.Tier{
	"Interpreted": profile.Interpreted, "C1 compiled": profile.C1, "JIT compiled": profile.C2, "Inlined": profile.Inlined, "Native": profile.JNI,
}

func (r *reader) readFrame(frame value) profile.FrameID {
	reference, kind := frame.get("method"), r.kinds.of(frame.get("type"), value.text)
	id := r.methods.of(reference, func(m value) profile.MethodID { return r.internMethod(r.readMethod(m, reference, kind)) })
	f, isJava := profile.Frame{Method: id, BCI: profile.NoBCI}, r.Methods[id].Origin == profile.Java
	if isJava || r.ownMethods.pool != nil {
		f.Line, f.BCI = max(int32(frame.get("lineNumber").int()), 0), max(int32(frame.get("bytecodeIndex").int()), profile.NoBCI)
	}
	if tier := tiers[kind]; isJava && (tier != profile.C2 || r.tellsC2) {
		f.Tier = tier
	}
	return r.Frame(f)
}

// readMethod spells a method as jtop does. kind is that of a frame in it. async-profiler gives native code its
// library as a class, and a stub or an error of its own no class.
func (r *reader) readMethod(v, reference value, kind string) profile.Method {
	reference.class = r.ownMethods
	if reference.pooled {
		own := reference.resolved()
		if origin := profile.Origin(own.get("origin").int()); own.present() && origin.Valid() {
			return profile.Method{Name: own.get("name").text(), Descriptor: own.get("descriptor").text(), File: own.get("file").text(), Origin: origin}
		}
	}
	class := r.classNames.of(v.get("type"), func(class value) string { return class.get("name").text() })
	switch name, descriptor := v.get("name").text(), v.get("descriptor").text(); {
	case name == "":
		return profile.Method{Name: "[unknown]", Origin: profile.Marker}
	case kind == "Kernel":
		return profile.Method{Name: strings.TrimSuffix(name, "_[k]"), File: "kernel", Origin: profile.Kernel}
	case class != "" && descriptor != noDescriptor && kind != "C++":
		class = r.typeName(v.get("type"))
		return profile.Method{Name: class + "." + known.WithoutCounters(name), Descriptor: descriptor, File: sourceOf(class)}
	case class == "" && kind != "C++" && kind != "Native":
		return profile.Method{Name: name, Origin: profile.Stub}
	default:
		return profile.Method{Name: name, File: class, Origin: profile.Native}
	}
}

// sourceOf names the file that a class is in by convention, for JFR records none.
func sourceOf(class string) string {
	outer, _, _ := strings.Cut(class[strings.LastIndexByte(class, '.')+1:], "$")
	if outer == "" || strings.HasSuffix(class, "$$Lambda") {
		return ""
	}
	if file, isKotlin := strings.CutSuffix(outer, "Kt"); isKotlin {
		return file + ".kt"
	}
	return outer + ".java"
}

func (r *reader) threadOf(v value) profile.ThreadID { return r.threadIDs.of(v, r.readThread) }

func (r *reader) readThread(v value) profile.ThreadID {
	javaName := v.get("javaName").text()
	thread := profile.Thread{Name: secret.Name(cmp.Or(javaName, v.get("osName").text())), TID: int(max(int32(v.get("osThreadId").int()), 0))}
	thread.Virtual = v.get("virtual").int() != 0
	if thread.Virtual {
		thread.Name, thread.TID = cmp.Or(thread.Name, profile.UnnamedVirtual), 0
	}
	java := profile.JavaThread{ID: v.get("javaThreadId").amount(), Group: v.get("group").get("name").text()}
	return r.internThread(cmp.Or(thread, profile.UnknownThread), java, javaName != "")
}

func (r *reader) internThread(thread profile.Thread, java profile.JavaThread, isJava bool) profile.ThreadID {
	known := len(r.Threads)
	id := r.Thread(thread)
	if int(id) == known {
		r.checkTables(thread.Name, java.Group)
	}
	if facts := r.threads.facts[id]; thread.TID != 0 && (facts == nil || java.Group != "") {
		r.threads.facts[id] = newThreadFacts(thread, java, isJava)
	}
	return id
}
