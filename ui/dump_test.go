package ui

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"jtop/internal/analysis/inspect"
	"jtop/internal/format/hprof"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestHeapDumps(t *testing.T) {
	jdk, path := testjvm.Newest(t), filepath.Join(t.TempDir(), "heap.hprof")
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Hoarder", Flags: []string{"-Xmx64m"}})
	jvm.Ask("cache 5000")
	testjvm.Jcmd(t, jdk, jvm, "GC.heap_dump", strconv.Quote(path))
	jvm.Kill()

	t.Run("file", func(t *testing.T) {
		dump, err := hprof.Open(t.Context(), path, func(string) {})
		if err != nil {
			t.Fatal(err)
		}
		s := newSessionWith(t, Options{Dump: dump}, &profile.Recording{}).settle()
		s.wantSelected("Hoarder$Cache.entries holds").want("alive in", "→ static Hoarder$Cache.INSTANCE").wantNo("event", "cpu")
		s.keys("Enter").settle().want("▾ table java.util.HashMap$Node[8192]", "more, with")
		s.keys("End Enter").settle().wantNo("more, with").keys("Home Down Left").wantNo("▸ [")
		s.keys("Home f").settle().want("java.util.HashMap, size 5,000", `["order-`, "… 4,988 more")
		s.keys("Down Enter").settle().want("id = ", "payload = byte[1000]")
		s.keys("Esc Esc Tab").settle().want("▾ all that is alive", "▾ entries java.util.HashMap")
		s.keys("Tab /").typeText("byte[]").keys("Enter Enter").settle().wantSelected("Hoarder$Order.payload")
		s.keys("Enter").settle().want("Holders of Hoarder$Order").wantSelected("Hoarder$Cache.entries")
		s.keys("G").want("Path from a GC root", "= Hoarder$Order").keys("Esc 3 o").settle().want("all byte[]", "byte[")
		s.keys("s e ?").want("Everywhere").wantNo("snapshot")
		for size := range 12 {
			s.keys("Esc 1").resize(7*size, size).keys("2").keys("3")
		}
	})

	t.Run("live", func(t *testing.T) {
		t.Setenv("TMPDIR", t.TempDir())
		dumps, rec := 0, shop(3)
		rec.HeapReport = &profile.HeapReport{Histogram: &profile.Histogram{
			Time: time.Unix(0, 0), Classes: []profile.ClassCount{{Name: "Hoarder$Order", Objects: 5000, Bytes: 120_000}},
		}}
		s := newSession(t, rec, command.Command{
			Name: "heapdump", Cost: func([]string) string { return "The JVM pauses." },
			Run: func(_ context.Context, call *command.Call) error {
				dumps++
				return call.Files.Save(call.Args[0], false, func(to io.Writer) error {
					data, _ := os.ReadFile(path)
					_, err := to.Write(data)
					return err
				})
			},
		})
		s.keys("5 v Enter").settle().want("The JVM pauses.").keys("n").settle().want("Histogram")
		s.keys("Enter").settle().keys("y").settle().want("Histogram › Holders of Hoarder$Order").wantSelected("Hoarder$Cache.entries")
		s.keys("Esc Enter").settle().wantSelected("Hoarder$Cache.entries")
		s.keys("5 W").settle().keys("y").settle().wantSelected("Hoarder$Cache.entries holds")
		s.keys("Tab").settle().want("Heap › Tree").keys("Esc V").want("Heap › Suspects")
		if left, _ := os.ReadDir(os.Getenv("TMPDIR")); dumps != 2 || len(left) > 0 {
			t.Errorf("took %d dumps, want 2; left behind: %v", dumps, left)
		}
	})
}

// inventedMemory has objects that say how they were asked for.
type inventedMemory struct{ branches []profile.Branch }

func (inventedMemory) source(class string) inspect.Source {
	return func([]string, inspect.Limits) (*inspect.Node, error) {
		field := &inspect.Node{Step: "name", Value: "\x1b[2Jheld", IsText: true}
		return &inspect.Node{Kind: inspect.Instance, Class: class, Children: []*inspect.Node{field}}, nil
	}
}

func (m inventedMemory) ThreadSource(id int64) inspect.Source {
	return m.source(fmt.Sprint("thread ", id))
}

func (m inventedMemory) LockSource(class string, waiters []int64) inspect.Source {
	return m.source(fmt.Sprint(class, " by way of ", waiters))
}

func (m inventedMemory) BranchSource(profile.Method) func() ([]profile.Branch, error) {
	return func() ([]profile.Branch, error) { return m.branches, nil }
}

func TestFieldsOfALockAndAThread(t *testing.T) {
	rec := shop(3)
	rec.ThreadReport = &profile.ThreadReport{
		Threads: []profile.ThreadInfo{
			{Thread: profile.Thread{Name: "owner", TID: 1}, Role: profile.AppThread, Java: &profile.JavaThread{ID: 11}},
			{Thread: profile.Thread{Name: "waiter", TID: 2}, Role: profile.AppThread, Java: &profile.JavaThread{ID: 12}, State: profile.Blocked, Lock: 1},
		},
		Locks: []profile.LockInfo{{Kind: profile.MonitorEnter, Class: "com.acme.Gate", Owner: 1, Waiters: []int{2}}},
	}
	s := newSessionWith(t, Options{Memory: inventedMemory{}}, rec, command.Command{Name: "start"})
	s.keys("6 Enter f").settle().want("com.acme.Gate by way of [12]", `name = "\x1b[2Jheld"`)
	s.keys("Esc o f").settle().want("▾ thread 11")
	newSession(t, rec).keys("6 Enter").wantNo("fields").keys("f").wantNo("Object")
}

func TestBranchCounts(t *testing.T) {
	at := func(line, bci int32) profile.Line { return profile.Line{Number: line, BCI: bci} }
	s := newSessionWith(t, Options{Memory: inventedMemory{[]profile.Branch{
		{At: at(7, 20), Ways: []profile.Way{{To: at(8, 23), Count: 3000}, {To: at(7, 30), Count: 1000}}},
		{At: at(12, 40), IsSwitch: true, Ways: []profile.Way{{Case: "default", To: at(15, 70), Count: 1}, {Case: "case 4", To: at(13, 60), Count: 9}}},
	}}}, shop(3), command.Command{Name: "start"})
	s.resize(160, 50).keys("Enter")
	for !s.view().(*methodView).lines.branches.asked.After(time.Time{}) {
		(<-s.posted)()
	}
	s.redraw().want("↳ if ×4.00k: 75.0% line 8, 25.0% bci 30", "↳ switch ×10: 90.0% line 13, case 4", "10.0% line 15, default",
		"Branch counts end when C2 compiles the method.")
}
