package profile

// usage says which nodes the rows need, and what the history would take with nothing else in it.
type usage struct {
	exact, estimated []bool // by StackID
	nodes            int
	bytes            int64
}

func (r *Recorder) findUsed() usage {
	used := usage{exact: make([]bool, len(r.Nodes)), estimated: make([]bool, len(r.Nodes)), bytes: r.momentsSize()}
	frames, methods, threads := make([]bool, len(r.Frames)), make([]bool, len(r.Methods)), make([]bool, len(r.Threads))
	count := func(seen *bool, bytes int64) {
		if !*seen {
			*seen = true
			used.bytes += bytes
		}
	}
	for i := range r.moments {
		for _, row := range r.moments[i].Rows {
			count(&threads[row.Thread], r.Threads[row.Thread].size())
			nodes := used.exact
			if row.Stack&estimated != 0 {
				nodes = used.estimated
			}
			for stack := row.Stack &^ estimated; stack != EmptyStack && !nodes[stack]; stack = r.Nodes[stack].Parent {
				used.nodes++
				count(&nodes[stack], nodeBytes)
				count(&frames[r.Nodes[stack].Frame], frameBytes)
			}
		}
	}
	for id, frame := range r.Frames {
		if frames[id] {
			count(&methods[frame.Method], r.Methods[frame.Method].size())
		}
	}
	return used
}

// compact moves what is used into new tables. The old ones stay as they are for published recordings.
func (r *Recorder) compact(used usage) {
	next := r.successor()
	next.Nodes = append(make([]Node, 0, used.nodes+2), Node{})
	move := tableMove{from: r, to: next, frames: make([]FrameID, len(r.Frames)), threads: make([]ThreadID, len(r.Threads))}
	full := next.child(EmptyStack, next.PlainFrame(HistoryFull.Method()))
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
	*r = *next
}

// tableMove copies entries from one recorder to another. It remembers each new id plus one.
type tableMove struct {
	from, to *Recorder
	frames   []FrameID
	threads  []ThreadID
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
			ids[id] = m.to.child(ids[node.Parent], frame)
		}
	}
	return ids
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
