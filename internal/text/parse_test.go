package text

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseBytes(t *testing.T) {
	for s, want := range map[string]int64{"4096": 4096, "512k": 512 << 10, "2G": 2 << 30, "1.5 MiB": 3 << 19, "": 0, "-1": 0, "1e3": 0, "99999999t": 0} {
		if got, err := ParseBytes(s); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, %v; want %d", s, got, err, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(0, 1<<49).Draw(t, "n")
		if got, err := ParseBytes(Bytes(n)); err != nil || got < n-n/100-1 || got > n+n/100+1 {
			t.Fatalf("%s reads as %d, %v", Bytes(n), got, err)
		}
	})
}

func TestParseDuration(t *testing.T) {
	for s, want := range map[string]time.Duration{"30": 30 * time.Second, "1m30s": 90 * time.Second, "0.5": time.Second / 2, "0": 0, "-1s": 0, "soon": 0} {
		if got, err := ParseDuration(s); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %v, %v; want %v", s, got, err, want)
		}
	}
}
