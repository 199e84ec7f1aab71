package format

import (
	"bufio"
	_ "embed" // for the page, its style and its script
	"fmt"
	"html/template"
	"sync"

	"jtop/internal/profile"
	"jtop/internal/text"
)

var (
	//go:embed report.html
	pageSource string
	//go:embed report.css
	pageStyle string
	//go:embed flame.js
	flameScript string

	page = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{
			"clean":   text.Clean,
			"percent": func(share float64) string { return fmt.Sprintf("%.1f", 100*min(max(share, 0), 1)) },
			"style":   func() template.CSS { return template.CSS(pageStyle) },
		}).Parse(pageSource))
	})
)

// flame is the flame graph of one event.
type flame struct {
	Unit     profile.Unit
	Suffix   string // makes the ids of its elements unique
	Switches bool   // it has a second graph, of the application's code alone
	graphs   []pathSet
}

// ownOrigin is the kind of frame, after all the origins, that the script draws as the application's.
const ownOrigin = int64(profile.Class) + 1

// writeHTML writes a report that needs no other file and no network. Only its flame graphs need JavaScript.
func writeHTML(out *bufio.Writer, r *profile.Recording, options Options) error {
	d := newDocument(r, options, true)
	if err := page().Execute(out, d); err != nil {
		return err
	}
	// The stacks can be many, so they are streamed past the template.
	for _, section := range d.Sections {
		for _, block := range section.Blocks {
			if graph := block.Flame; graph != nil {
				fmt.Fprintf(out, `<script id="data%s" type="application/json">`, graph.Suffix)
				writeArray(out, graph.graphs, func(paths pathSet) { writeGraph(out, paths) })
				fmt.Fprintln(out, "</script>")
			}
		}
	}
	_, err := fmt.Fprintf(out, "<script>\n%s</script>\n</body>\n</html>\n", flameScript)
	return err
}

func writeGraph(out *bufio.Writer, paths pathSet) {
	fmt.Fprint(out, `{"names":`)
	writeArray(out, paths.labels, func(label label) { _, _ = out.Write(quoteJSON(text.Clean(label.name))) })
	fmt.Fprint(out, `,"origins":`)
	writeArray(out, paths.labels, func(label label) {
		if label.own {
			writeNumber(out, ownOrigin)
		} else {
			writeNumber(out, int64(label.origin))
		}
	})
	fmt.Fprint(out, `,"stacks":`)
	var previous []uint32
	writeArray(out, paths.all, func(path path) { // weight, frames shared with the stack before, new frames
		shared := 0
		for shared < min(len(previous), len(path.labels)) && previous[shared] == path.labels[shared] {
			shared++
		}
		fmt.Fprintf(out, "%d,%d,%d", path.weight, shared, len(path.labels)-shared)
		for _, label := range path.labels[shared:] {
			_ = out.WriteByte(',')
			writeNumber(out, int64(label))
		}
		previous = path.labels
	})
	_ = out.WriteByte('}')
}
