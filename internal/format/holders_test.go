package format

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/report"
)

// hoardingShop has six large holders, of which the first only jitters and the second has hostile names, and a small leak.
func hoardingShop() *profile.Recording {
	r := shop()
	r.HolderReport = &profile.HolderReport{Walks: []profile.Walk{{At: -time.Second}, {At: time.Second, Bytes: 100 << 20, Objects: 900_000}}}
	for i, name := range []string{"a", hostileName, "c", "d", "e", "f", "listeners"} {
		field := "com.acme.Shop." + name
		r.HolderReport.Holders = append(r.HolderReport.Holders, profile.Holder{
			Field: field, Path: []string{"static com.acme.Main.shop", field}, Class: "java.util.ArrayList", Bytes: int64(7-i) << 20,
		})
	}
	holders := r.HolderReport.Holders
	holders[0].BytesPerSecond = 300
	holders[1].Class, holders[1].Bound, holders[1].BytesPerSecond = hostileName, hostileName, math.MaxInt64
	holders[1].Adders = []profile.Call{{Method: profile.Method{Name: hostileName, File: hostileName}}}
	holders[2].Bound, holders[2].Limit, holders[2].Margin, holders[2].Shared = "a maximum size", 5000, 1<<20, true
	holders[6].BytesPerSecond, holders[6].Contents = 100<<10, profile.Contents{Class: "com.acme.Listener", Objects: 1200}
	holders[6].Adders = []profile.Call{{Method: profile.Method{Name: "com.acme.Shop.subscribe", File: "Shop.java"}, Line: 41}}
	return r
}

func TestASnapshotKeepsHolders(t *testing.T) {
	r := hoardingShop()
	snapshot := render(t, "jtop", r, export.Options{})
	opened, err := readBytes(snapshot)
	must(t, err)
	if diff := cmp.Diff(r.HolderReport, opened.HolderReport); diff != "" {
		t.Error(diff)
	}
	useFully(t, snapshot)
	r.HolderReport.Walks = nil
	wantRefusal(t, "no walk", string(render(t, "jtop", r, export.Options{})), "invalid HolderReport")
}

func TestHoldersAreTheLargestAndThoseThatGrow(t *testing.T) {
	r := hoardingShop()
	written := func() string {
		var out strings.Builder
		must(t, report.WriteHolders(&out, r))
		return out.String()
	}
	got := written()
	for _, want := range []string{
		"100 MiB alive in 900,000 objects", "Growth is measured over 2.00 s.",
		"1. Shop.a holds 7.00 MiB (7.0%)\n   static com.acme.Main.shop\n   → com.acme.Shop.a\n   = java.util.ArrayList\n\n",
		"3. 5.00 MiB ± 1.00 MiB, reached first through Shop.c", "It has a bound: a maximum size, of about 5,000 entries.",
		"6. Shop.listeners holds 1.00 MiB in 1,200 Listener (1.0%)",
		"   It grows by 5.86 MiB a minute.\n   com.acme.Shop.subscribe(Shop.java:41) adds to it.\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "Shop.f") || strings.Contains(got, "\x1b") {
		t.Errorf("a small holder at rest, or a name as it is, is in:\n%s", got)
	}
	r.HolderReport.Walks = r.HolderReport.Walks[1:]
	if got := written(); !strings.Contains(got, "not known after one walk") || strings.Contains(got, "grows") {
		t.Errorf("one walk gives:\n%s", got)
	}
}

func TestReportsSayWhoHoldsTheHeap(t *testing.T) {
	for _, format := range []string{"text", "html"} {
		r := hoardingShop()
		options := export.Options{Query: r.Whole(profile.CPU)}
		got := string(render(t, format, r, options))
		for _, want := range []string{"Who holds the heap", "Shop.listeners holds", "5.86 MiB", "Shop.subscribe(Shop.java:41) adds to it."} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, got)
			}
		}
		if strings.Contains(got, "\x1b") || format == "html" && strings.Contains(got, "<img src=x") {
			t.Errorf("%s has a name as it is", format)
		}
		r.HolderReport.Walks[1].At, options.Query.To = 1500*time.Millisecond, 1
		for _, without := range []*profile.Recording{r, shop()} {
			if strings.Contains(string(render(t, format, without, options)), "Who holds the heap") {
				t.Errorf("%s has the section before any walk", format)
			}
		}
	}
}
