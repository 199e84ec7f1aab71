package sampler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCPUListsAreReadOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []int
		var parts []string
		for i, length := range rapid.SliceOfN(rapid.IntRange(1, 8), 1, 8).Draw(t, "ranges") {
			part := fmt.Sprint(10 * i)
			if length > 1 {
				part += fmt.Sprint("-", 10*i+length-1)
			}
			parts = append(parts, part)
			for cpu := range length {
				want = append(want, 10*i+cpu)
			}
		}
		list := strings.Join(parts, ",")
		if got, err := parseCPUList(list + "\n"); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q gives %v, %v", list, got, err)
		}
		damaged := list + rapid.SampledFrom([]string{",", "-", "x", ",-1", ",0-99999999999"}).Draw(t, "damage")
		if got, err := parseCPUList(damaged); err == nil {
			t.Fatalf("%q gives %v", damaged, got)
		}
	})
}
