package jfr

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestSkippingNumbersEndsWhereReadingThemDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.SampledFrom([]byte{0, 0x7f, 0x80, 0x81, 0xc0, 0xfe, 0xff})).Draw(t, "data")
		data = bytes.Repeat(data, rapid.IntRange(1, 8).Draw(t, "repeats"))
		count := rapid.IntRange(0, 12).Draw(t, "count")
		var reading, skipping decoder
		want := data
		for range count {
			_, want = reading.varint(want)
		}
		if got := skipping.skipVarints(data, count); len(got) != len(want) || (reading.err == nil) != (skipping.err == nil) {
			t.Fatalf("%d bytes are left (%v), want %d (%v)", len(got), skipping.err, len(want), reading.err)
		}
	})
}
