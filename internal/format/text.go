package format

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jtop/internal/format/collapsed"
	"jtop/internal/format/foreign"
	"jtop/internal/format/pprof"
	"jtop/internal/profile"
)

var errNotJoinable = errors.New("only thread dumps and the parts of a GC log can be read together: name one file, or compare two with `jtop open FILE --base FILE`")

func (c *content) isText() bool {
	isUTF16 := c.begins("\xff\xfe") || c.begins("\xfe\xff")
	return isUTF16 || !slices.ContainsFunc(c.head, func(b byte) bool { return b < '\t' })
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

// readText tries the logs first, which alone may come in several files.
func readText(parts []content) (*profile.Recording, error) {
	text, err := joinText(parts)
	if err != nil {
		return nil, err
	}
	head, _ := text.Peek(headSize)
	if len(parts) != 1 {
		return nil, errNotJoinable
	}
	if header := pprof.LegacyTextHeader.FindSubmatchIndex(head); header != nil {
		_, _ = text.Discard(header[2])
		return pprof.ReadLegacy(text)
	}
	return collapsed.Read(text)
}
