package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jtop/internal/format/collapsed"
	"jtop/internal/format/foreign"
	"jtop/internal/format/gclog"
	"jtop/internal/format/importer"
	"jtop/internal/format/limits"
	"jtop/internal/format/pprof"
	"jtop/internal/format/threaddump"
	"jtop/internal/profile"
)

var errNotJoinable = errors.New("only thread dumps and the parts of a GC log can be read together: name one file, or compare two with `jtop diff BEFORE AFTER`")

func (c *content) isText() bool {
	isUTF16 := c.begins("\xff\xfe") || c.begins("\xfe\xff")
	// A log that was emptied under a running JVM, as by logrotate's copytruncate, begins with zeros.
	return isUTF16 || !slices.ContainsFunc(bytes.TrimLeft(c.head, "\x00"), func(b byte) bool { return b < '\t' })
}

func (c *content) checkJoinable() error {
	err := foreign.Explain(c.head)
	if err == nil && !c.isText() {
		return errNotJoinable
	}
	return err
}

// joinText returns files as one text in UTF-8, from its start, in the order given. A line end parts each from the next.
func joinText(parts []content) (*bufio.Reader, error) {
	var texts []io.Reader
	for i, part := range parts {
		file, err := part.open()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			texts = append(texts, strings.NewReader("\n"))
		}
		texts = append(texts, transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	}
	return bufio.NewReaderSize(io.MultiReader(texts...), 64<<10), nil
}

// readText takes for logs what is no profile. Only they may come in several files.
func readText(parts []content) (*profile.Recording, error) {
	refusal := errNotJoinable
	if len(parts) == 1 {
		recording, err := readTextProfile(parts)
		if err == nil {
			return recording, nil
		}
		refusal = err
		if errors.Is(err, io.ErrUnexpectedEOF) {
			refusal = limits.Damaged(err)
		}
	}
	recording, err := readLogs(parts)
	if recording == nil && err == nil {
		return nil, refusal
	}
	return recording, err
}

func readTextProfile(parts []content) (*profile.Recording, error) {
	text, err := joinText(parts)
	if err != nil {
		return nil, err
	}
	head, _ := text.Peek(headSize)
	if header := pprof.LegacyTextHeader.FindSubmatchIndex(head); header != nil {
		_, _ = text.Discard(header[2])
		return pprof.ReadLegacy(text)
	}
	return collapsed.Read(text)
}

// readLogs shows each line to both readers, since either kind can lie anywhere in a program's output. It returns
// nothing if neither finds its own.
func readLogs(parts []content) (*profile.Recording, error) {
	dumps, collections := threaddump.NewReader(), gclog.NewReader()
	unused := 0
	for _, part := range inLogOrder(parts) {
		text, err := joinText([]content{part})
		if err != nil {
			return nil, err
		}
		threads, pauses := dumps.Threads(), collections.Pauses()
		if head, _ := text.Peek(4 * headSize); threaddump.IsJSON(head) {
			err = dumps.ReadJSON(text)
		} else {
			var unfinished []byte
			unfinished, err = importer.Lines(text, func(line []byte) bool { dumps.Line(line); collections.Line(line); return true })
			dumps.EndFile(unfinished)
			collections.EndFile(unfinished)
		}
		if err != nil {
			return nil, err
		}
		if dumps.Threads() == threads && collections.Pauses() == pauses {
			unused++
		}
	}
	finish, notes := dumps.Finish, ""
	switch {
	case dumps.Threads() > 0 && collections.Pauses() > 0:
		notes = "The lines of a GC log are left out: open them without the thread dumps. "
	case dumps.Threads() > 0:
	case collections.Found():
		finish = collections.Finish
	default:
		return nil, nil
	}
	if unused > 0 {
		notes += fmt.Sprintf("Neither threads nor collections are in %d of the %d files. ", unused, len(parts))
	}
	recording, err := finish()
	if err == nil {
		recording.Status.Problem = notes + recording.Status.Problem
	}
	return recording, err
}

// inLogOrder goes by content, since the names of a rotated log's files go round.
func inLogOrder(parts []content) []content {
	if len(parts) == 1 {
		return parts
	}
	order, beginnings := make([]int, len(parts)), make([][]int64, len(parts))
	for i := range parts {
		order[i] = i
		if text, err := joinText(parts[i : i+1]); err == nil {
			beginnings[i] = gclog.Beginning(text)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(beginnings[a], beginnings[b]) })
	sorted := make([]content, len(parts))
	for i, from := range order {
		sorted[i] = parts[from]
	}
	return sorted
}
