package format

import (
	"bufio"
	"fmt"

	"jtop/internal/profile"
)

// writeSpeedscope writes one sampled profile. The stacks are streamed, since they can be many.
func writeSpeedscope(out *bufio.Writer, r *profile.Recording, options Options) error {
	paths := collectPaths(r, options)
	name, unit := quoteJSON(title(r, options.Query)), options.Query.Event.Unit()
	if unit == profile.Count {
		unit = "none"
	}
	fmt.Fprintf(out, `{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"jtop","name":%s,`, name)
	fmt.Fprint(out, "\n"+`"shared":{"frames":`)
	writeArray(out, paths.labels, func(label label) { fmt.Fprintf(out, `{"name":%s}`, quoteJSON(label.name)) })
	fmt.Fprintf(out, "},\n"+`"profiles":[{"type":"sampled","name":%s,"unit":"%s","startValue":0,"endValue":%d,`, name, unit, paths.total())
	fmt.Fprint(out, "\n"+`"samples":`)
	writeArray(out, paths.all, func(path path) {
		writeArray(out, path.labels, func(label uint32) { writeNumber(out, int64(label)) })
	})
	fmt.Fprint(out, ",\n"+`"weights":`)
	writeArray(out, paths.all, func(path path) { writeNumber(out, path.weight) })
	_, err := out.WriteString("}]}\n")
	return err
}
