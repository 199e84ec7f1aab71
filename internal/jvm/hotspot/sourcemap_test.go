package hotspot

import (
	"testing"

	"pgregory.net/rapid"
)

const cartMap = "SMAP\nCart.kt\nKotlin\n*S Kotlin\n*F\n+ 1 Cart.kt\nCartKt\n+ 2 _Collections.kt\nkotlin/collections/CollectionsKt\n" +
	"*L\n1#1,22:1\n1549#2:23\n1620#2,3:24\n7#1,2:27\n1#2:29\n*S KotlinDebug\n*F\n+ 1 Cart.kt\nCartKt\n*L\n15#1:23\n15#1:24,3\n18#1:27,2\n*E\n"

func TestKotlinsLinesLieInTheirFile(t *testing.T) {
	m := parseSourceMap(cartMap, "Cart.kt")
	// The file's own lines, those of a library's function, those of one in the file, and one that the compiler made up.
	for line, want := range map[int32]int32{0: 0, 1: 1, 22: 22, 23: 15, 26: 15, 27: 7, 28: 8, 29: 0} {
		if got := m.sourceLine(line); got != want {
			t.Errorf("line %d is %d, want %d", line, got, want)
		}
	}
}

func TestADamagedSourceMapIsSurvived(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(cartMap)).Draw(t, "at")
		runs := parseSourceMap(cartMap[:at]+rapid.StringMatching(`[-0-9#:,*FL\n]{0,12}`).Draw(t, "noise")+cartMap[at:], "Cart.kt")
		for _, run := range runs {
			if run.step < 1 {
				t.Fatalf("%+v", run)
			}
		}
	})
}
