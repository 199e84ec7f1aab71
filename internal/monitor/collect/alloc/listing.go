package alloc

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

const defaultSiteCount = 20

// ListSites is the command allocsites.
func ListSites(recording *profile.Recording, call *command.Call) error {
	event, count, err := parseAllocSites(call.Args)
	if err != nil {
		return err
	}
	return writeAllocSites(call.Out, recording, event, count)
}

func parseAllocSites(args []string) (event profile.Event, count int, err error) {
	event, count = profile.Alloc, defaultSiteCount
	if len(args) > 0 && args[0] == profile.Live.String() {
		event, args = profile.Live, args[1:]
	}
	if len(args) > 0 {
		count, err = strconv.Atoi(args[0])
		if err != nil || count < 1 || len(args) > 1 {
			return 0, 0, fmt.Errorf("allocsites takes `live`, then a count of at least 1, and not %q", args)
		}
	}
	return event, count, nil
}

// sharesBySite sums an event's rows by class and allocating line.
func sharesBySite(recording *profile.Recording, event profile.Event) (shares map[string]allocShare, total int64) {
	byStack := map[profile.StackID]allocShare{}
	for _, row := range recording.Rows(recording.Whole(event)) {
		byStack[row.Stack] = byStack[row.Stack].plus(allocShare{objects: int64(row.Count), bytes: row.Weight})
		total += row.Weight
	}
	shares = map[string]allocShare{}
	for stack, share := range byStack {
		frames := recording.AppendFrames(nil, stack)
		site := siteName(recording.Calls(frames[:min(len(frames), 2)]))
		shares[site] = shares[site].plus(share)
	}
	return shares, total
}

func siteName(calls []profile.Call) string {
	var words []string
	for _, call := range calls {
		if call.Line > 0 {
			call.Name += fmt.Sprintf("(%s:%d)", call.File, call.Line)
		}
		words = append(words, text.Clean(call.Name))
	}
	return strings.Join(words, " in ")
}

func writeAllocSites(out io.Writer, recording *profile.Recording, event profile.Event, count int) error {
	shares, total := sharesBySite(recording, event)
	if len(shares) == 0 && !slices.Contains(recording.Status.Events, event) {
		return fmt.Errorf("nothing has been recorded: `start %v` begins", event)
	}
	sites := slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
		return cmp.Or(cmp.Compare(shares[b].bytes, shares[a].bytes), cmp.Compare(a, b))
	})
	const layout = "%6s %10s %8s  %s\n"
	table := fmt.Appendf(nil, layout, "SHARE%", "BYTES", "OBJECTS", "SITE")
	for _, site := range sites[:min(len(sites), count)] {
		share := shares[site]
		table = fmt.Appendf(table, layout, text.Percent(share.bytes, total), text.Bytes(share.bytes), text.Count(share.objects), site)
	}
	_, err := out.Write(table)
	return err
}
