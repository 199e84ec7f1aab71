package holders

import (
	"errors"
	"testing"

	"pgregory.net/rapid"
)

// graph is a heap in which object n lies at 16n, and has a field for each of its references.
type graph struct {
	references [][]int
	class      Type
	fields     [3]Field
	root       Field
	paused     bool
}

func (g *graph) Roots(RootKind) []Edge { return []Edge{{Target: 16, Field: &g.root}} }
func (g *graph) Prefetch([]uint64)     {}
func (g *graph) Reread(uint64) uint64  { return 0 }
func (g *graph) Epoch() uint32         { return 0 }
func (g *graph) InPause() bool         { return g.paused }

func (g *graph) Read(address uint64) Object {
	if int(address/16) >= len(g.references) {
		return Object{}
	}
	return Object{Address: address, Type: &g.class, Bytes: 16}
}

func (g *graph) Edges(edges []Edge, o *Object, _, _ int) []Edge {
	for i, target := range g.references[o.Address/16] {
		edges = append(edges, Edge{Target: 16 * uint64(target), Field: &g.fields[i]})
	}
	return edges
}

func (g *graph) reachable(from int, met map[int]bool) map[int]bool {
	if from < len(g.references) && !met[from] {
		met[from] = true
		for _, target := range g.references[from] {
			g.reachable(target, met)
		}
	}
	return met
}

func TestEachReachableObjectCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(2, 36).Draw(t, "size")
		g := &graph{references: rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(1, size-1), 0, 3), size, size).Draw(t, "references")}
		g.class.Own, g.root.Name, g.fields = rapid.Bool().Draw(t, "own"), "root", [3]Field{{Name: "a"}, {Name: "b"}, {Name: "c"}}
		tree, err := Walk(t.Context(), g, Options{Capacity: 1 << 20, Room: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		want := int64(len(g.reachable(1, map[int]bool{})))
		var blamed int64
		for _, holder := range tree.Holders([]Sizes{tree.Sizes()}) {
			blamed += holder.Objects
		}
		if tree.Objects != want || blamed > want || blamed == 0 {
			t.Fatalf("%d objects, %d of them with a holder; want %d", tree.Objects, blamed, want)
		}
	})
}

func TestAHalfMovedHeapIsRefused(t *testing.T) {
	for _, c := range []struct {
		objects, invalid int
		paused           bool
		want             error
	}{
		{5000, 2, true, nil}, {5000, 20, true, ErrMoved}, {5000, 20, false, nil}, {5000, 200, false, ErrMoved},
		{200_000, 200, false, nil}, {200_000, 1000, false, ErrMoved},
	} {
		g := &graph{references: make([][]int, c.objects), paused: c.paused}
		for n := 1; n < c.objects-1; n++ {
			g.references[n] = []int{n + 1}
			if n <= c.invalid {
				g.references[n] = append(g.references[n], c.objects+n)
			}
		}
		if _, err := Walk(t.Context(), g, Options{Capacity: 1 << 30, Room: 1 << 30}); !errors.Is(err, c.want) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

func TestAWalkKeepsWithinItsRoom(t *testing.T) {
	if _, err := Walk(t.Context(), &graph{references: [][]int{nil, nil}}, Options{Capacity: 1 << 20, Room: 100}); err == nil {
		t.Error("it was not refused")
	}
}
