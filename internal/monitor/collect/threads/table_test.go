package threads

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/jvm/proc"
)

func TestTheTableKeepsEachThreadInAnyOrderOfIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, before := &threadTable{}, map[int]*thread{}
		for range 6 {
			var listed []proc.Task
			kept := map[int]*thread{}
			for _, tid := range rapid.SliceOfDistinct(rapid.IntRange(1, 12), rapid.ID).Draw(t, "ids") {
				task := proc.Task{TID: tid, Runtime: time.Duration(rapid.IntRange(0, 3).Draw(t, "runtime"))}
				if old := before[tid]; old != nil && old.task.Runtime <= task.Runtime {
					kept[tid] = old
				}
				listed = append(listed, task)
			}
			ended := table.merge(listed)
			slices.SortFunc(listed, func(a, b proc.Task) int { return a.TID - b.TID })
			same := func(t *thread, task proc.Task) bool {
				return t.task == task && (t == before[task.TID]) == (kept[task.TID] != nil)
			}
			if !slices.EqualFunc(table.threads, listed, same) || len(ended) != len(before)-len(kept) {
				t.Fatalf("the table has %d threads for %v, and %d have ended", len(table.threads), listed, len(ended))
			}
			clear(before)
			for _, t := range table.threads {
				before[t.task.TID] = t
			}
		}
	})
}
