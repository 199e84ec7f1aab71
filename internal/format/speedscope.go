package format

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strconv"

	"jtop/internal/profile"
	"jtop/internal/text"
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

func writeArray[T any](out *bufio.Writer, values []T, write func(T)) {
	_ = out.WriteByte('[')
	for i, value := range values {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		write(value)
	}
	_ = out.WriteByte(']')
}

func writeNumber(out *bufio.Writer, number int64) {
	_, _ = out.Write(strconv.AppendInt(out.AvailableBuffer(), number, 10))
}

// quoteJSON also escapes <, > and &, so its result can stand inside a script element.
func quoteJSON(s string) []byte {
	quoted, _ := json.Marshal(s)
	return text.CleanJSON(quoted)
}
