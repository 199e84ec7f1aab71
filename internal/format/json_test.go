package format

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/report"
	"jtop/internal/text"
)

func TestJSONEscapesWhatATerminalObeys(t *testing.T) {
	const obeyed = "\x1b\x7f\u009b\u202e"
	const name = `é\` + obeyed + "😀"
	var threads bytes.Buffer
	listed := &profile.ThreadReport{Threads: []profile.ThreadInfo{{Thread: profile.Thread{Name: name}}}}
	must(t, report.WriteThreadsJSON(&threads, listed, false))

	for _, document := range []string{threads.String(), `{"threads":[{"name":` + string(text.QuoteJSON(name)) + `}]}`} {
		var read struct{ Threads []struct{ Name string } }
		must(t, json.Unmarshal([]byte(document), &read))
		if strings.ContainsAny(document, obeyed) || read.Threads[0].Name != name {
			t.Errorf("got %q", document)
		}
	}
}
