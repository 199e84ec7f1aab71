package query

import (
	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// Shape says how a profile simplifies its stacks. Its zero value keeps them as they are.
type Shape struct {
	Grouping Grouping
	// FoldNative counts stub, native and kernel frames, and allocated or locked classes, as part of the
	// Java method above them.
	FoldNative bool
	// Counted weighs a row by its samples or objects, and not by its time or bytes.
	Counted bool
	// OwnCode keeps only the application's frames, as the function OwnCode does.
	OwnCode bool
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
func (g Grouping) group(method profile.Method) profile.Method {
	name := method.Name
	switch {
	case g == ByMethod:
		return method
	case g == ByName || method.Origin == profile.Marker || method.Origin == profile.Class:
	case method.Origin == profile.Stub:
		name = "[JVM stubs]"
	case method.Origin == profile.Kernel:
		name = "[kernel]"
	case method.Origin == profile.Native && method.File == "":
		name = "[native]"
	case method.Origin == profile.Native:
		name = method.File
	case g == ByClass:
		name = known.Qualifier(name, name)
	default:
		name = known.Qualifier(known.Qualifier(name, ""), "[default package]")
	}
	return profile.Method{Name: name, Origin: method.Origin}
}

// shaped returns the tree of the same stacks in another shape.
func (t *tree) shaped(shape Shape, r *profile.Recording) *tree {
	base := t.plain
	if shape.OwnCode {
		if t.own == nil || t.own.application != r.Application {
			t = ownOf(t.plain, r).tree
		}
		base = t.own.tree
	}
	switch shape {
	case t.shape:
		return t
	case base.shape:
		return base
	}
	shaped := *base
	shaped.shape = shape
	shaped.regroup(base)
	if shape.FoldNative || shape.Grouping >= ByClass {
		shaped.merge(base)
	}
	return &shaped
}

// regroup replaces the methods with their groups.
func (t *tree) regroup(base *tree) {
	if t.shape.Grouping == ByMethod {
		return
	}
	groupOf, ids := make([]profile.MethodID, len(t.Methods)), map[profile.Method]profile.MethodID{}
	t.Methods, t.methodOf = nil, make([]profile.MethodID, len(t.methodOf))
	for id, method := range base.Methods {
		groupOf[id] = history.Intern(ids, &t.Methods, t.shape.Grouping.group(method))
	}
	for frame, method := range base.methodOf {
		t.methodOf[frame] = groupOf[method]
	}
}

// merge removes the frames that the shape makes a part of their caller, and the chains left without any.
func (t *tree) merge(base *tree) {
	origins := make([]profile.Origin, len(t.Methods))
	for id := range origins {
		origins[id] = t.Methods[id].Origin
	}
	t.frames, t.chains = make([]profile.FrameID, 0, len(base.frames)), append(make([]chain, 0, len(base.chains)), chain{end: 1, last: -1})
	moved, underJava := make([]int32, len(base.chains)), make([]bool, 1, len(base.chains))
	for old := int32(1); int(old) < len(base.chains); old++ {
		parent, first := moved[base.chains[old].parent], len(t.frames)
		inJava := t.appendUnmerged(base.framesOf(old), parent, underJava[parent], origins)
		moved[old] = parent
		if len(t.frames) > first {
			moved[old], underJava = int32(len(t.chains)), append(underJava, inJava)
			t.chains = append(t.chains, chain{parent: parent, end: moved[old] + 1, first: int32(first), last: int32(len(t.frames) - 1)})
		}
	}
	for i := len(t.chains) - 1; i > 0; i-- {
		parent := &t.chains[t.chains[i].parent]
		parent.end = max(parent.end, t.chains[i].end)
	}
	t.chainAt = make([]int32, len(base.chainAt))
	for rank, old := range base.chainAt {
		t.chainAt[rank] = moved[old]
	}
}

// appendUnmerged appends the frames that stay of a chain below parent. It returns whether, if folding,
// their stack has a Java frame.
func (t *tree) appendUnmerged(frames []profile.FrameID, parent int32, inJava bool, origins []profile.Origin) bool {
	kept, methodOf, fold, collapse := t.frames, t.methodOf, t.shape.FoldNative, t.shape.Grouping >= ByClass
	caller := profile.MethodID(len(origins))
	if parent != 0 {
		caller = t.method(t.lastOf(parent))
	}
	for _, frame := range frames {
		method := methodOf[frame]
		if fold {
			if origin := origins[method]; origin == profile.Java {
				inJava = true
			} else if inJava && origin != profile.Marker {
				continue
			}
		}
		if !collapse || method != caller {
			kept, caller = append(kept, frame), method
		}
	}
	t.frames = kept
	return inJava
}
