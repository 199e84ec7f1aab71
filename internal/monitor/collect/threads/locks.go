package threads

import (
	"cmp"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
)

// waitGraph enters every Java thread.
func (tt *threadTable) waitGraph(walker *stacks.Walker) *waiting.Graph {
	threads := threadsByID{tt, make(map[int64]*thread, len(tt.threads))}
	graph := waiting.NewGraph(tt.java, tt.locations(), threads)
	for _, t := range tt.threads {
		if t.java != nil {
			threads.byID[t.currentID()] = t
			graph.AddPlatform(t.task.TID, t.java)
			graph.Frames[t.task.TID] = func() ([]hotspot.Pointer, bool) { return walker.PointersOfBlocked(t.location.Address) }
		}
	}
	return graph
}

// currentID is the Java id of the mounted virtual thread, or else of the thread itself.
func (t *thread) currentID() int64 {
	if t.java == nil {
		return 0
	}
	return cmp.Or(t.java.Mounted.ID, t.java.ID)
}

type threadsByID struct {
	table *threadTable
	byID  map[int64]*thread
}

func (b threadsByID) LookAgain(ids []int64) map[int64]waiting.Look {
	looks := map[int64]waiting.Look{}
	for _, id := range ids {
		t := b.byID[id]
		if t == nil {
			continue
		}
		task, lives := t.task, true
		if b.table.files != nil { // a core file has none, and stands still
			task, lives = b.table.files.Task(t.task.TID)
		}
		if !lives || task.State == 'R' {
			continue
		}
		now, err := b.table.java.Read(t.location.Address, *t.java)
		if err == nil && cmp.Or(now.Mounted.ID, now.ID) == id {
			looks[id] = waiting.Look{Wait: now.Wait, Progress: uint64(task.Runtime)}
		}
	}
	return looks
}
