package jvmattach

import (
	"encoding/json"
	"strings"
	"testing"

	"jtop/internal/profile"
)

func FuzzTimingReply(f *testing.F) {
	f.Add(`{"methods":[{"key":"A.b(I)V","in_callees":5,"in_recursion":1,"callers":[{"key":"*","calls":2,"time":40}],` +
		`"buckets":[{"from_ns":16,"to_ns":17,"calls":2}],"slowest":[{"time":20,"ended_at":9223372036854775807,"cut":true,` +
		`"stack":[{"name":"A.b","line":3}]}]}]}`)
	f.Add(`{"methods":[null]}`)
	f.Add(`{"methods":[{"buckets":[{"from_ns":9,"to_ns":1,"calls":-1}]}]}`)
	f.Add(`{"error":"\u001b[2J"}`)
	f.Fuzz(func(t *testing.T, data string) {
		reply, err := decodeTimingReply([]byte(data))
		if err != nil {
			if strings.Contains(err.Error(), "\x1b") {
				t.Errorf("the error %q is not clean", err)
			}
			return
		}
		timings, _ := reply.timings(nil)
		recording := profile.Recording{Tables: profile.Tables{Nodes: make([]profile.Node, 1)}}
		recording.TimingReport = &profile.TimingReport{Methods: timings}
		if err := recording.Validate(); err != nil {
			t.Error(err)
		}
		if _, err := json.Marshal(recording.TimingReport); err != nil {
			t.Error(err)
		}
	})
}

func TestCheckPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"Cart.total": "", " com/acme/Cart#total ": "", "Cart::<init>(I": "", "*.*": "", "a.B.c([[ILjava/lang/String;)[J": "",
		"total": "CLASS.METHOD", "Cart.": "CLASS.METHOD", ".total": "CLASS.METHOD", "Cart.a\nCart.b": "CLASS.METHOD", "": "CLASS.METHOD",
		"a.B$$Lambda.run": "'a.B.lambda$*'",
		"Cart.total(int)": "javap -s", "Cart.total(*)": "javap -s", "Cart." + strings.Repeat("a", 3000): "shorten",
	} {
		if err := CheckPatterns([]string{pattern}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", pattern, err, want)
		}
	}
}
