package text

import (
	"bufio"
	"encoding/json"
	"strconv"
)

// WriteJSONArray streams an array that may be too large to encode at once.
func WriteJSONArray[T any](out *bufio.Writer, values []T, write func(T)) {
	_ = out.WriteByte('[')
	for i, value := range values {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		write(value)
	}
	_ = out.WriteByte(']')
}

// WriteJSONNumber writes a number without allocating.
func WriteJSONNumber(out *bufio.Writer, number int64) {
	_, _ = out.Write(strconv.AppendInt(out.AvailableBuffer(), number, 10))
}

// QuoteJSON also escapes <, > and &, so its result can stand inside a script element.
func QuoteJSON(s string) []byte {
	quoted, _ := json.Marshal(s)
	return CleanJSON(quoted)
}
