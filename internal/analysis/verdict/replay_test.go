package verdict_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/analysis/verdict"
	"jtop/internal/format"
)

// missed are the recordings on which the verdict is still wrong. One that comes right must leave this list.
var missed = []string{
	"Baskets", "Fills", "Loyalty3", "Meters2", "Offers", "Premiums", "Stockroom", "Tariffs2", "Ticker", "Ticker2", "Trades",
}

// isGuilty allows a site to be two lines from one of those in "Cart.java:41,44".
func isGuilty(site, guilty string) bool {
	file, lines, _ := strings.Cut(guilty, ":")
	for line := range strings.SplitSeq(lines, ",") {
		number, _ := strconv.Atoi(line)
		for near := number - 2; near <= number+2; near++ {
			if strings.HasSuffix(site, fmt.Sprintf("(%s:%d)", file, near)) {
				return true
			}
		}
	}
	return false
}

// Each line of cases.tsv has a recording's name, its model-labelled guilty lines or "sound", and what was staged.
func TestRecordedIncidents(t *testing.T) {
	cases, err := os.ReadFile("testdata/incidents/cases.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(cases)) {
		columns := strings.Split(line, "\t")
		name, guilty := columns[0], columns[1]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			recording, err := format.Open("testdata/incidents/" + name + ".jtop")
			if err != nil {
				t.Fatal(err)
			}
			found := verdict.Over(recording)
			worst := found.Worst()
			right := worst == nil && guilty == "sound" || worst != nil && isGuilty(worst.Site, guilty)
			if right == slices.Contains(missed, name) {
				t.Errorf("right is %v for %s: %+v", right, guilty, worst)
			}
		})
	}
}
