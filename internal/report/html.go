package report

import (
	"bufio"
	_ "embed" // for the page, its style and its scripts
	"encoding/json"
	"fmt"
	"html/template"
	"sync"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/text"
)

var (
	//go:embed report.html
	pageSource string
	//go:embed report.css
	pageStyle string
	//go:embed flame.js
	flameScript string
	//go:embed page.js
	pageScript string

	page = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{
			"clean":   text.Clean,
			"json":    func(values []string) (string, error) { data, err := json.Marshal(values); return string(data), err },
			"percent": func(share float64) string { return fmt.Sprintf("%.1f", 100*min(max(share, 0), 1)) },
			"style":   func() template.CSS { return template.CSS(pageStyle) },
		}).Parse(pageSource))
	})
)

// flame is the flame graph of one event.
type flame struct {
	Event    string
	Unit     profile.Unit
	Suffix   string // makes the ids of its elements unique
	Switches bool   // it has a second graph, of the application's code alone
	graphs   []graph
}

type graph struct {
	export.Paths
	changes []FrameChange // in a comparison: of the root, and then of each frame in depth-first order
}

// ownOrigin is the kind of frame, after all the origins, that the script draws as the application's.
const ownOrigin = int64(profile.Class) + 1

// WriteHTML writes a report that needs no other file and no network. Its findings and tables need no JavaScript.
func WriteHTML(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	return newDocument(r, options, &onPage).writePage(out)
}

func (d *document) writePage(out *bufio.Writer) error {
	if err := page().Execute(out, d); err != nil {
		return err
	}
	// The stacks can be many, so they are streamed past the template.
	for _, section := range d.Sections {
		for _, block := range section.Blocks {
			if figure := block.Flame; figure != nil {
				fmt.Fprintf(out, `<script id="data%s" type="application/json">`, figure.Suffix)
				text.WriteJSONArray(out, figure.graphs, func(g graph) { g.write(out) })
				fmt.Fprintln(out, "</script>")
			}
		}
	}
	_, err := fmt.Fprintf(out, "<script>\n%s\n%s</script>\n</body>\n</html>\n", flameScript, pageScript)
	return err
}

func (g *graph) write(out *bufio.Writer) {
	fmt.Fprint(out, `{"names":`)
	text.WriteJSONArray(out, g.Labels, func(label export.Label) { _, _ = out.Write(text.QuoteJSON(text.Clean(label.Name))) })
	fmt.Fprint(out, `,"origins":`)
	text.WriteJSONArray(out, g.Labels, func(label export.Label) {
		if label.Own {
			text.WriteJSONNumber(out, ownOrigin)
		} else {
			text.WriteJSONNumber(out, int64(label.Origin))
		}
	})
	if g.changes != nil {
		fmt.Fprint(out, `,"changes":`)
		text.WriteJSONArray(out, g.changes, func(change FrameChange) { _, _ = out.Write(text.QuoteJSON(text.Clean(change.Words))) })
		fmt.Fprint(out, `,"strengths":`)
		text.WriteJSONArray(out, g.changes, func(change FrameChange) { text.WriteJSONNumber(out, change.percent()) })
	}
	fmt.Fprint(out, `,"stacks":`)
	var previous []uint32
	text.WriteJSONArray(out, g.All, func(path export.Path) { // weight, frames shared with the stack before, new frames
		shared := 0
		for shared < min(len(previous), len(path.Labels)) && previous[shared] == path.Labels[shared] {
			shared++
		}
		fmt.Fprintf(out, "%d,%d,%d", path.Weight, shared, len(path.Labels)-shared)
		for _, label := range path.Labels[shared:] {
			_ = out.WriteByte(',')
			text.WriteJSONNumber(out, int64(label))
		}
		previous = path.Labels
	})
	_ = out.WriteByte('}')
}
