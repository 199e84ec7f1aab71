package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"jtop/internal/analysis/diff"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// Difference is the comparison of one event of two recordings.
type Difference struct {
	*diff.Comparison
	Event                 profile.Event
	UnitBefore, UnitAfter profile.Unit
}

// mostChanges are listed as text.
const mostChanges = 20

// WriteText gives the significant changes, and one line for the rest.
func (d *Difference) WriteText(to io.Writer) error {
	out := bufio.NewWriter(to)
	for _, sentence := range d.summary() {
		fmt.Fprintln(out, sentence)
	}
	if changes := d.table(); len(changes.Rows) > 0 {
		fmt.Fprintln(out)
		changes.writeText(out)
	}
	fmt.Fprintf(out, "\n%s\n", d.rest())
	return out.Flush()
}

// WriteHTML adds a flame graph of the profile after, coloured by its changes.
func (d *Difference) WriteHTML(to io.Writer, title string, after *query.Profile) error {
	return WriteDifference(to, title, d.summary(), after, changeOf(d.Root()), append(d.table().titled(""), saying(d.rest())...)...)
}

func changeOf(frame diff.Frame) FrameChange {
	delta := frame.Delta()
	change := FrameChange{
		Words: fmt.Sprintf("%+.1f%% of all", 100*delta.Share),
		Child: func(method query.Identity) FrameChange { return changeOf(frame.Child(method)) },
	}
	if delta.Significant {
		change.Strength = frame.Relative()
	} else {
		change.Words += ", within the noise"
	}
	return change
}

func (d *Difference) summary() (sentences []string) {
	before, after := d.amounts(d.All)
	per := map[diff.Basis]string{diff.PerSecond: " a second", diff.PerRequest: " a request", diff.Level: " at the end"}[d.Basis]
	change := fmt.Sprintf("%+.1f%%", 100*d.All.Share)
	switch {
	case d.Basis == diff.Proportion:
		return []string{
			fmt.Sprintf("%v: %s before, and %s after.", d.Event, before, after),
			"A file does not tell its length or its unit, so each method is compared with how most others have changed.",
		}
	case !d.All.Significant:
		change += ", which is within the noise"
	case len(d.Real) == 0:
		change += ", spread over the methods, as when the load or the machine's speed differs"
	}
	sentences = append(sentences, fmt.Sprintf("%v: %s%s before, and %s after: %s.", d.Event, before, per, after, change))
	if d.Basis == diff.PerRequest {
		sentences = append(sentences, fmt.Sprintf("There were %s requests a second before, and %s after.", rate(d.RequestsBefore), rate(d.RequestsAfter)))
	}
	if d.Counted {
		sentences = append(sentences, "A file has no seconds to show how much its cost varies, so only the luck of sampling is allowed for.")
	}
	return sentences
}

func (d *Difference) amounts(change diff.Change) (before, after string) {
	if d.Basis == diff.PerRequest {
		change.Before, change.After = change.Before/d.RequestsBefore, change.After/d.RequestsAfter
	}
	return amountIn(change.Before, d.UnitBefore), amountIn(change.After, d.UnitAfter)
}

func amountIn(amount float64, unit profile.Unit) string {
	if unit == profile.Count && amount < 100 {
		return fmt.Sprintf("%.3g", amount)
	}
	return text.Weight(int64(math.Round(amount)), unit)
}

func rate(perSecond float64) string { return amountIn(perSecond, profile.Count) }

func (d *Difference) table() *table {
	t := &table{Columns: []column{{"OF ALL", 7}, {"BEFORE", 9}, {"AFTER", 9}, {"SITE", 0}, {"MOST IN", 0}}}
	for _, change := range d.Real[:min(len(d.Real), mostChanges)] {
		site, innermost := d.Where(change)
		if innermost.Name == change.Method.Name {
			innermost.Name = "itself"
		}
		before, after := d.amounts(change)
		t.add(change.String(), before, after, spelled(site), innermost.Name)
	}
	return t
}

func (d *Difference) rest() string {
	var sentence strings.Builder
	listed, others := len(d.Real), "other methods"
	if listed == 0 {
		sentence.WriteString("No method has changed significantly. ")
		others = "methods"
	} else if listed > mostChanges {
		fmt.Fprintf(&sentence, "%d smaller changes are significant too. ", listed-mostChanges)
	}
	fmt.Fprintf(&sentence, "%d %s are within their noise, or differ by less than %.0f%% of all.", len(d.Changes())-listed, others, 100*diff.LeastChange)
	return sentence.String()
}

type changeJSON struct {
	Name        string  `json:"name"`
	Before      float64 `json:"before"`
	After       float64 `json:"after"`
	Significant bool    `json:"significant"`
	Share       float64 `json:"share"`
	Site        string  `json:"site,omitempty"`
	MostIn      string  `json:"most_in,omitempty"`
}

func newChangeJSON(name string, change diff.Change) changeJSON {
	return changeJSON{Name: name, Before: change.Before, After: change.After, Significant: change.Significant, Share: change.Share}
}

// WriteJSON gives every method.
func (d *Difference) WriteJSON(to io.Writer) error {
	all := d.Changes()
	changes := make([]changeJSON, len(all))
	for i, change := range all {
		changes[i] = newChangeJSON(change.Method.Name, change)
		if change.Significant {
			site, innermost := d.Where(change)
			changes[i].Site, changes[i].MostIn = spelled(site), innermost.Name
		}
	}
	encoder := text.NewJSONEncoder(to)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Event          profile.Event `json:"event"`
		Unit           profile.Unit  `json:"unit"`
		Basis          diff.Basis    `json:"basis"`
		RequestsBefore float64       `json:"requests_before,omitempty"`
		RequestsAfter  float64       `json:"requests_after,omitempty"`
		Rise           float64       `json:"rise"`
		All            changeJSON    `json:"all"`
		Changes        []changeJSON  `json:"changes"`
	}{d.Event, d.UnitAfter, d.Basis, d.RequestsBefore, d.RequestsAfter, d.Rise(), newChangeJSON("all", d.All), changes})
}
