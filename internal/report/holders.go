package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// NoHolders stands for an empty list of them.
const NoHolders = "No field holds a notable share of the heap."

// HolderSuspect puts a holder into words.
func HolderSuspect(r *profile.HolderReport, h *profile.Holder) Suspect {
	s := Suspect{Title: text.Holding(h), Bytes: h.Bytes, Path: h.Path, Class: h.Class}
	if growth := HolderGrowth(r, h); growth > 0 {
		s.Remarks = append(s.Remarks, fmt.Sprintf("It grows by %s a minute.", text.Bytes(growth)))
		s.Remarks = append(s.Remarks, adderRemarks(h.Adders)...)
	}
	switch {
	case h.Bound != "" && h.Limit > 0:
		s.Remarks = append(s.Remarks, fmt.Sprintf("It has a bound: %s, of about %s entries.", h.Bound, text.Thousands(h.Limit)))
	case h.Bound != "":
		s.Remarks = append(s.Remarks, fmt.Sprintf("It has a bound: %s.", h.Bound))
	}
	return s
}

func adderRemarks(adders []profile.Call) (remarks []string) {
	const most = 3
	for i, adder := range adders[:min(len(adders), most)] {
		if i == 0 {
			remarks = append(remarks, adder.Spelled()+" adds to it.")
		} else {
			remarks = append(remarks, "So could "+adder.Spelled()+".")
		}
	}
	return remarks
}

// HolderGrowth is in bytes a minute. It is 0 for a change that a few entries in flight would explain.
func HolderGrowth(r *profile.HolderReport, h *profile.Holder) int64 {
	const (
		least      = 4 << 10
		always     = 64 << 10
		leastShare = 1000
		fastest    = 1 << 50
	)
	perSecond := min(max(h.BytesPerSecond, -fastest), fastest) // a file can claim more
	change := float64(max(perSecond, -perSecond)) * walkedFor(r).Seconds()
	if change < min(max(least, float64(h.Bytes)/leastShare), always) {
		return 0
	}
	return 60 * perSecond
}

func walkedFor(r *profile.HolderReport) time.Duration { return r.Last().At - r.Walks[0].At }

// Reachable says how much the latest walk found.
func Reachable(r *profile.HolderReport) string {
	if walk := r.Last(); walk.Margin > 0 {
		return text.Bytes(walk.Bytes) + " ± " + text.Bytes(walk.Margin) + " alive"
	}
	return text.Bytes(r.Last().Bytes) + " alive"
}

// GrowthSpan says of what time the growth is, or is "" after a single walk.
func GrowthSpan(r *profile.HolderReport) string {
	if len(r.Walks) < 2 {
		return ""
	}
	return text.Duration(walkedFor(r))
}

// leadingHolders are the largest few, and then the fastest of the smaller ones that grow.
func leadingHolders(r *profile.HolderReport) []profile.Holder {
	const mostLarge, mostGrowing = 5, 3
	large := r.Holders[:min(len(r.Holders), mostLarge)]
	growing := slices.DeleteFunc(slices.Clone(r.Holders[len(large):]), func(h profile.Holder) bool { return HolderGrowth(r, &h) <= 0 })
	slices.SortStableFunc(growing, func(a, b profile.Holder) int { return cmp.Compare(b.BytesPerSecond, a.BytesPerSecond) })
	return slices.Concat(large, growing[:min(len(growing), mostGrowing)])
}

func holderHeadline(recording *profile.Recording) []string {
	r := recording.HolderReport
	when := recording.Start.Add(r.Last().At).Format(time.DateTime)
	lines := []string{fmt.Sprintf("%s in %s objects, on %s.", Reachable(r), text.Thousands(r.Last().Objects), when)}
	grows := func(h profile.Holder) bool { return HolderGrowth(r, &h) > 0 }
	switch span := GrowthSpan(r); {
	case len(r.Holders) == 0:
		return append(lines, NoHolders)
	case span == "":
		return append(lines, "Growth is not known after one walk.")
	case slices.ContainsFunc(r.Holders, grows):
		return append(lines, fmt.Sprintf("Growth is measured over %s.", span))
	default:
		return append(lines, fmt.Sprintf("No holder grew notably in %s.", span))
	}
}

// WriteHolders writes who holds the heap, of a recording that has a HolderReport.
func WriteHolders(to io.Writer, recording *profile.Recording) error {
	r := recording.HolderReport
	var suspects []Suspect
	for _, h := range leadingHolders(r) {
		suspects = append(suspects, HolderSuspect(r, &h))
	}
	var out strings.Builder
	fmt.Fprintln(&out, strings.Join(holderHeadline(recording), " "))
	WriteSuspects(&out, suspects, r.Last().Bytes)
	_, err := io.WriteString(to, out.String())
	return err
}

// holderBlocks leave out a walk that came after the time which the report is of.
func holderBlocks(recording *profile.Recording, selection profile.Query) []block {
	r := recording.HolderReport
	if r == nil || selection.To < recording.End() && r.Last().At > time.Duration(selection.To)*time.Second {
		return nil
	}
	t := &table{Columns: []column{{"%", 5}, {"A MINUTE", 10}, {"HOLDER", 0}}}
	for _, h := range leadingHolders(r) {
		s, growth := HolderSuspect(r, &h), HolderGrowth(r, &h)
		t.add(text.Percent(h.Bytes, r.Last().Bytes), text.Growth(growth, text.Bytes), s.Title).Share = text.Share(h.Bytes, r.Last().Bytes)
		if growth > 0 {
			s.Remarks = s.Remarks[1:] // the rate has its column
		}
		for _, remark := range s.Remarks {
			t.add("", "", "↳ "+remark)
		}
	}
	return append(saying(strings.Join(holderHeadline(recording), " ")), t.titled("")...)
}
