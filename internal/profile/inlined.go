package profile

import (
	"slices"
	"strings"
)

// OrInlined follows the name of a method whose time may be that of another, which is inlined in it.
const OrInlined = " or inlined"

// WithInlinedMarkers returns the recording for a format that has nothing but names. There, a stack that ends in an
// approximate frame gets a marker such as [com.acme.Cart.total or inlined] as its leaf. So the method keeps its name and
// its total, and claims no self time that may be another's.
func (r *Recording) WithInlinedMarkers() *Recording {
	marked := *r
	marked.Methods, marked.Frames, marked.Nodes = slices.Clip(r.Methods), slices.Clip(r.Frames), slices.Clip(r.Nodes)
	markers, stacks := map[string]FrameID{}, map[StackID]StackID{}
	withMarker := func(stack StackID) StackID {
		if known, found := stacks[stack]; found {
			return known
		}
		name := r.Methods[r.Leaf(stack).Method].Name
		if _, found := markers[name]; !found {
			markers[name] = FrameID(len(marked.Frames))
			marked.Frames = append(marked.Frames, Frame{Method: MethodID(len(marked.Methods)), BCI: NoBCI})
			marked.Methods = append(marked.Methods, Method{Name: "[" + name + OrInlined + "]", Origin: Marker})
		}
		stacks[stack] = StackID(len(marked.Nodes))
		marked.Nodes = append(marked.Nodes, Node{Parent: stack, Frame: markers[name]})
		return stacks[stack]
	}
	isApproximate := func(row Row) bool { return row.Stack != EmptyStack && r.Leaf(row.Stack).Approximate }

	marked.Moments = slices.Clone(r.Moments)
	for i := range marked.Moments {
		if !slices.ContainsFunc(marked.Moments[i].Rows, isApproximate) {
			continue
		}
		rows := slices.Clone(marked.Moments[i].Rows)
		for j := range rows {
			if isApproximate(rows[j]) {
				rows[j].Stack = withMarker(rows[j].Stack)
			}
		}
		marked.Moments[i].Rows = rows
	}
	return &marked
}

// FoldInlinedMarkers undoes WithInlinedMarkers in tables that were just read from a file.
func (t *Tables) FoldInlinedMarkers() {
	approximate := map[FrameID]FrameID{}
	for id := StackID(1); int(id) < len(t.Nodes); id++ {
		caller := t.Nodes[id].Parent
		if caller == EmptyStack || !strings.HasSuffix(t.Methods[t.Leaf(id).Method].Name, OrInlined+"]") {
			continue
		}
		node := t.Nodes[caller]
		if _, found := approximate[node.Frame]; !found {
			frame := t.Frames[node.Frame]
			frame.Approximate = true
			approximate[node.Frame], t.Frames = FrameID(len(t.Frames)), append(t.Frames, frame)
		}
		t.Nodes[id] = Node{Parent: node.Parent, Frame: approximate[node.Frame]}
	}
}
