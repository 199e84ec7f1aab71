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

// reshape gives frames their groups, and removes those that the shape merges into their caller.
func (p *Profile) reshape(shape Shape) {
	origins := p.regroup(shape.Grouping)
	moved := make([]int32, len(p.chains))
	underJava := make([]bool, len(p.chains))
	kept := p.chains[:1]
	for old := int32(1); int(old) < len(p.chains); old++ {
		c, frames := p.chains[old], p.framesOf(old)
		c.parent, c.end, c.last = moved[c.parent], int32(len(kept)+1), c.first-1
		inJava, caller := underJava[c.parent], MethodID(len(p.Methods))
		if c.parent != 0 {
			caller = p.method(p.lastOf(c.parent))
		}
		for _, frame := range frames {
			method, origin := p.methodOf[frame], origins[frame]
			folds := shape.FoldNative && inJava && origin != Java && origin != Marker
			if repeats := shape.Grouping >= ByClass && method == caller; !folds && !repeats {
				c.last++
				p.frames[c.last], caller, inJava = frame, method, inJava || origin == Java
			}
		}
		if moved[old] = c.parent; c.last >= c.first {
			moved[old], underJava[len(kept)] = int32(len(kept)), inJava
			kept = append(kept, c)
		}
	}
	kept[0].end = 1
	for i := len(kept) - 1; i > 0; i-- {
		parent := &kept[kept[i].parent]
		parent.end = max(parent.end, kept[i].end)
	}
	for rank, old := range p.chainAt {
		p.chainAt[rank] = moved[old]
	}
	p.chains = kept
}

// regroup replaces Methods with the groups in use, and returns the origin of each frame.
func (p *Profile) regroup(grouping Grouping) []Origin {
	used, origins := make([]bool, len(p.methodOf)), make([]Origin, len(p.methodOf))
	for _, frame := range p.frames {
		used[frame] = true
	}
	methods, ids := p.Methods, map[Method]MethodID{}
	groupOf := make([]MethodID, len(methods)) // one more than the id, once known
	p.Methods = nil
	for frame, method := range p.methodOf {
		if p.methodOf[frame] = 0; !used[frame] {
			continue
		}
		if groupOf[method] == 0 {
			groupOf[method] = intern(ids, &p.Methods, grouping.group(methods[method])) + 1
		}
		p.methodOf[frame], origins[frame] = groupOf[method]-1, methods[method].Origin
	}
	return origins
}
