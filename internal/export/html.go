package export

import (
	"bufio"
	_ "embed" // for the page and its script
	"fmt"
	"html"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

var (
	//go:embed flame.html
	flamePage string
	//go:embed flame.js
	flameScript string
)

// writeHTML writes a flame graph that needs no other file and no network.
func writeHTML(out *bufio.Writer, r *profile.Recording, options Options) error {
	head, tail, _ := strings.Cut(flamePage, "{{data}}")
	_, _ = strings.NewReplacer(
		"{{title}}", html.EscapeString(text.Clean(title(r, options.Query))),
		"{{about}}", html.EscapeString(strings.Join(describe(r, options.Query), " · ")),
	).WriteString(out, head)

	paths := collectPaths(r, options)
	fmt.Fprintf(out, `{"unit":"%s","names":`, options.Query.Event.Unit())
	writeArray(out, paths.labels, func(label label) { _, _ = out.Write(quoteJSON(text.Clean(label.name))) })
	fmt.Fprint(out, `,"origins":`)
	writeArray(out, paths.labels, func(label label) { writeNumber(out, int64(label.origin)) })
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
	_, err := out.WriteString("}" + strings.Replace(tail, "{{script}}", flameScript, 1))
	return err
}
