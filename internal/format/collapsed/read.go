// Package collapsed reads and writes collapsed stacks: one stack on each line, with a count.
package collapsed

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

	"jtop/internal/format/importer"
	"jtop/internal/format/limits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

const (
	// MaxLineBytes is a kibibyte for each frame of the deepest stack.
	MaxLineBytes = 32 << 20
	// surelyDifferential is how many different stacks, each with two numbers after it, are no coincidence.
	surelyDifferential = 5
)

// collapsedReader reads lines of the form root;...;leaf COUNT.
type collapsedReader struct {
	*importer.Builder
	counts    counts
	known     map[string]profile.FrameID
	frames    []profile.FrameID
	stacks    int
	twoCounts int             // stacks that end in a number themselves
	stems     map[string]bool // the first few of those, without that number
}

// Read takes text in UTF-8.
func Read(file io.Reader) (*profile.Recording, error) {
	reader := &collapsedReader{
		Builder: importer.New(time.Time{}), counts: counts{index: map[profile.Key]int{}},
		known: map[string]profile.FrameID{}, stems: map[string]bool{},
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes)
	lines.Split(scanAnyLines)
	number := 1
	for ; lines.Scan(); number++ {
		if err := reader.readLine(bytes.Trim(lines.Bytes(), " \t\ufeff\u00a0\x1a"), number); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	const cure = "as in the difference of two profiles: compare the two with `jtop diff`"
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d MiB: %s", number, MaxLineBytes>>20, limits.ReadableFormats)
	case err != nil:
		return nil, err
	case reader.stacks == 0:
		return nil, errors.New("it holds no stacks: " + limits.ReadableFormats)
	case reader.twoCounts == reader.stacks && len(reader.stems) >= surelyDifferential:
		return nil, errors.New("every line has two counts, " + cure)
	case reader.twoCounts == reader.stacks:
		reader.Note("Every line ends in two numbers. The first is read as part of a name, but they could be two counts, " + cure + ".")
	}
	if err := reader.counts.addTo(reader.Builder); err != nil {
		return nil, err
	}
	return reader.Finish(0), nil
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

func (c *collapsedReader) readLine(line []byte, number int) error {
	stack, word := cutCount(line)
	value, ok := parseCount(word)
	switch {
	case len(line) == 0 || line[0] == '#' && (!ok || line[1] == ' ' || !bytes.ContainsRune(stack, ';')): // a comment
		return nil
	case !ok && c.stacks == 0:
		return fmt.Errorf("%q is not `root;...;leaf COUNT`: %s", excerpt(line), limits.ReadableFormats)
	case !ok:
		return fmt.Errorf("%q does not end in a space and a count such as 12 or 2.5: mend or delete the line", excerpt(line))
	}
	c.countStack(stack)
	key := profile.Key{Event: profile.Samples}
	key.Thread, stack = c.cutThread(stack)
	c.frames = c.frames[:0]
	for len(stack) > 0 && len(c.frames) <= profile.MaxDepth {
		end := frameEnd(stack)
		if end > 0 {
			c.frames = append(c.frames, c.frame(stack[:end]))
		}
		stack = stack[min(end+1, len(stack)):]
	}
	slices.Reverse(c.frames)
	var err error
	key.Stack, err = c.InternStack(c.frames)
	if err != nil {
		return err
	}
	return c.counts.add(key, value, word, number)
}

func (c *collapsedReader) countStack(stack []byte) {
	if len(stack) == 0 { // async-profiler has written a count alone
		return
	}
	c.stacks++
	stem, word := cutCount(stack)
	if _, again := parseCount(word); again {
		c.twoCounts++
		if len(c.stems) < surelyDifferential {
			c.stems[string(stem)] = true
		}
	}
}

// frameEnd returns the length of a stack's first frame. A Java signature has semicolons of its own.
func frameEnd(stack []byte) int {
	endFrom := func(start int) int {
		if i := bytes.IndexByte(stack[start:], ';'); i >= 0 {
			return start + i
		}
		return len(stack)
	}
	end := endFrom(0)
	class, rest := stack[:end], stack[end:]
	hasMethod := bytes.HasPrefix(rest, []byte(";::")) || bytes.HasPrefix(rest, []byte(";.")) && bytes.ContainsRune(class, '/')
	if hasMethod && stack[0] == 'L' && !bytes.ContainsAny(class, ":( ") {
		end = endFrom(end + 1)
	}
	if open := bytes.IndexByte(stack[:end], '('); open >= 0 && bytes.ContainsRune(stack[open:end], 'L') {
		const longest = 4096
		after := open + len(importer.JvmDescriptor.Find(stack[open:min(open+longest, len(stack))]))
		// The semicolon after the return type ends the frame too, unless a suffix follows.
		if after > end && stack[after-1] == ';' && !bytes.HasPrefix(stack[after:], []byte("_[")) {
			return after - 1
		}
		end = max(end, endFrom(after))
	}
	return end
}

// excerpt returns the end of a line, where its count should be.
func excerpt(line []byte) string {
	const length = 60
	if len(line) <= length {
		return string(line)
	}
	return "…" + strings.ToValidUTF8(string(line[len(line)-length:]), "")
}

var threadFrame = regexp.MustCompile(`^\[(?:(.*) )?tid=(\d{1,9})\]$`)

func (c *collapsedReader) cutThread(stack []byte) (profile.ThreadID, []byte) {
	if !bytes.HasPrefix(stack, []byte("[")) {
		return c.Thread(profile.UnknownThread), stack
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
	return c.Thread(profile.UnknownThread), stack
}

func (c *collapsedReader) frame(name []byte) profile.FrameID {
	id, known := c.known[string(name)]
	if !known {
		call := ParseFrame(strings.ToValidUTF8(string(name), "\ufffd"))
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

// ParseFrame reads a frame with the marks that other tools add to its name.
func ParseFrame(frame string) profile.Call {
	parts := frameSuffix.FindStringSubmatch(frame)
	name, suffix := parts[1], parts[3]
	call := profile.Call{Method: importer.GuessMethod(name)}
	switch {
	case call.Origin != profile.Java && allocatedClass.MatchString(name) && (suffix == "i" || suffix == "k"):
		call.Method = profile.Method{Name: known.JavaClassName(name), Origin: profile.Class}
	case call.Origin == profile.Native && suffix != "" && suffix != "k" && !strings.Contains(name, "::"):
		call.Origin = profile.Stub // perf's scripts mark all generated code, such as the interpreter
		if dot := strings.LastIndexByte(name, '.'); dot > 0 {
			call.Method = profile.Method{Name: known.JavaMethodName(name[:dot], name[dot+1:]), Origin: profile.Java}
		}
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
