package hotspot

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jtop/internal/profile"
)

func TestHistogramAddsUpClassesOfOneName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := profile.ClassCount{Name: "a.B[][]"}
		var answer strings.Builder
		for rank, objects := range rapid.SliceOfN(rapid.Int64Range(0, 1<<32), 1, 5).Draw(t, "objects") {
			fmt.Fprintf(&answer, "%s\n%4d: %13d %14d  [[La.B; (m@1)\n", rapid.String().Draw(t, "noise"), rank+1, objects, 16*objects)
			want.Objects, want.Bytes = want.Objects+objects, want.Bytes+16*objects
		}
		if got := ParseHistogram(answer.String())[want.Name]; got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestJNIReferencesComeFromTheLastLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		threads := "\"thread\nJNI global refs: 1\"" + rapid.String().Draw(t, "threads")
		if got, found := ParseJNIReferences(threads + "\nJNI global refs: 17, weak refs: 3\n\n"); !found || got.Global != 17 || *got.Weak != 3 {
			t.Fatalf("got %+v", got)
		}
		if got, found := ParseJNIReferences(rapid.String().Draw(t, "other")); found {
			t.Fatalf("found %+v", got)
		}
	})
}
