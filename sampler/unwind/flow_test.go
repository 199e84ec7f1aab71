package unwind

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAnyCodeGivesOnlyItsOwnSafepointsAsLandmarks(t *testing.T) {
	const start = 0x1000
	// Jumps, branches, calls and returns of both processors, among noise.
	opcodes := rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte{0x90, 0x74, 0xeb, 0xe8, 0xc3, 0, 0xff, 0xf8, 2, 0x54, 0x14, 0x94}))
	rapid.Check(t, func(t *rapid.T) {
		c := &compiledCode{start: start, code: rapid.SliceOfN(opcodes, 0, 200).Draw(t, "code")}
		place := rapid.Uint64Range(start, start+220)
		c.safepoints = slices.Sorted(slices.Values(rapid.SliceOfN(place, 0, 60).Draw(t, "safepoints")))
		c.nullChecks = rapid.MapOfN(place, place, 0, 10).Draw(t, "null checks")
		c.callee = func(address uint64) (slowPath, returns bool) { return address%2 == 0, address%3 != 0 }
		for _, cpu := range []processor{x86{}, &arm64{}} {
			f := newFlow(cpu, c)
			for offset := range uint32(len(c.code) + 2) {
				around := f.landmarksAround(offset)
				for _, at := range slices.Concat(around.before, around.after) {
					if !slices.Contains(c.safepoints, start+uint64(at)) {
						t.Fatalf("%d is no safepoint", at)
					}
				}
			}
		}
	})
}
