package history

import "jtop/internal/profile"

// usage says which entries of the tables are needed, and what the history would take with nothing else in it.
type usage struct {
	of *Recorder

	exact, estimated                []bool // by StackID
	frames, methods, threads, facts []bool
	nodes                           int
	bytes                           int64
}

func (r *Recorder) newUsage() *usage {
	return &usage{
		of: r, exact: make([]bool, len(r.Nodes)), estimated: make([]bool, len(r.Nodes)), frames: make([]bool, len(r.Frames)),
		methods: make([]bool, len(r.Methods)), threads: make([]bool, len(r.Threads)), facts: make([]bool, len(r.ThreadHistory.Facts)),
	}
}

func (r *Recorder) findUsed() *usage {
	used := r.newUsage()
	used.addThreads()
	used.bytes += r.momentsSize()
	for i := range r.moments {
		for _, row := range r.moments[i].Rows {
			used.add(row.Thread, row.Stack)
		}
	}
	return used
}

func (u *usage) addThreads() {
	history := &u.of.ThreadHistory
	u.bytes += listsSize(history)
	for span := range history.AllSpans {
		u.add(span.Thread, span.Stack)
		u.count(&u.facts[span.Facts], factsSize(&history.Facts[span.Facts]))
	}
}

func (u *usage) add(thread profile.ThreadID, stack profile.StackID) {
	r, nodes := u.of, u.exact
	u.count(&u.threads[thread], threadSize(&r.Threads[thread]))
	if stack&estimated != 0 {
		nodes = u.estimated
	}
	for stack &^= estimated; stack != profile.EmptyStack && !nodes[stack]; stack = r.Nodes[stack].Parent {
		u.nodes++
		u.count(&nodes[stack], nodeBytes)
		if frame := r.Nodes[stack].Frame; !u.frames[frame] {
			method := r.Frames[frame].Method
			u.count(&u.frames[frame], frameBytes)
			u.count(&u.methods[method], methodSize(&r.Methods[method]))
		}
	}
}

func (u *usage) count(seen *bool, bytes int64) {
	if !*seen {
		*seen = true
		u.bytes += bytes
	}
}

// compact moves what is used into new tables. The old ones stay as they are for published recordings.
func (r *Recorder) compact(used *usage) {
	next := r.successor()
	next.Nodes = append(make([]profile.Node, 0, used.nodes+2), profile.Node{})
	move := tableMove{
		from: r, to: next, frames: make([]profile.FrameID, len(r.Frames)), threads: make([]profile.ThreadID, len(r.Threads)),
		facts: make([]uint32, len(r.ThreadHistory.Facts)),
	}
	full := next.Child(profile.EmptyStack, next.PlainFrame(profile.HistoryFull.Method()))
	exactIDs, estimatedIDs := move.nodes(used.exact, profile.EmptyStack, full), move.nodes(used.estimated, full, full)

	next.moments = r.moments
	for i := range next.moments {
		rows := make([]profile.Row, len(next.moments[i].Rows))
		for j, row := range next.moments[i].Rows {
			if row.Stack&estimated != 0 {
				row.Stack = estimatedIDs[row.Stack&^estimated]
			} else {
				row.Stack = exactIDs[row.Stack]
			}
			row.Thread = move.thread(row.Thread)
			rows[j] = row
		}
		next.moments[i].Rows = rows
	}
	from, to := &r.ThreadHistory, &next.ThreadHistory
	to.Readings, to.Spans, to.Open = from.Readings, move.spans(from.Spans, exactIDs), move.spans(from.Open, exactIDs)
	*r = *next
}

// tableMove copies entries from one recorder to another. It remembers each new id plus one.
type tableMove struct {
	from, to *Recorder
	frames   []profile.FrameID
	threads  []profile.ThreadID
	facts    []uint32
}

// nodes copies the used nodes below root and returns their new ids. What is below the node full, the
// marker of estimates, stays there.
func (m *tableMove) nodes(used []bool, root, full profile.StackID) []profile.StackID {
	ids := make([]profile.StackID, len(used))
	ids[profile.EmptyStack] = root
	for id, node := range m.from.Nodes {
		if !used[id] {
			continue
		}
		if frame := m.frame(node.Frame); node.Parent == profile.EmptyStack && frame == m.to.Nodes[full].Frame {
			ids[id] = full
		} else {
			ids[id] = m.to.Child(ids[node.Parent], frame)
		}
	}
	return ids
}

func (m *tableMove) spans(spans []profile.ThreadSpan, stackIDs []profile.StackID) []profile.ThreadSpan {
	moved := make([]profile.ThreadSpan, len(spans))
	for i, span := range spans {
		if m.facts[span.Facts] == 0 {
			m.facts[span.Facts] = Intern(m.to.factIDs, &m.to.ThreadHistory.Facts, m.from.ThreadHistory.Facts[span.Facts]) + 1
		}
		span.Thread, span.Stack, span.Facts = m.thread(span.Thread), stackIDs[span.Stack], m.facts[span.Facts]-1
		moved[i] = span
	}
	return moved
}

func (m *tableMove) frame(id profile.FrameID) profile.FrameID {
	if m.frames[id] == 0 {
		frame := m.from.Frames[id]
		frame.Method = m.to.Method(m.from.Methods[frame.Method])
		m.frames[id] = m.to.Frame(frame) + 1
	}
	return m.frames[id] - 1
}

func (m *tableMove) thread(id profile.ThreadID) profile.ThreadID {
	if m.threads[id] == 0 {
		m.threads[id] = m.to.Thread(m.from.Threads[id]) + 1
	}
	return m.threads[id] - 1
}
