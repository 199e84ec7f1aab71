// Package owncode finds the application's code among a JVM's classes and in a recording's stacks.
package owncode

import (
	"slices"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// The markers that take the weight of stacks without an application frame.
var (
	OnlyLibraries = profile.Method{Name: "[libraries and JDK alone]", Origin: profile.Marker}
	OnlyJVM       = profile.Method{Name: "[JVM and native code alone]", Origin: profile.Marker}
)

// longestCycle is the most methods in a recursion that is folded.
const longestCycle = 8

// Only returns the query's moments with only the application's frames in their stacks, so that a library's time
// counts for the line that called it. A recursion appears once. The copy has no history of threads.
func Only(r *profile.Recording, query profile.Query) *profile.Recording {
	return NewCutter(r).Of(r, query)
}

// Cutter rewrites the stacks of one set of tables, each when it is first needed.
type Cutter struct {
	sites *Sites
	to    *history.Recorder

	stacks  []profile.StackID // by old id; EmptyStack until known
	frames  []profile.FrameID // by old id, plus one
	pending []profile.StackID

	onlyJVM, onlyLibraries profile.StackID
}

// NewCutter has cut no stack yet.
func NewCutter(r *profile.Recording) *Cutter {
	o := &Cutter{sites: NewSites(r), to: history.NewRecorder(r.Start), stacks: make([]profile.StackID, len(r.Nodes)), frames: make([]profile.FrameID, len(r.Frames))}
	root := func(method profile.Method) profile.StackID {
		return o.to.Child(profile.EmptyStack, o.to.PlainFrame(method))
	}
	o.onlyJVM, o.onlyLibraries = root(OnlyJVM), root(OnlyLibraries)
	o.stacks[profile.EmptyStack] = o.onlyJVM
	return o
}

// Serves reports whether a recording has the very tables and application that this is for.
func (o *Cutter) Serves(r *profile.Recording) bool {
	from := o.sites.recording
	return from.Application == r.Application && len(from.Nodes) == len(r.Nodes) && &from.Nodes[0] == &r.Nodes[0]
}

// Of is Only, for a recording that the cutter serves.
func (o *Cutter) Of(r *profile.Recording, query profile.Query) *profile.Recording {
	own := &profile.Recording{Reports: r.Reports, Start: r.Start, Sampled: r.Sampled, Moments: slices.Clone(r.Between(query.From, query.To))}
	for i := range own.Moments {
		rows := make([]profile.Row, 0, len(own.Moments[i].Rows))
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

func (o *Cutter) stack(old profile.StackID) profile.StackID {
	nodes, known := o.sites.recording.Nodes, old
	for o.pending = o.pending[:0]; o.stacks[known] == profile.EmptyStack; known = nodes[known].Parent {
		o.pending = append(o.pending, known)
	}
	stack := o.stacks[known]
	for _, id := range slices.Backward(o.pending) {
		stack = o.extend(stack, nodes[id].Frame)
		o.stacks[id] = stack
	}
	return stack
}

func (o *Cutter) extend(stack profile.StackID, old profile.FrameID) profile.StackID {
	if next := o.frames[old]; next != 0 && stack > o.onlyLibraries { // the usual case, which reads no method
		return o.call(stack, next-1)
	}
	from := o.sites.recording
	frame := from.Frames[old]
	switch rank := o.sites.Rank(frame.Method); {
	case stack == o.onlyJVM && rank == foreignSite:
		return o.onlyLibraries
	case stack == o.onlyJVM && from.Methods[frame.Method].Origin == profile.Marker: // the missing frames may be the application's
		return o.to.Child(profile.EmptyStack, o.to.PlainFrame(from.Methods[frame.Method]))
	case rank != OwnSite:
		return stack
	case stack == o.onlyJVM || stack == o.onlyLibraries:
		stack = profile.EmptyStack
	}
	if o.frames[old] == 0 {
		frame.Method = o.to.Method(from.Methods[frame.Method])
		o.frames[old] = o.to.Frame(frame) + 1
	}
	return o.call(stack, o.frames[old]-1)
}

func (o *Cutter) call(stack profile.StackID, frame profile.FrameID) profile.StackID {
	if len(o.to.Nodes) == cap(o.to.Nodes) { // append grows by a quarter, and would copy five times as much
		o.to.Nodes = slices.Grow(o.to.Nodes, max(min(len(o.to.Nodes), len(o.stacks)-len(o.to.Nodes)), 0))
	}
	return o.to.Child(o.outsideCycle(stack, o.to.Frames[frame].Method), frame)
}

// outsideCycle returns the stack to which a call of the method is added. If the call would repeat a whole run of
// methods, as in a b a + b, that is the stack one run shorter. No method leaves the stack, so every total stays exact.
func (o *Cutter) outsideCycle(stack profile.StackID, method profile.MethodID) profile.StackID {
	nodes, frames := o.to.Nodes, o.to.Frames
	methodOf := func(id profile.StackID) profile.MethodID { return frames[nodes[id].Frame].Method }
	for length, earlier := 1, stack; length <= longestCycle && earlier != profile.EmptyStack; length, earlier = length+1, nodes[earlier].Parent {
		if methodOf(earlier) != method {
			continue
		}
		same, inner, outer := 1, stack, nodes[earlier].Parent
		for ; same < length && outer != profile.EmptyStack && methodOf(inner) == methodOf(outer); same++ {
			inner, outer = nodes[inner].Parent, nodes[outer].Parent
		}
		if same == length {
			return nodes[earlier].Parent
		}
	}
	return stack
}
