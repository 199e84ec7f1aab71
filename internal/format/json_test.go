package format

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"jtop/internal/profile"
)

func TestJSONEscapesWhatATerminalObeys(t *testing.T) {
	const obeyed = "\x1b\x7f\u009b\u202e"
	const name = `é\` + obeyed + "😀"
	var threads bytes.Buffer
	report := &profile.ThreadReport{Threads: []profile.ThreadInfo{{Thread: profile.Thread{Name: name}}}}
	must(t, WriteThreadsJSON(&threads, report, false))

	for _, document := range []string{threads.String(), `{"threads":[{"name":` + string(quoteJSON(name)) + `}]}`} {
		var read struct{ Threads []struct{ Name string } }
		must(t, json.Unmarshal([]byte(document), &read))
		if strings.ContainsAny(document, obeyed) || read.Threads[0].Name != name {
			t.Errorf("got %q", document)
		}
	}
}
