package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jtop/internal/text"
)

// listKeys describe what every list binds, and the tabs.
func (d *dashboard) listKeys() []binding {
	tabs := fmt.Sprintf("1-%d", min(len(d.tabs), 9))
	if len(d.tabs) > 9 {
		tabs += " 0"
	}
	return []binding{
		{keys: tabs, help: "go to a view; again, to its first screen"},
		{keys: "Up Down k j", help: "move; PgUp, PgDn, Home and End go farther"},
		{keys: "< >", help: "sort by the column to the left or right"},
		{keys: "r", help: "reverse the order"},
	}
}

// keySection is a part of the help.
type keySection struct {
	title    string
	bindings []binding
}

func documented(title string, bindings []binding) keySection {
	return keySection{title, slices.DeleteFunc(bindings, func(b binding) bool { return b.help == "" })}
}

func (d *dashboard) commonKeys() keySection {
	return documented("Everywhere", append(d.listKeys(), d.globalKeys()...))
}

func (d *dashboard) showHelp() {
	var lines [][]span
	for _, section := range []keySection{documented("This view", append(d.findingKeys(), d.view().keys()...)), d.commonKeys()} {
		if len(section.bindings) == 0 {
			continue
		}
		lines = append(lines, []span{{section.title, styleBold}})
		for _, b := range section.bindings {
			lines = append(lines, []span{{text.Pad(b.keys, 13), styleKey}, {b.help, stylePlain}})
		}
		lines = append(lines, nil)
	}
	lines = append(lines, []span{{"Mouse: click selects, double click is Enter, right click is Esc.", styleDim}})
	d.open(&dialog{d: d, title: "Keys", lines: func(int) [][]span { return lines }})
}

// showStatus explains the right end of the header.
func (d *dashboard) showStatus() {
	status := &d.rec.Status
	var body strings.Builder
	fmt.Fprintf(&body, "Mode: %s\n", cmp.Or(string(status.Mode), "unknown"))
	for _, remark := range []string{status.ModeReason, status.Problem} {
		if remark != "" {
			fmt.Fprintln(&body, remark)
		}
	}
	if status.Sampler != "" {
		fmt.Fprintf(&body, "Sampler: %s\n", status.Sampler)
	}
	fmt.Fprintf(&body, "\n%d samples at %d Hz. jtop uses %.1f%% of a core.\n", status.Samples, status.Hz, status.OwnCPU)
	listReasons(&body, "Lost before they reached jtop", status.Lost, status.Samples+status.TotalLost())
	listReasons(&body, "Kept, with a marker where frames are missing", status.Unfinished, status.Samples)
	d.open(&dialog{d: d, title: "Profiler status", lines: prose(body.String(), proseWidth)})
}

func listReasons[R ~string](body *strings.Builder, title string, counts map[R]uint64, all uint64) {
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b R) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	reasons = slices.DeleteFunc(reasons, func(reason R) bool { return counts[reason] == 0 })
	if len(reasons) == 0 {
		fmt.Fprintf(body, "\n%s: none\n", title)
		return
	}
	fmt.Fprintf(body, "\n%s:\n", title)
	for _, reason := range reasons {
		fmt.Fprintf(body, "%10d %6.2f%%  %s\n", counts[reason], 100*text.Share(int64(counts[reason]), int64(all)), reason)
	}
}
