package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/requests"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// WriteRequests prints the endpoints, and then a few of the slowest requests, or all that the summary has.
func WriteRequests(to io.Writer, r *profile.Recording, summary *requests.Summary, allSlow bool) error {
	const mostEndpoints, few = 100, 5
	blocks := endpointBlocks(summary, mostEndpoints)
	if len(blocks) == 0 {
		blocks = saying("No request or executor's task ran in this time.")
	} else if len(summary.Slow) == 0 {
		blocks = append(blocks, saying("No request took that long.")...)
	}
	slow := summary.Slow
	if !allSlow {
		slow = variedSlowest(slow, few)
	}
	out := bufio.NewWriter(to)
	fmt.Fprintln(out, text.Clean(strings.TrimSpace("Requests of "+cmp.Or(r.Target.Name, "a JVM")+" "+timedSpan(r))))
	writeBlocks(out, slices.Concat(blocks, caveatBlocks(summary), slowBlocks(r, slow)))
	return out.Flush()
}

func timedSpan(r *profile.Recording) string {
	timed := r.RequestReport
	if timed == nil {
		return ""
	}
	from := max(timed.From, time.Duration(r.FirstSecond())*time.Second)
	return fmt.Sprintf("in %s from %s", text.Duration(max(0, timed.To-from)), r.Start.Add(from).Format(time.DateTime))
}

func requestBlocks(r *profile.Recording, query profile.Query, room *room) []block {
	summary := requests.Of(r, requests.Selection{From: query.From, To: query.To})
	blocks := endpointBlocks(&summary, room.endpoints)
	if len(blocks) == 0 {
		return nil
	}
	slow := slowBlocks(r, variedSlowest(summary.Slow, room.requests))
	if room.page {
		slow = folded(slow)
	}
	return slices.Concat(blocks, caveatBlocks(&summary), slow)
}

func endpointBlocks(summary *requests.Summary, most int) []block {
	t := &table{Columns: []column{{"ENDPOINT", 0}, {"/s", 6}, {"P50", 8}, {"P99", 8}, {"MAX", 8}, {"WHERE THE SLOW ONES SPEND MORE", 0}}}
	rows := summary.Rows()
	var estimated, pending bool
	for _, row := range rows[:min(len(rows), most)] {
		f := row.Figures()
		t.add(taskName(row.Name, row.Task), f.Rate, f.P50, f.P99, f.Max, leadText(row.Lead())).Alarm = row.Stuck() && !row.Task
		estimated, pending = estimated || row.Estimated, pending || row.Pending()
	}
	var notes []string
	if len(rows) > most {
		notes = append(notes, fmt.Sprintf("… and %d more endpoints", len(rows)-most))
	}
	if estimated {
		notes = append(notes, "~ is scaled from the requests that lasted long enough to be named.")
	}
	if pending {
		notes = append(notes, "> is a request that is still under way.")
	}
	return append(t.titled(""), saying(notes...)...)
}

func caveatBlocks(summary *requests.Summary) []block {
	var lines []string
	for _, caveat := range summary.Caveats {
		lines = append(lines, "Note: "+caveat)
	}
	return saying(lines...)
}

func taskName(name string, task bool) string {
	if task {
		return "task " + name
	}
	return name
}

func leadText(part *requests.Part) string {
	const widest = 60
	if part == nil {
		return ""
	}
	return joinWords(part.Brief(), text.Fit(cmp.Or(part.Statement, part.Peer), widest), part.ShortSite())
}

func joinWords(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "  ")
}

// variedSlowest keeps one endpoint from filling the list, and a task that never ends from leading it.
func variedSlowest(slow []requests.Request, most int) (kept []requests.Request) {
	const mostAlike = 2
	taken := map[string]int{}
	for _, task := range []bool{false, true} {
		for _, q := range slow {
			if q.Task == task && len(kept) < most && taken[q.Endpoint] < mostAlike {
				kept, taken[q.Endpoint] = append(kept, q), taken[q.Endpoint]+1
			}
		}
	}
	return kept
}

func slowBlocks(r *profile.Recording, slow []requests.Request) (blocks []block) {
	for _, q := range slow {
		took := "took"
		if !q.Finished {
			took = "has been under way for"
		}
		caption := fmt.Sprintf("%s %s %s, from %s", taskName(q.Endpoint, q.Task), took, text.Duration(q.Duration), r.Start.Add(q.Began).Format(time.TimeOnly+".000"))
		if q.TraceID != "" {
			caption += ", trace " + q.TraceID
		}
		blocks = append(blocks, block{Caption: text.Clean(caption), Table: partTable(q)})
	}
	return blocks
}

// partTable has the longest parts, in the order in which they began.
func partTable(q requests.Request) *table {
	const mostParts = 8
	if len(q.Parts) == 0 {
		return nil
	}
	t := &table{Columns: []column{{"TIME", 9}, {"FROM", 8}, {"PART", 0}}}
	hidden := max(0, len(q.Parts)-mostParts)
	q.Parts = q.Parts[:len(q.Parts)-hidden]
	for _, part := range q.InOrder() {
		row := t.add(part.Time(), text.Duration(part.From), joinWords(part.What(), text.Fit(part.Site, 200)))
		row.Share = text.Share(int64(part.Spent), int64(q.Duration))
		if part.Statement != "" {
			t.add("", "", "  "+part.Statement)
		}
	}
	if hidden > 0 {
		t.add("", "", fmt.Sprintf("… and %d shorter parts", hidden))
	}
	return t
}
