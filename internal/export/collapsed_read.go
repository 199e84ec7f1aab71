package export

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jtop/internal/profile"
)

const maxLineBytes = 4 << 20

// collapsedReader reads lines of the form root;...;leaf COUNT.
type collapsedReader struct {
	*importer
	known     map[string]profile.FrameID
	frames    []profile.FrameID
	stacks    int
	twoCounts int // stacks that end in a number themselves
}

func readCollapsed(file io.Reader) (*profile.Recording, error) {
	reader := &collapsedReader{importer: newImporter(time.Time{}), known: map[string]profile.FrameID{}}
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	lines.Split(scanAnyLines)
	number := 1
	for ; lines.Scan(); number++ {
		if err := reader.readLine(bytes.Trim(lines.Bytes(), " \t\ufeff\u00a0\x1a")); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d MiB: %s", number, maxLineBytes>>20, readableFormats)
	case err != nil:
		return nil, err
	case reader.stacks == 0:
		return nil, errors.New("it holds no stacks: " + readableFormats)
	case reader.stacks > 1 && reader.twoCounts == reader.stacks:
		return nil, errors.New("every line has two counts, as in the difference of two profiles: compare the two with `jtop open --base`")
	}
	return reader.finish(0), nil
}

// scanAnyLines splits at LF, CRLF and a lone CR.
func scanAnyLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	rest := line
	if advance == 0 {
		rest = data[:max(len(data)-1, 0)] // a CR at the very end may have its LF still to come
	}
	if end := bytes.IndexByte(rest, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return advance, line, err
}

func (c *collapsedReader) readLine(line []byte) error {
	stack, count, ok := cutCount(line)
	switch {
	case len(line) == 0 || line[0] == '#' && (!ok || line[1] == ' ' || !bytes.ContainsRune(stack, ';')): // a comment
		return nil
	case !ok && c.stacks == 0:
		return fmt.Errorf("%q is not `root;...;leaf COUNT` with a whole count: %s", excerpt(line), readableFormats)
	case !ok:
		return fmt.Errorf("%q does not end in a space and a whole count: mend or delete the line", excerpt(line))
	}
	c.stacks++
	if _, _, again := cutCount(stack); again {
		c.twoCounts++
	}
	key := profile.Key{Event: profile.Samples}
	key.Thread, stack = c.cutThread(stack)
	c.frames = c.frames[:0]
	for name := range bytes.SplitSeq(stack, []byte(";")) {
		if len(name) > 0 && len(c.frames) <= profile.MaxDepth {
			c.frames = append(c.frames, c.frame(name))
		}
	}
	slices.Reverse(c.frames)
	var err error
	if key.Stack, err = c.stack(c.frames); err != nil {
		return err
	}
	return c.add(key, count, count)
}

// excerpt returns the end of a line, where its count should be.
func excerpt(line []byte) string {
	const length = 60
	if len(line) <= length {
		return string(line)
	}
	return "…" + strings.ToValidUTF8(string(line[len(line)-length:]), "")
}

// cutCount accepts 12 and 12.0, but not 1.000, which is a thousand in half the world.
func cutCount(line []byte) (stack []byte, count int64, ok bool) {
	space := bytes.LastIndexAny(line, " \t;")
	if space < 0 || line[space] == ';' {
		return nil, 0, false
	}
	number, err := strconv.ParseUint(strings.TrimSuffix(string(line[space+1:]), ".0"), 10, 63)
	return bytes.TrimRight(line[:space], " \t"), int64(number), err == nil
}

var threadFrame = regexp.MustCompile(`^\[(?:(.*) )?tid=(\d{1,9})\]$`)

func (c *collapsedReader) cutThread(stack []byte) (profile.ThreadID, []byte) {
	if !bytes.HasPrefix(stack, []byte("[")) {
		return c.Thread(unknownThread), stack
	}
	// Other tools leave the semicolons in a thread's name, so the frame ends at the bracket after its id.
	if id := bytes.Index(stack, []byte("tid=")); id > 0 {
		end := id + bytes.IndexByte(stack[id:], ']') + 1
		first, _, _ := bytes.Cut(stack[:end], []byte("];"))
		if parts := threadFrame.FindSubmatch(first); parts != nil {
			tid, _ := strconv.Atoi(string(parts[2]))
			return c.Thread(profile.Thread{Name: string(parts[1]), TID: tid}), stack[end:]
		}
	}
	return c.Thread(unknownThread), stack
}

func (c *collapsedReader) frame(name []byte) profile.FrameID {
	id, known := c.known[string(name)]
	if !known {
		call := parseFrame(strings.ToValidUTF8(string(name), "\ufffd"))
		id = c.Frame(profile.Frame{Method: c.Method(call.Method), Line: call.Line, BCI: profile.NoBCI, Tier: call.Tier})
		c.known[string(name)] = id
	}
	return id
}

var (
	// frameSuffix matches what async-profiler and perf's scripts add to a name: a line and a kind.
	frameSuffix = regexp.MustCompile(`^(.+?)(?::(\d{1,9}))?(?:_\[([01ijk])\])?$`)
	suffixTiers = map[string]profile.Tier{"0": profile.Interpreted, "1": profile.C1, "j": profile.C2, "i": profile.Inlined}
	// allocatedClass matches the leaf of an allocation or lock profile, which borrows the suffixes i and k.
	allocatedClass = regexp.MustCompile(`^[\w$./]*(?:(?:\[\])+|[a-z\d][./][A-Z][\w$]*)$`)
)

func parseFrame(frame string) profile.Call {
	parts := frameSuffix.FindStringSubmatch(frame)
	name, suffix := parts[1], parts[3]
	call := profile.Call{Method: guessMethod(name)}
	switch {
	case call.Origin != profile.Java && allocatedClass.MatchString(name) && (suffix == "i" || suffix == "k"):
		call.Method = profile.Method{Name: profile.JavaClassName(name), Origin: profile.Class}
	case call.Origin != profile.Java && suffix != "" && suffix != "k" && !strings.Contains(name, "::"):
		call.Method = profile.Method{Name: strings.ReplaceAll(name, "/", "."), Origin: profile.Java}
	case suffix == "k":
		call.Origin = profile.Kernel
	}
	if call.Origin == profile.Java {
		line, _ := strconv.Atoi(parts[2])
		call.Line, call.Tier = int32(line), suffixTiers[suffix]
	} else if parts[2] != "" {
		call.Name += ":" + parts[2]
	}
	return call
}
