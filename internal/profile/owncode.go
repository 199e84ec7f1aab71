package profile

import "slices"

// The markers that take the weight of stacks without an application frame.
var (
	OnlyLibraries = Method{Name: "[libraries and JDK alone]", Origin: Marker}
	OnlyJVM       = Method{Name: "[JVM and native code alone]", Origin: Marker}
)

// longestCycle is the most methods in a recursion that is folded.
const longestCycle = 8

// OwnCode returns the query's moments with only the application's frames in their stacks, so that a library's time
// counts for the line that called it. A recursion appears once. The copy has no history of threads.
func (r *Recording) OwnCode(query Query) *Recording { return newOwnCode(r).of(r, query) }

// ownCode rewrites the stacks of one set of tables, each when it is first needed.
type ownCode struct {
	sites *Sites
	to    *Recorder

	stacks  []StackID // by old id; EmptyStack until known
	frames  []FrameID // by old id, plus one
	pending []StackID

	onlyJVM, onlyLibraries StackID
}

func newOwnCode(r *Recording) *ownCode {
	o := &ownCode{sites: r.Sites(), to: NewRecorder(r.Start), stacks: make([]StackID, len(r.Nodes)), frames: make([]FrameID, len(r.Frames))}
	root := func(method Method) StackID { return o.to.Child(EmptyStack, o.to.PlainFrame(method)) }
	o.onlyJVM, o.onlyLibraries = root(OnlyJVM), root(OnlyLibraries)
	o.stacks[EmptyStack] = o.onlyJVM
	return o
}

// serves reports whether a recording has the very tables and application that this is for.
func (o *ownCode) serves(r *Recording) bool {
	from := o.sites.recording
	return from.Application == r.Application && len(from.Nodes) == len(r.Nodes) && &from.Nodes[0] == &r.Nodes[0]
}

func (o *ownCode) of(r *Recording, query Query) *Recording {
	own := &Recording{Reports: r.Reports, Start: r.Start, Sampled: r.Sampled, Moments: slices.Clone(r.Between(query.From, query.To))}
	for i := range own.Moments {
		rows := make([]Row, 0, len(own.Moments[i].Rows))
		for _, row := range own.Moments[i].Rows {
			if row.Event == query.Event {
				row.Stack = o.stack(row.Stack)
				rows = append(rows, row)
			}
		}
		own.Moments[i].Rows = rows
	}
	own.Tables, own.Threads = o.to.Tables, r.Threads
	return own
}

func (o *ownCode) stack(old StackID) StackID {
	nodes, known := o.sites.recording.Nodes, old
	for o.pending = o.pending[:0]; o.stacks[known] == EmptyStack; known = nodes[known].Parent {
		o.pending = append(o.pending, known)
	}
	stack := o.stacks[known]
	for _, id := range slices.Backward(o.pending) {
		stack = o.extend(stack, nodes[id].Frame)
		o.stacks[id] = stack
	}
	return stack
}

func (o *ownCode) extend(stack StackID, old FrameID) StackID {
	if next := o.frames[old]; next != 0 && stack > o.onlyLibraries { // the usual case, which reads no method
		return o.call(stack, next-1)
	}
	from := o.sites.recording
	frame := from.Frames[old]
	switch rank := o.sites.rank(frame.Method); {
	case stack == o.onlyJVM && rank == foreignSite:
		return o.onlyLibraries
	case stack == o.onlyJVM && from.Methods[frame.Method].Origin == Marker: // the missing frames may be the application's
		return o.to.Child(EmptyStack, o.to.PlainFrame(from.Methods[frame.Method]))
	case rank != ownSite:
		return stack
	case stack == o.onlyJVM || stack == o.onlyLibraries:
		stack = EmptyStack
	}
	if o.frames[old] == 0 {
		frame.Method = o.to.Method(from.Methods[frame.Method])
		o.frames[old] = o.to.Frame(frame) + 1
	}
	return o.call(stack, o.frames[old]-1)
}

func (o *ownCode) call(stack StackID, frame FrameID) StackID {
	if len(o.to.Nodes) == cap(o.to.Nodes) { // append grows by a quarter, and would copy five times as much
		o.to.Nodes = slices.Grow(o.to.Nodes, max(min(len(o.to.Nodes), len(o.stacks)-len(o.to.Nodes)), 0))
	}
	return o.to.Child(o.outsideCycle(stack, o.to.Frames[frame].Method), frame)
}

// outsideCycle returns the stack to which a call of the method is added. If the call would repeat a whole run of
// methods, as in a b a + b, that is the stack one run shorter. No method leaves the stack, so every total stays exact.
func (o *ownCode) outsideCycle(stack StackID, method MethodID) StackID {
	nodes, frames := o.to.Nodes, o.to.Frames
	methodOf := func(id StackID) MethodID { return frames[nodes[id].Frame].Method }
	for length, earlier := 1, stack; length <= longestCycle && earlier != EmptyStack; length, earlier = length+1, nodes[earlier].Parent {
		if methodOf(earlier) != method {
			continue
		}
		same, inner, outer := 1, stack, nodes[earlier].Parent
		for ; same < length && outer != EmptyStack && methodOf(inner) == methodOf(outer); same++ {
			inner, outer = nodes[inner].Parent, nodes[outer].Parent
		}
		if same == length {
			return nodes[earlier].Parent
		}
	}
	return stack
}
