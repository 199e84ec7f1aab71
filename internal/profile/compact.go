package profile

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
	u.bytes += history.listsSize()
	for stay := range history.AllStays {
		u.add(stay.Thread, stay.Stack)
		u.count(&u.facts[stay.Facts], history.Facts[stay.Facts].size())
	}
}

func (u *usage) add(thread ThreadID, stack StackID) {
	r, nodes := u.of, u.exact
	u.count(&u.threads[thread], r.Threads[thread].size())
	if stack&estimated != 0 {
		nodes = u.estimated
	}
	for stack &^= estimated; stack != EmptyStack && !nodes[stack]; stack = r.Nodes[stack].Parent {
		u.nodes++
		u.count(&nodes[stack], nodeBytes)
		if frame := r.Nodes[stack].Frame; !u.frames[frame] {
			method := r.Frames[frame].Method
			u.count(&u.frames[frame], frameBytes)
			u.count(&u.methods[method], r.Methods[method].size())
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
	next.Nodes = append(make([]Node, 0, used.nodes+2), Node{})
	move := tableMove{
		from: r, to: next, frames: make([]FrameID, len(r.Frames)), threads: make([]ThreadID, len(r.Threads)),
		facts: make([]uint32, len(r.ThreadHistory.Facts)),
	}
	full := next.Child(EmptyStack, next.PlainFrame(HistoryFull.Method()))
	exactIDs, estimatedIDs := move.nodes(used.exact, EmptyStack, full), move.nodes(used.estimated, full, full)

	next.moments = r.moments
	for i := range next.moments {
		rows := make([]Row, len(next.moments[i].Rows))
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
	to.Readings, to.Stays, to.Open = from.Readings, move.stays(from.Stays, exactIDs), move.stays(from.Open, exactIDs)
	*r = *next
}

// tableMove copies entries from one recorder to another. It remembers each new id plus one.
type tableMove struct {
	from, to *Recorder
	frames   []FrameID
	threads  []ThreadID
	facts    []uint32
}

// nodes copies the used nodes below root and returns their new ids. What is below the node full, the
// marker of estimates, stays there.
func (m *tableMove) nodes(used []bool, root, full StackID) []StackID {
	ids := make([]StackID, len(used))
	ids[EmptyStack] = root
	for id, node := range m.from.Nodes {
		if !used[id] {
			continue
		}
		if frame := m.frame(node.Frame); node.Parent == EmptyStack && frame == m.to.Nodes[full].Frame {
			ids[id] = full
		} else {
			ids[id] = m.to.Child(ids[node.Parent], frame)
		}
	}
	return ids
}

func (m *tableMove) stays(stays []Stay, stackIDs []StackID) []Stay {
	moved := make([]Stay, len(stays))
	for i, stay := range stays {
		if m.facts[stay.Facts] == 0 {
			m.facts[stay.Facts] = intern(m.to.factIDs, &m.to.ThreadHistory.Facts, m.from.ThreadHistory.Facts[stay.Facts]) + 1
		}
		stay.Thread, stay.Stack, stay.Facts = m.thread(stay.Thread), stackIDs[stay.Stack], m.facts[stay.Facts]-1
		moved[i] = stay
	}
	return moved
}

func (m *tableMove) frame(id FrameID) FrameID {
	if m.frames[id] == 0 {
		frame := m.from.Frames[id]
		frame.Method = m.to.Method(m.from.Methods[frame.Method])
		m.frames[id] = m.to.Frame(frame) + 1
	}
	return m.frames[id] - 1
}

func (m *tableMove) thread(id ThreadID) ThreadID {
	if m.threads[id] == 0 {
		m.threads[id] = m.to.Thread(m.from.Threads[id]) + 1
	}
	return m.threads[id] - 1
}
