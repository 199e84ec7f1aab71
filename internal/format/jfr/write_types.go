package jfr

import (
	"slices"
	"strconv"
	"strings"
)

// ownMethodType holds each method as jtop knows it, under the key that it has in the pool of methods. The
// JDK's types get no further fields, since some tools read their constants without looking at the description.
const ownMethodType = "jtop.Method"

// The fields that events share.
const (
	instant   = "startTime long @Timestamp=TICKS"
	lasting   = instant + ", duration long @Timespan=TICKS"
	sampled   = ", sampledThread *java.lang.Thread, stackTrace *jdk.types.StackTrace, state *jdk.types.ThreadState"
	onThread  = ", eventThread *java.lang.Thread, stackTrace *jdk.types.StackTrace"
	exactPart = ", jtop jtop.Share"
)

// writtenType describes a type by its fields: a name, a type and perhaps an annotation. A star marks a key into
// the type's pool. Only events have a label.
type writtenType struct{ name, label, fields string }

var writtenTypes = []writtenType{
	{name: "boolean"}, {name: "int"}, {name: "long"}, {name: "java.lang.String"},
	{name: "jdk.jfr.ContentType"},
	{"jdk.jfr.Label", "", "value java.lang.String"},
	{"jdk.jfr.Timestamp", "", "value java.lang.String"},
	{"jdk.jfr.Timespan", "", "value java.lang.String"},
	{"jdk.jfr.DataAmount", "", "value java.lang.String"},

	{"jdk.types.Symbol", "", "string java.lang.String"},
	{"jdk.types.FrameType", "", "description java.lang.String"},
	{"jdk.types.ThreadState", "", "name java.lang.String"},
	{"jdk.types.GCWhen", "", "when java.lang.String"},
	{"jdk.types.ClassLoader", "", "type *java.lang.Class, name *jdk.types.Symbol"},
	{"jdk.types.Package", "", "name *jdk.types.Symbol"},
	{"java.lang.Class", "", "classLoader *jdk.types.ClassLoader, name *jdk.types.Symbol, package *jdk.types.Package, modifiers int"},
	{"java.lang.Thread", "", "osName java.lang.String, osThreadId long, javaName java.lang.String, javaThreadId long, virtual boolean"},
	{"jdk.types.Method", "", "type *java.lang.Class, name *jdk.types.Symbol, descriptor *jdk.types.Symbol, modifiers int, hidden boolean"},
	{"jdk.types.StackFrame", "", "method *jdk.types.Method, lineNumber int, bytecodeIndex int, type *jdk.types.FrameType"},
	{"jdk.types.StackTrace", "", "truncated boolean, frames []jdk.types.StackFrame"},
	{"jdk.types.VirtualSpace", "", "start long, committedEnd long, committedSize long @DataAmount=BYTES, reservedEnd long, reservedSize long @DataAmount=BYTES"},
	{ownMethodType, "", "name *jdk.types.Symbol, descriptor *jdk.types.Symbol, file *jdk.types.Symbol, origin int"},
	{"jtop.Share", "", "event int, state int, samples long, weight long"},

	{"jdk.ExecutionSample", "Method Profiling Sample", instant + sampled + exactPart},
	{"profiler.WallClockSample", "Wall Clock Sample", instant + sampled + ", samples int, timeSpan long @Timespan=TICKS" + exactPart},
	{"jdk.JavaMonitorEnter", "Java Monitor Blocked", lasting + onThread + ", monitorClass *java.lang.Class, previousOwner *java.lang.Thread, address long" + exactPart},
	{"jdk.ObjectAllocationSample", "Object Allocation Sample", instant + onThread + ", objectClass *java.lang.Class, weight long @DataAmount=BYTES" + exactPart},
	{"profiler.LiveObject", "Live Object", instant + onThread + ", objectClass *java.lang.Class, allocationSize long @DataAmount=BYTES, allocationTime long @Timestamp=TICKS" + exactPart},
	{"jtop.Sample", "Other Sample", instant + onThread + ", event java.lang.String, weight long" + exactPart},

	{"jdk.ActiveSetting", "Recording Setting", lasting + onThread + ", id long, name java.lang.String, value java.lang.String"},
	{"jdk.JVMInformation", "JVM Information", instant + ", jvmName java.lang.String, jvmVersion java.lang.String, jvmArguments java.lang.String, " +
		"jvmFlags java.lang.String, javaArguments java.lang.String, jvmStartTime long @Timestamp=MILLISECONDS_SINCE_EPOCH, pid long"},
	{"jdk.GarbageCollection", "Garbage Collection", lasting + ", gcId int, name java.lang.String, cause java.lang.String, " +
		"sumOfPauses long @Timespan=TICKS, longestPause long @Timespan=TICKS"},
	{"jdk.GCHeapSummary", "Heap Summary", instant + ", gcId int, when *jdk.types.GCWhen, heapSpace jdk.types.VirtualSpace, heapUsed long @DataAmount=BYTES"},
}

// typeID returns the id of a written type. The lowest ones belong to the description and the constants.
func typeID(name string) int64 {
	const first = 4
	return first + int64(slices.IndexFunc(writtenTypes, func(t writtenType) bool { return t.name == name }))
}

// element is a node of the tree that describes the types.
type element struct {
	tag        string
	attributes []string // names and values in turn
	children   []element
}

func idText(name string) string { return strconv.FormatInt(typeID(name), 10) }

func annotation(name, value string) element {
	return element{tag: "annotation", attributes: []string{"class", idText("jdk.jfr." + name), "value", value}}
}

func (t writtenType) element() element {
	class := element{tag: "class", attributes: []string{"name", t.name, "id", idText(t.name)}}
	switch {
	case t.label != "":
		class.attributes = append(class.attributes, "superType", "jdk.jfr.Event")
		class.children = append(class.children, annotation("Label", t.label))
	case strings.HasPrefix(t.name, "jdk.jfr."):
		class.attributes = append(class.attributes, "superType", "java.lang.annotation.Annotation")
		if t.name != "jdk.jfr.Label" && t.fields != "" { // which makes the JDK's tool print the unit
			class.children = []element{{tag: "annotation", attributes: []string{"class", idText("jdk.jfr.ContentType")}}}
		}
	case strings.HasSuffix(t.fields, " java.lang.String") && !strings.Contains(t.fields, ","):
		class.attributes = append(class.attributes, "simpleType", "true")
	}
	for description := range strings.FieldsFuncSeq(t.fields, func(r rune) bool { return r == ',' }) {
		words := strings.Fields(description)
		field := element{tag: "field", attributes: []string{"name", words[0], "class", idText(strings.TrimLeft(words[1], "*[]"))}}
		switch words[1][0] {
		case '*':
			field.attributes = append(field.attributes, "constantPool", "true")
		case '[':
			field.attributes = append(field.attributes, "dimension", "1")
		}
		if len(words) > 2 {
			name, value, _ := strings.Cut(words[2][1:], "=")
			field.children = []element{annotation(name, value)}
		}
		class.children = append(class.children, field)
	}
	return class
}

// describe encodes the fields of the metadata event.
func describe(types []writtenType) record {
	classes := element{tag: "metadata"}
	for _, t := range types {
		classes.children = append(classes.children, t.element())
	}
	region := element{tag: "region", attributes: []string{"locale", "en_US", "gmtOffset", "0"}}
	var words table[string]
	tree := element{tag: "root", children: []element{classes, region}}.appendTo(nil, &words)
	described := record{}.numbers(0, 0, 1, int64(len(words.values)))
	for _, word := range words.values {
		described = described.text(word)
	}
	return append(described, tree...)
}

func (e element) appendTo(out record, words *table[string]) record {
	out = out.numbers(words.keyOf(e.tag)-1, int64(len(e.attributes)/2))
	for _, word := range e.attributes {
		out = out.numbers(words.keyOf(word) - 1)
	}
	out = out.numbers(int64(len(e.children)))
	for _, child := range e.children {
		out = child.appendTo(out, words)
	}
	return out
}

// table gives values their keys, which count from 1.
type table[T comparable] struct {
	values []T
	keys   map[T]int64
}

func (t *table[T]) keyOf(value T) int64 {
	if t.keys[value] == 0 {
		if t.keys == nil {
			t.keys = map[T]int64{}
		}
		t.values = append(t.values, value)
		t.keys[value] = int64(len(t.values))
	}
	return t.keys[value]
}

// record holds encoded fields.
type record []byte

func (r record) numbers(numbers ...int64) record {
	for _, number := range numbers {
		rest := uint64(number)
		for i := 0; rest >= 0x80 && i < 8; i++ {
			r, rest = append(r, byte(rest)|0x80), rest>>7
		}
		r = append(r, byte(rest))
	}
	return r
}

func (r record) text(texts ...string) record {
	for _, text := range texts {
		text = strings.ToValidUTF8(text, "\ufffd")
		r = append(append(r, stringUTF8).numbers(int64(len(text))), text...)
	}
	return r
}
