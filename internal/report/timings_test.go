package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
)

func TestTimingsAreShortAndEndAtTheSite(t *testing.T) {
	site := profile.Call{Method: profile.Method{Name: "a.Stock.take", File: "Stock.java"}, Line: 7}
	library := slices.Repeat([]profile.Call{{Method: profile.Method{Name: "b.Library.call"}}}, 30)
	part := profile.CallPart{Kind: profile.AtLock, Site: site.Spelled(), Spent: time.Second, Stack: slices.Concat(library, []profile.Call{site}, library)}
	var timed profile.TimingReport
	for i := range 60 {
		m := profile.MethodTiming{Method: profile.Method{Name: fmt.Sprint("a.Cart.unused", i)}}
		if i < 30 {
			m.Name, m.Calls = fmt.Sprint("a.Cart.used", i), 5
			m.Slowest = slices.Repeat([]profile.SlowCall{{Duration: time.Second, Parts: []profile.CallPart{part}}}, 5)
		}
		timed.Methods = append(timed.Methods, m)
	}
	var out strings.Builder
	if err := WriteTimings(&out, &timed); err != nil {
		t.Fatal(err)
	}
	got := out.String()
	if strings.Count(got, "\n") > 60 || strings.Count(got, "unused") != 1 || !strings.Contains(got, "  at "+site.Spelled()) || !strings.Contains(got, "15 more") {
		t.Error(got)
	}
}
