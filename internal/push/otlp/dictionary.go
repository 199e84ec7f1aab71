package otlp

import (
	"cmp"

	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"

	"jtop/internal/profile"
)

// dictionary interns what the samples refer to. Entry 0 of each table is empty, as the protocol demands.
type dictionary struct {
	*profiles.ProfilesDictionary
	recording  *profile.Recording
	texts      map[string]int32
	attributes map[[2]any]int32
	functions  map[profile.MethodID]int32
	locations  map[location]int32
	stacks     map[profile.StackID]int32
}

type location struct {
	method profile.MethodID
	line   int32
}

func newDictionary(r *profile.Recording) *dictionary {
	return &dictionary{
		ProfilesDictionary: &profiles.ProfilesDictionary{
			MappingTable: []*profiles.Mapping{{}}, LocationTable: []*profiles.Location{{}}, FunctionTable: []*profiles.Function{{}},
			LinkTable: []*profiles.Link{{}}, StringTable: []string{""}, AttributeTable: []*profiles.KeyValueAndUnit{{}}, StackTable: []*profiles.Stack{{}},
		},
		recording: r, texts: map[string]int32{"": 0}, attributes: map[[2]any]int32{}, functions: map[profile.MethodID]int32{},
		locations: map[location]int32{}, stacks: map[profile.StackID]int32{profile.EmptyStack: 0},
	}
}

func intern[K comparable, V any](known map[K]int32, table *[]V, key K, build func() V) int32 {
	index, found := known[key]
	if !found {
		entry := build()
		index, *table = int32(len(*table)), append(*table, entry)
		known[key] = index
	}
	return index
}

func (d *dictionary) text(text string) int32 {
	return intern(d.texts, &d.StringTable, text, func() string { return valid(text) })
}

func (d *dictionary) attribute(key string, value any) int32 {
	return intern(d.attributes, &d.AttributeTable, [2]any{key, value}, func() *profiles.KeyValueAndUnit {
		return &profiles.KeyValueAndUnit{KeyStrindex: d.text(key), Value: anyValue(value)}
	})
}

func (d *dictionary) stack(id profile.StackID) int32 {
	return intern(d.stacks, &d.StackTable, id, func() *profiles.Stack {
		stack := &profiles.Stack{}
		for _, frame := range d.recording.AppendFrames(nil, id) {
			stack.LocationIndices = append(stack.LocationIndices, d.location(d.recording.Frames[frame]))
		}
		return stack
	})
}

var frameTypes = map[profile.Origin]string{profile.Native: "native", profile.Kernel: "kernel"}

func (d *dictionary) location(frame profile.Frame) int32 {
	method := &d.recording.Methods[frame.Method]
	return intern(d.locations, &d.LocationTable, location{frame.Method, frame.Line}, func() *profiles.Location {
		function := intern(d.functions, &d.FunctionTable, frame.Method, func() *profiles.Function {
			return &profiles.Function{NameStrindex: d.text(method.Name), SystemNameStrindex: d.text(method.Name + method.Descriptor), FilenameStrindex: d.text(method.File)}
		})
		return &profiles.Location{
			Lines:            []*profiles.Line{{FunctionIndex: function, Line: int64(frame.Line)}},
			AttributeIndices: []int32{d.attribute("profile.frame.type", cmp.Or(frameTypes[method.Origin], "jvm"))},
		}
	})
}
