// Package profile is jtop's data model: interned stacks, their weights over time, and the reports
// on threads, heap and JVM. It imports no other package of jtop.
//
// One writer fills a Recorder. Any number of readers query the immutable Recordings it hands out.
package profile

import "strings"

// The ids index the tables of the Recorder or Recording that gave them out.
type (
	// MethodID indexes Tables.Methods.
	MethodID uint32
	// FrameID indexes Tables.Frames.
	FrameID uint32
	// StackID indexes Tables.Nodes. It names the path from the root to that node.
	StackID uint32
	// ThreadID indexes Tables.Threads.
	ThreadID uint32
)

// EmptyStack is the root of the prefix tree.
const EmptyStack StackID = 0

// Origin says what kind of code a method is. Snapshots store the number: append only.
type Origin uint8

// The origins.
const (
	Java   Origin = iota
	Stub          // code that the JVM generated for itself
	Native        // an ELF symbol, or library+offset
	Kernel
	Marker // no code: stands where frames are unknown, and says why
	Class  // no code: the leaf that names an allocated or locked class
)

// Method is a function of any origin. Overloads differ in their Descriptor.
type Method struct {
	Name       string `json:"name"`                 // com.acme.Cart.total, deflate_slow, [unloaded]
	Descriptor string `json:"descriptor,omitempty"` // Java only: (ILjava/lang/String;)V
	File       string `json:"file,omitempty"`       // Cart.java, or a library such as libz.so.1
	Origin     Origin `json:"origin"`
}

// Nameless reports whether a native function has only its library and an offset for a name.
func (m Method) Nameless() bool { return m.Origin == Native && strings.Contains(m.Name, "+0x") }

// Tier says how a Java frame ran. Snapshots store the number: append only.
type Tier uint8

// The tiers.
const (
	NoTier Tier = iota // not Java, or imported without a tier
	Interpreted
	C1
	C2
	Inlined
	JNI // the Java frame of a native method
)

// NoBCI is the bytecode index of a frame that has none.
const NoBCI = -1

// Frame is a place in a method.
type Frame struct {
	Method MethodID
	Line   int32 // 0 if unknown
	BCI    int32
	Tier   Tier
	// Approximate marks the innermost Java frame of code that has debug info only at safepoints. The time may
	// belong to a method that is inlined here, and the line is only the likeliest.
	Approximate bool
}

// Call is a frame that stands without the tables, for reports that outlive a compaction.
type Call struct {
	Method
	Line int32 `json:"line,omitempty"`
	Tier Tier  `json:"tier,omitempty"`
}

// Node is one step in the prefix tree. A parent's id is lower than its children's.
type Node struct {
	Parent StackID
	Frame  FrameID
}

// Thread is a thread under one name. A virtual thread has no OS id: its TID is 0 in samples, and below 0 in a
// ThreadReport, where it numbers the row.
type Thread struct {
	Name    string `json:"name"`
	TID     int    `json:"tid"`
	Virtual bool   `json:"virtual,omitempty"`
}

// Gap is the reason why frames are missing from a stack.
type Gap string

// The gaps. An unfinished stack has one as its root; those without a colon can also stand inside a stack.
const (
	Unloaded       Gap = "[unloaded]"
	TooDeep        Gap = "[truncated: too deep]"
	StackCut       Gap = "[truncated: stack not copied]"
	UnknownCode    Gap = "[unfinished: unknown code]"
	NoUnwindInfo   Gap = "[unfinished: no unwind info]"
	BadNativeFrame Gap = "[unfinished: native frame]"
	BadCompiled    Gap = "[unfinished: compiled frame]"
	BadInterpreted Gap = "[unfinished: interpreter frame]"
	BadStub        Gap = "[unfinished: stub frame]"
	Deoptimizing   Gap = "[deoptimizing]"
	UnknownJVM     Gap = "[unfinished: unknown JVM layout]"
	JVMExited      Gap = "[unfinished: JVM exited]"
	NativeFrames   Gap = "[native frames skipped]"
	FrozenFrames   Gap = "[frozen frames]"
	HistoryFull    Gap = "[history full: estimated]"
)

// Method returns the marker that stands for the gap in a stack.
func (g Gap) Method() Method { return Method{Name: string(g), Origin: Marker} }

// Line is a place in a method's code.
type Line struct{ Number, BCI int32 }

// OtherThreads stands for threads that a full history no longer tells apart.
var OtherThreads = Thread{Name: "[other threads]"}

// UnknownThread has the samples of a file that names no threads.
var UnknownThread = Thread{Name: "[all threads]"}
