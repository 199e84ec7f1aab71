package profile

import "strings"

// Shape says how a profile simplifies its stacks. Its zero value keeps them as they are.
type Shape struct {
	Grouping Grouping
	// FoldNative counts stub, native and kernel frames, and allocated or locked classes, as part of the
	// Java method above them.
	FoldNative bool
	// Counted weighs a row by its samples or objects, and not by its time or bytes.
	Counted bool
}

// Grouping says which methods count as one.
type Grouping uint8

// The groupings. By class or package, native code is grouped by library.
const (
	ByMethod Grouping = iota
	ByName            // overloads together
	ByClass
	ByPackage
)

func (g Grouping) String() string { return [...]string{"method", "name", "class", "package"}[g] }

// group returns what stands for the method under the grouping.
func (g Grouping) group(method Method) Method {
	name := method.Name
	switch {
	case g == ByMethod:
		return method
	case g == ByName || method.Origin == Marker || method.Origin == Class:
	case method.Origin == Stub:
		name = "[JVM stubs]"
	case method.Origin == Kernel:
		name = "[kernel]"
	case method.Origin == Native && method.File == "":
		name = "[native]"
	case method.Origin == Native:
		name = method.File
	case g == ByClass:
		name = qualifier(name, name)
	default:
		name = qualifier(qualifier(name, ""), "[default package]")
	}
	return Method{Name: name, Origin: method.Origin}
}

func qualifier(name, otherwise string) string {
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		return name[:dot]
	}
	return otherwise
}

// reshape renames the nodes after their groups, and removes those that the shape merges into their parent.
func (p *Profile) reshape(shape Shape) {
	groupOf := p.regroup(shape.Grouping)
	moved := make([]int32, len(p.nodes))
	underJava := make([]bool, len(p.nodes))
	kept := p.nodes[:1]
	for old := 1; old < len(p.nodes); old++ {
		node := p.nodes[old]
		node.parent, node.method = moved[node.parent], groupOf[node.method]
		origin := p.Methods[node.method].Origin
		folds := shape.FoldNative && underJava[node.parent] && origin != Java && origin != Marker
		repeats := shape.Grouping >= ByClass && node.parent != 0 && kept[node.parent].method == node.method
		if folds || repeats {
			moved[old] = node.parent
			continue
		}
		moved[old] = int32(len(kept))
		underJava[len(kept)] = origin == Java || underJava[node.parent]
		node.end = int32(len(kept) + 1)
		kept = append(kept, node)
	}
	kept[0].end = 1
	for i := len(kept) - 1; i > 0; i-- {
		parent := &kept[kept[i].parent]
		parent.end = max(parent.end, kept[i].end)
	}
	for stack, old := range p.place {
		p.place[stack] = moved[old]
	}
	p.nodes = kept
}

// regroup replaces Methods with the groups in use, and returns the group of each former id.
func (p *Profile) regroup(grouping Grouping) []MethodID {
	methods := p.Methods
	p.Methods = nil
	ids := map[Method]MethodID{}
	groupOf, known := make([]MethodID, len(methods)), make([]bool, len(methods))
	for _, node := range p.nodes[1:] {
		if !known[node.method] {
			known[node.method] = true
			groupOf[node.method] = intern(ids, &p.Methods, grouping.group(methods[node.method]))
		}
	}
	return groupOf
}
