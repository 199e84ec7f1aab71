package text

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// NewJSONEncoder returns an encoder whose output is safe for a terminal, and decodes to the same text.
func NewJSONEncoder(to io.Writer) *json.Encoder { return json.NewEncoder(jsonCleaner{to}) }

// jsonCleaner relies on the encoder to write each value whole.
type jsonCleaner struct{ to io.Writer }

func (c jsonCleaner) Write(encoded []byte) (int, error) {
	_, err := c.to.Write(CleanJSON(encoded))
	return len(encoded), err
}

// CleanJSON escapes what Clean would spell out and JSON lets stand, such as the C1 controls.
func CleanJSON(encoded []byte) []byte {
	clean := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r > '~' && isObeyed(r) {
			clean = fmt.Appendf(clean, `\u%04x`, r)
		} else {
			clean = utf8.AppendRune(clean, r)
		}
	}
	return clean
}
