package format

import (
	"bufio"
	"encoding/json"
	"strconv"

	"jtop/internal/text"
)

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
