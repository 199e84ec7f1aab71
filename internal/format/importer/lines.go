package importer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
)

// maxLine is where a line of a log is broken in two.
const maxLine = 64 << 10

var colours = regexp.MustCompile(`\x1b\[[\d;]*m`)

// Lines passes on each line of a log that is not blank, without the space at its end, for as long as more returns
// true. A line is valid only during the call. unfinished is the last one, if the file stops short of its end.
func Lines(log io.Reader, more func(line []byte) bool) (unfinished []byte, err error) {
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, 2*maxLine), 2*maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		switch end := lineEnd(data); {
		case end >= 0:
			return end + 1, data[:end], nil
		case len(data) >= maxLine:
			return len(data), data, nil
		case atEOF && len(data) > 0:
			unfinished = bytes.TrimSpace(data)
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for lines.Scan() {
		line := lines.Bytes()
		if bytes.HasPrefix(line, []byte(`{"log":"`)) { // as Docker keeps a container's output
			var entry struct{ Log string }
			_ = json.Unmarshal(line, &entry)
			line = []byte(entry.Log)
		}
		if bytes.IndexByte(line, '\x1b') >= 0 {
			line = colours.ReplaceAll(line, nil)
		}
		if noBreak := []byte("\u00a0"); bytes.Contains(line, noBreak) { // from a ticket or a mail
			line = bytes.ReplaceAll(line, noBreak, []byte(" "))
		}
		for len(line) > 0 && line[len(line)-1] <= ' ' {
			line = line[:len(line)-1]
		}
		if len(line) > 0 && !more(line) {
			return nil, nil
		}
	}
	if errors.Is(lines.Err(), io.ErrUnexpectedEOF) {
		return []byte("…"), nil // a packed file, which is cut off wherever its text ends
	}
	return unfinished, lines.Err()
}

// lineEnd looks at a little at a time, or a file that has only CRs would be searched to its end for each line.
func lineEnd(data []byte) int {
	const stretch = 256
	for from := 0; from < len(data); from += stretch {
		part := data[from:min(from+stretch, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return from + end
		}
	}
	return -1
}
