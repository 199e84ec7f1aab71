// Package speedscope writes profiles for the viewer of that name.
package speedscope

import (
	"bufio"
	"fmt"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/text"
)

// Write writes one sampled profile. The stacks are streamed, since they can be many.
func Write(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	paths := export.CollectPaths(r, options)
	name, unit := text.QuoteJSON(export.Title(r, options.Query)), options.Query.Event.Unit()
	if unit == profile.Count {
		unit = "none"
	}
	fmt.Fprintf(out, `{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"jtop","name":%s,`, name)
	fmt.Fprint(out, "\n"+`"shared":{"frames":`)
	text.WriteJSONArray(out, paths.Labels, func(label export.Label) { fmt.Fprintf(out, `{"name":%s}`, text.QuoteJSON(label.Name)) })
	fmt.Fprintf(out, "},\n"+`"profiles":[{"type":"sampled","name":%s,"unit":"%s","startValue":0,"endValue":%d,`, name, unit, paths.Total())
	fmt.Fprint(out, "\n"+`"samples":`)
	text.WriteJSONArray(out, paths.All, func(path export.Path) {
		text.WriteJSONArray(out, path.Labels, func(label uint32) { text.WriteJSONNumber(out, int64(label)) })
	})
	fmt.Fprint(out, ",\n"+`"weights":`)
	text.WriteJSONArray(out, paths.All, func(path export.Path) { text.WriteJSONNumber(out, path.Weight) })
	_, err := out.WriteString("}]}\n")
	return err
}
