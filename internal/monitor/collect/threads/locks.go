package threads

import (
	"cmp"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/monitor/work"
)

// waitGraph enters every Java thread that waits for something.
func (tt *threadTable) waitGraph(walker *stacks.Walker) *waiting.Graph {
	graph := waiting.NewGraph(tt.java, &platformThreads{table: tt, walker: walker})
	for _, t := range tt.threads {
		if t.java != nil && t.java.Wait.Kind != "" {
			graph.AddPlatform(t.task.TID, t.java)
		}
	}
	return graph
}

// platformThreads answers the questions of one graph, which are about few of the threads.
type platformThreads struct {
	table            *threadTable
	walker           *stacks.Walker
	indexed, located bool
}

// find takes the Java id of a thread, or of the virtual thread that it carries.
func (p *platformThreads) find(id int64) *thread {
	tt := p.table
	if t := tt.byJavaID[id]; t != nil && t.swept == tt.sweeps && t.java != nil && (t.java.ID == id || t.java.Mounted.ID == id) {
		return t
	}
	if p.indexed || id == 0 {
		return nil
	}
	p.indexed, tt.byJavaID = true, make(map[int64]*thread, len(tt.threads))
	for _, t := range tt.threads {
		if t.java != nil {
			tt.byJavaID[t.java.ID], tt.byJavaID[cmp.Or(t.java.Mounted.ID, t.java.ID)] = t, t
		}
	}
	return tt.byJavaID[id]
}

func (p *platformThreads) RowOf(id int64) int {
	if t := p.find(id); t != nil {
		return t.task.TID
	}
	return 0
}

func (p *platformThreads) FramesOf(row int) work.Frames {
	i, found := slices.BinarySearchFunc(p.table.threads, row, byTID)
	if !found || p.table.threads[i].java == nil {
		return nil
	}
	address := p.table.threads[i].location.Address
	return func() ([]hotspot.Pointer, bool) { return p.walker.PointersOfBlocked(address) }
}

func (p *platformThreads) Locations() []hotspot.JavaThread {
	tt := p.table
	if !p.located {
		p.located, tt.locations = true, tt.locations[:0]
		for _, t := range tt.threads {
			if t.location.Address != 0 {
				tt.locations = append(tt.locations, t.location)
			}
		}
	}
	return tt.locations
}

func (p *platformThreads) LookAgain(ids []int64) map[int64]waiting.Look {
	looks := map[int64]waiting.Look{}
	for _, id := range ids {
		t := p.find(id)
		if t == nil {
			continue
		}
		task, lives := t.task, true
		if p.table.files != nil { // a core file has none, and stands still
			task, lives = p.table.files.Task(t.task.TID)
		}
		if !lives || task.State == 'R' {
			continue
		}
		now, err := p.table.java.Read(t.location.Address, *t.java)
		if err == nil && cmp.Or(now.Mounted.ID, now.ID) == id {
			looks[id] = waiting.Look{Wait: now.Wait, Progress: uint64(task.Runtime)}
		}
	}
	return looks
}
