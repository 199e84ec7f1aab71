package jfr

import (
	"regexp"
	"strings"

	"jtop/internal/profile"
)

// pools holds the constants that the events have used so far.
type pools struct {
	stacks         table[profile.StackID]
	methods        table[profile.MethodID]
	threads        table[profile.ThreadID]
	classes        table[string]
	symbols        table[string]
	methodKeys     []int64 // by MethodID, which is quicker than the table
	tellsC2        bool
	lastCheckpoint int64

	constants, constantBytes int64
}

// The keys of the small pools. async-profiler's tools know the kinds of frame by these.
const (
	runnable, sleeping = 1, 2
	beforeGC, afterGC  = 1, 2

	interpretedFrame = 0
	compiledFrame    = 1
	inlinedFrame     = 2
	nativeFrame      = 3
	cppFrame         = 4
	kernelFrame      = 5
	c1Frame          = 6
)

var tierKinds = map[profile.Tier]int64{
	profile.NoTier: compiledFrame, profile.Interpreted: interpretedFrame, profile.C1: c1Frame, profile.C2: compiledFrame,
	profile.Inlined: inlinedFrame, profile.JNI: nativeFrame,
}

// writePools writes each pool before those that it refers to, since writing one fills them.
func (w *writer) writePools() {
	w.methodKeys = make([]int64, len(w.Methods))
	writePool(w, "jdk.types.StackTrace", 1, w.stacks.values, w.appendStack)
	writePool(w, "jdk.types.Method", 1, w.methods.values, w.appendMethod)
	writePool(w, ownMethodType, 1, w.methods.values, func(out record, id profile.MethodID) record {
		m := &w.Methods[id]
		return out.numbers(w.symbols.keyOf(m.Name), w.symbols.keyOf(m.Descriptor), w.symbols.keyOf(m.File), int64(m.Origin))
	})
	writePool(w, "java.lang.Class", 1, w.classes.values, func(out record, name string) record {
		return out.numbers(0, w.symbols.keyOf(name), 0, 0)
	})
	writePool(w, "java.lang.Thread", 1, w.threads.values, w.appendThread)

	text := func(out record, text string) record { return out.text(text) }
	kinds := []string{"Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel", "C1 compiled"}
	if !w.tellsC2 {
		kinds = kinds[:c1Frame]
	}
	writePool(w, "jdk.types.Symbol", 1, w.symbols.values, text)
	writePool(w, "jdk.types.FrameType", 0, kinds, text)
	writePool(w, "jdk.types.ThreadState", runnable, []string{"STATE_RUNNABLE", "STATE_SLEEPING"}, text)
	writePool(w, "jdk.types.GCWhen", beforeGC, []string{"Before GC", "After GC"}, text)
}

// writePool writes a chain of checkpoints of a handy size, and none for an empty pool, which the JDK refuses.
func writePool[T any](w *writer, name string, firstKey int64, values []T, appendValue func(record, T) record) {
	const handy = 1 << 20
	var entries record
	count := int64(0)
	for i, value := range values {
		entries, count = appendValue(entries.numbers(firstKey+int64(i)), value), count+1
		if len(entries) < handy && i < len(values)-1 {
			continue
		}
		var back int64
		if w.lastCheckpoint != 0 {
			back = w.lastCheckpoint - w.written
		}
		w.lastCheckpoint = w.written
		w.write(checkpointEvent, append(w.fields.numbers(0, 0, back, 0, 1, typeID(name), count), entries...))
		w.constants, w.constantBytes = w.constants+count, w.constantBytes+w.written-w.lastCheckpoint+checkpointOverhead
		entries, count = entries[:0], 0
	}
}

func (w *writer) appendStack(out record, stack profile.StackID) record {
	var depth, truncated int64
	for node := stack; node != profile.EmptyStack; node = w.Nodes[node].Parent {
		if w.Nodes[node].Parent == profile.EmptyStack && w.Methods[w.Leaf(node).Method] == profile.TooDeep.Method() {
			truncated = 1
		} else {
			depth++
		}
	}
	out = out.numbers(truncated, depth)
	for range depth {
		frame := w.Leaf(stack)
		if w.methodKeys[frame.Method] == 0 {
			w.methodKeys[frame.Method] = w.methods.keyOf(frame.Method)
		}
		out = out.numbers(w.methodKeys[frame.Method], int64(uint32(frame.Line)), int64(uint32(frame.BCI)), w.kindOf(frame))
		stack = w.Nodes[stack].Parent
	}
	return out
}

func (w *writer) kindOf(frame profile.Frame) int64 {
	switch w.Methods[frame.Method].Origin {
	case profile.Java:
		w.tellsC2 = w.tellsC2 || frame.Tier == profile.C1 || frame.Tier == profile.C2
		return tierKinds[frame.Tier]
	case profile.Kernel:
		return kernelFrame
	}
	return nativeFrame
}

// wholeDescriptor matches what other tools can take apart without failing.
var wholeDescriptor = regexp.MustCompile(`^\((\[*([BCDFIJSZ]|L[^;()]+;))*\)\[*([BCDFIJSZV]|L[^;()]*;)$`)

func (w *writer) appendMethod(out record, id profile.MethodID) record {
	m := &w.Methods[id]
	class, name, descriptor := m.File, m.Name, m.Descriptor
	if dot := strings.LastIndexByte(name, '.'); m.Origin == profile.Java {
		class, name = strings.ReplaceAll(name[:max(dot, 0)], ".", "/"), name[dot+1:]
	}
	if strings.HasSuffix(descriptor, ")") || descriptor == "" && m.Origin == profile.Java {
		descriptor = "(" + strings.Trim(descriptor, "()") + ")V"
	}
	if !wholeDescriptor.MatchString(descriptor) {
		descriptor = noDescriptor
	}
	return out.numbers(w.classes.keyOf(strings.TrimLeft(class, "[")), w.symbols.keyOf(name), w.symbols.keyOf(descriptor), 0, 0)
}

func (w *writer) appendThread(out record, id profile.ThreadID) record {
	thread := w.Threads[id]
	var javaID, virtual int64
	if thread.Virtual {
		virtual = 1
	} else if w.ThreadReport != nil {
		if info := w.ThreadReport.Find(thread.TID); info != nil && info.Thread == thread && info.Java != nil {
			javaID = info.Java.ID
		}
	}
	return out.text(thread.Name).numbers(int64(thread.TID)).text(thread.Name).numbers(javaID, virtual)
}

var typeLetters = map[string]string{
	"byte": "B", "char": "C", "double": "D", "float": "F", "int": "I", "long": "J", "short": "S", "boolean": "Z",
}

// internalName turns java.lang.String[] into the JVM's own [Ljava/lang/String;.
func internalName(class string) string {
	element, dimensions := strings.ReplaceAll(class, ".", "/"), ""
	for strings.HasSuffix(element, "[]") {
		element, dimensions = strings.TrimSuffix(element, "[]"), dimensions+"["
	}
	switch {
	case dimensions == "":
		return element
	case typeLetters[element] != "":
		return dimensions + typeLetters[element]
	}
	return dimensions + "L" + element + ";"
}
