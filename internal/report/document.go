// Package report writes a recording for people to read, as text or as a page.
package report

import (
	"bufio"
	"fmt"
	"strings"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/text"
)

// document is a report for someone who has no jtop. The HTML page and the plain text both show all of it.
// Its texts hold names as the JVM gave them: each of the two cleans what it writes.
type document struct {
	Title    string
	Heading  string
	About    []string
	Verdict  *verdict.Verdict // nil in a comparison
	Sections []section
}

type section struct {
	ID, Title string
	Blocks    []block
}

// block is a caption, or a few lines, or both, and at most one of the rest.
type block struct {
	Caption string
	Lines   []string
	Table   *table
	Stacks  []listedStack
	Charts  *charts
	Flame   *flame // on the page alone
	// Folded marks what the page shows only on request.
	Folded bool
}

type table struct {
	Columns []column
	Rows    []row
}

// column has a width in plain text. One of 0 is for words, and takes what they need.
type column struct {
	Title string
	Width int
}

type row struct {
	Cells []string
	Share float64 // from 0 to 1, for a bar behind the row
	Own   bool    // it is about the application's code
	Alarm bool
}

// listedStack is a stack to read, innermost frame first.
type listedStack struct {
	Margin, Heading string
	Frames          []listedFrame
}

type listedFrame struct {
	Text string
	Own  bool
}

func newDocument(r *profile.Recording, options export.Options, withFlames bool) *document {
	query := options.Query
	d := &document{Title: export.Title(r, query), Heading: export.Title(r, query), About: describe(r, query)}
	if len(r.Between(query.From, query.To)) == len(r.Moments) {
		d.Verdict = new(verdict.Over(r))
	} else {
		d.Verdict = new(verdict.At(r, query.To))
	}
	threads, when := threadsToShow(r, d.Verdict, query)
	d.add("requests", "Requests", requestBlocks(r, query))
	d.add("timeline", "Timeline", timelineBlocks(r, query, d.Verdict))
	d.add("threads", "Threads", threadBlocks(r, threads, when, query))
	d.add("locks", "Locks", lockBlocks(r, threads, query))
	d.add("heap", "Heap", heapBlocks(r, query))
	d.add("holders", "Who holds the heap", holderBlocks(r, query))
	for i, query := range options.Queries(r) {
		options.Query = query
		d.add(query.Event.String(), "Profile: "+query.Event.String(), profileBlocks(r, options, withFlames, i == 0))
	}
	d.add("timing", "Timed methods", timingBlocks(r))
	d.add("jvm", "JVM", jvmBlocks(r))
	return d
}

// Budget is where the time goes, as a table for the page.
func (d *document) Budget() *table {
	if len(d.Verdict.Time) == 0 {
		return nil
	}
	t := &table{Columns: []column{{"THREADS", 0}, {"BUSY TIME", 0}, {"WHERE", 0}}}
	for _, group := range d.Verdict.Time {
		name := group.Name + ": " + group.Load()
		for _, part := range group.Main() {
			t.add(name, strings.TrimSpace(part.What()), part.Site).Share = part.Share
			name = ""
		}
	}
	return t
}

func (d *document) add(id, title string, blocks []block) {
	if len(blocks) > 0 {
		d.Sections = append(d.Sections, section{id, title, blocks})
	}
}

func (t *table) add(cells ...string) *row {
	t.Rows = append(t.Rows, row{Cells: cells})
	return &t.Rows[len(t.Rows)-1]
}

// titled returns the table as a block, or nothing if it is empty.
func (t *table) titled(caption string) []block {
	if len(t.Rows) == 0 {
		return nil
	}
	return []block{{Caption: caption, Table: t}}
}

func saying(lines ...string) []block {
	if len(lines) == 0 {
		return nil
	}
	return []block{{Lines: lines}}
}

func folded(blocks []block) []block {
	for i := range blocks {
		blocks[i].Folded = true
	}
	return blocks
}

// WriteText writes the report as plain text.
func WriteText(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	d := newDocument(r, options, false)
	fmt.Fprintln(out, text.Clean(d.Title))
	fmt.Fprintln(out, strings.Join(d.About, "  "))
	heading := func(title string) { fmt.Fprintf(out, "\n== %s %s\n", title, strings.Repeat("=", 76-len(title))) }
	heading("Findings")
	fmt.Fprintln(out)
	d.Verdict.WriteText(out)
	for _, section := range d.Sections {
		heading(section.Title)
		writeBlocks(out, section.Blocks)
	}
	return nil
}

func writeBlocks(out *bufio.Writer, blocks []block) {
	for _, b := range blocks {
		fmt.Fprintln(out)
		if b.Caption != "" {
			fmt.Fprintln(out, text.Clean(b.Caption))
		}
		for _, line := range b.Lines {
			fmt.Fprintln(out, text.Clean(line))
		}
		if b.Table != nil {
			b.Table.writeText(out)
		}
		if b.Charts != nil {
			b.Charts.writeText(out)
		}
		for _, stack := range b.Stacks {
			stack.writeText(out)
		}
	}
}

func (t *table) writeText(out *bufio.Writer) {
	const widest = 48 // of a column of words, which a longer cell overruns
	titles, widths := make([]string, len(t.Columns)), make([]int, len(t.Columns))
	for i, column := range t.Columns {
		titles[i], widths[i] = column.Title, len(column.Title)
		for _, row := range t.Rows {
			widths[i] = max(widths[i], min(text.Width(text.Clean(row.Cells[i])), widest))
		}
	}
	write := func(cells []string) {
		var line strings.Builder
		for i, cell := range cells {
			cell = text.Clean(cell)
			if width := t.Columns[i].Width; width > 0 {
				line.WriteString(strings.Repeat(" ", min(i, 1)+max(width-text.Width(cell), 0)) + cell)
			} else {
				line.WriteString(strings.Repeat(" ", 2*min(i, 1)) + cell + strings.Repeat(" ", max(widths[i]-text.Width(cell), 0)))
			}
		}
		if written := strings.TrimRight(line.String(), " "); written != "" {
			fmt.Fprintln(out, written)
		}
	}
	write(titles)
	for _, row := range t.Rows {
		write(row.Cells)
	}
}

func (s *listedStack) writeText(out *bufio.Writer) {
	margin := s.Margin
	write := func(line string) {
		fmt.Fprintf(out, "%6s  %s\n", margin, text.Clean(line))
		margin = ""
	}
	fmt.Fprintln(out)
	if s.Heading != "" {
		write(s.Heading)
	}
	for _, frame := range s.Frames {
		write(frame.Text)
	}
}

// Summary is the one line that stands for the stack on the page until it is opened.
func (s listedStack) Summary() string {
	if s.Heading != "" || len(s.Frames) == 0 {
		return s.Heading
	}
	for _, frame := range s.Frames {
		if frame.Own && !s.Frames[0].Own {
			return s.Frames[0].Text + ", under " + frame.Text
		}
	}
	return s.Frames[0].Text
}

// shortStack lists the innermost frames of a stack, and of the rest those of the application, each with the
// frame that it calls.
func shortStack(depth, innermost int, frame func(i int) listedFrame) (frames []listedFrame) {
	const mostOwn = 40
	hidden, last := 0, listedFrame{}
	gap := func(format string) {
		if hidden > 0 {
			frames = append(frames, listedFrame{Text: fmt.Sprintf(format, hidden)})
		}
		hidden = 0
	}
	for i := range depth {
		next := frame(i)
		if i >= innermost && (!next.Own || len(frames) >= innermost+mostOwn) {
			hidden, last = hidden+1, next
			continue
		}
		if hidden > 0 {
			hidden--
			gap("… %d more")
			frames = append(frames, last)
		}
		frames = append(frames, next)
	}
	gap("… and %d more")
	return frames
}
